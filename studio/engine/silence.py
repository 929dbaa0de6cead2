"""A codec's silence ids are the codebook-0 ids that it gives to quiet noise."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from studio.audio import SAMPLE_RATE, Samples, amplitude
from studio.model.codec import Codec
from studio.paths import write_atomically
from studio.progress import Progress, ignore_progress

SILENT_LEVELS_DBFS = range(-90, -45, 5)
LOUDER_LEVELS_DBFS = range(-45, -35, 5)  # only to show what a higher ceiling would take in
_DIGITAL_SILENCE_DBFS = -120
_SPECTRAL_SLOPES = (0.0, 0.5, 1.0)  # white, pink and brown
_PROBE_SAMPLES = 8 * SAMPLE_RATE
_LOWEST_HZ = 20  # below it the spectrum is flat, or brown noise would be all inaudible drift


def silence_probes(levels: range) -> Iterator[tuple[int, Samples]]:
    """Yield digital silence, then white, pink and brown noise at each level, with its dBFS."""
    random = np.random.default_rng(0)
    hertz = np.fft.rfftfreq(_PROBE_SAMPLES, 1 / SAMPLE_RATE).clip(min=_LOWEST_HZ)
    yield _DIGITAL_SILENCE_DBFS, np.zeros(_PROBE_SAMPLES, np.float32)
    for slope in _SPECTRAL_SLOPES:
        for level in levels:
            noise = np.fft.irfft(np.fft.rfft(random.standard_normal(_PROBE_SAMPLES)) / hertz**slope)
            yield level, (noise * amplitude(level) / noise.std()).astype(np.float32)


def probe_ids(
    codec: Codec, levels: range, folder: Path, progress: Progress
) -> dict[int, frozenset[int]]:
    """Return the probes' ids by level. They are cached in `folder`, if it can be written."""
    file = folder / f"probes-{codec.fingerprint}{levels[-1]}.json"
    with suppress(OSError, ValueError, TypeError):
        return {level: frozenset(map(int, ids)) for level, ids in json.loads(file.read_bytes())}
    probes = list(silence_probes(levels))
    found = defaultdict[int, set[int]](set)
    for done, (level, probe) in enumerate(probes):
        progress("Finding the codec's silence ids (once)", done / len(probes))
        found[level].update(codec.encode(torch.from_numpy(probe), codebooks=1)[:, 0].tolist())
    with suppress(OSError):
        write_atomically(file, json.dumps([(n, sorted(ids)) for n, ids in found.items()]).encode())
    return {level: frozenset(ids) for level, ids in found.items()}


def cached_silence_ids(
    codec: Codec, folder: Path, progress: Progress = ignore_progress
) -> frozenset[int]:
    """Return every id that the codec gives to a probe at a level which counts as silent."""
    return frozenset[int]().union(*probe_ids(codec, SILENT_LEVELS_DBFS, folder, progress).values())
