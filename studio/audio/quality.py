"""This module finds the flaws of a reference that can still be used."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from studio.audio import Samples
from studio.audio.source import CLIPPED_PEAK
from studio.audio.speakers import speaker_change
from studio.audio.speech import Speech

_LEAST_SPEECH_SECONDS = 2
_CLIPPED_SHARE = 0.002
_FLAT_TOP = 0.93  # the 99th percentile of the samples over the 99.9th; speech stays under 0.85
_LEAST_SNR_DB = 20
_LEAST_SNR_IF_AUDIBLE_DB = 30
_AUDIBLE_DBFS = -50


def speech_warnings(audio: Samples, speech: Speech, stretch_start: float) -> Iterator[str]:
    """Yield a sentence each for noise, clipping, a second speaker and too little speech."""
    snr = speech.level_dbfs - speech.noise_dbfs
    if snr < (_LEAST_SNR_IF_AUDIBLE_DB if speech.noise_dbfs > _AUDIBLE_DBFS else _LEAST_SNR_DB):
        yield (
            f"The reference has noise or hum at {speech.noise_dbfs:.0f} dBFS, and its speech is "
            f"only {max(snr, 0):.0f} dB louder. The clone may copy the noise, or lose words."
        )
    if _is_clipped(audio[speech.start : speech.end]):
        yield "The reference is clipped, and the clone may copy its distortion."
    if pause := speaker_change(speech):
        yield (
            f"The reference may have a second speaker, from {stretch_start + pause[1]:.1f} s. "
            "If so, choose a stretch with one."
        )
    if speech.seconds < _LEAST_SPEECH_SECONDS:
        yield (
            f"The reference has too little speech for a close clone: {speech.seconds:.1f} s, "
            "where 3 s or more is usual."
        )


def _is_clipped(audio: Samples) -> bool:
    """Detect clipping at full scale, or at any level if the recording was turned down later."""
    size = np.abs(audio)
    high, highest = np.percentile(size, [99, 99.9])
    return bool(np.mean(size >= CLIPPED_PEAK) > _CLIPPED_SHARE or high > _FLAT_TOP * highest)
