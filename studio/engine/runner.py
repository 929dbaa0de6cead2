"""Runs the talker for batch after batch: eagerly, or as CUDA graphs that are kept for the next."""

from __future__ import annotations

from collections.abc import Generator, Hashable, Sequence

from torch import Tensor

from studio.engine.loop import Drawn, FrameLoop, slots_for
from studio.engine.prefill import PromptReader
from studio.engine.prompt import Prompt
from studio.engine.sampler import Sampler
from studio.model.operations import PLAIN, Operations
from studio.model.talker import Talker

_LOOPS_KEPT = 4
_MOST_SLOTS_KEPT = 8192  # over all a loop's rows: 0.9 GB for the released models


class Runner:
    def __init__(self, talker: Talker, graphed: bool = False, ops: Operations = PLAIN) -> None:
        self._talker, self.graphed, self.ops = talker, graphed, ops
        self.reader = PromptReader(talker, graphed)
        self._idle: dict[Hashable, FrameLoop] = {}  # the longest unused comes first

    def frames(
        self, sampler: Sampler, prompts: Sequence[Prompt], x_vectors: Sequence[Tensor | None]
    ) -> Generator[list[Drawn]]:
        """Frames without end. Close the iterator to free its loop for the next batch."""
        prefills = self.reader.read_all(prompts, x_vectors)
        slots = slots_for(prefills)
        shape = (sampler.shape, slots)
        loop = self._idle.pop(shape, None) or FrameLoop(
            self._talker, sampler, slots, self.ops, self.graphed
        )
        loop.start(sampler, prefills)
        del prefills
        try:
            yield from loop.frames()
        except GeneratorExit:
            if self.graphed and loop.slots == slots and slots * sampler.rows <= _MOST_SLOTS_KEPT:
                self._idle[shape] = loop
                if len(self._idle) > _LOOPS_KEPT:
                    del self._idle[next(iter(self._idle))]
            raise
