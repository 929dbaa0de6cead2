"""A take: everything that one request produced. The modes are views of it, and lose nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from studio.audio import FRAME_MS, Samples, samples_in
from studio.audio.levels import ends_loud, faded_out, onset_ms
from studio.postprocess.config import RuleConfig
from studio.postprocess.resolver import Verdict, judge
from studio.postprocess.trace import Trace
from studio.request import Mode, Request

SILENT_DBFS = -50


@dataclass(frozen=True)
class Frame:
    codes: tuple[int, ...]
    silence_id: bool
    level_dbfs: float

    @property
    def silent(self) -> bool:
        return self.silence_id or self.level_dbfs < SILENT_DBFS


@dataclass(frozen=True)
class StepStatistics:
    """What the sampler saw as it drew codebook 0."""

    masked: bool
    mask_removed: float  # the probability that the masked ids had
    unmasked_id: int  # what the same noise would have drawn with no mask
    stop_probability: float | None  # None where the stop id was barred
    stop_rank: int | None


@dataclass(frozen=True)
class Timing:
    first_audio_ms: float
    ms_per_frame: float


@dataclass(frozen=True)
class Origin:
    """What was asked for, and what ran it."""

    request: Request
    model: str
    revision: str  # of the weights
    about: str  # what the checkpoint wants said about itself
    device: str
    silence_ids: frozenset[int]
    rules: RuleConfig
    notes: tuple[str, ...]
    written: str | None = None  # the text before preprocessing, if that changed it


class Judged:
    """Speech and what the rules make of it, whether it was generated here or not."""

    audio: Samples
    frames: tuple[Frame, ...]
    draws: tuple[StepStatistics, ...]
    trace: Trace
    rules: RuleConfig

    @cached_property
    def onset_ms(self) -> float | None:
        return onset_ms(self.audio)

    @cached_property
    def judgement(self) -> Verdict:
        """What the rules make of it, whichever mode was asked for."""
        return judge(self.trace, self.rules)

    def frames_heard(self, mode: Mode) -> int:
        if mode == "off":
            return len(self.frames)
        return self.judgement.keep_frames if mode == "trim" else self.judgement.evidence.frames

    def heard(self, mode: Mode | None = None) -> Samples:
        mode = mode or "trim"
        audio = self.audio[: samples_in(self.frames_heard(mode) * self.trace.frame_ms)]
        return faded_out(audio) if self.fades(mode) else audio.copy()

    def fades(self, mode: Mode) -> bool:
        audio = self.audio[: samples_in(self.frames_heard(mode) * self.trace.frame_ms)]
        return mode == "trim" and (bool(self.judgement.removes) or ends_loud(audio))


@dataclass(frozen=True, eq=False)
class Take(Judged):
    origin: Origin
    audio: Samples
    frames: tuple[Frame, ...]
    draws: tuple[StepStatistics, ...]  # one a frame, and one more if the take ended
    ended: bool  # the model drew its stop id
    timing: Timing
    trace: Trace = field(init=False)
    rules: RuleConfig = field(init=False)

    def __post_init__(self) -> None:
        self.audio.setflags(write=False)
        trace = Trace(
            text=self.request.text,
            frame_ms=FRAME_MS,
            ids=tuple(frame.codes[0] for frame in self.frames),
            silent=tuple(frame.silent for frame in self.frames),
            ended=self.ended,
            stop_probability=tuple(draw.stop_probability for draw in self.draws),
            terminal=self.request.terminal,
        )
        object.__setattr__(self, "trace", trace)
        object.__setattr__(self, "rules", self.origin.rules)

    @property
    def request(self) -> Request:
        return self.origin.request

    @property
    def verdict(self) -> Verdict | None:
        return None if self.request.postprocess == "off" else self.judgement

    def heard(self, mode: Mode | None = None) -> Samples:
        """The audio that a mode gives: the requested one, unless another is named."""
        return super().heard(mode or self.request.postprocess)


def identical(one: Take, other: Take) -> bool:
    """Say whether two takes sound the same, sample for sample."""
    return np.array_equal(one.heard(), other.heard())


@dataclass(frozen=True)
class Update:
    """New audio for one row of a batch."""

    row: int
    audio: Samples
    silent: tuple[bool, ...]  # for each of its frames
    frames: int  # so far
    # The finished take, or an early one when a guard has fired and the row runs on.
    take: Take | None
    finished: bool
    so_far: Callable[[], Take]  # the take up to here, made only if it is wanted
