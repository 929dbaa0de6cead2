"""Every tab is a card of controls beside its outcome, and folds away what is seldom needed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from components.markup import render


def form_card(wide: bool = False) -> gr.Column:
    """Make the card that holds a tab's form. A `wide` one suits a script or a list."""
    return gr.Column(scale=4 if wide else 3, min_width=340, elem_classes="controls")


def outcome_column() -> gr.Column:
    """Make the column for a tab's results, which the page brings into view when they arrive."""
    return gr.Column(scale=8, min_width=440, elem_classes="outcome")


@contextmanager
def fold(title: str, *classes: str, **options: Any) -> Iterator[gr.Column]:
    """Hide the controls that are made within, until their title is pressed.

    A closed `gr.Accordion` does not draw its controls, so the page's scripts could not read them,
    and it does not tell a screen reader whether it is open.
    """
    with gr.Column(elem_classes=["fold", *classes], min_width=0, **options) as column:
        button = render("parts.fold", title=title, number=column._id)
        gr.HTML(button, apply_default_css=False, js_on_load=None, elem_classes="fold-head")
        yield column
