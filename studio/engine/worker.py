"""The worker is the one thread that uses the device, and it batches requests continuously.

Models are loaded here too. Once a second thread has run torch, OpenMP stops spinning between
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
from studio.engine.engine import Engine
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
_MOST_ROWS = 16  # no request joins a batch past this size, though its own may be larger
_POLL_SECONDS = 0.05
_TEXT_POLL_SECONDS = 0.002


@dataclass(eq=False)
class _QueuedRequest:
    """A queued request holds either jobs for a model or a device call."""

    model: tuple[ModelFiles, Precision] | None = None
    jobs: Sequence[Job] = ()
    rules: RuleConfig = field(default_factory=RuleConfig)
    device_call: Callable[[Progress], Any] | None = None
    brief: bool = False  # the device call is short enough to run between two frames
    results: SimpleQueue[Any] = field(default_factory=SimpleQueue)
    status: tuple[str, float | None] = (WAITING, None)
    withdrawn: bool = False  # the caller's thread may set this at any moment
    started: bool = False  # its rows have joined a batch
    exclusive: bool = False  # it ran out of memory once, so its retry gets the device to itself

    def report(self, step: str, share: float | None) -> None:
        if self.withdrawn:
            raise CancelledError
        self.status = step, share


@dataclass(eq=False)
class _OpenBatch:
    """An open batch has unfinished rows, each of which belongs to a queued request."""

    model: tuple[ModelFiles, Precision]
    engine: Engine
    batch: Batch
    owners: dict[Row, _QueuedRequest] = field(default_factory=dict)

    def has_room_for(self, request: _QueuedRequest) -> bool:
        return len(self.batch) + len(request.jobs) <= _MOST_ROWS

    def drop_finished_rows(self) -> None:
        # One snapshot serves all rows, because a row must never outlive a twin that follows it.
        withdrawn = {request for request in self.owners.values() if request.withdrawn}
        for row, request in list(self.owners.items()):
            if request in withdrawn or row.done:
                row.done = True
                del self.owners[row]


class Worker:
    """The worker serves requests in the order in which they came.

    A request joins the open batch of its model between two frames. Any other request, and any
    device call, starts once no batch has a frame to decode: either every batch has ended, or all
    their rows are waiting for text. Batches that are open together take turns, a frame each.

    A brief call does not wait for that. It runs between two frames, and while there are frames to
    decode, brief calls get at most half of the time.
    """

    def __init__(self, model_cache: ModelCache) -> None:
        self._model_cache = model_cache
        self._waiting: deque[_QueuedRequest] = deque()
        self._brief: deque[_QueuedRequest] = deque()
        self._brief_turn = 0.0  # the time until which frames come first
        self._batches: list[_OpenBatch] = []  # at most one for each model
        self._lock = threading.Lock()
        self._thread: DeviceThread | None = None  # borrowed while there is work

    @property
    def is_idle(self) -> bool:
        """The worker is idle if nothing is running and nothing is queued."""
        return self._thread is None

    def stream(
        self,
        files: ModelFiles,
        precision: Precision,
        jobs: Sequence[Job],
        rules: RuleConfig,
        progress: Progress,
    ) -> Generator[Update]:
        """Queue the jobs and yield their updates. Close the generator to withdraw them.

        Updates are buffered, so a slow caller holds up no one else.
        """
        unfinished = len(jobs)
        request = _QueuedRequest((files, precision), jobs, rules)
        with closing(self._submit(request, progress)) as updates:
            while unfinished:
                update = next(updates)
                unfinished -= update.finished
                yield update

    def run(
        self, device_call: Callable[[Progress], T], progress: Progress, brief: bool = False
    ) -> T:
        """Queue a call to run on the device thread, and wait for its result."""
        request = _QueuedRequest(device_call=device_call, brief=brief)
        with closing(self._submit(request, progress)) as results:
            return next(results)

    def _submit(self, request: _QueuedRequest, progress: Progress) -> Generator[Any]:
        try:
            with self._lock:
                (self._brief if request.brief else self._waiting).append(request)
                if self._thread is None:
                    self._thread = DeviceThread.borrow()
                    self._thread.submit(self._work)
            while True:
                results = []
                with suppress(Empty):
                    results.append(request.results.get(timeout=_POLL_SECONDS))
                progress(*request.status)
                if results and isinstance(results[0], Exception):
                    raise results[0]
                yield from results
        finally:
            request.withdrawn = True

    def _work(self) -> None:
        # No local here may refer to a batch, which would keep its model loaded past its eviction.
        while self._batches or not self._give_back_thread_if_idle():
            is_busy = bool(sum(map(self._step, tuple(self._batches))))
            if not is_busy and (request := self._next_to_start()):
                self._start(request)
                is_busy = True
            if self._brief and not (is_busy and time.monotonic() < self._brief_turn):
                started = time.monotonic()
                self._start(self._brief.popleft())
                self._brief_turn = 2 * time.monotonic() - started
            elif self._batches and not is_busy:
                time.sleep(_TEXT_POLL_SECONDS)

    def _give_back_thread_if_idle(self) -> bool:
        with self._lock:
            if self._waiting or self._brief:
                return False
            assert self._thread is not None
            self._thread.give_back()
            self._thread = None
            return True

    def _next_to_start(self) -> _QueuedRequest | None:
        """Pop the first request that can start beside the batches that are waiting for text."""
        with self._lock:
            for request in self._waiting:
                own = self._batch_for(request)
                must_wait = self._batches and request.exclusive
                if not must_wait and (own is None or own.has_room_for(request)):
                    self._waiting.remove(request)
                    return request
            return None

    def _next_to_join(self, opened: _OpenBatch) -> _QueuedRequest | None:
        """Pop the head of the queue if it can join this batch. No request overtakes it."""
        with self._lock:
            while self._waiting and self._waiting[0].withdrawn:
                self._waiting.popleft()
            if not self._waiting or (head := self._waiting[0]).exclusive:
                return None
            joins = head.model == opened.model and opened.has_room_for(head)
            return self._waiting.popleft() if joins else None

    def _batch_for(self, request: _QueuedRequest) -> _OpenBatch | None:
        return next((opened for opened in self._batches if opened.model == request.model), None)

    def _start(self, request: _QueuedRequest) -> None:
        try:
            request.report(*request.status)
            with selected(self._model_cache.placement.device):
                if request.exclusive:
                    self._model_cache.evict_idle(keep_running=False)
                if request.device_call:
                    request.results.put(request.device_call(request.report))
                else:
                    self._admit(request, self._batch_for(request) or self._open(request))
        except Exception as error:
            self._fail(request, error)

    def _open(self, request: _QueuedRequest) -> _OpenBatch:
        assert request.model is not None
        engine = self._model_cache.load(*request.model, request.report)
        batch = engine.new_batch(partial(free_bytes, engine.device), self._model_cache.evict_idle)
        self._model_cache.pin(engine)
        self._batches.append(_OpenBatch(request.model, engine, batch))
        return self._batches[-1]

    def _close(self, opened: _OpenBatch) -> None:
        if opened in self._batches:
            self._batches.remove(opened)
            self._model_cache.unpin(opened.engine)
            opened.batch.close()

    def _admit(self, request: _QueuedRequest, opened: _OpenBatch) -> None:
        request.status = SPEAKING, None
        try:
            with explaining_lack_of_memory(GENERATING):
                rows = opened.engine.new_rows(request.jobs, request.rules)
                opened.batch.add(rows)
            opened.owners |= dict.fromkeys(rows, request)
            request.started = True
        except Exception as error:
            self._fail(request, error)

    def _step(self, opened: _OpenBatch) -> bool:
        """Let rows leave and join a batch, and decode a frame. Return whether there was one."""
        try:
            with (
                selected(self._model_cache.placement.device),
                explaining_lack_of_memory(GENERATING),
            ):
                opened.drop_finished_rows()
                while request := self._next_to_join(opened):
                    self._admit(request, opened)
                if not len(opened.batch):
                    self._close(opened)
                    return False
                events = opened.batch.step()
            for row, outcome in events or ():
                if isinstance(outcome, Update):
                    opened.owners[row].results.put(outcome)
                else:
                    self._fail(opened.owners[row], outcome)
            return events is not None
        except Exception as error:
            for request in set(opened.owners.values()):
                self._fail(request, error)
            with suppress(Exception):  # a broken device may fail again, and its callers were told
                self._close(opened)
            return False

    def _fail(self, request: _QueuedRequest, error: Exception) -> None:
        lacks_memory = isinstance(error, MemoryLackError) and not isinstance(error, MovedToCpuError)
        if lacks_memory and not (request.started or request.exclusive):
            request.exclusive = True
            with self._lock:
                self._waiting.appendleft(request)
            return
        request.withdrawn = True
        # A traceback would keep a model in memory, and only an unexpected error needs one.
        request.results.put(type(error)(*error.args) if isinstance(error, StudioError) else error)
