"""The library keeps guests' ratings here: one for each guest and voice, which they can change.

Ratings belong to a showcase, or to None for voices that were shown without one.
"""

from __future__ import annotations

import time
from dataclasses import dataclass

import regex

from studio.errors import StudioError
from studio.library.showcase import Exhibit
from studio.library.store import Change, Store
from studio.text.checks import check_text

STARS = range(1, 6)
MAX_COMMENT_CHARACTERS = 1_000
MAX_GUEST_NAME_CHARACTERS = 60
MOST_GUESTS = 500  # of one showcase
_OWN = "ifnull(showcase, 0) = ifnull(:showcase, 0) AND guest = :guest"
_CONTROL = regex.compile(r"(?![\n\t])\p{Cc}")  # The host may print a comment in a terminal.


class RatingError(StudioError):
    """A rating was refused, for a reason that its guest may be told."""


@dataclass(frozen=True)
class Rating:
    """A rating holds one guest's stars for one voice, or their comment on it, or both."""

    voice_id: str
    voice: str
    guest: str
    guest_name: str
    stars: int | None
    comment: str
    changed: float


@dataclass(frozen=True)
class Guest:
    """A guest has an id that stays the same, and whatever name they have given."""

    id: str
    name: str = ""


class Ratings:
    """This class stores ratings, and lists them."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def rate(self, showcase: int | None, guest: Guest, voice: Exhibit, stars: int | None) -> None:
        """Set a guest's stars for a voice. None takes them back."""
        if stars is not None and stars not in STARS:
            raise RatingError(f"A rating runs from {STARS[0]} to {STARS[-1]} stars.")
        self._set(showcase, guest, voice, "stars", stars)

    def comment(self, showcase: int | None, guest: Guest, voice: Exhibit, text: str) -> None:
        """Set a guest's comment on a voice. An empty one takes it back."""
        text = _cleaned(text, "Your comment", MAX_COMMENT_CHARACTERS)
        self._set(showcase, guest, voice, "comment", text)

    def sign(self, showcase: int | None, guest: Guest) -> None:
        """Put a guest's name on the ratings that they have given."""
        with self._store.changing() as change:
            _sign(change, showcase, guest)

    def of(self, showcase: int | None, guest: str | None = None) -> list[Rating]:
        """Return the ratings of a showcase, the oldest first, and only one guest's if named."""
        query = """SELECT voice_id, voice, guest, guest_name, stars, comment, changed FROM ratings
            WHERE showcase IS ? AND guest = ifnull(?, guest) ORDER BY id"""
        with self._store.connected() as db:
            return [Rating(*row) for row in db.execute(query, (showcase, guest))]

    def clear(self, showcase: int | None) -> None:
        """Delete all the ratings of a showcase."""
        with self._store.changing() as change:
            change.db.execute("DELETE FROM ratings WHERE showcase IS ?", (showcase,))

    def _set(
        self, showcase: int | None, guest: Guest, voice: Exhibit, column: str, value: object
    ) -> None:
        place = {"showcase": showcase, "guest": guest.id, "voice_id": voice.voice_id}
        row = {**place, "voice": voice.name, "value": value, "now": time.time()}
        with self._store.changing() as change:
            _require_room(change, showcase, guest)
            change.db.execute(
                """INSERT OR IGNORE INTO ratings
                (showcase, voice_id, voice, guest, guest_name, comment, changed)
                VALUES (:showcase, :voice_id, :voice, :guest, '', '', :now)""",
                row,
            )
            change.db.execute(
                f"""UPDATE ratings SET {column} = :value, changed = :now
                WHERE {_OWN} AND voice_id = :voice_id""",
                row,
            )
            empty = f"DELETE FROM ratings WHERE {_OWN} AND stars IS NULL AND comment = ''"
            change.db.execute(empty, row)
            _sign(change, showcase, guest)


def _cleaned(text: str, name: str, limit: int) -> str:
    try:
        if text.strip():
            check_text(text, name, limit, needs_words=False)
    except StudioError as error:
        raise RatingError(str(error)) from None
    return _CONTROL.sub("", text).strip()


def _sign(change: Change, showcase: int | None, guest: Guest) -> None:
    name = " ".join(_cleaned(guest.name, "Your name", MAX_GUEST_NAME_CHARACTERS).split())
    own = {"showcase": showcase, "guest": guest.id, "name": name}
    change.db.execute(f"UPDATE ratings SET guest_name = :name WHERE {_OWN}", own)


def _require_room(change: Change, showcase: int | None, guest: Guest) -> None:
    exists = "SELECT 1 FROM showcases WHERE id = ?"
    if showcase is not None and not change.db.execute(exists, (showcase,)).fetchone():
        raise RatingError("The host has deleted this showcase, so it takes no more ratings.")
    others = "SELECT count(DISTINCT guest) FROM ratings WHERE showcase IS ? AND guest != ?"
    if change.db.execute(others, (showcase, guest.id)).fetchone()[0] >= MOST_GUESTS:
        raise RatingError(f"{MOST_GUESTS} guests have rated these voices, which is the limit.")
