"""How loud audio is, and when it starts."""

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
    """[window, sample], without a last partial window."""
    return audio[: len(audio) // length * length].reshape(-1, length)


def window_levels_dbfs(audio: Samples, length: int) -> np.ndarray:
    return decibels(np.square(windows(audio, length)).mean(axis=1, dtype=np.float64))


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 10 ** (_FLOOR_DBFS / 10)))


def dc_offset(audio: Samples) -> np.float32:
    """Lopsided peaks move the mean and not the median, so it is the smaller of the two."""
    return min(audio.mean(), np.median(audio), key=abs)


def onset_ms(audio: Samples) -> float | None:
    """The first 5 ms window whose peak reaches 0.02."""
    return _first_ms(np.abs(windows(audio, samples_in(5))).max(axis=1) >= ONSET_PEAK, 5)


def rms_onset_ms(audio: Samples) -> float | None:
    """A second opinion: the first 10 ms window whose RMS reaches -40 dBFS."""
    return _first_ms(window_levels_dbfs(audio, samples_in(10)) >= -40, 10)


def silence_threshold(levels: np.ndarray) -> float:
    """In a very quiet recording, the usual threshold would take whole words for silence."""
    return min(_SILENCE_DBFS, levels.max() - _SPEECH_OVER_SILENCE_DB)


def sounding_part(levels: np.ndarray) -> tuple[int, int]:
    """The samples from the first sound to the last, given the level of each WINDOW."""
    first, last = np.flatnonzero(levels >= silence_threshold(levels))[[0, -1]].tolist()
    return first * WINDOW, (last + 1) * WINDOW


def sounding_samples(audio: Samples) -> tuple[int, int]:
    levels = window_levels_dbfs(audio, WINDOW)
    return sounding_part(levels) if len(levels) else (0, 0)


def ends_loud(audio: Samples) -> bool:
    return bool((window_levels_dbfs(audio[-WINDOW:], WINDOW) >= _LOUD_ENDING_DBFS).any())


def faded_out(audio: Samples) -> Samples:
    """So that a cut does not click."""
    fade, faded = min(samples_in(FADE_MS), len(audio)), audio.copy()
    faded[len(audio) - fade :] *= np.linspace(1, 0, fade, dtype=np.float32)
    return faded


def outline(peaks: np.ndarray, bars: int) -> list[float]:
    """For drawing: the highest peak in each bar, with the highest of all at 1."""
    tops = np.array([part.max(initial=0) for part in np.array_split(peaks, bars)], float)
    return (tops / tops.max(initial=ONSET_PEAK)).round(2).tolist()


def _first_ms(loud: np.ndarray, window_ms: int) -> float | None:
    return float(loud.argmax() * window_ms) if loud.any() else None
