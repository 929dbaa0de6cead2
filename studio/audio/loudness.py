"""Brings each voice of a long recording to a loudness, by ITU-R BS.1770, without clipping."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from studio.audio import SAMPLE_RATE, Samples, amplitude, samples_in
from studio.errors import StudioError

Blocks = Iterable[tuple[str, Samples]]  # each with its voice's name
_RANGE = -40, -14  # LUFS. Louder than this, speech is mostly limiter
_CEILING_DBFS, _LIMITER_MS = -1, 5
_MEASURED_SECONDS = 60  # at a time, so that memory does not grow with the recording
_CLOSE_ENOUGH_LU, _MOST_PASSES = 0.3, 8


def check_loudness(loudness: float | None) -> None:
    low, high = _RANGE
    if loudness is not None and not low <= loudness <= high:
        raise StudioError(f"The loudness must be from {low} to {high} LUFS, not {loudness:g}.")


def gains_for(loudness: float, blocks: Callable[[], Blocks]) -> dict[str, float]:
    """In dB. The limiter takes some of a gain back, so its result is measured until it is right."""
    gains: dict[str, float] = {}
    last: dict[str, tuple[float, float]] = {}  # a gain, and the loudness that it gave
    for _ in range(_MOST_PASSES):
        levels = _levels((name, limited(block, gains.get(name))) for name, block in blocks())
        off = {name: v for name, v in levels.items() if abs(v - loudness) > _CLOSE_ENOUGH_LU}
        if not off:
            return gains
        for name, level in off.items():
            gain, slope = gains.get(name, 0.0), 1.0
            if name in last:
                slope = min(max((level - last[name][1]) / (gain - last[name][0]), 0.2), 1)
            gains[name], last[name] = gain + (loudness - level) / slope, (gain, level)
    raise StudioError(f"This speech cannot reach {loudness:g} LUFS without clipping; ask for less.")


def limited(audio: Samples, gain_db: float | None) -> Samples:
    """With the gain eased down around any peak that would pass the ceiling."""
    if gain_db is None:
        return audio
    from scipy import ndimage

    gain, ceiling = amplitude(gain_db), amplitude(_CEILING_DBFS)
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
