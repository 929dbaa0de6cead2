"""This module finds the speech in a recording, and how far it stands above the noise.

The VAD tells speech from other sound, but only to within about 100 ms. The edges are placed by
level, after the noise's spectrum has been subtracted.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.levels import WINDOW, dc_offset, decibels, silence_threshold, window_levels_dbfs
from studio.audio.vad import STEP_SAMPLES, speech_probabilities

FFT_SIZE = 3 * WINDOW  # 40 ms, centred on each window
_SURE = 0.5  # the VAD probability at which speech starts
_POSSIBLE = 0.25  # the VAD probability at which speech goes on
_MODEL_DBFS = -15  # a quiet clip is raised to this level, since the VAD misses faint speech
_DIGITAL_SILENCE_DBFS = -100
_OVER_NOISE = 8  # times a bin's mean noise, which the noise alone almost never reaches
_LOWEST_AUDIBLE_BIN = 2  # 50 Hz
_LOWEST_VOICE_BIN = 3  # 75 Hz
_HARMLESS_NOISE_DB = 5  # noise this far under the threshold of silence masks nothing
_LOST_WITH_NOISE_DB = 3  # a faint sound loses this much when the noise is subtracted
_STRONG_RANGE_DB = 18  # a strong sound is at most this far under the speech level
# The rest are counted in windows.
_FEWEST_QUIET = 8
_FEWEST_SPOKEN = 5
_LONGEST_GAP = 22  # between speech and a strong sound that still belongs to it
_HIDDEN_DECAY = 3  # noise hides this much of the last sound's decay
_REACH = 7  # how far faint sound may reach beyond either


@dataclass(frozen=True, eq=False)
class Speech:
    """This describes where a recording's speech lies, and how loud it and the noise are."""

    start: int  # in samples
    end: int
    spoken: np.ndarray  # for each WINDOW, whether it is speech
    level_dbfs: float
    noise_dbfs: float
    spectrum: Samples  # the power of [window, bin], without the noise

    @property
    def seconds(self) -> float:
        """Return the length of the speech without its pauses."""
        return float(self.spoken.sum() * WINDOW / SAMPLE_RATE)


def find_speech(audio: Samples) -> Speech | None:
    """Locate the speech, or return None if there is only silence, steady noise, hum or a tone."""
    if len(audio) < FFT_SIZE:
        return None
    audio = audio - dc_offset(audio)
    levels = window_levels_dbfs(audio, WINDOW)
    power = _power_spectrum(audio)
    active = _voice_activity(audio, levels)
    noise = _noise_spectrum(power, levels, active)
    noise_dbfs = decibels(noise.sum())
    clear = np.where(_smoothed(power, 3) > _OVER_NOISE * noise, np.maximum(power - noise, 0), 0)
    clear[:, :_LOWEST_VOICE_BIN] = 0
    clear_levels = decibels(clear.sum(axis=1))

    sounding = levels >= silence_threshold(levels)
    if masked := noise_dbfs > silence_threshold(levels) - _HARMLESS_NOISE_DB:
        sounding &= clear_levels >= silence_threshold(clear_levels) - _LOST_WITH_NOISE_DB
    spoken = active & sounding
    if (spoken & (clear_levels > noise_dbfs - _LOST_WITH_NOISE_DB)).sum() < _FEWEST_SPOKEN:
        return None

    level_dbfs = float(decibels(clear[spoken].sum(axis=1).mean()))
    first, last = _extent(spoken, sounding & (clear_levels > level_dbfs - _STRONG_RANGE_DB))
    lead = max(first - _REACH, 0)
    first, last = lead + np.flatnonzero(sounding[lead : last + _REACH + 1])[[0, -1]]
    if masked:
        last = min(last + _HIDDEN_DECAY, len(levels) - 1)
    # Breaths can fill every pause, but only steady noise is also there between the words.
    inside = power[first : last + 1]
    by_bin = np.percentile(inside, 10, axis=0) / -np.log(0.9)  # noise power is exponential
    floors = (noise, _quietest(inside, 3, 0), by_bin)
    floor_dbfs = float(decibels(min(floor[_LOWEST_AUDIBLE_BIN:].sum() for floor in floors)))
    start = int(first) * WINDOW
    end = int(last + 1) * WINDOW
    return Speech(start, end, active, level_dbfs, floor_dbfs, clear)


def _power_spectrum(audio: Samples) -> Samples:
    """Return power as [window, bin], scaled so that a window's bins add up to its mean square."""
    taper = np.hanning(FFT_SIZE).astype(np.float32)
    frames = sliding_window_view(np.pad(audio, WINDOW, "reflect"), FFT_SIZE)[::WINDOW]
    return np.abs(np.fft.rfft(frames * taper)) ** 2 * (2 / FFT_SIZE / np.square(taper).sum())


def _voice_activity(audio: Samples, levels: np.ndarray) -> np.ndarray:
    """Tell, for each window, whether the VAD takes it for speech."""
    gain = 10 ** (max(_MODEL_DBFS - levels.max(), 0) / 20)
    centres = (np.arange(len(levels)) * WINDOW + WINDOW // 2) // STEP_SAMPLES
    chances = speech_probabilities(audio * np.float32(gain))[centres]
    possible = chances >= _POSSIBLE
    runs = np.cumsum(~possible)
    return possible & np.isin(runs, runs[chances >= _SURE])


def _noise_spectrum(power: Samples, levels: np.ndarray, active: np.ndarray) -> Samples:
    """Return the mean spectrum of the quietest pauses, leaving out digital silence."""
    pauses = ~active & (_smoothed(levels <= _DIGITAL_SILENCE_DBFS, 5) == 0)
    if pauses.sum() < _FEWEST_QUIET:
        pauses = np.ones_like(active)
    return _quietest(power[pauses], 10 if pauses.all() else 30, 3)


def _quietest(power: Samples, percent: float, margin_db: float) -> Samples:
    # Every bin counts alike, so that rumble, whose level wanders, does not decide.
    flat = decibels(power).mean(axis=1)
    return power[flat <= np.percentile(flat, percent) + margin_db].mean(axis=0)


def _extent(spoken: np.ndarray, strong: np.ndarray) -> tuple[int, int]:
    """Return the first and last window of speech, with any strong sound that is joined to it."""
    loud = np.flatnonzero(spoken | strong)
    groups = np.cumsum(np.diff(loud, prepend=loud[0]) > _LONGEST_GAP)
    joined = loud[np.isin(groups, groups[spoken[loud]])]
    return int(joined[0]), int(joined[-1])


def _smoothed(values: np.ndarray, windows: int) -> np.ndarray:
    edges = [(windows // 2, windows // 2)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values.astype(np.float32, copy=False), edges, "edge")
    shifted = [padded[shift : shift + len(values)] for shift in range(windows)]
    return sum(shifted[1:], shifted[0]) / windows
