"""The runner hands out decode loops, and keeps those with CUDA graphs for later batches."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from studio.engine.decode import DecodeLoop, DecodeState, Prefill
from studio.engine.sampler import Sampler
from studio.model.operations import PLAIN, Operations
from studio.model.talker import Talker

_LOOPS_KEPT = 6
_MOST_SLOTS_KEPT = 8192  # over all a loop's rows: 0.9 GB for the released models
# The KV cache doubles for a take that outlasts these, which on a GPU means a new graph.
_FRAMES_RESERVED = 32
_FRAMES_RESERVED_IN_A_GRAPH = 384


class Runner:
    """A runner prefills and decodes with one talker, either eagerly or with CUDA graphs."""

    def __init__(self, talker: Talker, graphed: bool = False, ops: Operations = PLAIN) -> None:
        self._talker = talker
        self.graphed = graphed
        self.ops = ops
        self.prefill = Prefill(talker, graphed, PLAIN if graphed else ops)
        self._idle: dict[Hashable, DecodeLoop] = {}  # the longest unused comes first

    def start(self, sampler: Sampler, states: Sequence[DecodeState]) -> DecodeLoop:
        """Return a loop that holds these rows, reusing an idle one of the same shape if it can."""
        slots = max(self._slots(state.length, len(state.trailing_text)) for state in states)
        loop = self._idle.pop((sampler.shape, slots), None) or DecodeLoop(
            self._talker, sampler, slots, self.ops, self.graphed
        )
        loop.start(sampler, states)
        return loop

    def row_bytes(self, prompt_length: int, frames: int) -> int:
        """Estimate a row's memory as twice its KV cache, which is copied as the batch changes."""
        config = self._talker.transformer.config
        dtype = self._talker.code_table.weight.dtype
        values = config.layers * 2 * config.kv_heads * config.head_dim
        slots = self._slots(prompt_length, prompt_length + frames)
        return 2 * slots * values * (self.ops.kv_cache_dtype or dtype).itemsize

    def _slots(self, filled: int, at_least: int) -> int:
        """Round a KV cache's size up to a power of two, so that most batches can reuse a loop."""
        reserved = _FRAMES_RESERVED_IN_A_GRAPH if self.graphed else _FRAMES_RESERVED
        return 1 << (max(filled + reserved, at_least) - 1).bit_length()

    def drop_idle_loops(self) -> None:
        """Free the KV caches and graphs of the loops that were kept for reuse."""
        self._idle.clear()

    def release(self, loop: DecodeLoop) -> None:
        """Take back a loop, and keep it if it has graphs and is small enough."""
        if (
            self.graphed
            and not loop.has_grown
            and loop.slots * loop.sampler.rows <= _MOST_SLOTS_KEPT
        ):
            loop.clear()
            self._idle[loop.sampler.shape, loop.slots] = loop
            if len(self._idle) > _LOOPS_KEPT:
                del self._idle[next(iter(self._idle))]
