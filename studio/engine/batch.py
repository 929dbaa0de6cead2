"""The scheduler batches continuously: rows join, wait for text and leave between two frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Sequence

from torch import Tensor

from studio.engine.decode import DecodeLoop, unpack
from studio.engine.row import Row
from studio.engine.runner import Runner
from studio.engine.sampler import Sampler
from studio.errors import MemoryLackError, StudioError
from studio.model.config import ModelConfig
from studio.model.memory import explaining_lack_of_memory
from studio.take import Update

GENERATING = "generate this take"
Event = tuple[Row, Update | StudioError]


class Batch:
    """A batch decodes as many of its rows as fit in memory, while the rest wait in order."""

    def __init__(
        self,
        runner: Runner,
        config: ModelConfig,
        silence_ids: Collection[int],
        free_bytes: Callable[[], float],
        evict_idle: Callable[[], None],
    ) -> None:
        """`free_bytes` sizes the batch, and `evict_idle` is called when memory runs out."""
        self._runner = runner
        self._config = config
        self._silence_ids = silence_ids
        self._free_bytes = free_bytes
        self._evict_idle = evict_idle
        self._rows_that_fit = 1  # an estimate
        self._rows_that_failed = math.inf  # the fewest with which the memory ran out
        self._rows: list[Row] = []
        self._loops: dict[DecodeLoop, list[Row]] = {}  # new rows have their own for one frame
        self._twin_candidates: list[list[Row]] = []  # rows added together, some still masked
        self._in_flight: tuple[list[Row], Tensor] | None = None  # a frame launched ahead

    def __len__(self) -> int:
        return sum(not row.done for row in self._rows)

    def add(self, rows: Sequence[Row]) -> None:
        """Add one caller's rows. To withdraw them, set `done` on all of them between two steps."""
        self._sampler(rows)  # refuses bad settings while they can harm no other row
        self._rows += rows
        self._twin_candidates.append(list(rows))
        self._rows_that_failed += 1  # so that a batch which never ends gets its size back
        self._fit_to_memory()

    def step(self) -> list[Event] | None:
        """Decode one frame and return what the rows emit, or None if all are waiting for text."""
        events = self._poll_text()
        failure = None
        rows: list[Row] = []
        try:
            with explaining_lack_of_memory(GENERATING):
                rows, frame = self._next_frame()
                for row, values in zip(rows, frame, strict=False):  # the rest are padding
                    events += _record(row, values)
        except MemoryLackError as error:
            failure = MemoryLackError(*error.args)  # its traceback would keep the tensors
        if failure:
            return events + self._shrink(failure)
        self._pair_twins()
        return events if rows or events else None

    def close(self) -> None:
        """Hand the decode loops back to the runner."""
        while self._loops:
            self._runner.release(self._loops.popitem()[0])

    def _poll_text(self) -> list[Event]:
        self._rows = [row for row in self._rows if not row.done]
        failures: list[Event] = []
        for row in self._rows:
            try:
                row.poll_text()
            except StudioError as error:
                failures += row.emit(error)
        return failures

    def _next_frame(self) -> tuple[list[Row], list[list[float]]]:
        launched = self._in_flight or self._launch()
        self._in_flight = None
        if launched is None:
            return [], []
        rows, frame = launched
        values = frame.tolist()  # the step's only sync with the device
        if self._runner.graphed:  # the GPU samples the next frame while the codec decodes this one
            self._in_flight = self._launch()
        return rows, values

    def _launch(self) -> tuple[list[Row], Tensor] | None:
        """Start a first frame for any new rows, or else a decode step for the scheduled rows."""
        scheduled = self._scheduled()
        if new := [row for row in scheduled if row.state is None]:
            states = self._runner.prefill.run_all(
                [r.prompt for r in new], [r.x_vector for r in new]
            )
            for row in new:
                row.start(states.pop(0))  # so that the memory is freed once a loop has copied it
            return new, self._start_loop(new).first_frame()
        if not scheduled:
            return None
        if not self._loop_matches(scheduled):
            self._regroup(scheduled)
        ((loop, rows),) = self._loops.items()
        for row in scheduled:
            row.frames_fed += 1
        return rows, loop.next_frame()

    def _scheduled(self) -> list[Row]:
        most = max(min(self._rows_that_fit, self._rows_that_failed / 2), 1)
        return [row for row in self._rows if row.ready][: int(most)]

    def _loop_matches(self, scheduled: list[Row]) -> bool:
        if len(self._loops) != 1 or any(row.has_new_text for row in scheduled):
            return False
        (rows,) = self._loops.values()
        # On a GPU, carrying a finished row costs less than the graph of a smaller batch.
        return [row for row in rows if row.needs_frames or not self._runner.graphed] == scheduled

    def _regroup(self, scheduled: list[Row]) -> None:
        """Move the scheduled rows into one new loop."""
        old = self._leave_loops(copied=lambda row: row not in scheduled)
        for row in scheduled:
            row.embed_new_text(self._runner.prefill)
        self._start_loop(scheduled)
        for loop in old:  # only now, since the states above were views of them
            self._runner.release(loop)

    def _leave_loops(self, copied: Callable[[Row], bool]) -> list[DecodeLoop]:
        for loop, rows in self._loops.items():
            for index, row in enumerate(rows):
                if row.needs_frames:
                    row.state = loop.state_of(index, copied(row))
        old = list(self._loops)
        self._loops = {}
        return old

    def _start_loop(self, rows: list[Row]) -> DecodeLoop:
        padded = rows + rows[-1:] * (self._padded_size(len(rows)) - len(rows))
        loop = self._runner.start(self._sampler(padded), [row.state for row in padded if row.state])
        for index, row in enumerate(rows):
            row.state = loop.state_of(index, copy=False)  # lets go of the memory that it came from
        self._loops[loop] = rows
        return loop

    def _padded_size(self, rows: int) -> int:
        """Round up to a power of two on a GPU, so that a few graphs serve every batch size."""
        return 1 << (rows - 1).bit_length() if self._runner.graphed else rows

    def _sampler(self, rows: Sequence[Row]) -> Sampler:
        return Sampler([row.request for row in rows], self._config, self._silence_ids)

    def _pair_twins(self) -> None:
        """Decode only one of any rows that are still identical when their masks have ended."""
        for rows in self._twin_candidates:
            leaders: dict[Hashable, Row] = {}
            for row in (row for row in rows if row.needs_frames and row.masked_frames_left <= 0):
                if (leader := leaders.setdefault(row.twin_key(), row)) is not row:
                    row.follow(leader)
        self._twin_candidates = [
            rows
            for rows in self._twin_candidates
            if any(row.needs_frames and row.masked_frames_left > 0 for row in rows)
        ]

    def _fit_to_memory(self) -> None:
        active = [row for row in self._rows if row.needs_frames]
        if len(active) == 1:
            return
        # Every row of a loop takes as much memory as its longest.
        each = max(self._runner.row_bytes(len(r.prompt.text), r.expected_frames) for r in active)
        running = sum(row.needs_frames for rows in self._loops.values() for row in rows)
        if (self._padded_size(len(active)) - running) * each > self._free_bytes():
            self._runner.drop_idle_loops()
        room = running + self._free_bytes() / each
        sizes = range(len(active), 0, -1)
        fitting = next((size for size in sizes if self._padded_size(size) <= room), 1)
        self._rows_that_fit = max(fitting, running)

    def _shrink(self, error: MemoryLackError) -> list[Event]:
        """Free what is idle and halve the batch. A row fails only if it then runs out alone."""
        scheduled = self._scheduled()
        events: list[Event] = []
        if self._rows_that_failed == 1:
            events += (event for row in scheduled for event in row.emit(error))
        self._rows_that_failed = max(len(scheduled), 1)
        self._leave_loops(copied=lambda _: False)
        self._in_flight = None
        # The step may have broken off anywhere, so the rows go back to their last whole frame.
        for row in self._rows:
            if row.needs_frames:
                row.rewind()
        self._runner.drop_idle_loops()
        self._evict_idle()
        return events


def _record(row: Row, values: list[float]) -> list[Event]:
    try:
        update = row.add(*unpack(values)) if row.needs_frames else None
    except StudioError as error:  # a NaN fails only this row
        return list(row.emit(error))
    return list(row.emit(update)) if update else []
