"""This module sums up guests' ratings for the host."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields
from datetime import datetime
from statistics import fmean

from studio.library.library import Library
from studio.library.ratings import STARS, Rating
from studio.library.showcase import voices_on_offer
from studio.library.showcases import SavedShowcase
from studio.text.tables import as_csv


@dataclass(frozen=True)
class Answer:
    """An answer is a rating as the host sees it, and as a row of the CSV."""

    voice: str
    current: bool  # False once the voice has been replaced or taken out
    guest: int  # from 1, in the order in which they first answered
    guest_name: str
    stars: int | None
    comment: str
    time: str


@dataclass(frozen=True)
class VoiceResult:
    """A voice's result holds all the answers about it."""

    voice: str
    current: bool
    answers: Sequence[Answer]

    @property
    def stars(self) -> list[int]:
        """These are the stars that it was given. A guest may have left only a comment."""
        return [answer.stars for answer in self.answers if answer.stars]

    @property
    def mean(self) -> float | None:
        """This is the mean of its stars, if it has any."""
        return fmean(self.stars) if self.stars else None

    @property
    def counts(self) -> dict[int, int]:
        """These say how many guests gave each number of stars."""
        return {stars: self.stars.count(stars) for stars in STARS}


@dataclass(frozen=True)
class Results:
    """The results hold each voice that was rated, with the best liked first."""

    voices: Sequence[VoiceResult]

    @classmethod
    def of(cls, library: Library, saved: SavedShowcase | None) -> Results:
        """Return the results of a showcase, or with None those of voices shown without one."""
        if saved:
            shown = saved.showcase.exhibits
        else:
            shown = [exhibit for exhibit, _ in voices_on_offer(library.voices.all()).values()]
        current = {exhibit.voice_id for exhibit in shown}
        numbers: dict[str, int] = {}
        answers = defaultdict[str, list[Answer]](list)
        for rating in library.ratings.of(saved.id if saved else None):
            guest = numbers.setdefault(rating.guest, len(numbers) + 1)
            answers[rating.voice_id].append(_answer(rating, rating.voice_id in current, guest))
        voices = [VoiceResult(own[0].voice, own[0].current, own) for own in answers.values()]
        return cls(sorted(voices, key=lambda voice: (not voice.current, -(voice.mean or 0))))

    @property
    def answers(self) -> list[Answer]:
        """These are all the answers, voice by voice."""
        return [answer for voice in self.voices for answer in voice.answers]

    @property
    def guests(self) -> int:
        """This many guests have answered."""
        return len({answer.guest for answer in self.answers})

    def as_csv(self) -> bytes:
        """Return a row for each answer, in a form that is safe to open in a spreadsheet."""
        return as_csv([field.name for field in fields(Answer)], map(astuple, self.answers))

    def as_json(self) -> list[dict[str, object]]:
        """Return the rows of the CSV, with their text as it was typed."""
        return [asdict(answer) for answer in self.answers]


def _answer(rating: Rating, current: bool, guest: int) -> Answer:
    time = datetime.fromtimestamp(rating.changed).astimezone().isoformat(timespec="seconds")
    return Answer(
        rating.voice, current, guest, rating.guest_name, rating.stars, rating.comment, time
    )
