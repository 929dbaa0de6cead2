"""This module measures a voice's pitch (F0)."""

import librosa
import numpy as np

from studio.audio import SAMPLE_RATE, Samples


def median_pitch_hz(audio: Samples) -> float:
    """Return YIN's median over the louder frames, which in speech are the voiced ones."""
    pitches = librosa.yin(audio, fmin=60, fmax=400, sr=SAMPLE_RATE)
    levels = librosa.feature.rms(y=audio)[0]
    return float(np.median(pitches[levels >= levels.mean()]))
