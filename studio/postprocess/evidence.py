"""This module derives what the rules need from a trace, counted in frames."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile

from studio.postprocess.config import RuleConfig
from studio.postprocess.guards import Guard
from studio.postprocess.trace import Trace
from studio.postprocess.words import Word, letters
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
        return self.peak_within(self.floor, self.frames)

    def peak_within(self, start: int, stop: int) -> EosPeak | None:
        """Return the highest EOS probability with at least `start` frames and under `stop`."""
        steps = enumerate(self.trace.stop_probability[start : max(stop, 0)], start)
        peaks = [EosPeak(i, eos) for i, eos in steps if eos is not None]
        return max(peaks, key=lambda peak: peak.probability, default=None)

    @property
    def first_anchor(self) -> int:
        """Return the first frame that may anchor a cut: the floor, or the end of the words."""
        return self.text_end if self.words else self.floor

    @property
    def words(self) -> tuple[Word, ...]:
        """Return the words to judge by. With no text, they are only a transcript."""
        return (self.trace.words or ()) if self.trace.text else ()

    @cached_property
    def asked_words(self) -> list[Word]:
        """Return the text's own words, or none if they were not checked."""
        return [word for word in self.words if word.is_asked_for]

    @cached_property
    def text_is_over(self) -> bool:
        """Tell whether the words show where the text ends.

        They do not if its last word is faulty, or if a word that it lacks may come after that one.
        """
        if not self.asked_words or self.asked_words[-1].status != "spoken":
            return False
        lacking = {letters(word.text) for word in self.asked_words if word.status != "spoken"}
        return lacking.isdisjoint(letters(word.text) for word in self._last_added_words)

    @property
    def closing_words(self) -> list[Word]:
        """Return the extra and repeated words that surely follow the end of the text."""
        return self._last_added_words if self.text_is_over else []

    @cached_property
    def _last_added_words(self) -> list[Word]:
        return list(takewhile(lambda word: not word.is_asked_for, reversed(self.words)))[::-1]

    @cached_property
    def words_end(self) -> int:
        """Return the fewest frames that hold every word of the text that was heard."""
        heard = (word.end_ms for word in self.asked_words if word.status != "missing")
        return min(self.at_least(max(heard, default=0)), self.frames)

    @cached_property
    def text_end(self) -> int:
        """Return the frame at which the text's speech ends, as far as the words can tell.

        Word times are rough, so this is the start of a silence near the last word's end if there
        is one. Unless the text is known to be over, any speech may be the text's.
        """
        if not self.text_is_over:
            return self.speech_end
        latest = min(self.words_end + self.at_most(self.config.word_max_ms), self.frames)
        if self.closing_words:
            added = self.at_most(self.closing_words[0].start_ms)
            latest = max(min(added, self.frames), self.words_end)
        near = [run for run in self.silences if run.stop >= self.words_end and run.start <= latest]
        return max(near, key=len).start if near else latest

    def with_pause(self, speech_end: int) -> int:
        """Return how many frames to keep so that a short pause follows `speech_end`."""
        return min(speech_end + self.at_least(self.config.pause_kept_ms), self.frames)

    @property
    def desperation_slack_ms(self) -> float:
        """Return the time that a healthy take may need beyond its reads, with slow pauses."""
        pauses_ms = self.config.desperation_pause_reads * self.length.pauses_ms
        return self.config.desperation_slack_ms + pauses_ms

    @property
    def overlong(self) -> bool:
        """Tell whether the speech outlasts any healthy read. Very short texts are exempt."""
        config = self.config
        read_ms = self.length.read_ms
        limit_ms = config.desperation_reads * read_ms + self.desperation_slack_ms
        is_long_enough = read_ms >= config.desperation_min_text_ms
        return is_long_enough and self.speech_end >= self.at_least(limit_ms)
