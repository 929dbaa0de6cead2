"""This module says how much two recordings sound like one speaker.

It compares statistics of their MFCCs, after within-class covariance normalisation (WCCN) has
shrunk the directions in which one speaker varies. A checkpoint's own speaker encoder would need a
threshold for each model, and `mini`'s hears only pitch. `benchmarks/similarity.py` fits the
normalisation, and measures the thresholds.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import librosa
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from studio.audio import SAMPLE_RATE, Samples, samples_in
from studio.audio.levels import decibels
from studio.paths import ASSETS

SOMEONE_ELSE = 0.15  # under this, a pair is far more often two speakers than one
CLOSE = 0.4  # two speakers seldom reach this
NORMALISATION = ASSETS / "speaker-wccn.safetensors"
_LONGEST = samples_in(60_000)
_CEPSTRA = 30
_BANDS: dict[str, Any] = {"n_mels": 64, "fmin": 60, "fmax": 7_600}  # all within a 16 kHz recording
_FRAMES: dict[str, Any] = {"n_fft": 1024, "win_length": samples_in(30), "hop_length": 320}
_SPEECH_RANGE_DB = 30  # quieter frames are left out
_FLOOR_DB = 55  # bands are clamped this far under a frame's strongest one

Vector = NDArray[np.float64]


def speaker_similarity(one: Samples, other: Samples) -> float:
    """Return a cosine similarity, which is 1 for one recording and about 0 for two strangers."""
    first, second = (speaker_embedding(voice_statistics(audio)) for audio in (one, other))
    return round(float(first @ second), 2) + 0.0  # which turns -0.0 into 0.0


def voice_statistics(audio: Samples) -> Vector:
    """Return the mean and log deviation of each MFCC but the first, which is only the level."""
    audio = librosa.util.normalize(audio[:_LONGEST])
    power = librosa.feature.melspectrogram(y=audio, sr=SAMPLE_RATE, **_FRAMES, **_BANDS)
    levels = decibels(power.sum(axis=0))
    bands = decibels(power[:, levels >= np.percentile(levels, 95) - _SPEECH_RANGE_DB])
    bands = np.maximum(bands, bands.max(axis=0) - _FLOOR_DB)
    cepstra = librosa.feature.mfcc(S=bands, n_mfcc=_CEPSTRA + 1)[1:].astype(np.float64)
    return np.concatenate([cepstra.mean(axis=1), np.log(cepstra.std(axis=1) + 1e-3)])


def speaker_embedding(statistics: Vector) -> Vector:
    """Normalise a recording's statistics, or rows of them, to vectors of unit length."""
    fitted = _normalisation()
    vectors = (statistics - fitted["mean"]) @ fitted["projection"]
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@cache
def _normalisation() -> dict[str, Vector]:
    return load_file(NORMALISATION)
