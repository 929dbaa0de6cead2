"""A reading and its parts, as they are planned, stored and shown."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

from studio.audio import SAMPLE_RATE, clock, samples_in
from studio.errors import StudioError
from studio.text.chunks import Chunk, spoken_text
from studio.text.length import expected_length
from studio.text.tidy import listed

TRIES = 3  # the first, and two retries
_STRAYING_PACE = 1.35  # times the voice's median, or as far under it
_SHORTEST_PACED_MS = 1_500  # the pace of a few words varies by nature
_FEWEST_PACED = 4


@dataclass(frozen=True)
class Outcome:
    """The take that stands for a part."""

    take: int
    tries: int
    doubt: str | None
    heard: str | None
    first_sample: int
    last_sample: int
    pace: float  # its speaking time, over what its text usually takes

    @property
    def settled(self) -> bool:
        return self.doubt is None or self.tries % TRIES == 0


@dataclass(frozen=True)
class Part:
    number: int
    key: str
    line: int
    name: str
    phrases: Chunk
    pause_ms: int
    outcome: Outcome | None = None

    @property
    def text(self) -> str:
        return spoken_text(self.phrases)

    @property
    def samples(self) -> int:
        return self.outcome.last_sample - self.outcome.first_sample if self.outcome else 0


@dataclass(frozen=True)
class Reading:
    id: int
    seed: int
    source: str
    settings: dict[str, Any]
    notes: tuple[str, ...]
    closing_ms: int
    parts: tuple[Part, ...]
    samples_of_voices: tuple[Part, ...] = ()  # spoken first, to fix a designed voice

    @property
    def spoken(self) -> int:
        return sum(part.outcome is not None for part in self.parts)

    @property
    def finished(self) -> bool:
        return self.spoken == len(self.parts)

    @cached_property
    def starts(self) -> list[int]:
        """The sample at which each part's sound starts, and then the reading's end."""
        starts, now = [], 0
        for part in self.parts:
            starts.append(now := now + samples_in(part.pause_ms))
            now += part.samples
        return [*starts, now + samples_in(self.closing_ms)]

    def spoken_part(self, number: int) -> tuple[Part, Outcome]:
        if not 1 <= number <= len(self.parts):
            raise StudioError(f"There is no part {number}; they run to {len(self.parts)}.")
        if (outcome := (part := self.parts[number - 1]).outcome) is None:
            raise StudioError(f"Part {number} has not been spoken yet.")
        return part, outcome

    def time_of(self, number: int) -> str:
        """When a part starts. One past the last gives the reading's length."""
        return clock(self.starts[number - 1] / SAMPLE_RATE)

    @cached_property
    def flags(self) -> dict[int, str]:
        """What may be wrong, by the part's number."""
        paces, flags = defaultdict(dict[int, float]), {}  # type: ignore[var-annotated]
        for part in self.parts:
            if part.outcome and part.outcome.doubt:
                flags[part.number] = part.outcome.doubt
            elif part.outcome and expected_length(part.text).speech_ms >= _SHORTEST_PACED_MS:
                paces[part.name][part.number] = part.outcome.pace
        for of_voice in (one for one in paces.values() if len(one) >= _FEWEST_PACED):
            usual = median(of_voice.values())
            for number, pace in of_voice.items():
                if not 1 / _STRAYING_PACE <= pace / usual <= _STRAYING_PACE:
                    flags[number] = f"It takes {pace / usual:.0%} of this voice's usual time."
        return dict(sorted(flags.items()))

    def sentence(self) -> str:
        """Never plain success while a part is missing or flagged."""
        count, flagged = len(self.parts), len(self.flags)
        spoken = f"{count:,} part{'s' * (count > 1)}"
        if not self.finished:
            spoken = f"Unfinished: {self.spoken:,} of {spoken}"
        else:
            spoken = f"{self.time_of(count + 1)} in {spoken}"
        if not flagged:
            return f"{spoken}, none flagged."
        return f"{spoken}, {flagged:,} flagged: {listed(map(str, self.flags), ', ')}"
