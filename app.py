"""Builds the page and serves it. `python app.py` takes the same options as `onset`."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import gradio as gr

from components.access import Access
from components.compare_tab import CompareTab
from components.context import Context
from components.design_tab import DesignTab
from components.guest_page import GuestPage
from components.inspect_tab import InspectTab
from components.lab_tab import LabTab
from components.library_tab import LibraryTab
from components.live import Channels
from components.markup import notice, panel, render
from components.script_tab import ScriptTab
from components.server import blank_page, launched, private_cache
from components.speak_tab import SpeakTab
from studio.api.routes import api
from studio.cli import main
from studio.core import Studio
from studio.library.library import Library
from studio.task import Task


@contextmanager
def serving(studio: Studio, access: Access) -> Iterator[list[str]]:
    """The whole studio and its API. Gives its URLs, with this machine's own first."""
    library, live = Library(), Channels()
    loading = Task(lambda task: studio.load(task.report))
    with tempfile.TemporaryDirectory(prefix="onset-", ignore_cleanup_errors=True) as scratch:
        takes_folder = private_cache(Path(scratch))
        with blank_page() as page:
            with gr.Row(elem_id="masthead"):
                panel(render("parts.masthead"))
                banner = panel(notice("busy", "Starting"), elem_id="model-status")
            _add_tabs(Context(page, studio, library, takes_folder, banner), loading, live)
        with launched(
            page, access, [live.route, api(studio, library.voices)], takes_folder
        ) as urls:
            loading.start()
            yield urls


@contextmanager
def serving_guests(
    studio: Studio, access: Access, names: Sequence[str], lines: Sequence[str]
) -> Iterator[list[str]]:
    """These saved voices, and nothing else."""
    guests = GuestPage(studio, [Library().voices.get(name) for name in names], lines)
    with blank_page() as page:
        guests.build(page)
    with launched(page, access) as urls:
        guests.loading.start()
        yield urls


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


if __name__ == "__main__":
    main()
