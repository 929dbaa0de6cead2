"""Forced alignment times words by dynamic time warping (DTW) over Whisper's cross-attention.

Unlike Whisper's own timestamps, the path may rest in a filler state between two words, so that
speech which no word explains is left over. Silence takes no part, so no word starts in a pause.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from studio.audio import Samples, samples_in
from studio.audio.levels import WINDOW, dc_offset, window_levels_dbfs
from studio.audio.speech import find_speech
from studio.model.whisper import STEP_MS

STEP_SAMPLES = samples_in(STEP_MS)
_UNDER_SPEECH_DB = 28  # anything quieter is a pause
_OVER_NOISE_DB = 6
_FILLER = 0.003  # the attention on a step, under which the filler explains it better
_FLOOR = 0.0002
# The rest are counted in steps.
_SMOOTHING = 5
_LAG = 2  # attention moves to a word this long after its sound starts
_PAUSE = 7  # a shorter silence may be a consonant
_SNAP = 8  # a pause draws a boundary to itself across this much speech
_VAD_DELAY = 3
_LEAST_LEFT_OVER = 12  # less than this is the edge of a word


def voiced_steps(audio: Samples) -> np.ndarray:
    """Return the numbers of the 20 ms steps that hold speech, and not silence, noise or breath."""
    speech = find_speech(audio)
    if speech is None:
        return np.zeros(0, int)
    levels = window_levels_dbfs(audio - dc_offset(audio), STEP_SAMPLES)
    floor = max(speech.level_dbfs - _UNDER_SPEECH_DB, speech.noise_dbfs + _OVER_NOISE_DB)
    floor = min(floor, speech.level_dbfs - _OVER_NOISE_DB)
    active = speech.spoken[np.arange(len(levels)) * STEP_SAMPLES // WINDOW]
    active = sliding_window_view(np.pad(active, (0, _VAD_DELAY)), _VAD_DELAY + 1).any(axis=1)
    return np.flatnonzero(active & (levels > floor))


def align(scores: np.ndarray, sizes: Sequence[int], voiced: np.ndarray) -> list[np.ndarray]:
    """Share the voiced steps out among words, of `sizes` tokens each.

    `scores` is [token, head, step]. The result has the steps left over before the first word,
    those of the first word, those left over after it, and so on. Any of them may be empty.
    """
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    attention = (weights / weights.sum(axis=2, keepdims=True)).mean(axis=1)
    edges = (0, 0), (_SMOOTHING // 2, _SMOOTHING // 2 + _LAG)
    smooth = sliding_window_view(np.pad(attention, edges, "edge"), _SMOOTHING, axis=1).mean(axis=2)
    gains = np.log((smooth[:, voiced + _LAG] + _FLOOR) / _FILLER)
    firsts = np.cumsum([0, *sizes])
    entries = _best_path(np.insert(gains, firsts, 0, axis=0))
    fillers = firsts + np.arange(len(firsts))
    left_over = [[entries[filler], entries[filler + 1]] for filler in fillers]
    return np.split(voiced, _tidied(left_over, voiced)[1:-1])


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


def _tidied(left_over: list[list[int]], voiced: np.ndarray) -> list[int]:
    """Give short leftovers to the words beside them, and move boundaries to nearby pauses."""
    count = len(voiced)
    for number, (first, stop) in enumerate(left_over):
        if stop - first < _LEAST_LEFT_OVER and len(left_over) > 1:
            at = 0 if number == 0 else count if number == len(left_over) - 1 else stop
            left_over[number] = [at, at]
    bounds = np.array(left_over).ravel()
    pauses = np.flatnonzero(np.diff(voiced) > _PAUSE) + 1
    for before, pause, after in zip([0, *pauses], pauses, [*pauses[1:], count], strict=False):
        inner = bounds[(bounds > before) & (bounds < after)]
        if len(inner) and abs((nearest := inner[abs(inner - pause).argmin()]) - pause) <= _SNAP:
            bounds[bounds == nearest] = pause
    return bounds.tolist()
