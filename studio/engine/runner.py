"""Hands out frame loops: eager ones, or CUDA graphs that are kept for the next batch."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from studio.engine.decode import DecodeLoop, DecodeState, Prefill
from studio.engine.sampler import Sampler
from studio.model.operations import PLAIN, Operations
from studio.model.talker import Talker

_LOOPS_KEPT = 6
_MOST_SLOTS_KEPT = 8192  # over all a loop's rows: 0.9 GB for the released models
# The KV cache doubles for a take that outlasts these, which on a GPU means a new graph.
_FRAMES_RESERVED, _FRAMES_RESERVED_IN_A_GRAPH = 32, 384


class Runner:
    def __init__(self, talker: Talker, graphed: bool = False, ops: Operations = PLAIN) -> None:
        self._talker, self.graphed, self.ops = talker, graphed, ops
        self.prefill = Prefill(talker, graphed)
        self._idle: dict[Hashable, DecodeLoop] = {}  # the longest unused comes first

    def start(self, sampler: Sampler, states: Sequence[DecodeState]) -> DecodeLoop:
        slots = max(self._slots(state.length, len(state.trailing_text)) for state in states)
        loop = self._idle.pop((sampler.shape, slots), None) or DecodeLoop(
            self._talker, sampler, slots, self.ops, self.graphed
        )
        loop.start(sampler, states)
        return loop

    def row_bytes(self, prompt_length: int, frames: int) -> int:
        """A row's KV cache, twice over: it is copied when it grows, and when rows come or go."""
        config, dtype = self._talker.transformer.config, self._talker.code_table.weight.dtype
        values = config.layers * 2 * config.kv_heads * config.head_dim
        slots = self._slots(prompt_length, prompt_length + frames)
        return 2 * slots * values * (self.ops.kv_cache_dtype or dtype).itemsize

    def _slots(self, filled: int, at_least: int) -> int:
        """A power of two, so that most batches can take over a loop."""
        reserved = _FRAMES_RESERVED_IN_A_GRAPH if self.graphed else _FRAMES_RESERVED
        return 1 << (max(filled + reserved, at_least) - 1).bit_length()

    def drop_idle_loops(self) -> None:
        self._idle.clear()

    def release(self, loop: DecodeLoop) -> None:
        if (
            self.graphed
            and not loop.has_grown
            and loop.slots * loop.sampler.rows <= _MOST_SLOTS_KEPT
        ):
            loop.clear()
            self._idle[loop.sampler.shape, loop.slots] = loop
            if len(self._idle) > _LOOPS_KEPT:
                del self._idle[next(iter(self._idle))]
