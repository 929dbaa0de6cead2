"""This module tells where speech starts, when a blip has set the onset off early.

An in-context take often opens with a faint tick, and only then with its leading silence.
"""

from __future__ import annotations

import numpy as np

from studio.audio import Samples, amplitude, samples_in
from studio.audio.levels import ONSET_PEAK, windows

_WINDOW_MS = 5  # as for the onset
_LONGEST_BLIP_MS = 80
_SHORTEST_SILENCE_MS = 120  # The closure of a stop consonant is shorter.
_FAINT_DB = -15  # against the loudest peak. A short first word is louder than this.


def speech_start_ms(audio: Samples) -> float | None:
    """Return the onset of the first sound that is no blip, or None if there is no onset.

    A blip is short and faint, and silence follows it. With no blip, this is `onset_ms`.
    """
    peaks = np.abs(windows(audio, samples_in(_WINDOW_MS))).max(axis=1)
    loud = np.flatnonzero(peaks >= ONSET_PEAK)
    if not len(loud):
        return None
    faint = peaks.max() * amplitude(_FAINT_DB)
    *earlier, last = np.split(
        loud, np.flatnonzero(np.diff(loud) > _SHORTEST_SILENCE_MS / _WINDOW_MS) + 1
    )
    for sound in earlier:
        is_short = (sound[-1] - sound[0] + 1) * _WINDOW_MS <= _LONGEST_BLIP_MS
        if not (is_short and peaks[sound].max() <= faint):
            return float(sound[0] * _WINDOW_MS)
    return float(last[0] * _WINDOW_MS)
