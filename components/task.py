"""Slow work on a thread of its own, which the page watches and can stop."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from studio.errors import CancelledError, StudioError

T = TypeVar("T")


class Task(threading.Thread, Generic[T]):
    def __init__(self, work: Callable[[Task[T]], T]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self.step = "Starting"
        self.share: float | None = None
        self.interim: list[dict[Any, Any]] = []  # changes to the page, ahead of the result
        self.result: T | None = None
        self.error: StudioError | None = None
        self.cancel = threading.Event()
        self.finished = threading.Event()

    def report(self, step: str, share: float | None) -> None:
        if self.cancel.is_set():
            raise CancelledError
        self.step, self.share = step, share

    def news(self) -> dict[Any, Any]:
        """The interim changes that have not been collected yet."""
        changes: dict[Any, Any] = {}
        while self.interim:
            changes |= self.interim.pop(0)
        return changes

    def run(self) -> None:
        try:
            self.result = self._work(self)
        except StudioError as error:
            self.error = type(error)(*error.args)  # its traceback would keep a model in memory
        except Exception as error:
            logging.getLogger(__name__).exception("A task failed")
            self.error = StudioError(f"Something unexpected went wrong: {error}")
        finally:
            self.finished.set()


def stop_all_tasks() -> None:
    """Python aborts if it exits while another thread is inside torch."""
    tasks: list[Task[Any]] = [
        thread for thread in threading.enumerate() if isinstance(thread, Task)
    ]
    for task in tasks:
        task.cancel.set()
    for task in tasks:
        task.finished.wait(timeout=5)
