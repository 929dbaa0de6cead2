"""This module derives what the rules need from a trace, counted in frames."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from studio.postprocess.config import RuleConfig
from studio.postprocess.guards import Guard
from studio.postprocess.trace import Trace
from studio.text.length import Length


@dataclass(frozen=True)
class EosPeak:
    """The EOS peak is the step at which the model came closest to sampling EOS."""

    frames: int  # how many the take would have, had the model sampled EOS there
    probability: float


@dataclass(frozen=True)
class Evidence:
    """Evidence pairs a trace with its text's expected length, and measures it for the rules."""

    trace: Trace  # cut off where a guard would stop it
    length: Length
    guard: Guard | None
    config: RuleConfig

    def at_least(self, milliseconds: float) -> int:
        """Return the fewest frames that last this long."""
        return math.ceil(round(milliseconds / self.trace.frame_ms, 6))

    def at_most(self, milliseconds: float) -> int:
        """Return the most frames that fit in this time."""
        return math.floor(round(milliseconds / self.trace.frame_ms, 6))

    def voiced(self, start: int = 0, stop: int | None = None) -> int:
        """Count the frames from `start` to `stop` that are not silent."""
        return self.trace.silent[start:stop].count(False)

    def pace(self, frames: int) -> float:
        """Return the speech in the first `frames`, as a multiple of what the text usually takes."""
        return self.voiced(0, frames) * self.trace.frame_ms / max(self.length.speech_ms, 1)

    @property
    def frames(self) -> int:
        """Return the number of frames that are judged."""
        return len(self.trace.ids)

    @property
    def floor(self) -> int:
        """Return the first frame at which an EOS peak or a seam may anchor a cut."""
        config = self.config
        return self.at_most(max(config.floor_reads * self.length.read_ms, config.floor_min_ms))

    @cached_property
    def silences(self) -> list[range]:
        """Return each run of silent frames, in order."""
        runs = []
        start = 0
        for silent, group in groupby(self.trace.silent):
            run = range(start, start := start + len(list(group)))
            if silent:
                runs.append(run)
        return runs

    @cached_property
    def seams(self) -> list[range]:
        """Return the silences that are long enough to mark a boundary."""
        return [run for run in self.silences if len(run) >= self.at_least(self.config.seam_ms)]

    @property
    def speech_end(self) -> int:
        """Return the number of frames before any closing silence."""
        return self.silences[-1].start if self.trace.silent[-1:] == (True,) else self.frames

    @property
    def stalled(self) -> bool:
        """Tell whether the take lacks EOS and ends in more silence than any healthy pause."""
        closing = self.frames - self.speech_end
        return not self.trace.ended and closing >= self.at_least(self.config.stall_ms)

    @cached_property
    def eos_peak(self) -> EosPeak | None:
        """Return the EOS peak from the floor on, leaving out the step after the last frame."""
        steps = enumerate(self.trace.stop_probability[: self.frames])
        peaks = [EosPeak(i, eos) for i, eos in steps if eos is not None and i >= self.floor]
        return max(peaks, key=lambda peak: peak.probability, default=None)

    def with_pause(self, speech_end: int) -> int:
        """Return how many frames to keep so that a short pause follows `speech_end`."""
        return min(speech_end + self.at_least(self.config.pause_kept_ms), self.frames)

    @property
    def overlong(self) -> bool:
        """Tell whether the speech outlasts any healthy read. Very short texts are exempt."""
        config = self.config
        read_ms = self.length.read_ms
        limit = self.at_least(config.desperation_reads * read_ms + config.desperation_slack_ms)
        return read_ms >= config.desperation_min_text_ms and self.speech_end >= limit
