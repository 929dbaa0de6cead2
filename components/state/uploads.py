"""Uploads stay for as long as a desk names them, and desks stay for as long as they are used."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Thread

from components.state.desk import Kept, read_desk
from studio.errors import StudioError

DESK_DAYS = 14
_SPARE_SECONDS = 30 * 60  # An upload that no desk names is left alone for this long.
_RECORD = "uploads"


@dataclass
class _Chosen:
    files: list[str] = field(default_factory=list)


_chosen = Kept(_RECORD, _Chosen)


class Uploads:
    """This class looks after the folder that holds the desks and their uploads."""

    def __init__(self, folder: Path) -> None:
        self._root = folder.resolve()
        self.desks = self._root / "desks"
        self.folder = self._root / "uploads"

    def hold(self, files: list[str]) -> list[str]:
        """Keep the files that the visitor's controls name, and return those that are gone."""
        _chosen.get().files = files
        return [file for file in files if not self._has(Path(file))]

    def _has(self, file: Path) -> bool:
        return ".." not in file.parts and file.is_relative_to(self.folder) and file.is_file()

    @contextmanager
    def tidied(self) -> Iterator[None]:
        """Make the folders, and tidy them now and from time to time until the block ends."""
        try:
            for folder in (self._root, self.desks, self.folder):
                folder.mkdir(0o700, parents=True, exist_ok=True)  # Voices are personal data.
        except OSError as error:
            raise StudioError(
                f"{self._root} cannot be made: {error.strerror}. "
                "Name another data folder with ONSET_HOME."
            ) from None
        over = Event()

        def keep_tidy() -> None:
            while not over.wait(_SPARE_SECONDS):
                self.tidy()

        self.tidy()
        Thread(target=keep_tidy, daemon=True).start()
        try:
            yield
        finally:
            over.set()
            self.tidy()

    def tidy(self) -> None:
        """Remove the desks that have expired, and then the uploads that no desk names."""
        held: set[str] = set()
        for desk in self.desks.glob("*"):
            _remove_if_older(desk, DESK_DAYS * 24 * 60 * 60)
            held.update(read_desk(desk).get(_RECORD, {}).get("files", []))
        for path in sorted(self.folder.rglob("*"), reverse=True):  # A folder follows its files.
            if str(path) not in held:
                _remove_if_older(path, _SPARE_SECONDS)


def _remove_if_older(path: Path, seconds: float) -> None:
    with suppress(OSError):  # The folder is not empty, or another studio came first.
        if time.time() - path.stat().st_mtime > seconds:
            path.rmdir() if path.is_dir() else path.unlink()
