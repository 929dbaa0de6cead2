"""Models run on one lasting thread.

cuDNN plans its convolutions again for each new thread, and never frees a thread's plans. But while
two threads hold OpenMP teams, a CPU frame takes half as long again. So studios share one thread,
and a second exists only while two of them work at once.
"""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable
from queue import Queue


class DeviceThread(threading.Thread):
    """A device thread runs the calls that it is given, in order."""

    _spare: DeviceThread | None = None
    _spare_lock = threading.Lock()

    def __init__(self) -> None:
        super().__init__(name="onset-worker", daemon=True)
        self._calls = Queue[Callable[[], None] | None]()

    @classmethod
    def borrow(cls) -> DeviceThread:
        """Take the spare thread, or start a new one if there is none."""
        with cls._spare_lock:
            thread = cls._spare
            cls._spare = None
        if thread is None or not thread.is_alive():  # threads do not survive a fork
            thread = cls()
            thread.start()
        return thread

    def submit(self, call: Callable[[], None]) -> None:
        """Queue a call, and return without waiting for it."""
        self._calls.put(call)

    def give_back(self) -> None:
        """Make this the spare thread or, if there already is one, end it after its calls."""
        with self._spare_lock:
            if DeviceThread._spare is None:
                DeviceThread._spare = self
            else:
                self._calls.put(None)

    def run(self) -> None:
        """Serve the queue until it holds None."""
        while call := self._calls.get():
            try:
                call()
            finally:
                del call  # which would keep a studio's models in memory
                self._calls.task_done()
        self._calls.task_done()


@atexit.register
def _wait_until_idle() -> None:
    """Wait for queued calls, since Python aborts if it exits while a thread is inside torch."""
    for thread in threading.enumerate():
        if isinstance(thread, DeviceThread):
            thread._calls.join()
