"""This module finds the stretch of a long recording that makes the best reference."""

from __future__ import annotations

import re

import numpy as np

from studio.audio import SAMPLE_RATE
from studio.audio.levels import WINDOW
from studio.audio.source import CLIPPED_PEAK, Source
from studio.audio.speakers import speaker_change
from studio.audio.speech import find_speech
from studio.errors import StudioError

BEST_SECONDS = 15
_PER_SECOND = SAMPLE_RATE // WINDOW
_SHORTEST_PAUSE = 12  # windows: 160 ms, which is longer than a stop consonant
_LEAD, _TAIL = 5, 15  # windows of pause kept before and after
_LEAST_RANGE_DB = 12
_CLEAN_RANGE_DB = 45
_USUAL_SPEECH_SHARE = 0.75
_LEAST_SPEECH_SHARE = 0.3
_SHORTEST_TURN_SECONDS = 3  # with no such stretch of one speaker, the best of any is taken
_MOST_CHANGES = 30  # the search gives up after this many changes of speaker
_TIME = r"\s*((?:\d{1,3}:){0,2}\d{1,9}(?:\.\d*)?)\s*s?\s*"


def best_stretch(
    source: Source, longest_seconds: float = BEST_SECONDS, within: tuple[float, float] | None = None
) -> tuple[float, float]:
    """Return the start and end, in seconds, of the best stretch from one pause to another.

    It favours dense, unclipped speech that stands clear of its noise, ends before a long pause, and
    lasts at least two thirds of `longest_seconds`.
    """
    longest = int(min(longest_seconds, BEST_SECONDS) * _PER_SECOND) - 1  # room for rounding
    first, last = (int(seconds * _PER_SECOND) for seconds in within or (0, source.seconds))
    levels = source.levels[first:last]
    peaks = source.peaks[first:last]
    speaking, clarity = _speech(levels)
    starts, ends, closing = _candidates(speaking, levels, longest)

    def mean(values: np.ndarray) -> np.ndarray:
        sums = np.concatenate([[0], np.cumsum(values)])
        return (sums[ends] - sums[starts]) / (ends - starts)

    scores = (
        2 * np.minimum(mean(speaking) / _USUAL_SPEECH_SHARE, 1)
        + mean(clarity)
        - np.minimum(20 * mean(peaks >= CLIPPED_PEAK), 1)
        + 0.4 * np.minimum(closing / (_PER_SECOND / 2), 1)
        + 0.5 * (ends - starts >= longest * 2 / 3)
        + 2 * np.minimum((ends - starts) / (longest * 2 / 3), 1)
    )
    spans = (np.column_stack([starts, ends]) + first) / _PER_SECOND
    return _best_of_one_speaker(source, spans, scores)


def parse_stretch(typed: str | None) -> tuple[float, float] | None:
    """Parse a range such as 12.5-24 or 1:05-1:18 into seconds."""
    if typed is None:
        return None
    if not (found := re.fullmatch(f"{_TIME}[-–]{_TIME}", typed)):
        raise StudioError(f"A stretch must look like 12.5-24 or 1:05-1:18, not {typed!r}.")
    start, end = (
        sum(float(count) * 60**power for power, count in enumerate(time.split(":")[::-1]))
        for time in found.groups()
    )
    return start, end


def _best_of_one_speaker(
    source: Source, spans: np.ndarray, scores: np.ndarray
) -> tuple[float, float]:
    """Examine the best spans in turn, since levels do not reveal music or a second voice."""
    starts, ends = spans.T
    is_open = np.ones(len(spans), bool)
    passed_over: list[tuple[float, tuple[float, float]]] = []  # with the seconds of speech in each
    changes = 0
    while is_open.any() and changes < _MOST_CHANGES:
        best = np.where(is_open, scores, -np.inf).argmax()
        start, end = (round(float(seconds), 2) for seconds in spans[best])
        speech = find_speech(source.read(start, end))
        is_open[best] = False
        passed_over.append((speech.seconds if speech else 0, (start, end)))
        if speech is None or speech.seconds < _LEAST_SPEECH_SHARE * (end - start):
            shared = np.minimum(ends, end) - np.maximum(starts, start)
            is_open &= shared < (ends - starts) / 2
        elif pause := speaker_change(speech):
            changes += 1
            is_open &= (starts >= start + pause[0]) | (ends <= start + pause[1])
            is_open &= ends - starts >= _SHORTEST_TURN_SECONDS
        else:
            return start, end
    return max(passed_over, key=lambda tried: tried[0])[1]


def _speech(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each window is speech, and from 0 to 1 how far it is above the noise."""
    from scipy import ndimage  # slow to import, and few clips are long

    # A window is judged against the five seconds around it, since noise comes and goes.
    around = 5 * _PER_SECOND
    smooth = ndimage.uniform_filter1d(levels, 3)
    top = ndimage.maximum_filter1d(smooth, around)
    floor = np.maximum(ndimage.minimum_filter1d(smooth, around), -70)
    span = top - floor
    speaking = (span >= _LEAST_RANGE_DB) & (levels > np.maximum(floor + 0.3 * span, top - 35))
    return speaking, np.clip(span / _CLEAN_RANGE_DB, 0, 1)


def _candidates(
    speaking: np.ndarray, levels: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each candidate's start and end, and the length of the pause that it ends in."""
    spoken = np.flatnonzero(speaking)
    count = len(speaking)
    if not len(spoken):  # it is steady throughout
        spoken = np.array([levels.argmax()])
    breaks = np.flatnonzero(np.diff(spoken) > _SHORTEST_PAUSE)
    firsts = spoken[np.r_[0, breaks + 1]]
    lasts = spoken[np.r_[breaks, -1]] + 1
    pauses = np.r_[firsts[1:], count] - lasts
    starts = np.maximum(firsts - _LEAD, 0)
    ends = lasts + np.minimum(pauses, _TAIL)
    found = []
    for index, start in enumerate(starts.tolist()):
        reach = np.searchsorted(ends, start + longest, side="right")
        found += [(start, ends[end], pauses[end]) for end in range(index, reach)]
        # Where no pause comes in time, the quietest moment stands in for one.
        early = max(min(start, count - longest), 0)
        if len(late := levels[early + longest * 2 // 3 : early + longest]):
            found.append((early, early + longest * 2 // 3 + late.argmin(), -_PER_SECOND))
    return tuple(np.array(found).T)
