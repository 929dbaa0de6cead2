"""Sound as mono float32 samples at 24 kHz, the one format inside the studio."""

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 24_000
FRAME_MS = 80
FRAME_SAMPLES = SAMPLE_RATE * FRAME_MS // 1000

Samples = NDArray[np.float32]


def samples_in(milliseconds: float) -> int:
    return round(milliseconds * SAMPLE_RATE / 1000)


def amplitude(dbfs: float) -> float:
    return 10 ** (dbfs / 20)


def clock(seconds: float) -> str:
    minutes, whole = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{whole:02}"
        if minutes >= 60
        else f"{minutes}:{whole:02}"
    )
