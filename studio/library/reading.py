"""A reading is a long text or a script that is spoken in parts, each an ordinary take."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import Any, Literal, NamedTuple

from studio.audio import SAMPLE_RATE, clock, samples_in
from studio.audio.speed import check_speed
from studio.errors import StudioError
from studio.text.chunks import Chunk, spoken_text
from studio.text.length import expected_length
from studio.text.names import derived_seed
from studio.text.tidy import listed

_STRAYING_PACE = 1.35  # times the voice's median, or as far under it
_SHORTEST_PACED_MS = 1_500  # the pace of a few words varies by nature
_FEWEST_PACED = 4

# A take's words are not heard, are due to be, were heard, or were heard only after the part was
# settled without them. Then they can flag it, but never have it spoken again.
Checking = Literal["none", "due", "done", "late"]


class Role(NamedTuple):
    """A role is a speaker in one style, or with none in the main voice."""

    name: str
    style: str = ""

    def label(self, speed: float = 1) -> str:
        """Write it as a script would, with a line's speed."""
        directions = ", ".join(filter(None, [self.style, f"{speed:g}x" if speed != 1 else ""]))
        return f"{self.name} ({directions})" if directions else self.name


@dataclass(frozen=True)
class Outcome:
    """An outcome names the take that stands for a part, and says how the tries went."""

    take: int
    tries: int
    doubt: str | None  # what is wrong with the take
    not_checked: str | None  # why the take has no words, if a check was wanted
    first_sample: int  # of the take's sound
    last_sample: int
    pace: float  # its speaking time, over what its text usually takes
    checking: Checking = "none"


@dataclass(frozen=True)
class Part:
    """A part holds the text of one take. Number -1 is the sample that fixes a designed voice."""

    number: int
    key: str  # see keys.py
    line: int
    name: str
    phrases: Chunk
    pause_ms: int  # before it
    outcome: Outcome | None = None
    style: str = ""  # of its speaker's voice
    speed: float = 1  # its line's own

    @property
    def role(self) -> Role:
        """Parts with one role have one voice."""
        return Role(self.name, self.style)

    @property
    def terminal(self) -> bool:
        """This says whether the part ends a sentence."""
        return self.phrases[-1].terminal

    @property
    def text(self) -> str:
        """This is the text as it is spoken."""
        return spoken_text(self.phrases)

    @property
    def samples(self) -> int:
        """This is the length from its take's first sound to the last, before any speed."""
        return self.outcome.last_sample - self.outcome.first_sample if self.outcome else 0


def pauses_around(parts: Sequence[Part], index: int, closing_ms: int) -> tuple[int, int]:
    """Return the samples of silence before and after a part. Neighbours share a pause evenly."""
    before = samples_in(parts[index].pause_ms)
    if index:
        before -= before // 2
    is_last = index == len(parts) - 1
    return before, samples_in(closing_ms) if is_last else samples_in(parts[index + 1].pause_ms) // 2


def part_seed(seed: int, part_text: str, number: int, tries: int) -> int:
    """Return the seed of a part's next try, after this many, in a reading with this seed."""
    return derived_seed(int(seed), part_text, number, tries)


@dataclass(frozen=True)
class Reading:
    """A reading holds its parts as the library has them, whether or not all are spoken."""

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
        """This many parts have a take."""
        return sum(part.outcome is not None for part in self.parts)

    @property
    def finished(self) -> bool:
        """A reading is finished when every part has a take."""
        return self.spoken == len(self.parts)

    @property
    def speed(self) -> float:
        """This is the speed of the whole recording."""
        return float(self.settings.get("speed", 1))

    def speed_of(self, part: Part) -> float:
        """Return the speed at which a part and its pauses are heard."""
        return self.speed * part.speed

    def at_speed(self, speed: float) -> Reading:
        """Return the same takes at another speed. Nothing is spoken or stored."""
        return replace(self, settings=self.settings | {"speed": check_speed(speed)})

    @cached_property
    def starts(self) -> list[int]:
        """These are the samples at which the parts start to sound, and then the reading's end."""
        starts = []
        now = 0
        for index, part in enumerate(self.parts):
            before, after = pauses_around(self.parts, index, self.closing_ms)
            speed = self.speed_of(part)
            starts.append(now + round(before / speed))
            now += round((before + part.samples + after) / speed)
        return [*starts, now]

    def spoken_part(self, number: int) -> tuple[Part, Outcome]:
        """Return a part and its outcome, or say why there is none."""
        if not 1 <= number <= len(self.parts):
            raise StudioError(f"There is no part {number}; they run to {len(self.parts)}.")
        if (outcome := (part := self.parts[number - 1]).outcome) is None:
            raise StudioError(f"Part {number} has not been spoken yet.")
        return part, outcome

    def time_of(self, number: int) -> str:
        """Return when a part starts. The number after the last gives the reading's length."""
        return clock(self.starts[number - 1] / SAMPLE_RATE)

    @cached_property
    def flags(self) -> dict[int, str]:
        """These say what may be wrong with a part, by its number."""
        paces = defaultdict[Role, dict[int, float]](dict)
        flags = {}
        for part in self.parts:
            if part.outcome and part.outcome.doubt:
                flags[part.number] = part.outcome.doubt
            elif part.outcome and expected_length(part.text).speech_ms >= _SHORTEST_PACED_MS:
                paces[part.role][part.number] = part.outcome.pace
        for of_voice in (one for one in paces.values() if len(one) >= _FEWEST_PACED):
            usual = median(of_voice.values())
            for number, pace in of_voice.items():
                if not 1 / _STRAYING_PACE <= pace / usual <= _STRAYING_PACE:
                    flags[number] = f"It takes {pace / usual:.0%} of this voice's usual time."
        return dict(sorted(flags.items()))

    def sentence(self) -> str:
        """Sum the reading up, and count any parts that are missing, flagged or not checked."""
        count = len(self.parts)
        flagged = len(self.flags)
        spoken = f"{count:,} parts" if count > 1 else "1 part"
        if not self.finished:
            spoken = f"Unfinished: {self.spoken:,} of {spoken}"
        else:
            spoken = f"{self.time_of(count + 1)} in {spoken}"
        if self.speed != 1:
            spoken += f" at {self.speed:g}x"
        flags = f"{flagged:,} flagged: {listed(map(str, self.flags), ', ')}"
        return f"{spoken}, {flags if flagged else 'none flagged.'}{self._unchecked()}"

    def _unchecked(self) -> str:
        reasons = [p.outcome.not_checked for p in self.parts if p.outcome and p.outcome.not_checked]
        if not reasons:
            return ""
        return f" {len(reasons):,} not checked: {reasons[0]}"
