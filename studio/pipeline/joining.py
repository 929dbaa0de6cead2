"""Parts are joined so that each pause runs from one part's last sound to the next one's first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from studio.audio import Samples, samples_in
from studio.audio.encoding import audio_format, write_blocks
from studio.audio.levels import faded_out
from studio.audio.loudness import check_loudness, gains_for, limited
from studio.audio.speed import at_speed
from studio.errors import DamagedTakeError, StudioError
from studio.library.reading import Outcome, Part, Reading, pauses_around
from studio.library.takes import Takes
from studio.progress import Progress
from studio.take import Take

# This much of each take's own quiet is kept, since it holds the softest sounds.
_LEAD_MS = 60
_TAIL_MS = 150


@dataclass(frozen=True)
class Placement:
    """A placement says where a take lies in the audio that a listener was sent."""

    offset_ms: float = 0  # added to a time in the take, this gives the time in that audio
    past_cut_ms: float = 0  # how much beyond its cut had been sent before the cut was known


def share_of_recording(
    take: Take, sound: tuple[int, int], parts: Sequence[Part], index: int, closing_ms: int
) -> Samples:
    """Return a part's audio, from the middle of the pause before it to the middle of the next.

    `sound` holds the first and the last sample of the take's sound.
    """
    first, last = sound
    before, after = pauses_around(parts, index, closing_ms)
    lead = min(samples_in(_LEAD_MS), first, before)
    audio = take.heard()[first - lead : last + min(samples_in(_TAIL_MS), after)]
    audio = faded_out(faded_out(audio[::-1])[::-1])
    return np.pad(audio, (before - lead, lead + last - first + after - len(audio)))


def save_joined(
    reading: Reading, takes: Takes, file: Path, loudness: float | None, progress: Progress
) -> None:
    """Write a reading as one recording at its speeds, with each voice at any `loudness` LUFS."""
    audio_format(file)
    check_loudness(loudness)

    def blocks(step: str) -> Iterator[tuple[str, Samples]]:
        for index, (part, outcome, take) in enumerate(takes_of(reading, takes)):
            progress(step, index / len(reading.parts))
            sound = outcome.first_sample, outcome.last_sample
            share = share_of_recording(take, sound, reading.parts, index, reading.closing_ms)
            yield part.name, at_speed(share, reading.speed_of(part))

    gains = {} if loudness is None else gains_for(loudness, lambda: blocks("Setting the loudness"))
    write_blocks(file, (limited(b, gains.get(name)) for name, b in blocks("Joining the parts")))


def takes_of(reading: Reading, takes: Takes) -> Iterator[tuple[Part, Outcome, Take]]:
    """Open the parts' takes one at a time, and name any part that is missing or damaged."""
    if not reading.finished:
        missing = next(part.number for part in reading.parts if part.outcome is None)
        raise StudioError(f"Part {missing} has not been spoken; carry the reading on first.")
    for part in reading.parts:
        assert part.outcome is not None
        try:
            take = takes.open(part.outcome.take)
        except DamagedTakeError as error:
            raise DamagedTakeError(f"Part {part.number} must be spoken again. {error}") from None
        yield part, part.outcome, take
