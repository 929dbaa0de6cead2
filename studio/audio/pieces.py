"""This module cuts a long recording at its pauses, for a model that takes only so much at once."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from studio.audio import SAMPLE_RATE, Samples, samples_in
from studio.audio.levels import window_levels_dbfs

_STEP = samples_in(20)
_PAUSE_STEPS = 15  # a cut goes in the middle of the quietest stretch of this length


def pieces(audio: Samples, longest_seconds: int) -> Iterator[slice]:
    """Yield pieces that cover the audio. Each starts at a multiple of 20 ms."""
    longest = longest_seconds * SAMPLE_RATE
    margin = longest // 3 // _STEP * _STEP  # no piece is shorter than this
    start = 0
    while len(audio) - start > longest:
        stretch = audio[start + margin : min(start + longest, len(audio) - margin)]
        levels = window_levels_dbfs(stretch, _STEP)
        quietest = int(np.convolve(levels, np.hanning(_PAUSE_STEPS), "valid").argmin())
        cut = start + margin + (quietest + _PAUSE_STEPS // 2) * _STEP
        yield slice(start, cut)
        start = cut
    yield slice(start, len(audio))
