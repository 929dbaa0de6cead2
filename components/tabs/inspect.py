"""The Inspect tab shows any recording or trace in the take view, under adjustable rules."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import gradio as gr

from components.context import LATEST, Context, Values, explaining
from components.markup import panel, render, status_line
from components.served import ServedFiles
from components.state.desk import Kept, Unsaved
from components.state.page import fired, restore, signal
from components.widgets.layout import fold, form_card, outcome_column
from components.widgets.shown_take import ShownTake
from components.widgets.take_view import TakeView
from components.widgets.work import IF_STOPPED, Work
from studio.errors import StudioError
from studio.evaluation.inspection import (
    Inspected,
    check_inspected,
    inspect_recording,
    inspect_take,
    inspect_trace,
)
from studio.postprocess.config import RuleConfig
from studio.postprocess.trace_file import is_trace_file, trace_lines
from studio.server.tasks import Task

_STOPPED_LATE = "Stopped before the words were checked."
_CONSTANTS = "Times are in ms. A reads value is a multiple of the text's median reading time."


@dataclass
class _Subject:
    shown: Unsaved[ShownTake | None] = None  # before the text and the rules are applied
    take_id: int | None = None
    is_from_files: bool = False


class InspectTab:
    """This tab reads dropped files, and judges them again whenever the text or a rule changes."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._subject = Kept("inspected", _Subject)
        self._opened, self._read_again = signal(), signal()
        self._own_text = gr.Textbox("", label="The text that the last file used", visible=False)
        self._usual = asdict(context.studio.rules)
        with gr.Row():
            with form_card():
                with gr.Group():
                    self._files = gr.File(
                        label="A recording, a trace, or both",
                        file_count="multiple",
                        elem_id="inspected-files",
                    )
                    self._line = gr.Number(1, label="Which trace", precision=0, visible=False)
                    self._text = gr.Textbox(
                        label="What it should say",
                        placeholder="If known",
                        lines=2,
                        max_lines=8,
                        elem_id="inspected-text",
                    )
                self._work = work = Work(context, "inspect", "Inspect")
                # Judging has a line of its own, since it goes on while the words are checked.
                judging = status_line("judging-status")
                recheck = panel(
                    render("words.recheck"), elem_id="inspected-recheck", elem_classes="quiet"
                )
            with outcome_column():
                self._view = TakeView(context, "inspected", render("library.inspect"))
                with fold("The rules' constants", elem_id="constants"):
                    panel(render("parts.caption", text=_CONSTANTS))
                    self._constants = {
                        name: gr.Number(value, label=name, step=_step(name), min_width=160)
                        for name, value in self._usual.items()
                    }
                    reset = gr.Button("Back to the defaults", size="sm")

        self.outputs = [self._opened, self._text, self._own_text]
        constants = list(self._constants.values())
        inputs = {self._files, self._line, self._text, self._own_text, *self._view.check_inputs}
        read = [*self.outputs, self._line]
        for event in (work.start.click, self._files.upload, self._line.input):
            work.on(event, self._read, inputs, read)
        work.on(self._read_again.change, partial(self._read, keeps_text=True), inputs, read)
        # A text goes with its file, and must not be taken for the next one's.
        self._files.clear(lambda: ("", ""), None, [self._text, self._own_text], **LATEST)
        for event in (recheck.submit, self._view.words.apply):
            work.on(event, self._check, {self._text}, [self._opened])
        gr.on(
            [self._opened.change, self._text.change, *(box.change for box in constants)],
            explaining(judging, self._judge),
            {self._text, *constants},
            [judging, *self._view.outputs],
            **LATEST,
        )
        reset.click(lambda: list(self._usual.values()), None, constants, **LATEST)
        restore(self._subject, self._restored, [self._opened, self._read_again], judging)

    def show_take(self, take_id: int) -> Values:
        """Return the updates that open a take from the library in this tab."""
        take = self._context.library.takes.open(take_id)
        return self._showing(inspect_take(f"take {take_id}", take), take_id=take_id)

    def _restored(self, last: _Subject) -> Values:
        if last.shown is None and last.is_from_files:
            return {self._read_again: fired()}
        if last.shown is None and last.take_id is not None:
            self.show_take(last.take_id)  # Its text box keeps what was typed.
        return {self._opened: fired()} if self._subject.get().shown else {}

    def _showing(self, inspected: Inspected, typed: str = "", take_id: int | None = None) -> Values:
        shown = ShownTake(inspected, ServedFiles(self._context.served))
        own = inspected.trace.text
        changes = {self._opened: fired(), self._text: own or typed, self._own_text: own}
        return self._subject.replace(_Subject(shown, take_id, take_id is None), changes)

    def _check(self, values: Values, task: Task[Values]) -> Values:
        if (subject := self._subject.get().shown) is None:
            return {}
        text = values[self._text] or ""
        assert isinstance(subject.take, Inspected)
        inspected = subject.take.judged_by(subject.take.rules, text)
        checked = check_inspected(self._context.studio, inspected, task.report)
        if (now := self._subject.get()).shown is subject:  # unless another was opened meanwhile
            now.shown = ShownTake(checked, subject.files)
        return {self._opened: fired()}

    def _read(self, values: Values, task: Task[Values], keeps_text: bool = False) -> Values:
        """The figure is shown at once, and the words follow."""
        opened = self._open(values, task)
        if keeps_text:
            opened[self._text] = values[self._text]
        if not self._view.wants_check(values):
            return opened
        task.interim.append(opened | {IF_STOPPED: lambda: _STOPPED_LATE})
        return self._check(values | opened, task)

    def _open(self, values: Values, task: Task[Values]) -> Values:
        files = [Path(file) for file in values[self._files] or []]
        traces = [file for file in files if is_trace_file(file)]
        recordings = [file for file in files if file not in traces]
        if not files or traces[1:] or recordings[1:]:
            raise StudioError("Drop in one recording, one file of traces, or one of each.")
        # The last trace's own text must not be taken for this file's.
        typed = values[self._text] or ""
        typed = "" if typed == values[self._own_text] else typed
        if not traces:
            inspected = inspect_recording(
                self._context.studio, recordings[0], progress=task.report, check=False
            )
            return self._showing(inspected, typed) | {self._line: gr.update(visible=False, value=1)}
        lines = list(trace_lines(traces[0]))
        which = min(max(values[self._line] or 1, 1), len(lines))
        number, line = lines[which - 1]
        chooser = {self._line: gr.update(visible=bool(lines[1:]), info=f"From 1 to {len(lines):,}")}
        task.interim.append(chooser)  # so that a bad line can be stepped over
        try:
            inspected = inspect_trace(traces[0].name, line, self._context.studio.rules, *recordings)
        except StudioError as error:
            raise StudioError(
                f"Line {number} of {traces[0].name} cannot be shown. {error}"
            ) from None
        return self._showing(inspected, typed) | chooser

    def _judge(self, values: Values) -> Values:
        rules = RuleConfig(**{name: values[box] for name, box in self._constants.items()})
        if (subject := self._subject.get().shown) is None:
            return {}
        assert isinstance(subject.take, Inspected)
        inspected = subject.take.judged_by(rules, values[self._text] or "")
        return self._view.show(ShownTake(inspected, subject.files), awaited=True)


def _step(name: str) -> float:
    if name.endswith("_ms"):
        return 80
    return 1 if name.endswith("_cycles") else 0.001 if "probability" in name else 0.05
