"""Forced alignment times words by dynamic time warping (DTW) over Whisper's cross-attention.

Unlike Whisper's own timestamps, the path may rest in a filler state between two words, so that
speech which no word explains is left over. Silence takes no part, so no word starts in a pause.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from studio.audio import Samples
from studio.audio.levels import WINDOW, dc_offset, sounding_samples, window_levels_dbfs
from studio.audio.speech import find_speech
from studio.model.whisper_decoding import STEP_SAMPLES

_UNDER_SPEECH_DB = 28  # anything quieter is a pause
_OVER_NOISE_DB = 6
_OVER_STEADY_NOISE_DB = 15
_FAINTEST_DBFS = -55
_FILLER = 0.003  # the attention on a step, under which the filler explains it better
_FLOOR = 0.0002
_NEAR_PEAK = 0.7
# The rest are counted in steps.
_SMOOTHING = 5
_VAD_DELAY = 3
_GAP = 3  # the shortest silence that can divide a word from what is left over
_PAUSE = 6  # a shorter silence may be a consonant
_LONG_PAUSE = 10  # no word holds so long a silence
_SHORTEST_WORD = 4
_SNAP = 8  # a pause draws a boundary to itself across this much speech, or a long one twice it
_TAIL = 25  # attention may leave a drawn-out word this long before it ends
_SAFE_END = 6  # a word keeps this much of a leftover that follows it with no gap
_LEAST_LEFT_OVER = 12  # less than this is the edge of a word


class Sound(NamedTuple):
    """This holds the numbers of the 20 ms steps that stand above the noise."""

    voiced: np.ndarray  # those that the VAD takes for speech, and not for a breath
    audible: np.ndarray  # all of them


def find_sound(audio: Samples, first_step: int) -> Sound:
    """Find the sound in a piece of a clip, which starts at `first_step`."""
    if len(audio) < STEP_SAMPLES:
        return Sound(np.zeros(0, int), np.zeros(0, int))
    levels = window_levels_dbfs(audio - dc_offset(audio), STEP_SAMPLES)
    speech = find_speech(audio)
    if speech is None:
        floor = max(np.percentile(levels, 10) + _OVER_STEADY_NOISE_DB, _FAINTEST_DBFS)
        return Sound(np.zeros(0, int), np.flatnonzero(levels > floor) + first_step)
    floor = max(speech.level_dbfs - _UNDER_SPEECH_DB, speech.noise_dbfs + _OVER_NOISE_DB)
    loud = levels > min(floor, speech.level_dbfs - _OVER_NOISE_DB)
    loud[: sounding_samples(audio)[0] // STEP_SAMPLES] = False  # a take may open faintly
    active = speech.spoken[np.arange(len(levels)) * STEP_SAMPLES // WINDOW]
    soon = sliding_window_view(np.pad(active, (0, _VAD_DELAY)), _VAD_DELAY + 1).any(axis=1)
    return Sound(np.flatnonzero(soon & loud) + first_step, np.flatnonzero(loud) + first_step)


def align(attention: np.ndarray, spans: Sequence[range], voiced: np.ndarray) -> list[np.ndarray]:
    """Share the voiced steps out among words, given their tokens' attention as [token, step].

    `spans` has each word's tokens, and any between two spans are punctuation. The result has the
    steps left over before the first word, those of the first word, those left over after it, and
    so on. Any of them may be empty.
    """
    if not len(voiced):
        return [voiced] * (2 * len(spans) + 1)
    groups = list[list[range]]()  # words that share a token, as Chinese characters often do
    for span in spans:
        if not groups or span.start >= groups[-1][-1].stop:
            groups.append([])
        groups[-1].append(span)
    first, *rest = _aligned(attention, [range(g[0].start, g[-1].stop) for g in groups], voiced)
    shares = [first]
    for group, steps, left_over in zip(groups, rest[::2], rest[1::2], strict=True):
        for own in np.array_split(steps, len(group)):
            shares += [own, voiced[:0]]
        shares[-1] = left_over
    return shares


def _aligned(attention: np.ndarray, spans: list[range], voiced: np.ndarray) -> list[np.ndarray]:
    edges = (0, 0), (_SMOOTHING // 2, _SMOOTHING // 2)
    smooth = sliding_window_view(np.pad(attention, edges, "edge"), _SMOOTHING, axis=1).mean(axis=2)
    smooth = smooth[:, voiced]
    gains = np.log((smooth + _FLOOR) / _FILLER)
    filler = np.zeros(len(voiced))
    states = [filler]
    marks = [(0, 0, 1)]  # each leftover's punctuation, its filler, and the state after it
    next_starts = [*(span.start for span in spans[1:]), len(gains)]
    for span, next_start in zip(spans, next_starts, strict=True):
        word_end = len(states) + len(span)
        states += [*gains[span.start : next_start], filler]
        marks.append((word_end, len(states) - 1, len(states)))
    entries = np.array(_best_path(np.stack(states)))[np.array(marks)]
    silences = np.diff(voiced, prepend=voiced[0], append=voiced[-1]) - 1  # before each step
    bounds = _leftovers(entries, silences)
    _move_to_onsets(bounds, smooth[[span.start for span in spans]], silences)
    return np.split(voiced, _snapped(bounds, silences)[1:-1])


def _best_path(gains: np.ndarray) -> list[int]:
    """Return the step at which the best monotonic path enters each state, and then its end."""
    totals = np.pad(gains.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    entering = np.empty_like(totals)
    best = np.where(np.arange(totals.shape[1]), -np.inf, 0)
    for state, total in enumerate(totals):
        entering[state] = best - total
        best = np.maximum.accumulate(entering[state]) + total
    entries = [gains.shape[1]]
    for row in entering[::-1]:
        entries.append(int(row[: entries[-1] + 1].argmax()))
    return entries[::-1]


def _leftovers(entries: np.ndarray, silences: np.ndarray) -> np.ndarray:
    """Return where each leftover starts and stops, once each word has the rest of its sound.

    Punctuation attends both to the end of its word and to the speech after the pause. So a word
    ends at the first long pause within reach, or else at the longest silence. A short leftover
    joins the word that it touches.
    """
    bounds = list[int]()
    for number, (first, filler, stop) in enumerate(entries):
        leads_the_next = not number
        if number and first < stop:
            earliest = min(max(first - _SNAP // 2, bounds[-1] + 1), first)
            reach = silences[earliest : min(max(first + _TAIL, filler + _SNAP), stop) + 1]
            is_last = number == len(entries) - 1  # this may be cut, so a consonant must not end it
            if reach.max() >= (_PAUSE if is_last else _GAP):
                first = earliest + int(reach.clip(max=_LONG_PAUSE).argmax())
                leads_the_next = not is_last and silences[stop] < _GAP
            else:
                first = stop if stop - filler <= _TAIL else filler + _SAFE_END
        if stop - first < _LEAST_LEFT_OVER:
            first = stop = first if leads_the_next else stop
        bounds += [first, stop]
    return np.array(bounds)


def _move_to_onsets(bounds: np.ndarray, attention: np.ndarray, silences: np.ndarray) -> None:
    """Start each word but the first where the attention of its first token nears its peak.

    The path changes words halfway between two peaks, which is well before the second word sounds.
    """
    for number, first_token in enumerate(attention[1:], start=1):
        earlier_end, start, stop = bounds[2 * number : 2 * number + 3]
        if start < stop:
            own = first_token[start:stop]
            onset = start + int((own >= _NEAR_PEAK * own.max()).argmax())
            onset = max(min(onset, stop - _SHORTEST_WORD), start)
            bounds[2 * number : 2 * number + 2] = (
                earlier_end if earlier_end < start else onset,
                onset,
            )


def _snapped(bounds: np.ndarray, silences: np.ndarray) -> np.ndarray:
    """Move the boundary that is nearest to each pause onto it, if that is near."""
    pauses = np.flatnonzero(silences >= _PAUSE)
    count = len(silences) - 1
    for before, pause, after in zip([0, *pauses], pauses, [*pauses[1:], count], strict=False):
        inner = bounds[(bounds > before) & (bounds < after)]
        reach = np.clip(silences[pause], _SNAP, 2 * _SNAP)
        if len(inner) and abs((nearest := inner[abs(inner - pause).argmin()]) - pause) <= reach:
            bounds[bounds == nearest] = pause
    return bounds
