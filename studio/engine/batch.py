"""The running batch. Rows join it, wait for text and leave it between one frame and the next."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from torch import Tensor

from studio.engine.job import Job
from studio.engine.loop import FrameLoop, unpack
from studio.engine.row import Row
from studio.engine.sampler import Sampler
from studio.errors import MemoryLackError, StudioError
from studio.model.memory import explaining_lack_of_memory
from studio.postprocess.config import RuleConfig
from studio.take import Update

if TYPE_CHECKING:
    from studio.engine.engine import Engine

GENERATING = "generate this take"
Event = tuple[Row, Update | StudioError]


class Batch:
    """Rows that the memory has no room for wait, in order, until others have finished."""

    def __init__(
        self,
        engine: Engine,
        free_bytes: Callable[[], float] = lambda: math.inf,
        free_the_idle: Callable[[], None] = lambda: None,
    ) -> None:
        self._engine, self._runner = engine, engine.runner
        self._free_bytes, self._free_the_idle = free_bytes, free_the_idle
        self._rows_that_fit = 1  # by estimate
        self._rows_that_failed = math.inf  # the fewest with which the memory ran out
        self._rows: list[Row] = []
        self._loops: dict[FrameLoop, list[Row]] = {}  # newcomers have their own for one frame
        self._siblings: list[list[Row]] = []  # added together, and some still masked
        self._launched: tuple[list[Row], Tensor] | None = None

    def __len__(self) -> int:
        return sum(not row.done for row in self._rows)

    def add(self, jobs: Sequence[Job], rules: RuleConfig) -> list[Row]:
        """To take them out early, set each one's `done`."""
        voices = [self._engine.prepare_voice(job) for job in jobs]
        pairs = enumerate(zip(jobs, voices, strict=True))
        rows = [Row(self._engine, number, job, voice, rules) for number, (job, voice) in pairs]
        self._sampler(rows)  # refuses bad settings while they can harm no other row
        self._rows += rows
        self._siblings.append(rows)
        self._rows_that_failed += 1  # so that a batch which never ends gets its size back
        self._size_to_the_memory()
        return rows

    def step(self) -> list[Event] | None:
        """Draw a frame. None if every row is waiting for its text."""
        events = self._take_in_text()
        failure, rows = None, list[Row]()
        try:
            with explaining_lack_of_memory(GENERATING):
                rows, drawn = self._draw()
                for row, values in zip(rows, drawn, strict=False):
                    events += _record(row, values)
        except MemoryLackError as error:
            failure = MemoryLackError(*error.args)  # its traceback would keep the tensors
        if failure:
            return events + self._shrink(failure)
        self._pair_twins()
        return events if rows or events else None

    def _size_to_the_memory(self) -> None:
        drawing = [row for row in self._rows if row.draws]
        if len(drawing) == 1:
            return
        each = max(row.expected_bytes for row in drawing)  # rows of one loop are of one size
        seated = sum(row.draws for rows in self._loops.values() for row in rows)
        if (self._padded(len(drawing)) - seated) * each > self._free_bytes():
            self._runner.drop_idle_loops()
        room = seated + self._free_bytes() / each
        sizes = range(len(drawing), 0, -1)
        fitting = next((size for size in sizes if self._padded(size) <= room), 1)
        self._rows_that_fit = max(fitting, seated)

    def _seated(self) -> list[Row]:
        most = max(min(self._rows_that_fit, self._rows_that_failed / 2), 1)
        return [row for row in self._rows if row.ready][: int(most)]

    def _shrink(self, error: MemoryLackError) -> list[Event]:
        """Frees what is idle and halves the batch. A row fails only if it then runs out alone."""
        seated, events = self._seated(), list[Event]()
        if self._rows_that_failed == 1:
            events += (event for row in seated for event in row.with_twins(error))
        self._rows_that_failed = max(len(seated), 1)
        self._leave_loops(copied=lambda _: False)
        self._launched = None
        # The step broke off anywhere, so the rows go back to their last whole frame.
        for row in self._rows:
            if row.draws:
                row.rewind()
        self._runner.drop_idle_loops()
        self._free_the_idle()
        return events

    def _draw(self) -> tuple[list[Row], list[list[float]]]:
        launched, self._launched = self._launched or self._launch(), None
        if launched is None:
            return [], []
        rows, drawn = launched[0], launched[1].tolist()  # the one sync
        if self._runner.graphed:  # the device works on while this frame is decoded
            self._launched = self._launch()
        return rows, drawn

    def close(self) -> None:
        while self._loops:
            self._runner.release(self._loops.popitem()[0])

    def _pair_twins(self) -> None:
        """Arms that their masks did not part are one take, which is generated once."""
        for rows in self._siblings:
            leaders: dict[Hashable, Row] = {}
            for row in (row for row in rows if row.draws and row.masks_left <= 0):
                if (leader := leaders.setdefault(row.future(), row)) is not row:
                    row.follow(leader)
        self._siblings = [
            rows for rows in self._siblings if any(r.draws and r.masks_left > 0 for r in rows)
        ]

    def _take_in_text(self) -> list[Event]:
        self._rows, failures = [row for row in self._rows if not row.done], list[Event]()
        for row in self._rows:
            try:
                row.take_in_text()
            except StudioError as error:
                failures += row.with_twins(error)
        return failures

    def _launch(self) -> tuple[list[Row], Tensor] | None:
        ready = self._seated()
        if fresh := [row for row in ready if row.state is None]:
            prompts, x_vectors = [r.prompt for r in fresh], [r.x_vector for r in fresh]
            for row, state in zip(
                fresh, self._runner.reader.read_all(prompts, x_vectors), strict=True
            ):
                row.state, row.has_new_text = state, False
            return fresh, self._start(fresh).first_frame()
        if not ready:
            return None
        if not self._serves(ready):
            self._regroup(ready)
        ((loop, rows),) = self._loops.items()
        for row in ready:
            row.fed += 1
        return rows, loop.next_frame()

    def _serves(self, ready: list[Row]) -> bool:
        if len(self._loops) != 1 or any(row.has_new_text for row in ready):
            return False
        (rows,) = self._loops.values()
        # On a GPU, a finished row costs less than the graph of a smaller batch.
        return [row for row in rows if row.draws or not self._runner.graphed] == ready

    def _regroup(self, ready: list[Row]) -> None:
        old = self._leave_loops(copied=lambda row: row not in ready)
        for row in ready:
            row.renew_text()
        self._start(ready)
        for loop in old:  # only now, since the states above were views of them
            self._runner.release(loop)

    def _leave_loops(self, copied: Callable[[Row], bool]) -> list[FrameLoop]:
        for loop, rows in self._loops.items():
            for index, row in enumerate(rows):
                if row.draws:
                    row.state = loop.state_of(index, copied(row))
        old, self._loops = self._loops, {}
        return list(old)

    def _start(self, rows: list[Row]) -> FrameLoop:
        filled = rows + rows[-1:] * (self._padded(len(rows)) - len(rows))
        loop = self._runner.start(self._sampler(filled), [row.state for row in filled if row.state])
        for index, row in enumerate(rows):
            row.state = loop.state_of(index, copy=False)  # lets go of the memory that it came from
        self._loops[loop] = rows
        return loop

    def _padded(self, rows: int) -> int:
        """On a GPU, a power of two, so that a few graphs serve every size."""
        return 1 << (rows - 1).bit_length() if self._runner.graphed else rows

    def _sampler(self, rows: list[Row]) -> Sampler:
        engine = self._engine
        return Sampler([row.request for row in rows], engine.config, engine.silence_ids)


def _record(row: Row, values: list[float]) -> list[Event]:
    try:
        update = row.add(*unpack(values)) if row.draws else None
    except StudioError as error:  # a NaN is this row's alone
        return list(row.with_twins(error))
    return list(row.with_twins(update)) if update else []
