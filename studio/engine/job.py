"""A job is what the engine is given for one take."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from studio.audio import FRAME_SAMPLES, Samples
from studio.request import Request
from studio.take import Frame, Parent, StepStatistics, Take
from studio.text.feed import TextFeed


@dataclass(frozen=True, eq=False)
class Prefix:
    """A prefix holds the first frames of an earlier take, from which a job carries on."""

    parent: Parent | None = None
    frames: tuple[Frame, ...] = ()
    draws: tuple[StepStatistics, ...] = ()
    audio: Samples = field(default_factory=lambda: np.zeros(0, np.float32))

    @classmethod
    def of(cls, take: Take, parent: Parent) -> Prefix:
        """Return as many of a take's frames as `parent` says are kept."""
        count = parent.frames
        audio = take.audio[: count * FRAME_SAMPLES]
        return cls(parent, take.frames[:count], take.draws[:count], audio)

    @property
    def codes(self) -> list[list[int]]:
        """These are the frames' codes, as [frame][codebook]."""
        return [list(frame.codes) for frame in self.frames]


NO_PREFIX = Prefix()


@dataclass(frozen=True, eq=False)
class Job:
    """A job is a request with its defaults filled in and its reference audio read."""

    request: Request
    reference: Samples | None = None
    notes: tuple[str, ...] = ()
    more: TextFeed | None = None
    written: str | None = None
    prefix: Prefix = NO_PREFIX  # never combined with `more`
    second_reference: Samples | None = None  # of a blend
