"""A sweep on the disk. An item's file of rows is written last, so it marks finished work."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from studio.audio.encoding import encode_exactly
from studio.audio.reference import cut_clip
from studio.errors import StudioError
from studio.evaluation.sweep.measures import Measured, Row
from studio.evaluation.sweep.plan import Case, Plan, SweptReference
from studio.evaluation.sweep.work import Result
from studio.library.take_files import load_take
from studio.paths import data_folder, write_or_explain
from studio.request import Clone
from studio.take import Take

FORMAT = 1
_OWN_NAMES = ("takes.csv", "report.html", "takes", "rows", "references")
_DAMAGE = (OSError, ValueError, KeyError, TypeError)


@dataclass(frozen=True)
class SweepFolder:
    path: Path

    @classmethod
    def start(cls, path: Path | None, plan: Plan, clips: Mapping[str, Clone]) -> SweepFolder:
        """Or carry on, if it holds this very sweep. By default it is in the data folder."""
        folder = cls((path or _listing() / plan.id).expanduser().resolve())
        if (folder.path / "sweep.json").exists():
            if folder.plan.id != plan.id:
                raise StudioError(f"{path} holds another sweep; name a new folder.")
        elif taken := [name for name in _OWN_NAMES if (folder.path / name).exists()]:
            raise StudioError(f"{path} already has a {taken[0]}; name a new folder.")
        else:
            stored = json.dumps({"format": FORMAT} | asdict(plan), ensure_ascii=False, indent=1)
            write_or_explain(folder.path / "sweep.json", stored.encode())
        for name, clone in clips.items():
            if not (file := folder.clips / name).exists():
                write_or_explain(file, encode_exactly(cut_clip(clone).samples, synthetic=False))
        with suppress(StudioError):  # then the page does not list it
            write_or_explain(_listing() / f"{plan.id}.path", bytes(folder.path))
        return folder

    @classmethod
    def known(cls) -> list[SweepFolder]:
        """Those made on this account that are still in their place, the newest first."""
        marks = sorted(_listing().glob("*.path"), key=lambda file: -file.stat().st_mtime)
        folders = [cls(Path(os.fsdecode(mark.read_bytes()))) for mark in marks]
        return [f for f in dict.fromkeys(folders) if (f.path / "sweep.json").exists()]

    @classmethod
    def named(cls, sweep_id: str) -> SweepFolder:
        if re.fullmatch("[0-9a-f]{12}", sweep_id):
            with suppress(OSError):
                folder = cls(Path(os.fsdecode((_listing() / f"{sweep_id}.path").read_bytes())))
                if folder.plan.id == sweep_id:
                    return folder
        raise StudioError("That sweep is not on this machine, or its folder has moved.")

    @cached_property
    def plan(self) -> Plan:
        file = self.path / "sweep.json"
        try:
            stored = json.loads(file.read_bytes())
            if stored.pop("format") != FORMAT:
                raise StudioError(f"{file} is from a later version of the studio.")
            stored["references"] = tuple(SweptReference(**one) for one in stored["references"])
            stored["cases"] = tuple(Case(**case) for case in stored["cases"])
            stored["axes"] = {name: tuple(values) for name, values in stored["axes"].items()}
            return Plan(**stored | {"notes": tuple(stored["notes"])})
        except _DAMAGE as error:
            raise StudioError(f"{file} cannot be read as a sweep ({error}).") from None

    @property
    def clips(self) -> Path:
        return self.path / "references"

    @property
    def is_the_studios_own(self) -> bool:
        return self.path.parent == _listing().resolve()

    def missing(self) -> list[int]:
        return [n for n in range(len(self.plan.items)) if not self._rows_file(n).exists()]

    def takes_done(self) -> int:
        return self.plan.takes - sum(len(self.plan.items[n]) for n in self.missing())

    def store(self, item: int, results: list[Result]) -> None:
        for result in results:
            files = self._take_files(result.measured.row.take)
            for file, content in zip(files, (result.trace, result.flac), strict=True):
                write_or_explain(file, content)
        rows = json.dumps([asdict(result.measured) for result in results])
        write_or_explain(self._rows_file(item), rows.encode())

    def measured(self) -> list[Measured]:
        """Of a finished sweep, by take number."""
        found = []
        for file in map(self._rows_file, range(len(self.plan.items))):
            try:
                found += [
                    Measured(**m | {"row": Row(**m["row"])}) for m in json.loads(file.read_bytes())
                ]
            except _DAMAGE:
                raise StudioError(
                    f"{file} is damaged; delete it, and run the sweep again."
                ) from None
        return sorted(found, key=lambda one: one.row.take)

    def take(self, number: int) -> Take:
        try:
            return load_take(*self._take_files(number))
        except _DAMAGE:
            raise StudioError(f"Take {number} is missing from the sweep's folder.") from None

    def _rows_file(self, item: int) -> Path:
        return self.path / "rows" / f"{item:05}.json"

    def _take_files(self, number: int) -> tuple[Path, Path]:
        stem = self.path / "takes" / f"{number:06}"
        return stem.with_suffix(".json"), stem.with_suffix(".flac")


def _listing() -> Path:
    folder = data_folder() / "sweeps"
    with suppress(OSError):  # writing into it says why
        folder.mkdir(0o700, parents=True, exist_ok=True)  # references are personal data
    return folder
