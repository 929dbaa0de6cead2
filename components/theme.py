"""This module holds the page's colours and fonts."""

import gradio as gr


def theme() -> gr.themes.Base:
    """Use system fonts, since Gradio's usual ones come from the web."""
    return gr.themes.Base(
        primary_hue="teal",
        neutral_hue="slate",
        font=["Inter", "system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(
        body_background_fill="*neutral_50",
        body_text_color_subdued="*neutral_500",
        block_info_text_color="*neutral_500",
        block_title_text_color="*neutral_700",
        block_title_text_weight="600",
        block_label_text_weight="600",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_600",
        button_primary_text_color="white",
    )
