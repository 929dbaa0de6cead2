"""This module measures a voice's pitch (F0)."""

import librosa
import numpy as np
from numpy.typing import NDArray

from studio.audio import SAMPLE_RATE, Samples, amplitude

PITCH_WINDOW = 1024  # 43 ms, which holds two periods of the lowest pitch
_LOWEST_HZ = 55
_HIGHEST_HZ = 800
_QUIETEST_VOICE_DBFS = -55  # Under this, pYIN finds a pitch in hum.


def median_pitch_hz(audio: Samples) -> float:
    """Return YIN's median over the louder frames, which in speech are the voiced ones."""
    pitches = librosa.yin(audio, fmin=60, fmax=400, sr=SAMPLE_RATE)
    levels = librosa.feature.rms(y=audio)[0]
    return float(np.median(pitches[levels >= levels.mean()]))


def pitches_hz(frames: Samples) -> NDArray[np.float64]:
    """Return pYIN's pitch for each row of [frame, PITCH_WINDOW], or NaN where it is unvoiced."""
    pitches, _, _ = librosa.pyin(
        frames.ravel(),
        fmin=_LOWEST_HZ,
        fmax=_HIGHEST_HZ,
        sr=SAMPLE_RATE,
        frame_length=PITCH_WINDOW,
        hop_length=PITCH_WINDOW,
        center=False,
        resolution=0.2,  # in semitones. The time taken grows with the square of the steps.
    )
    return np.where(frames.std(axis=1) > amplitude(_QUIETEST_VOICE_DBFS), pitches, np.nan)
