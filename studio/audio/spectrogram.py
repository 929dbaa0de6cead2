"""This module computes a mel spectrogram with its pitch, at a cost that no length can raise."""

from __future__ import annotations

import math
from dataclasses import dataclass

import librosa
import numpy as np
from numpy.typing import NDArray

from studio.audio import SAMPLE_RATE, Samples, samples_in
from studio.audio.pitch import PITCH_WINDOW, pitches_hz

MOST_COLUMNS = 1_200
FINEST_HOP = samples_in(10)
RANGE_DB = 70
BAND_HZ = librosa.mel_frequencies(98, fmax=SAMPLE_RATE / 2)[1:-1]  # the centre of each band
_WINDOW = samples_in(25)


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """A spectrogram holds evenly spaced columns, each with its spectrum and its pitch."""

    first: int  # the sample at the centre of the first column
    hop: int
    levels_db: NDArray[np.float32]  # [band, column], from -RANGE_DB up to 0 at the loudest
    pitch_hz: NDArray[np.float64]  # NaN where there is no voice

    @property
    def seconds(self) -> NDArray[np.float64]:
        """These are the times of the columns."""
        return (self.first + self.hop * np.arange(len(self.pitch_hz))) / SAMPLE_RATE


def spectrogram(audio: Samples, start_s: float = 0, end_s: float = math.inf) -> Spectrogram:
    """Analyse a stretch of audio that is not empty. A longer one has its columns further apart."""
    first, last = np.clip(np.multiply([start_s, end_s], SAMPLE_RATE), 0, len(audio)).astype(int)
    hop = max(FINEST_HOP, math.ceil((last - first) / MOST_COLUMNS))
    centres = np.arange(first, max(last, first + 1), hop)
    places = centres[:, None] + np.arange(PITCH_WINDOW) - PITCH_WINDOW // 2
    frames = audio.take(places, mode="clip") * ((places >= 0) & (places < len(audio)))
    power = librosa.feature.melspectrogram(
        y=frames.ravel(),  # Laid end to end, so that nothing between them is analysed.
        sr=SAMPLE_RATE,
        n_fft=PITCH_WINDOW,
        hop_length=PITCH_WINDOW,
        win_length=_WINDOW,
        center=False,
        n_mels=len(BAND_HZ),
    )
    # The floor keeps silence dark, where it would otherwise be its own loudest point.
    levels = librosa.power_to_db(power, ref=max(power.max(), 1e-2), top_db=None)
    return Spectrogram(int(first), hop, np.maximum(levels, -RANGE_DB), pitches_hz(frames))
