"""Hands out frame loops: eager ones, or CUDA graphs that are kept for the next batch."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from studio.engine.loop import FrameLoop
from studio.engine.prefill import PromptReader, RowState
from studio.engine.sampler import Sampler
from studio.model.operations import PLAIN, Operations
from studio.model.talker import Talker

_LOOPS_KEPT = 6
_MOST_SLOTS_KEPT = 8192  # over all a loop's rows: 0.9 GB for the released models
# The cache doubles for a take that outlasts these, which on a GPU means a new graph.
_FRAMES_RESERVED, _FRAMES_RESERVED_IN_A_GRAPH = 32, 384


class Runner:
    def __init__(self, talker: Talker, graphed: bool = False, ops: Operations = PLAIN) -> None:
        self._talker, self.graphed, self.ops = talker, graphed, ops
        self.reader = PromptReader(talker, graphed)
        self._idle: dict[Hashable, FrameLoop] = {}  # the longest unused comes first

    def start(self, sampler: Sampler, states: Sequence[RowState]) -> FrameLoop:
        reserved = _FRAMES_RESERVED_IN_A_GRAPH if self.graphed else _FRAMES_RESERVED
        needed = max(max(state.length + reserved, len(state.later_text)) for state in states)
        slots = 1 << (needed - 1).bit_length()  # so that most batches can take over a loop
        loop = self._idle.pop((sampler.shape, slots), None) or FrameLoop(
            self._talker, sampler, slots, self.ops, self.graphed
        )
        loop.start(sampler, states)
        return loop

    def release(self, loop: FrameLoop) -> None:
        if self.graphed and not loop.grown and loop.slots * loop.sampler.rows <= _MOST_SLOTS_KEPT:
            loop.clear()
            self._idle[loop.sampler.shape, loop.slots] = loop
            if len(self._idle) > _LOOPS_KEPT:
                del self._idle[next(iter(self._idle))]
