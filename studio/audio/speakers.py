"""This module finds a change of speaker, by a change of timbre or pitch across a pause.

It uses no speaker model, so it misses similar voices, short turns and people who talk at once.
"""

from __future__ import annotations

import numpy as np

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.levels import WINDOW, decibels
from studio.audio.speech import FFT_SIZE, Speech

_LOWEST_HZ = 65
_HIGHEST_HZ = 500
_PERIODIC = 0.4  # the least autocorrelation of a voiced window
_RANGE_DB = 20  # windows this far under the speech level are ignored
_BANDS = 30
_CEPSTRA = 20
_FLOOR_DB = 50  # bands are clamped this far under a window's strongest one
_SHORTEST_PAUSE = 8  # windows
# These count the voiced windows on each side of a pause.
_FEWEST = 50
_USUAL = 150
_MOST = 300
# One speaker's phrases seldom differ by this much, or by less and with such a jump in pitch.
_OTHER_TIMBRE = 3.3
_SOMEWHAT_OTHER_TIMBRE = 2.2
_OTHER_PITCH_SEMITONES = 9


def speaker_change(speech: Speech) -> tuple[float, float] | None:
    """Return the start and end, in seconds, of the likeliest pause between two speakers, if any."""
    levels = decibels(speech.spectrum.sum(axis=1))
    loud = np.flatnonzero(speech.spoken & (levels > speech.level_dbfs - _RANGE_DB))
    semitones, periodicity = _pitch(speech.spectrum[loud])
    voiced = loud[periodicity > _PERIODIC]
    semitones = semitones[periodicity > _PERIODIC]
    cepstra = _cepstra(speech.spectrum[voiced])
    changes = []
    for split in np.flatnonzero(np.diff(voiced) > _SHORTEST_PAUSE) + 1:
        if not _FEWEST <= split <= len(voiced) - _FEWEST:
            continue
        before = slice(max(split - _MOST, 0), split)
        after = slice(split, split + _MOST)
        distance = _timbre_distance(cepstra[before], cepstra[after])
        jump = abs(np.median(semitones[before]) - np.median(semitones[after]))
        if distance > (_SOMEWHAT_OTHER_TIMBRE if jump > _OTHER_PITCH_SEMITONES else _OTHER_TIMBRE):
            changes.append((distance, split))
    if not changes:
        return None
    split = max(changes)[1]
    start, end = voiced[split - 1 : split + 1] * WINDOW / SAMPLE_RATE
    return float(start), float(end)


def _timbre_distance(one: np.ndarray, other: np.ndarray) -> float:
    """Return the Mahalanobis distance, scaled down for short phrases, whose words alone differ."""
    residuals = np.concatenate([one - one.mean(axis=0), other - other.mean(axis=0)])
    difference = one.mean(axis=0) - other.mean(axis=0)
    squared = difference @ np.linalg.pinv(np.cov(residuals.T)) @ difference
    harmonic_count = 2 / (1 / len(one) + 1 / len(other))
    return float(np.sqrt(squared * harmonic_count / _USUAL))


def _pitch(power: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return each window's pitch in semitones, by autocorrelation, and how periodic it is."""
    taper = np.fft.irfft(np.abs(np.fft.rfft(np.hanning(FFT_SIZE))) ** 2)
    lags = np.arange(SAMPLE_RATE // _HIGHEST_HZ, SAMPLE_RATE // _LOWEST_HZ)
    correlation = np.fft.irfft(power)
    likeness = correlation[:, lags] / correlation[:, :1] * taper[0] / taper[lags]
    best = (likeness - 0.1 * np.log2(lags)).argmax(axis=1)  # favours the shortest period
    return 12 * np.log2(SAMPLE_RATE / lags[best]), likeness[np.arange(len(best)), best]


def _cepstra(power: Samples) -> np.ndarray:
    """Return MFCCs from 100 Hz to 7 kHz, without the first, which is only the level."""
    corners = 700 * (np.geomspace(1 + 100 / 700, 1 + 7_000 / 700, _BANDS + 2) - 1)
    bins = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)
    filters = np.stack([np.interp(bins, corners[n : n + 3], [0, 1, 0]) for n in range(_BANDS)])
    bands = decibels(power @ filters.T)
    bands = np.maximum(bands, bands.max(axis=1, keepdims=True) - _FLOOR_DB)
    angles = np.outer(np.arange(_BANDS) + 0.5, np.arange(1, _CEPSTRA + 1)) * np.pi / _BANDS
    return bands @ np.cos(angles)
