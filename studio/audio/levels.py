"""This module measures how loud audio is, and when its sound starts and ends."""

from __future__ import annotations

import numpy as np

from studio.audio import SAMPLE_RATE, Samples, samples_in

ONSET_PEAK = 0.02
WINDOW = SAMPLE_RATE // 75  # 13.3 ms
FADE_MS = 5
_FLOOR_DBFS = -120.0  # stands in for digital silence
_SILENCE_DBFS = -45
_SPEECH_OVER_SILENCE_DB = 20
_LOUD_ENDING_DBFS = -40


def windows(audio: Samples, length: int) -> Samples:
    """Reshape audio to [window, sample], dropping a last partial window."""
    return audio[: len(audio) // length * length].reshape(-1, length)


def window_levels_dbfs(audio: Samples, length: int) -> np.ndarray:
    """Return the RMS level of each whole window of `length` samples."""
    return decibels(np.square(windows(audio, length)).mean(axis=1, dtype=np.float64))


def decibels(power: np.ndarray) -> np.ndarray:
    """Convert power to dBFS, with digital silence at -120."""
    return 10 * np.log10(np.maximum(power, 10 ** (_FLOOR_DBFS / 10)))


def dc_offset(audio: Samples) -> np.float32:
    """Return the smaller of the mean and the median, since lopsided peaks move only the mean."""
    return min(audio.mean(), np.median(audio), key=abs)


def onset_ms(audio: Samples) -> float | None:
    """Return the start of the first 5 ms window whose peak reaches 0.02, if there is one."""
    return _first_ms(np.abs(windows(audio, samples_in(5))).max(axis=1) >= ONSET_PEAK, 5)


def rms_onset_ms(audio: Samples) -> float | None:
    """Return the start of the first 10 ms window whose RMS reaches -40 dBFS, if there is one."""
    return _first_ms(window_levels_dbfs(audio, samples_in(10)) >= -40, 10)


def silence_threshold(levels: np.ndarray) -> float:
    """Return the level under which a window is silent, which is lower in a very quiet recording."""
    return min(_SILENCE_DBFS, levels.max() - _SPEECH_OVER_SILENCE_DB)


def sounding_part(levels: np.ndarray) -> tuple[int, int]:
    """Return the samples where sound starts and ends, given the level of each WINDOW."""
    first, last = np.flatnonzero(levels >= silence_threshold(levels))[[0, -1]].tolist()
    return first * WINDOW, (last + 1) * WINDOW


def sounding_samples(audio: Samples) -> tuple[int, int]:
    """Return the samples where sound starts and ends, or (0, 0) for less than one WINDOW."""
    levels = window_levels_dbfs(audio, WINDOW)
    return sounding_part(levels) if len(levels) else (0, 0)


def ends_loud(audio: Samples) -> bool:
    """Tell whether the last WINDOW is loud enough to need a fade."""
    return bool((window_levels_dbfs(audio[-WINDOW:], WINDOW) >= _LOUD_ENDING_DBFS).any())


def faded_out(audio: Samples) -> Samples:
    """Return a copy whose last 5 ms fade to zero, so that a cut does not click."""
    fade = min(samples_in(FADE_MS), len(audio))
    faded = audio.copy()
    faded[len(audio) - fade :] *= np.linspace(1, 0, fade, dtype=np.float32)
    return faded


def outline(peaks: np.ndarray, bars: int) -> list[float]:
    """Return the highest peak in each bar of a waveform drawing, scaled to at most 1."""
    tops = np.array([part.max(initial=0) for part in np.array_split(peaks, bars)], float)
    return (tops / tops.max(initial=ONSET_PEAK)).round(2).tolist()


def _first_ms(loud: np.ndarray, window_ms: int) -> float | None:
    return float(loud.argmax() * window_ms) if loud.any() else None
