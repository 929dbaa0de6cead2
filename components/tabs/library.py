"""The Library tab finds kept takes, and plays, regenerates, retakes and deletes them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gradio as gr
from rich.filesize import decimal as file_size

from components.context import IN_ORDER, LATEST, Context, Values, explaining
from components.markup import notice, panel, render, status_line, when
from components.state.desk import Kept
from components.state.page import restore
from components.tabs.compare import CompareTab
from components.tabs.inspect import InspectTab
from components.widgets.layout import form_card, outcome_column
from components.widgets.shown_take import ShownTake
from components.widgets.take_view import TakeView
from components.widgets.voices_panel import VoicesPanel
from components.widgets.work import Work
from studio.errors import StudioError
from studio.evaluation.arms import MOST_ARMS, parting_frame
from studio.evaluation.differences import differences
from studio.pipeline.checking import check_takes
from studio.pipeline.retake import retake, speak_again
from studio.server.tasks import Task
from studio.take import Take, identical

PAGE_SIZE = 10


@dataclass
class Browsing:
    """This class records where one visitor is in the list."""

    words: str = ""
    starred: bool = False
    page: int = 0
    picked: list[int] = field(default_factory=list)


class LibraryTab:
    """The Library tab lays out the takes beside the one that is open, and the saved voices."""

    def __init__(self, context: Context, tab: gr.Tab) -> None:
        self._context = context
        self._takes = context.library.takes
        self._tab = tab
        self._browsing = Kept("browsing", Browsing)
        with gr.Tabs():
            with gr.Tab("Takes", id="takes") as self._takes_tab, gr.Row():
                with form_card(wide=True):
                    with gr.Row(elem_classes="search"):
                        self._words = gr.Textbox(
                            label="Search",
                            placeholder="Search text, voice or seed",
                            max_lines=1,
                            show_label=False,
                            scale=4,
                        )
                        self._starred = gr.Checkbox(label="Starred", container=False, min_width=90)
                    self._status = status_line("library-status")
                    self._list = panel(elem_id="takes")
                with outcome_column():
                    self._view = TakeView(
                        context, "kept", render("library.welcome"), "the text below"
                    )
                    with self._view.words_area:
                        self._text = gr.Textbox(
                            label="Text for a retake", lines=1, max_lines=4, elem_id="retake-text"
                        )
                    with gr.Column(visible=False, elem_id="more") as self._more:
                        self._work = Work(
                            context, "regenerate", "Regenerate from its settings", minor=True
                        )
                        with self._work.row:
                            self._inspect = gr.Button("Open in Inspect", size="sm")
            with gr.Tab("Voices", id="voices") as voices_tab:
                VoicesPanel(context, [tab.select, voices_tab.select])

    def connect(self, tabs: gr.Tabs, compare: CompareTab, inspect: InspectTab) -> None:
        """Wire the tab up, with the tabs that it can send takes to."""
        self._tabs = tabs
        self._compare = compare
        guarded = partial(explaining, self._status)
        own = [
            self._list,
            self._status,
            self._work.status,
            self._more,
            self._text,
            *self._view.outputs,
        ]
        opened = [self._tab.select, self._takes_tab.select]
        gr.on(
            [*opened, self._work.ended, self._words.change, self._starred.change],
            guarded(self._search),
            [self._words, self._starred],
            [self._list, self._status],
            **LATEST,
        )
        clicks = [self._list.click, self._view.summary.click]
        gr.on(clicks, guarded(self._act), None, [*own, tabs, *compare.outputs], **IN_ORDER)
        inputs: set[Any] = set(self._view.check_inputs)
        self._work.on(self._work.start.click, self._regenerate, inputs, own)
        inputs = inputs | {self._view.shown, self._text}
        self._work.on(self._view.words.submit, self._retake, inputs, own)
        self._view.check_with(self._work)
        restore(self._browsing, self._restored, [self._more], self._status)

        def to_inspect() -> Values:
            opened = inspect.show_take(self._opened_id())
            return opened | {tabs: gr.Tabs(selected="inspect")}

        self._inspect.click(
            guarded(to_inspect), None, [self._status, tabs, *inspect.outputs], **LATEST
        )

    def _restored(self, _: Browsing) -> Values:
        return {self._more: gr.update(visible=self._view.take_id() is not None)}

    def _search(self, words: str, starred: bool) -> Values:
        at = self._browsing.get()
        if (words, starred) != (at.words, at.starred):
            at.words, at.starred, at.page = words, starred, 0
        return self._listed(at)

    def _act(self, event: gr.EventData) -> Values:
        at = self._browsing.get()
        changes: Values = {}
        match event.action:
            case "open" | "play":
                changes = self._open(int(event.take), play=event.action == "play")
                changes[self._work.status] = ""
            case "star" | "unstar":
                self._takes.star(int(event.take), event.action == "star")
            case "pick":
                take = int(event.take)
                others = [picked for picked in at.picked if picked != take]
                at.picked = others if take in at.picked else [*others, take]
            case "unpick":
                at.picked = []
            case "page":
                at.page = max(int(event.page), 0)
            case "compare":
                changes = self._compare.show_saved(at.picked)
                changes[self._tabs] = gr.Tabs(selected="compare")
            case "delete":  # the takes that the question named, whatever has been picked since
                changes = self._delete(at, [int(take) for take in event.takes.split()])
        return changes | self._listed(at)

    def _open(self, take_id: int, play: bool = False) -> Values:
        shown = self._view.kept(take_id)
        assert isinstance(shown.take, Take)
        more = {self._more: gr.update(visible=True), self._text: _as_written(shown.take)}
        return self._view.show(shown, play) | more

    def _opened_id(self) -> int:
        if (take_id := self._view.take_id()) is None:
            raise StudioError("Open a take first.")
        return take_id

    def _delete(self, at: Browsing, take_ids: list[int]) -> Values:
        self._takes.delete(*take_ids)
        at.picked = [take for take in at.picked if take not in take_ids]
        if self._view.take_id() not in take_ids:
            return {}
        return self._view.clear() | {self._more: gr.update(visible=False)}

    def _regenerate(self, values: Values, task: Task[Values]) -> Values:
        old_id = self._opened_id()
        old = self._takes.open(old_id)
        studio = self._context.studio
        new = speak_again(studio, old, task.report)
        if self._view.wants_check(values) and new.verdict:
            (new,) = check_takes(studio, [new], task.report)
        return self._keep(new, _difference(old, new, f"take {old_id}"))

    def _retake(self, values: Values, task: Task[Values]) -> Values:
        shown, parent = self._view.held(values)
        typed = (values[self._text] or "").strip()
        new = retake(
            self._context.studio,
            parent,
            int(values[gr.EventData].word),
            parent_id=shown.take_id,
            text=None if typed in ("", _as_written(parent)) else typed,
            check=self._view.wants_check(values),
            progress=task.report,
        )
        return self._keep(new, play=True)

    def _keep(self, new: Take, remark: str = "", play: bool = False) -> Values:
        ids, told = self._work.keep(new)
        if not ids:
            return told | self._view.show(ShownTake(new, self._context.served), play)
        told = {self._work.status: notice("ready", f"Kept as take {ids[0]}. {remark}")}
        return self._open(ids[0], play) | told

    def _listed(self, at: Browsing) -> Values:
        entries, total = self._takes.find(at.words, at.starred, PAGE_SIZE, at.page * PAGE_SIZE)
        if at.page and not entries:  # its last takes were deleted
            at.page = max(total - 1, 0) // PAGE_SIZE
            return self._listed(at)
        # A comparison's takes may lie on two pages.
        skip = max(at.page * PAGE_SIZE - MOST_ARMS, 0)
        nearby, _ = self._takes.find(at.words, at.starred, PAGE_SIZE + 2 * MOST_ARMS, skip)
        listing = render(
            "library.takes",
            at=at,
            opened=self._view.take_id(),
            entries=entries,
            differences=differences(self._takes, nearby),
            first=at.page * PAGE_SIZE,
            total=total,
            sealed=self._takes.sealed_count(),
            disk=file_size(self._context.library.bytes_used()),
            when=when,
        )
        return {self._list: listing}


def _as_written(take: Take) -> str:
    return (take.origin.written or take.request.text).strip()


def _difference(old: Take, new: Take, name: str) -> str:
    if identical(old, new):
        return f"It is identical to {name}."
    if (frame := parting_frame([old, new])) is None:
        return f"It has the same codes as {name}."
    if old.origin.revision != new.origin.revision:
        return f"It parts from {name} at frame {frame}: the model's weights have changed."
    return f"It parts from {name} at frame {frame}: another device or batch rounds differently."
