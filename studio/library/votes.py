"""A blind test lives in the library from its start, so that it can be resumed."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields, replace
from random import Random, SystemRandom
from sqlite3 import Connection, Row

from studio.errors import StudioError
from studio.library.blind_test import VOTES, BlindTest, Setup, Trial
from studio.library.store import Change, Store
from studio.library.takes import Takes
from studio.take import Take, identical

Pair = tuple[Take, Take]
_TRIAL = ", ".join(field.name for field in fields(Trial))


class Votes:
    """This class starts blind tests, and stores their votes."""

    def __init__(self, store: Store, takes: Takes, random: Random | None = None) -> None:
        self._store = store
        self._takes = takes
        self._random = random or SystemRandom()

    def start(self, setup: Setup, pairs: Sequence[Pair]) -> BlindTest:
        """Make a trial of each pair of new takes that differ, and hide them until the end."""
        with self._store.changing() as change:
            test = _insert_test(change, setup, sum(identical(*pair) for pair in pairs))
            ids = self._takes.add_to(change, [take for pair in pairs for take in pair], test)
            self._deal(change, test, setup, pairs, list(zip(ids[::2], ids[1::2], strict=True)))
        return self.get(test)

    def start_on_saved(self, setup: Setup, take_ids: tuple[int, int], trials: int) -> BlindTest:
        """Start a test that plays two kept takes again and again, each time in a new order."""
        pair = (self._takes.open(take_ids[0]), self._takes.open(take_ids[1]))
        if identical(*pair):
            raise StudioError("These two takes are identical, so there is nothing to tell apart.")
        setup = replace(setup, same_text=pair[0].request.text == pair[1].request.text)
        with self._store.changing() as change:
            test = _insert_test(change, setup, 0)
            self._deal(change, test, setup, [pair] * trials, [take_ids] * trials)
        return self.get(test)

    def _deal(
        self,
        change: Change,
        test: int,
        setup: Setup,
        pairs: Sequence[Pair],
        ids: Sequence[tuple[int, int]],
    ) -> None:
        differing = [index for index, pair in enumerate(pairs) if not identical(*pair)]
        self._random.shuffle(differing)
        for number, index in enumerate(differing, 1):
            side = self._random.choice("AB")
            order = 1 if side == "A" else -1
            take_a, take_b = ids[index][::order]
            requests = [take.request for take in pairs[index][::order]]
            text = _one_or_both(request.text for request in requests)
            seed = _one_or_both(str(request.seed) for request in requests)
            x_is = self._random.choice("AB") if setup.kind == "abx" else None
            trial = Trial(number, text, seed, take_a, take_b, side, x_is)
            change.insert("trials", {"test": test, **asdict(trial)})
        if not differing:
            _end(change, test)

    def vote(self, test_id: int, number: int, vote: str) -> BlindTest:
        """Cast a vote. Only a trial's first counts, whatever a second click or window sends."""
        with self._store.changing() as change:
            test = _read(change.db, test_id)
            if vote not in VOTES[test.setup.kind]:
                raise StudioError(f"A vote must be one of {', '.join(VOTES[test.setup.kind])}.")
            if test.due and test.due.number == number:
                change.db.execute(
                    "UPDATE trials SET vote = ?, voted = ? WHERE test = ? AND number = ?",
                    (vote, time.time(), test_id, number),
                )
                if number == len(test.trials):
                    _end(change, test_id)
        return self.get(test_id)

    def end(self, test_id: int) -> BlindTest:
        """End a test early, which shows its results and its takes."""
        with self._store.changing() as change:
            _end(change, test_id)
        return self.get(test_id)

    def get(self, test_id: int) -> BlindTest:
        """Return a test with its trials."""
        with self._store.connected() as db:
            return _read(db, test_id)

    def titles(self) -> dict[int, str]:
        """Return every test's title by its id, the newest first."""
        with self._store.connected() as db:
            rows = db.execute("SELECT * FROM tests ORDER BY id DESC").fetchall()
        return {
            row["id"]: f"{row['id']}. {_setup(row).title}{'' if row['ended'] else ' (unfinished)'}"
            for row in rows
        }


def _one_or_both(values: Iterable[str]) -> str:
    """Two saved takes may differ in what a trial has one column for."""
    return " | ".join(dict.fromkeys(values))


def _insert_test(change: Change, setup: Setup, identical_pairs: int) -> int:
    facts = {"created": time.time(), "identical_pairs": identical_pairs}
    return change.insert("tests", asdict(setup) | facts)


def _end(change: Change, test: int) -> None:
    change.db.execute(
        "UPDATE tests SET ended = coalesce(ended, ?) WHERE id = ?", (time.time(), test)
    )
    change.db.execute("UPDATE takes SET sealed_by = NULL WHERE sealed_by = ?", (test,))


def _setup(row: Row) -> Setup:
    return Setup(*(row[field.name] for field in fields(Setup)))


def _read(db: Connection, test: int) -> BlindTest:
    row = db.execute("SELECT * FROM tests WHERE id = ?", (test,)).fetchone()
    if row is None:
        raise StudioError(f"There is no blind test {test} in the library.")
    trials = db.execute(f"SELECT {_TRIAL} FROM trials WHERE test = ? ORDER BY number", (test,))
    dealt = tuple(Trial(*trial) for trial in trials)
    return BlindTest(test, _setup(row), dealt, row["identical_pairs"], row["ended"] is not None)
