"""A running job belongs to a desk, and gives its changes to whichever page has that desk open."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import gradio as gr

from components.state.desk import acting, current_action
from studio.server.tasks import Task

Values = dict[Any, Any]
Job = Callable[[Values, Task[Values]], Values]
IF_STOPPED = "if stopped"
"""Under this key, a job's early results give a function that says what Stop has left."""

_PROGRESS_SECONDS = 0.2  # Each update costs the browser time, on cores that the model may be using.


class Running:
    """This class runs a job as part of the action that started it."""

    def __init__(
        self, job: Job, values: Values, collector: object, on_finish: Callable[[Running], None]
    ) -> None:
        """`collector` stands for the event that can show this job's changes."""
        self.collector = collector
        self.if_stopped: Callable[[], str] = str
        self._action = action = current_action.get()
        self._expected = dict(values)  # what each control holds, unless the visitor has edited it
        self._collections = 0
        self._progress = ProgressNews()

        def work(task: Task[Values]) -> Values:
            with acting(action):
                try:
                    return job(values, task)
                finally:
                    on_finish(self)
                    action.desk.save()

        self.task = Task(work)

    @property
    def is_over(self) -> bool:
        """Stop answers at once, even in a step that cannot be broken off."""
        return self.task.finished.is_set() or self.task.cancel.is_set()

    def token(self) -> str:
        """Return a text that changes whenever the page has something new to show."""
        if self.is_over:
            return f"{self._action.number} over"
        waiting = self._collections + bool(self.task.interim)
        return f"{self._action.number} {waiting} {self._progress.token(self.task)}"

    def changes(self, now: Values) -> Values:
        """Hand over the changes since the last call, but none that would undo a later action."""
        self._collections += bool(self.task.interim)
        changes = self.task.news()
        self.if_stopped = changes.pop(IF_STOPPED, self.if_stopped)
        wanted = {
            part: change
            for part, change in changes.items()
            if not (self._action.is_overtaken(part) or self.was_edited(part, now))
        }
        for control in wanted.keys() & now.keys():
            change = wanted[control]
            update = change if isinstance(change, dict) else gr.update(value=change)
            self._expected[control] = update.get("value", now[control])
        return wanted

    def was_edited(self, control: object, now: Values) -> bool:
        """Say whether the visitor has changed a control since the job began."""
        return control in now and now[control] != self._expected[control]


class ProgressNews:
    """This class tells of a task's progress a few times a second at most."""

    def __init__(self) -> None:
        self._told = ""
        self._told_at = 0.0

    def token(self, task: Task[Any]) -> str:
        """Return a text that follows the task's step and share, and is empty once it has ended."""
        if time.monotonic() - self._told_at > _PROGRESS_SECONDS:
            self._told = str(hash((task.step, task.share)))
            self._told_at = time.monotonic()
        return "" if task.finished.is_set() else self._told
