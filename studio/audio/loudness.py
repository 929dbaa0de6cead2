"""This module brings each voice of a recording to a loudness (ITU-R BS.1770) without clipping."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from studio.audio import SAMPLE_RATE, Samples, amplitude, samples_in
from studio.errors import StudioError

Blocks = Iterable[tuple[str, Samples]]  # each with its voice's name
_RANGE = -40, -14  # LUFS. Louder than this, speech is mostly limiter
_CEILING_DBFS = -1
_LIMITER_MS = 5
_MEASURED_SECONDS = 60  # this much is measured at a time, so that memory stays flat
_CLOSE_ENOUGH_LU = 0.3
_MOST_PASSES = 8


def check_loudness(loudness: float | None) -> None:
    """Refuse a target in LUFS that is out of range. None means that there is no target."""
    low, high = _RANGE
    if loudness is not None and not low <= loudness <= high:
        raise StudioError(f"The loudness must be from {low} to {high} LUFS, not {loudness:g}.")


def gains_for(loudness: float, blocks: Callable[[], Blocks]) -> dict[str, float]:
    """Find the gain in dB that brings each voice to `loudness`.

    The limiter takes some of a gain back, so its output is measured again until it is right.
    """
    gains: dict[str, float] = {}
    last: dict[str, tuple[float, float]] = {}  # a gain, and the loudness that it gave
    for _ in range(_MOST_PASSES):
        levels = _levels((name, limited(block, gains.get(name))) for name, block in blocks())
        off = {name: v for name, v in levels.items() if abs(v - loudness) > _CLOSE_ENOUGH_LU}
        if not off:
            return gains
        for name, level in off.items():
            gain = gains.get(name, 0.0)
            slope = 1.0
            if name in last:
                slope = min(max((level - last[name][1]) / (gain - last[name][0]), 0.2), 1)
            gains[name] = gain + (loudness - level) / slope
            last[name] = (gain, level)
    raise StudioError(f"This speech cannot reach {loudness:g} LUFS without clipping; ask for less.")


def limited(audio: Samples, gain_db: float | None) -> Samples:
    """Apply a gain, easing it down around any peak that would pass the ceiling."""
    if gain_db is None:
        return audio
    from scipy import ndimage

    gain = amplitude(gain_db)
    ceiling = amplitude(_CEILING_DBFS)
    if np.abs(audio).max(initial=0) * gain <= ceiling:
        return audio * gain
    allowed = np.minimum(ceiling / np.maximum(np.abs(audio), 1e-9), gain)
    reach = samples_in(_LIMITER_MS) | 1
    return audio * ndimage.uniform_filter1d(ndimage.minimum_filter1d(allowed, 2 * reach), reach)


def _levels(blocks: Blocks) -> Mapping[str, float]:
    from pyloudnorm import Meter  # imports scipy, which takes a second

    meter = Meter(SAMPLE_RATE)
    held = defaultdict[str, list[Samples]](list)
    minutes = defaultdict[str, list[tuple[float, int]]](list)  # a power, and its weight

    def measure(name: str) -> None:
        audio = np.concatenate([*held.pop(name), np.zeros(SAMPLE_RATE // 2, np.float32)])
        if math.isfinite(level := meter.integrated_loudness(audio)):
            minutes[name].append((10 ** (level / 10), int(np.count_nonzero(audio))))

    for name, block in blocks:
        held[name].append(block)
        if sum(map(len, held[name])) > _MEASURED_SECONDS * SAMPLE_RATE:
            measure(name)
    for name in list(held):
        measure(name)
    return {
        name: 10 * math.log10(sum(p * w for p, w in own) / sum(w for _, w in own))
        for name, own in minutes.items()
    }
