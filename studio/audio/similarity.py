"""This module says how much two recordings sound like one speaker."""

from __future__ import annotations

import librosa
import numpy as np

from studio.audio import SAMPLE_RATE, Samples

SAME_SPEAKER = 0.5


def speaker_similarity(one: Samples, other: Samples) -> float:
    """Return the cosine similarity of two recordings' mean MFCCs."""
    a, b = (librosa.feature.mfcc(y=y, sr=SAMPLE_RATE)[1:].mean(axis=1) for y in (one, other))
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
