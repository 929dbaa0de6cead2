"""This module loads the HTML templates of the page and of exports, which escape every value."""

from __future__ import annotations

from base64 import b64encode

import jinja2

from studio.audio import Samples
from studio.audio.encoding import encode_audio
from studio.paths import ASSETS

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ASSETS / "page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)


def template(name: str) -> jinja2.Template:
    """Load a template from assets/page by its name, without the suffix."""
    return _TEMPLATES.get_template(f"{name}.html")


def as_data_url(audio: Samples) -> str:
    """Encode audio as an MP3 data URL, so that an HTML file can carry it."""
    return f"data:audio/mpeg;base64,{b64encode(encode_audio(audio, 'MP3')).decode()}"
