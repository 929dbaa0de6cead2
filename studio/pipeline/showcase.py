"""Voices and their lines as one HTML file, which plays offline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from studio.library.voice_file import SavedVoice
from studio.take import Take
from studio.templates import as_data_url, template

USUAL_LINES = ("Good morning, and thank you for coming.", "Your order is on its way.")


@dataclass(frozen=True)
class Exhibit:
    voice: SavedVoice
    takes: Sequence[Take]


def showcase_html(title: str, exhibits: Sequence[Exhibit]) -> str:
    """It holds generated speech only, and never a voice's source recording."""
    origins = [take.origin for exhibit in exhibits for take in exhibit.takes]
    return template("showcase").render(
        title=title.strip() or "Voices",
        exhibits=exhibits,
        sound=as_data_url,
        models=sorted({origin.model for origin in origins}),
        notes=sorted({origin.about for origin in origins} - {""}),
    )
