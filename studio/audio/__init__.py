"""This package handles audio, which inside the studio is always mono float32 at 24 kHz."""

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 24_000
FRAME_MS = 80
FRAME_SAMPLES = SAMPLE_RATE * FRAME_MS // 1000

Samples = NDArray[np.float32]


def samples_in(milliseconds: float) -> int:
    """Return the number of samples nearest to a duration."""
    return round(milliseconds * SAMPLE_RATE / 1000)


def amplitude(dbfs: float) -> float:
    """Convert a level in dBFS to a linear amplitude, where full scale is 1."""
    return 10 ** (dbfs / 20)


def clock(seconds: float) -> str:
    """Format a time as m:ss, or as h:mm:ss from an hour up."""
    minutes, whole = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{whole:02}"
        if minutes >= 60
        else f"{minutes}:{whole:02}"
    )
