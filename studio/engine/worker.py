"""The one thread that uses the device. Requests join its running batch, and leave when done.

Loading runs here too. Once a second thread has run torch, OpenMP stops spinning between
operations, and a CPU frame takes half as long again.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from studio.engine.batch import GENERATING, Batch
from studio.engine.device_thread import DeviceThread
from studio.engine.job import Job
from studio.engine.model_cache import ModelCache
from studio.engine.row import Row
from studio.errors import CancelledError, MemoryLackError, MovedToCpuError, StudioError
from studio.model.catalog import ModelFiles
from studio.model.device import selected
from studio.model.memory import explaining_lack_of_memory, free_bytes
from studio.postprocess.config import RuleConfig
from studio.progress import SPEAKING, WAITING, Progress
from studio.request import Precision
from studio.take import Update

T = TypeVar("T")
_MOST_ROWS = 16  # no one joins past this, though one caller's own batch may be larger
_POLL_SECONDS = 0.05
_TEXT_POLL_SECONDS = 0.002


@dataclass(eq=False)
class _QueuedRequest:
    """Jobs for a model, or else an device_call."""

    model: tuple[ModelFiles, Precision] | None = None
    jobs: Sequence[Job] = ()
    rules: RuleConfig = field(default_factory=RuleConfig)
    device_call: Callable[[Progress], Any] | None = None
    inbox: SimpleQueue[Any] = field(default_factory=SimpleQueue)
    status: tuple[str, float | None] = (WAITING, None)
    withdrawn: bool = False
    started: bool = False  # its rows have joined a batch
    alone: bool = False  # it ran out of memory once, and now has the device to itself

    def report(self, step: str, share: float | None) -> None:
        if self.withdrawn:
            raise CancelledError
        self.status = step, share


class Worker:
    """First come, first served."""

    def __init__(self, residence: ModelCache) -> None:
        self._model_cache = residence
        self._waiting: deque[_QueuedRequest] = deque()
        self._lock = threading.Lock()
        self._thread: DeviceThread | None = None  # borrowed while there is work

    @property
    def is_idle(self) -> bool:
        return self._thread is None

    def stream(
        self,
        files: ModelFiles,
        precision: Precision,
        jobs: Sequence[Job],
        rules: RuleConfig,
        progress: Progress,
    ) -> Generator[Update]:
        """Runs in the caller's thread, so a slow caller holds up no one. Close it to withdraw."""
        unfinished = len(jobs)
        with closing(
            self._follow(_QueuedRequest((files, precision), jobs, rules), progress)
        ) as updates:
            while unfinished:
                update = next(updates)
                unfinished -= update.finished
                yield update

    def run(self, device_call: Callable[[Progress], T], progress: Progress) -> T:
        """Other work on the device, in its turn."""
        with closing(self._follow(_QueuedRequest(device_call=device_call), progress)) as results:
            return next(results)

    def _follow(self, ticket: _QueuedRequest, progress: Progress) -> Generator[Any]:
        try:
            with self._lock:
                self._waiting.append(ticket)
                if self._thread is None:
                    self._thread = DeviceThread.borrow()
                    self._thread.submit(self._work)
            while True:
                news = []
                with suppress(Empty):
                    news.append(ticket.inbox.get(timeout=_POLL_SECONDS))
                progress(*ticket.status)
                if news and isinstance(news[0], Exception):
                    raise news[0]
                yield from news
        finally:
            ticket.withdrawn = True

    def _work(self) -> None:
        while first := self._next():
            served: dict[Row, _QueuedRequest] = {}
            try:
                first.report(*first.status)
                with selected(self._model_cache.placement.device):
                    if first.alone:
                        self._model_cache.free_the_idle(keep_running=False)
                    if first.device_call:
                        first.inbox.put(first.device_call(first.report))
                    else:
                        self._serve(first, served)
            except Exception as error:
                for ticket in {first, *served.values()}:
                    self._fail(ticket, error)

    def _fail(self, ticket: _QueuedRequest, error: Exception) -> None:
        lacks_memory = isinstance(error, MemoryLackError) and not isinstance(error, MovedToCpuError)
        if lacks_memory and not (ticket.started or ticket.alone):
            ticket.alone = True
            with self._lock:
                self._waiting.appendleft(ticket)
            return
        ticket.withdrawn = True
        # A traceback would keep a model in memory, and only a fault of ours needs one.
        ticket.inbox.put(type(error)(*error.args) if isinstance(error, StudioError) else error)

    def _next(self) -> _QueuedRequest | None:
        with self._lock:
            if self._waiting:
                return self._waiting.popleft()
            assert self._thread is not None
            self._thread.give_back()
            self._thread = None
            return None

    def _serve(self, first: _QueuedRequest, served: dict[Row, _QueuedRequest]) -> None:
        assert first.model is not None
        engine = self._model_cache.load(*first.model, first.report)
        batch = Batch(engine, partial(free_bytes, engine.device), self._model_cache.free_the_idle)
        with explaining_lack_of_memory(GENERATING), closing(batch):
            self._admit(first, batch, served)
            while True:
                for row, ticket in list(served.items()):
                    if ticket.withdrawn or row.done:
                        row.done = True
                        del served[row]
                while newcomer := self._newcomer(first.model, len(batch)):
                    self._admit(newcomer, batch, served)
                if not len(batch):
                    return
                if (events := batch.step()) is None:
                    time.sleep(_TEXT_POLL_SECONDS)
                for row, news in events or ():
                    if isinstance(news, Update):
                        served[row].inbox.put(news)
                    else:
                        self._fail(served[row], news)

    def _newcomer(self, model: tuple[ModelFiles, Precision], rows: int) -> _QueuedRequest | None:
        """No one overtakes: a request for another model gets its turn once this batch ends."""
        with self._lock:
            while self._waiting and self._waiting[0].withdrawn:
                self._waiting.popleft()
            if not self._waiting or self._waiting[0].alone:
                return None
            fits = (
                self._waiting[0].model == model and rows + len(self._waiting[0].jobs) <= _MOST_ROWS
            )
            return self._waiting.popleft() if fits else None

    def _admit(
        self, ticket: _QueuedRequest, batch: Batch, served: dict[Row, _QueuedRequest]
    ) -> None:
        ticket.status = SPEAKING, None
        try:
            with explaining_lack_of_memory(GENERATING):
                served |= dict.fromkeys(batch.add(ticket.jobs, ticket.rules), ticket)
            ticket.started = True
        except Exception as error:
            self._fail(ticket, error)
