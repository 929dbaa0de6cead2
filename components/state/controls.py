"""This module has the browser keep the page's controls and its open tabs."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator

import gradio as gr
from gradio.blocks import Block

FLEETING = "fleeting"  # A control of this class starts afresh with each page.
_CONTROLS = (
    gr.Textbox,
    gr.Number,
    gr.Slider,
    gr.Checkbox,
    gr.CheckboxGroup,
    gr.Radio,
    gr.Dropdown,
    gr.File,
)


def is_control(part: object) -> bool:
    """Say whether this is a component whose value is the visitor's own."""
    return isinstance(part, _CONTROLS) and FLEETING not in (part.elem_classes or [])


def keep_controls(page: gr.Blocks) -> dict[int, dict[str, str]]:
    """Report each change to `controls.js`. Return each component's name, and the prop to keep.

    A name is made of labels, since Gradio's ids shift with any change to the page.
    """
    kept: dict[int, dict[str, str]] = {}
    seen = Counter[str]()

    def keep(block: Block, prop: str) -> None:
        label = getattr(block, "label", None) or block.elem_id
        name = "/".join([*_tabs_around(block), block.get_block_name(), label or ""])
        seen[name] += 1
        kept[block._id] = {"name": f"{name}/{seen[name]}", "prop": prop}

    for block in list(page.blocks.values()):
        if isinstance(block, _CONTROLS) and is_control(block):
            keep(block, "value")
            block.change(None, block, js=f"(value) => onsetChanged({block._id}, value)")
        elif isinstance(block, gr.Tabs):
            keep(block, "selected")
            for tab in block.children:
                assert isinstance(tab, gr.Tab)
                assert tab.id is not None, f"The tab {tab.label} needs an id to be kept by."
                tab.select(None, js=f"() => onsetChanged({block._id}, {json.dumps(tab.id)})")
    return kept


def _tabs_around(block: Block) -> Iterator[str]:
    while block.parent is not None:
        block = block.parent
        if isinstance(block, gr.Tab):
            yield str(block.label)
