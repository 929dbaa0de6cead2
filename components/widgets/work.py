"""Slow work has buttons that start and stop it, and a line that shows its progress."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import gradio as gr

from components.context import LATEST, QUIETLY, Context, Values
from components.markup import notice, status_line
from components.state.controls import is_control
from components.state.desk import Kept, Unsaved
from components.state.job import IF_STOPPED, Job, Running
from components.state.page import fired, news, signal
from studio.errors import CancelledError, StudioError
from studio.take import Take

__all__ = ["IF_STOPPED", "Work"]
_CUT_OFF = "The studio was shut down before this was done. What it had finished is kept."
_OUTDATED = "What this was for has changed meanwhile, so its result was left out."


@dataclass
class _Slot:
    is_unfinished: bool = False  # With no job, this shows that a restart cut one off.
    job: Unsaved[Running | None] = None  # until its end has been shown


class Work:
    """This class runs one job at a time for each visitor. A job goes on while its page is away."""

    def __init__(self, context: Context | None, name: str, label: str, minor: bool = False) -> None:
        """A `minor` one has small buttons, and shows Stop only while it runs.

        With no context, as for guests, it can keep nothing and names no model.
        """
        self._context = context
        self._slot = Kept(f"{name}-work", _Slot)
        look: dict[str, Any] = {"size": "sm"} if minor else {}
        with gr.Column(elem_id=f"{name}-work", elem_classes="work-area"):
            with gr.Row(elem_classes="minor" if minor else "work") as self.row:
                variant: Any = "secondary" if minor else "primary"
                self.start = gr.Button(label, variant=variant, scale=3, min_width=120, **look)
                self._stop = gr.Button(
                    "Stop", interactive=False, scale=1, min_width=80, elem_id=f"{name}-stop", **look
                )
            self.status = status_line(f"{name}-status")
            self._ended = signal()
        self.ended = self._ended.change  # This event follows each job, however that ends.
        self.remedy: Callable[[StudioError], str] = lambda _: ""  # markup to go under an error
        self.buttons = [self.start]  # all that are off while a job runs
        self._stop.click(self._cancel, **QUIETLY)
        news(self._cut_off_token)(self._say_cut_off, None, self.status, **LATEST)

    def on(
        self,
        event: Callable[..., Any],
        job: Job,
        inputs: set[Any],
        outputs: list[Any],
        js: tuple[Any, str] | None = None,
        only_for: Collection[Any] = (),
    ) -> None:
        """Run `job` on a thread of its own. It may put early results in `task.interim`.

        Its values have the event's data under `gr.EventData`.
        `js` is an input, and a script that gives its value at the moment of the event.
        If one of the controls in `only_for` changes meanwhile, the whole result is left out.
        """
        watched = {*only_for, *filter(is_control, outputs)}
        read = list(inputs | watched)
        script = js and f"(...values) => values.with({read.index(js[0])}, {js[1]})"
        own = [self.status, self._stop, *self.buttons]

        def start(data: gr.EventData, *given: Any) -> Values:
            values: Values = dict(zip([gr.EventData, *read], [data, *given], strict=True))
            self._cancel()
            slot = self._slot.get()
            slot.is_unfinished = True
            slot.job = Running(job, values, collect, self._on_finish)
            slot.job.task.start()
            return {self.status: notice("busy", slot.job.task.step), **self._switched(busy=True)}

        def token() -> str:
            running = self._slot.get().job
            return running.token() if running and running.collector is collect else ""

        def collect(now: Values | None = None) -> Values:
            running = self._slot.get().job
            if running is None or running.collector is not collect:
                return self._switched(busy=running is not None)
            return self._collect(running, now or {}, only_for)

        event(start, read, own, js=script, **QUIETLY)
        banner = [self._context.banner] if self._context else []
        changed = list(dict.fromkeys([*own, self._ended, *banner, *outputs]))
        news(token)(collect, watched or None, changed, **LATEST)

    def keep(self, *takes: Take) -> tuple[list[int], Values]:
        """Put takes in the library, and say how that went."""
        assert self._context is not None
        ids, words = self._context.library.takes.add_and_tell(*takes)
        return ids, {self.status: notice("ready" if ids else "error", words)}

    def _collect(self, running: Running, now: Values, only_for: Collection[Any]) -> Values:
        """Return what is new. `now` has the values of the controls that the job depends on."""
        task = running.task
        if not running.is_over:
            busy = {self.status: notice("busy", task.step, task.share), **self._switched(busy=True)}
            return busy | running.changes(now)
        self._slot.forget()
        done = {self.status: "", self._ended: fired(), **self._switched(busy=False)}
        if task.result is None:
            changes = running.changes(now)
            return changes | done | {self.status: self._failure(running)}
        if any(running.was_edited(control, now) for control in only_for):
            return done | {self.status: notice("note", _OUTDATED)}
        task.interim.append(task.result)
        return done | self._models_loaded() | running.changes(now)

    def _failure(self, running: Running) -> str:
        error = running.task.error or CancelledError()
        if isinstance(error, CancelledError):
            return notice("note", running.if_stopped() or str(error))
        return notice("error", str(error)) + self.remedy(error)

    def _on_finish(self, running: Running) -> None:
        slot = self._slot.get()
        if slot.job is running and not running.task.studio_is_stopping:
            slot.is_unfinished = False

    def _cut_off_token(self) -> str:
        slot = self._slot.get()
        return "cut off" if slot.is_unfinished and slot.job is None else ""

    def _say_cut_off(self) -> Any:
        if not self._cut_off_token():
            return gr.skip()
        self._slot.forget()
        return notice("note", _CUT_OFF)

    def _cancel(self) -> None:
        if running := self._slot.get().job:
            running.task.cancel.set()

    def _models_loaded(self) -> Values:
        return {self._context.banner: self._context.model_notice()} if self._context else {}

    def _switched(self, busy: bool) -> Values:
        starts = {button: gr.update(interactive=not busy) for button in self.buttons}
        return starts | {self._stop: gr.update(interactive=busy)}
