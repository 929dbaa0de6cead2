"""A speed is a view of finished speech: it changes the length, and keeps the pitch."""

from __future__ import annotations

from numbers import Real

import numpy as np

from studio.audio import Samples
from studio.errors import StudioError

SLOWEST = 0.5
FASTEST = 2


def check_speed(speed: object, name: str = "The speed") -> float:
    """Return a speed as a float, or refuse it, calling it `name`."""
    if isinstance(speed, Real) and SLOWEST <= float(speed) <= FASTEST:
        return float(speed)
    shown = str(speed).removesuffix(".0") if isinstance(speed, Real) else repr(speed)
    raise StudioError(f"{name} must be a number from {SLOWEST} to {FASTEST}, not {shown[:40]}.")


def at_speed(audio: Samples, speed: float) -> Samples:
    """Return audio that lasts its length over `speed`, to the sample."""
    if speed == 1:
        return audio
    from studio.audio.tempo import Tempo  # a machine that only runs the engine may lack FFmpeg

    blocks = [audio[:0]]
    tempo = Tempo(speed, blocks.append)
    tempo.add(audio)
    tempo.finish()
    return np.concatenate(blocks)
