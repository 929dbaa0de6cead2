"""This module runs slow work on threads that a visitor or an API caller can watch and stop."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from studio.errors import BusyError, CancelledError, FaultError, StoppingError, StudioError

T = TypeVar("T")
MOST_TASKS = 64  # This counts running and waiting tasks, of the page and the API together.


class Task(threading.Thread, Generic[T]):
    """A task runs one piece of work, and keeps its progress and its result or error."""

    def __init__(
        self, work: Callable[[Task[T]], T], on_finish: Callable[[], object] = object
    ) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._on_finish = on_finish
        self.step = "Starting"
        self.share: float | None = None
        self.interim: list[dict[Any, Any]] = []  # These change the page ahead of the result.
        self.result: T | None = None
        self.error: StudioError | None = None
        self.cancel = threading.Event()
        self.finished = threading.Event()
        self.studio_is_stopping = False

    def report(self, step: str, share: float | None) -> None:
        """Record the progress, or raise CancelledError if the task was told to stop."""
        if self.cancel.is_set():
            raise CancelledError
        self.step = step
        self.share = share

    def news(self) -> dict[Any, Any]:
        """Collect the changes to the page that were made since the last call."""
        changes: dict[Any, Any] = {}
        while self.interim:
            changes |= self.interim.pop(0)
        return changes

    def start(self) -> None:
        """Start the thread, or finish at once with a BusyError if too many tasks are running."""
        if len(running_tasks()) < MOST_TASKS:
            super().start()
        else:
            self.error = BusyError(
                f"The studio is busy with {MOST_TASKS} jobs, which is its limit; try again shortly."
            )
            self._finish()

    def run(self) -> None:
        """Do the work, and keep any failure in `error` in place of raising it."""
        try:
            self.result = self._work(self)
        except StudioError as error:
            stopping = self.studio_is_stopping and isinstance(error, CancelledError)
            # The error is copied, since its traceback would keep a model in memory.
            self.error = StoppingError() if stopping else type(error)(*error.args)
        except Exception as error:
            logging.getLogger(__name__).exception("A task failed")
            self.error = FaultError(f"Something unexpected went wrong: {error}")
        finally:
            self._finish()

    def _finish(self) -> None:
        del self._work  # It may refer to this task, and keep audio until the next collection.
        self.finished.set()
        self._on_finish()


def running_tasks() -> list[Task[Any]]:
    """List the tasks of this process that have started and are not finished."""
    return [t for t in threading.enumerate() if isinstance(t, Task) and not t.finished.is_set()]


def stop_all_tasks() -> None:
    """Cancel every task and wait, since Python aborts if it exits with a thread in torch."""
    tasks = running_tasks()
    for task in tasks:
        task.studio_is_stopping = True
        task.cancel.set()
    for task in tasks:
        task.finished.wait(timeout=5)
