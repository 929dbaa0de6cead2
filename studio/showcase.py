"""Voices and their lines as one HTML file, which plays offline."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2

from studio.audio.files import encode_audio
from studio.library.voice_file import SavedVoice
from studio.paths import ASSETS
from studio.take import Take


@dataclass(frozen=True)
class Exhibit:
    voice: SavedVoice
    takes: Sequence[Take]


def showcase_html(title: str, exhibits: Sequence[Exhibit]) -> str:
    """It holds generated speech only, and never a voice's source recording."""
    source = (ASSETS / "page" / "showcase.html").read_text("utf-8")
    origins = [take.origin for exhibit in exhibits for take in exhibit.takes]
    return jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
        title=title.strip() or "Voices",
        exhibits=exhibits,
        mp3=lambda take: b64encode(encode_audio(take.heard(), "MP3")).decode(),
        models=sorted({origin.model for origin in origins}),
        notes=sorted({origin.about for origin in origins} - {""}),
    )
