"""Kept readings. Their parts are ordinary takes, which readings of the same seed share."""

from __future__ import annotations

import json
import time
from dataclasses import asdict, astuple, dataclass, fields, replace
from sqlite3 import Row

from studio.errors import StudioError
from studio.library.reading import TRIES, Outcome, Part, Reading
from studio.library.store import Store
from studio.library.takes import Takes
from studio.take import Take
from studio.text.chunks import Phrase

_OUTCOME = ", ".join([*(field.name for field in fields(Outcome)), "changed"])
_UNSETTLED = f"take IS NULL OR (doubt IS NOT NULL AND tries % {TRIES})"
_UNCHECKED = "(heard IS NULL AND number > 0 AND json_extract(settings, '$.check'))"


@dataclass(frozen=True)
class ReadingEntry:
    id: int
    created: float
    opening: str
    parts: int
    spoken: int
    is_script: bool  # or else one voice's text


class Readings:
    def __init__(self, store: Store, takes: Takes) -> None:
        self._store, self._takes = store, takes

    def unfinished_seed(self, recipe: str) -> int | None:
        """That of the newest reading with this recipe, if it was broken off."""
        newest = f"""SELECT seed, EXISTS (SELECT 1 FROM parts WHERE reading = id
            AND ({_UNSETTLED} OR {_UNCHECKED})) FROM readings WHERE recipe = ? ORDER BY id DESC"""
        with self._store.reading() as db:
            found = db.execute(newest, (recipe,)).fetchone()
        return int(found[0]) if found and found[1] else None

    def start(self, planned: Reading, recipe: str) -> Reading:
        """The stored reading. Each part begins with the newest take that can serve it."""
        same = "SELECT id FROM readings WHERE recipe = ? AND seed = ?"
        with self._store.changing() as change:
            if found := change.db.execute(same, (recipe, str(planned.seed))).fetchone():
                number = found[0]
            else:
                number = change.insert("readings", _reading_row(planned) | {"recipe": recipe})
                for part in (*planned.samples_of_voices, *planned.parts):
                    change.insert("parts", _part_row(part) | {"reading": number})
            spoken = "FROM parts AS other WHERE other.key = parts.key AND other.take IS NOT NULL"
            change.db.execute(
                f"""UPDATE parts SET ({_OUTCOME}) =
                (SELECT {_OUTCOME} {spoken} ORDER BY changed DESC)
                WHERE reading = ? AND take IS NULL AND EXISTS (SELECT 1 {spoken})""",
                (number,),
            )
        return self.open(number)

    def record(self, reading: int, part: Part, new: Take | None = None) -> Part:
        """Store a part's outcome. A new take is kept too, and stands for it if its take is 0."""
        outcome = part.outcome
        assert outcome is not None
        with self._store.changing() as change:
            if new:
                (kept,) = self._takes.add_to(change, [new])
                outcome = replace(outcome, take=outcome.take or kept)
            values = (*astuple(outcome), time.time())
            updated = change.db.execute(
                f"UPDATE parts SET ({_OUTCOME}) = ({', '.join('?' * len(values))}) "
                "WHERE reading = ? AND number = ?",
                (*values, reading, part.number),
            )
            if not updated.rowcount:
                raise StudioError(f"Reading {reading} was deleted while it was spoken.")
        return replace(part, outcome=outcome)

    def open(self, reading: int) -> Reading:
        with self._store.reading() as db:
            row = db.execute("SELECT * FROM readings WHERE id = ?", (str(reading),)).fetchone()
            rows = db.execute(
                "SELECT * FROM parts WHERE reading = ? ORDER BY number", (str(reading),)
            )
            parts = [_part(part) for part in rows]
        if row is None:
            raise StudioError(f"There is no reading {reading} in the library.")
        return Reading(
            row["id"],
            int(row["seed"]),
            row["source"],
            json.loads(row["settings"]),
            tuple(json.loads(row["notes"])),
            row["closing_ms"],
            tuple(part for part in parts if part.number > 0),
            tuple(part for part in parts if part.number < 0),
        )

    def newest(self, limit: int, skip: int = 0) -> list[ReadingEntry]:
        counted = "FROM parts WHERE reading = id AND number > 0"
        listing = f"""SELECT id, created, substr(source, 1, 200), (SELECT count(*) {counted}),
            (SELECT count(take) {counted}), json_extract(settings, '$.cast') != '{{}}'
            FROM readings ORDER BY id DESC LIMIT ? OFFSET ?"""
        with self._store.reading() as db:
            return [ReadingEntry(*row) for row in db.execute(listing, (limit, skip))]

    def delete(self, reading: int) -> None:
        """With its takes, but for those that are starred or that another reading has."""
        own = """SELECT DISTINCT take FROM parts JOIN takes ON id = take WHERE reading = ?1
            AND NOT starred AND take NOT IN
            (SELECT take FROM parts WHERE reading != ?1 AND take IS NOT NULL)"""
        with self._store.changing() as change:
            takes = [row[0] for row in change.db.execute(own, (str(reading),))]
            change.db.execute("DELETE FROM readings WHERE id = ?", (str(reading),))
            self._takes.delete_in(change, takes)
        self._store.drop_unused_clips()


def _reading_row(reading: Reading) -> dict[str, object]:
    return {
        "created": time.time(),
        "seed": str(reading.seed),
        "source": reading.source,
        "settings": json.dumps(reading.settings),
        "notes": json.dumps(reading.notes),
        "closing_ms": reading.closing_ms,
    }


def _part_row(part: Part) -> dict[str, object]:
    row = asdict(part) | {"phrases": json.dumps([astuple(phrase) for phrase in part.phrases])}
    del row["outcome"]
    return row


def _part(row: Row) -> Part:
    outcome = row["take"] and Outcome(*(row[field.name] for field in fields(Outcome)))
    phrases = tuple(Phrase(*phrase) for phrase in json.loads(row["phrases"]))
    return Part(
        row["number"], row["key"], row["line"], row["name"], phrases, row["pause_ms"], outcome
    )
