"""Builds the page and serves it. `python app.py` takes the same options as `onset`."""

from __future__ import annotations

import tempfile
from pathlib import Path

import gradio as gr

from components.compare_tab import CompareTab
from components.context import Context
from components.design_tab import DesignTab
from components.inspect_tab import InspectTab
from components.lab_tab import LabTab
from components.library_tab import LibraryTab
from components.live import Channels
from components.markup import notice, panel, render
from components.script_tab import ScriptTab
from components.server import launch, private_cache, run_until_stopped
from components.speak_tab import SpeakTab
from components.task import Task
from studio.cli import main
from studio.core import Studio
from studio.library.library import Library

_DAY_SECONDS = 24 * 60 * 60


def build_page(
    studio: Studio, loading: Task[None], takes_folder: Path, live: Channels
) -> gr.Blocks:
    with gr.Blocks(
        title="Onset Studio",
        analytics_enabled=False,
        fill_width=True,
        delete_cache=(_DAY_SECONDS, _DAY_SECONDS),
    ) as page:
        with gr.Row(elem_id="masthead"):
            panel(render("parts.masthead"))
            banner = panel(notice("busy", "Starting"), elem_id="model-status")
        context = Context(page, studio, Library(), takes_folder, banner)
        with gr.Tabs(elem_id="tabs") as tabs:
            with gr.Tab("Speak", id="speak") as tab:
                SpeakTab(context, tab, loading, live)
            with gr.Tab("Script", id="script") as tab:
                ScriptTab(context, tab)
            with gr.Tab("Compare", id="compare") as tab:
                compare = CompareTab(context, tab)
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
    return page.queue(max_size=64, api_open=False)


def serve(studio: Studio, port: int | None) -> None:
    with tempfile.TemporaryDirectory(prefix="onset-") as scratch:
        takes_folder = private_cache(Path(scratch))
        loading = Task(lambda task: studio.load(task.report))
        live = Channels()
        page = build_page(studio, loading, takes_folder, live)
        print(f"Onset Studio is at {launch(page, port, takes_folder, [live.route])}", flush=True)
        loading.start()
        run_until_stopped(page)


if __name__ == "__main__":
    main()
