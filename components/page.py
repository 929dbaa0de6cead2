"""The studio's page is a masthead over its tabs."""

from __future__ import annotations

from pathlib import Path

import gradio as gr

from components.context import Context
from components.live import Channels
from components.markup import check_switch, notice, panel, render
from components.state.page import Page
from components.tabs.compare import CompareTab
from components.tabs.design import DesignTab
from components.tabs.inspect import InspectTab
from components.tabs.lab import LabTab
from components.tabs.library import LibraryTab
from components.tabs.script import ScriptTab
from components.tabs.speak import SpeakTab
from studio.core import Studio
from studio.library.library import Library
from studio.pipeline.checking import checks_by_default
from studio.server.tasks import Task


def studio_page(
    studio: Studio, library: Library, served: Path, loading: Task[None], live: Channels
) -> Page:
    """Build the page. It serves files from `served`, and shows the progress of `loading`."""
    with Page() as page:
        with gr.Row(elem_id="masthead"):
            panel(render("parts.masthead"))
            banner = panel(notice("busy", "Starting"), elem_id="model-status")
            check = check_switch(checks_by_default())
            panel(render("parts.afresh"), elem_id="afresh")
        _add_tabs(Context(page, studio, library, served, banner, check), loading, live)
    return page


def _add_tabs(context: Context, loading: Task[None], live: Channels) -> None:
    with gr.Tabs(elem_id="tabs") as tabs:
        with gr.Tab("Speak", id="speak") as tab:
            speak = SpeakTab(context, tab, loading, live)
        with gr.Tab("Script", id="script") as tab:
            ScriptTab(context, tab)
        with gr.Tab("Compare", id="compare") as tab:
            compare = CompareTab(context, tab, speak.form)
        with gr.Tab("Design", id="design") as tab:
            DesignTab(context, tab)
        with gr.Tab("Lab", id="lab") as tab:
            lab = LabTab(context, tab)
        with gr.Tab("Library", id="library") as tab:
            library = LibraryTab(context, tab)
        with gr.Tab("Inspect", id="inspect"):
            inspect = InspectTab(context)
    lab.connect(tabs, compare)
    library.connect(tabs, compare, inspect)
