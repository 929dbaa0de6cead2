"""This module sets the colours, type and spacing of Gradio's own controls."""

from __future__ import annotations

import gradio as gr

# Each pair is for the light page and the dark one. Text has a contrast of at least 4.5:1 on both.
_PAGE = "#f4f6f8", "#0b1120"
_CARD = "#ffffff", "#141d2e"
_RAISED = "#eef1f5", "#222e44"
_HAIRLINE = "#e2e7ed", "#273349"
_OUTLINE = "#c3ccd8", "#41506a"
_TEXT = "#172033", "#e8edf4"
_SOFT_TEXT = "#566378", "#a0adc0"
_ACCENT = "#0f766e", "#2dd4bf"
_FILL = "#0f766e", "#0f766e"  # under white text
_FILL_HOVERED = "#115e59", "#0d8177"
_COLOURS = {
    _PAGE: ["body_background_fill"],
    _CARD: [
        "block_background_fill",
        "background_fill_primary",
        "input_background_fill",
        "input_background_fill_focus",
        "checkbox_background_color",
        "checkbox_label_background_fill",
        "checkbox_label_background_fill_selected",
        "button_secondary_background_fill",
    ],
    _RAISED: [
        "background_fill_secondary",
        "checkbox_label_background_fill_hover",
        "button_secondary_background_fill_hover",
    ],
    _HAIRLINE: ["border_color_primary", "block_border_color"],
    _OUTLINE: [
        "input_border_color",
        "checkbox_label_border_color",
        "button_secondary_border_color",
        "button_secondary_border_color_hover",
    ],
    _TEXT: [
        "body_text_color",
        "block_title_text_color",
        "block_label_text_color",
        "button_secondary_text_color",
    ],
    _SOFT_TEXT: [
        "body_text_color_subdued",
        "block_info_text_color",
        "input_placeholder_color",
        "checkbox_border_color",
    ],
    _ACCENT: [
        "input_border_color_focus",
        "checkbox_label_border_color_selected",
        "slider_color",
        "link_text_color",
        "link_text_color_hover",
        "link_text_color_visited",
        "link_text_color_active",
    ],
    _FILL: [
        "button_primary_background_fill",
        "button_primary_border_color",
        "checkbox_background_color_selected",
        "checkbox_border_color_selected",
    ],
    _FILL_HOVERED: ["button_primary_background_fill_hover", "button_primary_border_color_hover"],
}


def theme() -> gr.themes.Base:
    """Make the theme. It uses system fonts, since Gradio's usual ones come from the web."""
    light = {name: pair[0] for pair, names in _COLOURS.items() for name in names}
    dark = {f"{name}_dark": pair[1] for pair, names in _COLOURS.items() for name in names}
    return gr.themes.Base(
        primary_hue="teal",
        secondary_hue="teal",
        neutral_hue="slate",
        font=["Inter", "system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(
        **light,
        **dark,
        layout_gap="16px",
        block_padding="0px",
        block_border_width="0px",
        block_title_text_size="13px",
        block_title_text_weight="600",
        block_label_text_size="13px",
        block_label_text_weight="600",
        input_border_width="1px",
        input_radius="8px",
        input_padding="8px 10px",
        checkbox_label_border_width="1px",
        checkbox_label_padding="5px 10px",
        checkbox_label_text_size="13px",
        button_border_width="1px",
        button_primary_text_color="white",
        button_large_padding="9px 16px",
        button_large_radius="8px",
        button_large_text_size="15px",
        button_medium_padding="5px 12px",
        button_medium_radius="8px",
        button_medium_text_size="13px",
        button_medium_text_weight="400",
        button_small_padding="5px 12px",
        button_small_radius="8px",
        button_small_text_size="13px",
    )
