"""A reading as one recording. Pauses run from one part's last sound to the next one's first."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from studio.audio import Samples, samples_in
from studio.audio.encoding import audio_format, write_blocks
from studio.audio.levels import faded_out
from studio.audio.loudness import check_loudness, gains_for, limited
from studio.errors import StudioError
from studio.library.reading import Part, Reading
from studio.progress import Progress
from studio.take import Take

if TYPE_CHECKING:
    from studio.library.takes import Takes

_LEAD_MS, _TAIL_MS = 60, 150  # of each take's own quiet, which holds its softest sounds


def save_joined(
    reading: Reading, takes: Takes, file: Path, loudness: float | None, progress: Progress
) -> None:
    audio_format(file)
    check_loudness(loudness)

    def blocks(step: str) -> Iterator[tuple[str, Samples]]:
        return ((part.name, block) for part, _, block in joined(reading, takes, step, progress))

    gains = {} if loudness is None else gains_for(loudness, lambda: blocks("Setting the loudness"))
    write_blocks(file, (limited(b, gains.get(name)) for name, b in blocks("Joining the parts")))


def require_finished(reading: Reading) -> None:
    if not reading.finished:
        missing = next(part.number for part in reading.parts if part.outcome is None)
        raise StudioError(f"Part {missing} has not been spoken; carry the reading on first.")


def joined(
    reading: Reading, takes: Takes, step: str, progress: Progress
) -> Iterator[tuple[Part, Take, Samples]]:
    """Each part's share of the recording: from the middle of a pause to the middle of the next."""
    require_finished(reading)
    parts, starts = reading.parts, reading.starts
    ends = [start + part.samples for start, part in zip(starts, parts, strict=False)]
    seams = [0, *((end + start) // 2 for end, start in zip(ends, starts[1:-1], strict=False))]
    for index, (part, seam, next_seam) in enumerate(
        zip(parts, seams, [*seams[1:], starts[-1]], strict=True)
    ):
        progress(step, index / len(parts))
        outcome = part.outcome
        assert outcome is not None
        take, before = takes.open(outcome.take), starts[index] - seam
        lead = min(samples_in(_LEAD_MS), outcome.first_sample, before)
        tail = min(samples_in(_TAIL_MS), next_seam - ends[index])
        sound = take.heard()[outcome.first_sample - lead : outcome.last_sample + tail]
        sound = faded_out(faded_out(sound[::-1])[::-1])
        after = next_seam - starts[index] + lead - len(sound)
        yield part, take, np.pad(sound, (before - lead, after))
