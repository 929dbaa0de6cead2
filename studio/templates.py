"""HTML, for the page and for exported files, from templates that escape every value."""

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
    return _TEMPLATES.get_template(f"{name}.html")


def as_data_url(audio: Samples) -> str:
    return f"data:audio/mpeg;base64,{b64encode(encode_audio(audio, 'MP3')).decode()}"
