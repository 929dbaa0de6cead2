"""The `Library`: everything that a user has kept."""

from __future__ import annotations

from pathlib import Path

from studio.library.readings import Readings
from studio.library.store import Store
from studio.library.takes import Takes
from studio.library.voices import Voices
from studio.library.votes import Votes
from studio.paths import data_folder


class Library:
    """Safe to share between threads and processes. Touches the disk only when it is used."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self._store = Store(Path(folder or data_folder() / "library").absolute())
        self.takes, self.voices = Takes(self._store), Voices(self._store)
        self.votes = Votes(self._store, self.takes)
        self.readings = Readings(self._store, self.takes)

    def bytes_used(self) -> int:
        return self._store.bytes_used()
