"""Slow work has buttons that start and stop it, and a line that shows its progress."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gradio as gr

from components.context import QUIETLY, Context, Values
from components.markup import notice, status_line
from studio.errors import CancelledError, StudioError
from studio.server.tasks import Task
from studio.take import Take

POLL_SECONDS = 0.2
_HEARTBEAT_SECONDS = 3  # Gradio notices that a visitor has left only between updates
IF_STOPPED = "if stopped"  # Under this key, a job's early results say what Stop now means.
Job = Callable[[Values, Task[Values]], Values]


@dataclass
class _Visitor:
    task: Task[Values] | None = None


class Work:
    """This class runs one job at a time for each visitor."""

    def __init__(self, context: Context | None, name: str, label: str, minor: bool = False) -> None:
        """A `minor` one has small buttons, and shows Stop only while it runs.

        With no context, as for guests, it can keep nothing and names no model.
        """
        self._context = context
        self._visitor = gr.State(_Visitor())
        look: dict[str, Any] = {"size": "sm"} if minor else {}
        with gr.Column(elem_id=f"{name}-work", elem_classes="work-area"):
            with gr.Row(elem_classes="minor" if minor else "work") as self.row:
                variant: Any = "secondary" if minor else "primary"
                self.start = gr.Button(label, variant=variant, scale=3, min_width=120, **look)
                self._stop = gr.Button(
                    "Stop", interactive=False, scale=1, min_width=80, elem_id=f"{name}-stop", **look
                )
            self.status = status_line(f"{name}-status")
        self.remedy: Callable[[StudioError], str] = lambda _: ""  # markup to go under an error
        self.buttons = [self.start]  # all that are off while a job runs
        self._stop.click(_stop, self._visitor, **QUIETLY)

    def on(
        self,
        event: Callable[..., Any],
        job: Job,
        inputs: set[Any],
        outputs: list[Any],
        js: tuple[Any, str] | None = None,
    ) -> Any:
        """Run `job` on a thread of its own. It may put early results in `task.interim`.

        Its values have the event's data under `gr.EventData`.
        `js` is an input, and a script that gives its value at the moment of the event.
        """
        read = [*inputs, self._visitor]
        script = js and f"(...values) => values.with({read.index(js[0])}, {js[1]})"

        def run(data: gr.EventData, *given: Any) -> Iterator[Values]:
            values: Values = dict(zip([gr.EventData, *read], [data, *given], strict=True))
            yield from self._watch(values[self._visitor], Task(lambda task: job(values, task)))

        banner = [self._context.banner] if self._context else []
        own = [self.status, self._stop, *self.buttons, *banner]
        return event(run, read, list(dict.fromkeys(own + outputs)), js=script, **QUIETLY)

    def keep(self, *takes: Take) -> tuple[list[int], Values]:
        """Put takes in the library, and say how that went."""
        assert self._context is not None
        ids, words = self._context.library.takes.add_and_tell(*takes)
        return ids, {self.status: notice("ready" if ids else "error", words)}

    def _watch(self, visitor: _Visitor, task: Task[Values]) -> Iterator[Values]:
        _stop(visitor)
        visitor.task = task
        task.start()
        stopped = ""
        try:
            yield {self.status: notice("busy", task.step), **self._switched(busy=True)}
            # Stop answers at once, even in a step that cannot be broken off.
            sent, sent_at = Values(), time.monotonic()
            while not (task.finished.wait(POLL_SECONDS) or task.cancel.is_set()):
                news = {self.status: notice("busy", task.step, task.share)} | task.news()
                stopped = news.pop(IF_STOPPED, stopped)
                # Each update costs the browser time, on cores that the model may be using.
                if news != sent or time.monotonic() - sent_at > _HEARTBEAT_SECONDS:
                    sent, sent_at = {self.status: news[self.status]}, time.monotonic()
                    yield news
        finally:
            task.cancel.set()  # the visitor has left, if the task is still running
        done = {self.status: "", **self._switched(busy=False), **task.news()}
        stopped = done.pop(IF_STOPPED, stopped)
        if task.result is not None:
            yield done | self._models_loaded() | task.result
        else:
            error = task.error or CancelledError()
            told = notice("error", str(error)) + self.remedy(error)
            if isinstance(error, CancelledError):
                told = notice("note", stopped or str(error))
            yield done | {self.status: told} | self._switched(busy=False)

    def _models_loaded(self) -> Values:
        return {self._context.banner: self._context.model_notice()} if self._context else {}

    def _switched(self, busy: bool) -> Values:
        starts = {button: gr.update(interactive=not busy) for button in self.buttons}
        return starts | {self._stop: gr.update(interactive=busy)}


def _stop(visitor: _Visitor) -> None:
    if visitor.task:
        visitor.task.cancel.set()
