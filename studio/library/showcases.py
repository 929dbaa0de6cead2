"""The library keeps showcases here. A take cannot be deleted while a showcase holds it."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from sqlite3 import Connection, Row

from studio.errors import NameTakenError, StudioError
from studio.library.showcase import Exhibit, Showcase
from studio.library.store import Change, Store
from studio.library.takes import Takes
from studio.take import Take
from studio.text.checks import check_name
from studio.text.names import folded

MAX_NAME_CHARACTERS = 80
_MOST_NAMED = 20


@dataclass(frozen=True)
class SavedShowcase:
    """A saved showcase has an id, which it keeps when it is renamed or replaced."""

    id: int
    saved: float
    showcase: Showcase
    guests: int  # who have rated it

    @property
    def name(self) -> str:
        """This is the name as it was typed."""
        return self.showcase.name

    def as_json(self) -> dict[str, object]:
        """Return what the commands list of it."""
        voices = [{"name": e.name, "takes": list(e.takes.values())} for e in self.showcase.exhibits]
        lines = self.showcase.lines
        return {"name": self.name, "lines": lines, "voices": voices, "guests": self.guests}


class Showcases:
    """This class saves, finds, renames and deletes showcases, by names in any letter case."""

    def __init__(self, store: Store, takes: Takes) -> None:
        self._store = store
        self._takes = takes

    def save(self, showcase: Showcase, replace: bool = False) -> SavedShowcase:
        """Save a showcase whose lines are all spoken. A taken name is refused unless `replace`."""
        name = _checked_name(showcase.name)
        if not showcase.readings:
            raise StudioError("The showcase needs a saved voice and a line.")
        with self._store.changing() as change:
            for voice, line, take in showcase.readings:
                if not change.db.execute("SELECT 1 FROM takes WHERE id = ?", (take,)).fetchone():
                    reading = showcase.name_of(voice, line)
                    raise StudioError(f"There is no reading for {reading}; speak the lines first.")
            row = _named(change.db, name)
            if row and not replace and _read(change.db, row).showcase.readings != showcase.readings:
                raise _taken(row["name"])
            (saved,) = change.db.execute(
                """INSERT INTO showcases (key, name, saved, language, lines)
                VALUES (?1, ?2, ?3, ?4, ?5)
                ON CONFLICT DO UPDATE SET name = ?2, saved = ?3, language = ?4, lines = ?5
                RETURNING *""",
                (folded(name), name, time.time(), showcase.language, json.dumps(showcase.lines)),
            ).fetchall()
            _set_exhibits(change, saved["id"], showcase)
            return _read(change.db, saved)

    def all(self) -> list[SavedShowcase]:
        """Return every showcase, the one that was saved last first."""
        with self._store.connected() as db:
            db.execute("BEGIN")  # so that a save cannot come between the queries
            rows = db.execute("SELECT * FROM showcases ORDER BY saved DESC").fetchall()
            return [_read(db, row) for row in rows]

    def find(self, name: str) -> SavedShowcase | None:
        """Return the showcase of this name, if there is one."""
        return next((saved for saved in self.all() if folded(saved.name) == folded(name)), None)

    def get(self, name: str) -> SavedShowcase:
        """Return the showcase of this name, or say which showcases there are."""
        if found := self.find(name):
            return found
        names = [saved.name for saved in self.all()]
        known = ", ".join(names[:_MOST_NAMED]) + (" …" if names[_MOST_NAMED:] else "")
        choice = f"choose from {known}" if names else "none has been saved yet"
        raise StudioError(f"There is no saved showcase {name!r}; {choice}.")

    def with_id(self, showcase_id: int) -> SavedShowcase:
        """Return the showcase with this id, whatever it is called by now."""
        if found := next((saved for saved in self.all() if saved.id == showcase_id), None):
            return found
        raise StudioError("That showcase is no longer in the library.")

    def rename(self, showcase_id: int, name: str) -> None:
        """Give a showcase a name that no other has. Its ratings stay with it."""
        name = _checked_name(name)
        with self._store.changing() as change:
            if (row := _named(change.db, name)) and row["id"] != showcase_id:
                raise _taken(row["name"])
            statement = "UPDATE showcases SET key = ?, name = ? WHERE id = ?"
            change.db.execute(statement, (folded(name), name, showcase_id))

    def delete(self, showcase_id: int) -> None:
        """Delete a showcase and its ratings. Its takes and voices stay."""
        with self._store.changing() as change:
            change.db.execute("DELETE FROM showcases WHERE id = ?", (showcase_id,))

    def approved_takes(self) -> set[int]:
        """Return the ids of the takes that saved showcases hold."""
        with self._store.connected() as db:
            return {row["take"] for row in db.execute("SELECT take FROM exhibit_takes")}

    def record_words(self, take_id: int, checked: Take) -> None:
        """Store a draft's words. An approved take gets none, since they could move its cut."""
        with self._store.changing() as change:
            held = "SELECT 1 FROM exhibit_takes WHERE take = ?"
            if not change.db.execute(held, (take_id,)).fetchone():
                self._takes.set_words(change, take_id, checked)


def _checked_name(name: str) -> str:
    check_name(name.strip(), "The showcase's name", MAX_NAME_CHARACTERS)
    return name.strip()


def _taken(name: str) -> NameTakenError:
    return NameTakenError(f"There is already a showcase named {name!r}.")


def _named(db: Connection, name: str) -> Row | None:
    return db.execute("SELECT * FROM showcases WHERE key = ?", (folded(name),)).fetchone()


def _set_exhibits(change: Change, showcase_id: int, showcase: Showcase) -> None:
    change.db.execute("DELETE FROM exhibits WHERE showcase = ?", (showcase_id,))
    for position, exhibit in enumerate(showcase.exhibits):
        place = {"showcase": showcase_id, "position": position}
        voice = {"name": exhibit.name, "description": exhibit.description}
        change.insert("exhibits", {**place, **voice, "voice_id": exhibit.voice_id})
        for line in showcase.lines:
            change.insert("exhibit_takes", {**place, "line": line, "take": exhibit.takes[line]})


def _read(db: Connection, row: Row) -> SavedShowcase:
    this = (row["id"],)
    voices = "SELECT name, description, voice_id FROM exhibits WHERE showcase = ? ORDER BY position"
    exhibits = [Exhibit(*voice) for voice in db.execute(voices, this)]
    takes = "SELECT position, line, take FROM exhibit_takes WHERE showcase = ? ORDER BY rowid"
    for position, line, take in db.execute(takes, this):
        exhibits[position].takes[line] = take
    guests = db.execute("SELECT count(DISTINCT guest) FROM ratings WHERE showcase = ?", this)
    showcase = Showcase(row["name"], json.loads(row["lines"]), row["language"], exhibits)
    return SavedShowcase(row["id"], row["saved"], showcase, guests.fetchone()[0])
