"""A reading as it grows and once it is whole: hearing, redoing and exporting its parts."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from components.context import IN_ORDER, QUIETLY, Context, Values, explaining
from components.markup import notice, panel, render
from components.served import ServedFiles, download, url_of
from components.widgets.take_view import ShownTake, TakeView
from components.widgets.work import Work
from studio.audio import SAMPLE_RATE
from studio.audio.encoding import FORMATS
from studio.errors import StudioError
from studio.library.reading import Reading
from studio.pipeline.reader import Reader
from studio.pipeline.script import Script
from studio.progress import Progress
from studio.server.tasks import Task

PAGE_SIZE = 12
_REDRAW_SECONDS = 2
_JOINED_AT_ONCE_SECONDS = 20 * 60  # a longer one is joined when it is asked for
_LOUDNESSES = {
    "Loudness as it is": "",
    "-16 LUFS (podcasts)": -16,
    "-19 LUFS": -19,
    "-23 LUFS (broadcast)": -23,
}


@dataclass
class Following:
    """Which reading one visitor has open, and where they are in it."""

    reading: int | None = None
    page: int = 0
    only_flagged: bool = False
    loudness: str = ""
    heard: int | None = None
    busy: bool = False
    files: ServedFiles | None = None
    files_of: object = None  # the takes that they hold


class ReadingView:
    def __init__(self, context: Context, elem_id: str, work: Work) -> None:
        """`work` also runs this view's redoing and exporting."""
        self._context, self._work, self._readings = context, work, context.library.readings
        self._reader, self.at = Reader(context.studio, context.library), gr.State(Following())
        self._list = panel(elem_id=elem_id, elem_classes="reading")
        with gr.Column(visible=False) as self._part:
            self._view = TakeView(f"{elem_id}-part", "")
        self.outputs = [self._list, self._part, *self._view.outputs]
        act = explaining(work.status, self._act)
        self._list.click(act, self.at, [work.status, *self.outputs], **IN_ORDER)
        self.after(work.on(self._list.submit, self._act_slowly, {self.at}, self.outputs))

    def after(self, job: Any) -> None:
        """However the job ends, the view then shows what was kept."""

        def settled(at: Following) -> Values:
            was_busy, at.busy = at.busy, False
            with_status = {self._work.status: gr.skip()}
            return with_status | (self._draw(at) if was_busy else {})

        outputs = [self._work.status, self._list]
        job.then(explaining(self._work.status, settled), self.at, outputs, **QUIETLY)

    def read(
        self, script: Script, at: Following, task: Task[Values], first: Callable[[Reading], Values]
    ) -> Values:
        """`first` changes the rest of the page, once the script has been accepted."""

        def on_start(reading: Reading) -> None:
            task.interim.append(first(reading) | self.open(at, reading.id, busy=True))

        reading = self._reader.read(script, self._redrawing(at, task), on_start)
        return self._finished(at, reading, task)

    def open(self, at: Following, reading: int, busy: bool = False) -> Values:
        at.reading, at.page, at.only_flagged, at.heard, at.busy = reading, 0, False, None, busy
        return self._draw(at) | self._without_part()

    def close(self, at: Following) -> Values:
        at.reading = at.files = at.files_of = None
        return {self._list: ""} | self._without_part()

    def _without_part(self) -> Values:
        return self._view.clear() | {self._part: gr.update(visible=False)}

    def _redrawing(self, at: Following, task: Task[Values]) -> Progress:
        drawn_at = time.monotonic()

        def report(step: str, share: float | None) -> None:
            nonlocal drawn_at
            task.report(step, share)
            if at.busy and time.monotonic() - drawn_at > _REDRAW_SECONDS:
                task.interim.append(self._draw(at))
                drawn_at = time.monotonic()

        return report

    def _finished(self, at: Following, reading: Reading, task: Task[Values]) -> Values:
        if reading.finished and reading.starts[-1] <= _JOINED_AT_ONCE_SECONDS * SAMPLE_RATE:
            self._export(at, reading, ".wav", None, task.report)
        at.busy = False
        told = notice(
            "note" if reading.flags or not reading.finished else "ready", reading.sentence()
        )
        return self._draw(at) | {self._work.status: told}

    def _opened(self, at: Following) -> Reading:
        if at.reading is None:
            raise StudioError("This reading has expired from the page; open it under Script.")
        return self._readings.open(at.reading)

    def _act(self, at: Following, event: gr.EventData) -> Values:
        changes: Values = {self._work.status: gr.skip()}
        match event.action:
            case "page":
                at.page = max(int(event.value), 0)
            case "flagged":
                at.page, at.only_flagged = 0, not at.only_flagged
            case "loudness":
                at.loudness = event.value
            case "play":
                changes |= self._play(at, self._opened(at), int(event.part))
        return changes | self._draw(at)

    def _play(self, at: Following, reading: Reading, number: int) -> Values:
        outcome = reading.spoken_part(number)[1]
        take, at.heard = self._context.library.takes.open(outcome.take), number
        shown = ShownTake(take, self._context.served, f"Part {number}, take {outcome.take}")
        return self._view.show(shown, play=True) | {self._part: gr.update(visible=True)}

    def _act_slowly(self, values: Values, task: Task[Values]) -> Values:
        at, event = values[self.at], values[gr.EventData]
        reading = self._opened(at)
        if event.action == "redo":
            at.busy = True
            task.interim.append(self._draw(at))
            reading = self._reader.redo(reading, [int(event.part)], task.report)
            return self._play(at, reading, int(event.part)) | self._finished(at, reading, task)
        if event.action == "join":
            self._export(at, reading, ".wav", None, task.report)
            return self._draw(at)
        loudness = float(at.loudness) if at.loudness else None
        file = self._export(at, reading, event.suffix, loudness, task.report)
        return {self._work.status: download(file)}

    def _export(
        self, at: Following, reading: Reading, suffix: str, loudness: float | None, report: Progress
    ) -> Path:
        if at.files is None or at.files_of != _takes_of(reading):
            at.files, at.files_of = ServedFiles(self._context.served), _takes_of(reading)
        stem = f"onset-reading-{reading.id}" + (f"{loudness:g}LUFS" if loudness else "")
        return at.files.file(
            stem, suffix, lambda f: self._reader.save(reading, f, loudness, report)
        )

    def _draw(self, at: Following) -> Values:
        if at.reading is None:
            return {self._list: ""}
        reading = self._opened(at)
        parts = [p for p in reading.parts if p.number in reading.flags or not at.only_flagged]
        at.page = min(at.page, max(len(parts) - 1, 0) // PAGE_SIZE)
        files, first = at.files if at.files_of == _takes_of(reading) else None, at.page * PAGE_SIZE
        whole = files and files.path(f"onset-reading-{reading.id}", ".wav")
        listing = render(
            "reading.reading",
            at=at,
            reading=reading,
            parts=parts[first : first + PAGE_SIZE],
            first=first,
            total=len(parts),
            size=PAGE_SIZE,
            url=url_of(whole) if whole and whole.exists() else None,
            formats=FORMATS | {".srt": "Captions"},
            loudnesses=_LOUDNESSES,
        )
        return {self._list: listing}


def _takes_of(reading: Reading) -> object:
    return reading.id, *(part.outcome and part.outcome.take for part in reading.parts)
