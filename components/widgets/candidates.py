"""A board holds one visitor's candidates for a designed voice, from round to round."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from threading import RLock

import numpy as np

from components.context import Context
from components.served import ServedFiles
from components.state.desk import Unsaved
from studio.audio.levels import outline
from studio.errors import StudioError
from studio.library.saved_voice import SavedClip, Style
from studio.library.voices import Voices
from studio.take import Take

_OUTLINE_BARS = 64


@dataclass
class Candidate:
    """A candidate holds one take of a described voice, and the name that it was kept under."""

    number: int
    take_id: int | None  # in the library, unless that could not be written
    kept_as: str = ""
    kept_clip: str = ""  # This tells its voice from a later one of the same name.
    deleted_as: str = ""
    style: Unsaved[Style | None] = None  # if it was kept as one
    opened: Unsaved[Take | None] = None
    files: Unsaved[ServedFiles | None] = None

    @property
    def take(self) -> Take:
        """This is there once its board has been refreshed."""
        assert self.opened is not None
        return self.opened

    @property
    def url(self) -> str:
        """The browser plays it from here."""
        assert self.files is not None
        return self.files.sound(f"candidate-{self.number}", self.take.heard)

    @property
    def outline(self) -> list[float]:
        """These are the heights of the bars that its card draws."""
        return outline(np.abs(self.take.heard()), _OUTLINE_BARS)

    def mark_kept(self, name: str, saved: SavedClip) -> None:
        """Record that it was saved under this name, as a voice or as a style of one."""
        self.kept_as = name
        self.kept_clip = saved.clip.name

    def follow(self, voices: Voices) -> None:
        """Look up what it was kept as, which may have been deleted."""
        if not self.kept_as:
            return
        voice, style = voices.find_with_style(self.kept_as) or (None, None)
        self.style = voice.find_style(style) if voice and style else None
        saved = self.style if style else voice
        if saved is None or saved.clip.name != self.kept_clip:
            self.deleted_as = self.kept_as
            self.kept_as = ""


@dataclass
class Board:
    """The visitor may act on a board while a round is being spoken for it."""

    candidates: list[Candidate] = field(default_factory=list)
    refining: int | None = None  # a candidate's number
    made: int = 0
    # A click on a card may arrive after a new round has taken its place.
    replaced: Unsaved[list[Candidate]] = field(default_factory=list)
    lock: Unsaved[RLock] = field(default_factory=RLock)

    @property
    def pinned(self) -> Candidate | None:
        """This is the candidate that is being refined."""
        return next((c for c in self.candidates if c.number == self.refining), None)

    def numbered(self, number: int) -> Candidate:
        """Return the candidate that a card names."""
        for candidate in [*self.candidates, *self.replaced]:
            if candidate.number == number:
                return candidate
        raise StudioError("That candidate has left the page; its take is in the Library.")

    def add_round(self, takes: Sequence[Take], ids: list[int], parent: Candidate | None) -> None:
        """Replace the candidates, but for the round's parent and any that was pinned meanwhile."""
        with self.lock:
            fresh = [
                Candidate(number, take_id, opened=take)
                for number, (take, take_id) in enumerate(zip_longest(takes, ids), self.made + 1)
            ]
            staying = [c for c in self.candidates if c is parent or c is self.pinned]
            self.replaced = self.candidates
            self.candidates = staying + fresh
            self.made = fresh[-1].number

    def pin(self, candidate: Candidate) -> None:
        """Start to refine a candidate, or stop if it is the pinned one."""
        with self.lock:
            self.refining = None if self.refining == candidate.number else candidate.number
            if not any(shown is candidate for shown in self.candidates):
                self.candidates = [candidate, *self.candidates]

    def refreshed(self, context: Context) -> Board:
        """Open the takes after a restart, and follow what was deleted from the library."""
        with self.lock:
            for candidate in self.candidates:
                candidate.files = candidate.files or ServedFiles(context.served)
                if candidate.opened is None and candidate.take_id is not None:
                    with suppress(StudioError):  # The visitor has deleted it.
                        candidate.opened = context.library.takes.open(candidate.take_id)
                candidate.follow(context.library.voices)
            self.candidates = [c for c in self.candidates if c.opened]
            self.refining = self.refining if self.pinned else None
        return self
