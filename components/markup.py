"""This module renders the page's HTML from templates that escape every value."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

import gradio as gr

from studio.templates import template

Tone = Literal["ready", "busy", "note", "warning", "error"]


def render(part: str, **values: Any) -> str:
    """Render the macro that `part` names as "template.macro"."""
    name, macro = part.split(".")
    return str(getattr(template(name).module, macro)(**values))


def notice(tone: Tone, text: str, share: float | None = None) -> str:
    """Render a status message, with a progress bar if `share` is given."""
    return render("parts.notice", tone=tone, text=text, share=share)


def when(created: float) -> str:
    """Format a Unix time as a date and time in the server's zone."""
    return datetime.fromtimestamp(created).strftime("%d %b %Y %H:%M")


def panel(content: str = "", **options: Any) -> gr.HTML:
    """Hold our own markup. A control with `data-action` fires `click` with its data attributes.

    A button that also has `data-slow` fires `submit`, or the event that it names, for a `Work`.
    """
    script = (
        "element.addEventListener('click', (event) => onsetAction(event, trigger));"
        "element.addEventListener('change', (event) => onsetChange(event, trigger))"
    )
    return gr.HTML(content, apply_default_css=False, js_on_load=script, **options)


def check_switch(is_on: bool, visible: bool = True) -> gr.Checkbox:
    """Make a page's one control for the word check."""
    look: dict[str, Any] = {"container": False, "elem_id": "check"}
    return gr.Checkbox(is_on, label="Check the words", visible=visible, **look)


def status_line(elem_id: str | None = None) -> gr.HTML:
    """Make a place for a notice, which takes no room while it is empty."""
    return panel(elem_id=elem_id, elem_classes="quiet")
