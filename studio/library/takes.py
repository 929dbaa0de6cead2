"""Kept takes: each is its trace and its exact audio, with a row in the index."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path

from studio.audio import FRAME_MS, SAMPLE_RATE, samples_in
from studio.audio.encoding import encode_exactly
from studio.audio.reference import LONGEST_STRETCH_SECONDS, cut_clip
from studio.errors import StudioError
from studio.library.store import Change, Store
from studio.library.take_files import load_take, trace_bytes
from studio.request import Clone
from studio.take import Take
from studio.text.names import folded


@dataclass(frozen=True)
class Entry:
    """What a list shows of a take, without opening its files."""

    id: int
    created: float
    starred: bool
    text: str
    model: str
    voice: str
    seed: str
    mask_frames: int
    seconds: float
    onset_ms: float | None
    verdict: str


_ENTRY = ", ".join(field.name for field in fields(Entry))
_MOST_SEARCH_WORDS = 50


class Takes:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, *takes: Take) -> list[int]:
        """Keep them all or none. Once this returns, they are on the disk."""
        with self._store.changing() as change:
            return self.add_to(change, takes)

    def add_and_tell(self, *takes: Take) -> tuple[list[int], str]:
        """The ids, and a sentence for the user. A failure gives no ids, and is no error."""
        try:
            ids = self.add(*takes)
        except StudioError as error:
            return [], f"Not kept. {error}"
        which = f"takes {ids[0]} to {ids[-1]}" if ids[1:] else f"take {ids[0]}"
        return ids, f"Kept in the library as {which}."

    def add_to(
        self, change: Change, takes: Sequence[Take], sealed_by: int | None = None
    ) -> list[int]:
        keep_clip = cache(lambda voice: change.keep_clip(cut_clip(voice)[1]))
        ids = []
        for take in takes:
            voice = take.request.voice
            contents = trace_bytes(take), encode_exactly(take.audio, synthetic=True)
            row = _listing(take) | {
                "created": time.time(),
                "sealed_by": sealed_by,
                "clip": keep_clip(voice) if isinstance(voice, Clone) else None,
                "bytes": sum(map(len, contents)),
            }
            ids.append(change.insert("takes", row))
            for file, content in zip(self._store.take_files(ids[-1]), contents, strict=True):
                change.write(file, content)
        return ids

    def open(self, take_id: int, even_if_sealed: bool = False) -> Take:
        """The take, whose request speaks it again."""
        with self._store.reading() as db:
            row = db.execute("SELECT * FROM takes WHERE id = ?", (str(take_id),)).fetchone()
        if row is None or (row["sealed_by"] and not even_if_sealed):
            raise StudioError(f"There is no take {take_id} in the library.")
        try:
            take = load_take(*self._store.take_files(take_id))
        except (StudioError, OSError, ValueError, KeyError, TypeError) as error:
            raise StudioError(f"The files of take {take_id} are damaged ({error})") from None
        voice = take.request.voice
        if isinstance(voice, Clone):
            # Only the stretch that was used is kept.
            start, end = voice.stretch or (0, LONGEST_STRETCH_SECONDS)
            kept = self._store.clip_file(row["clip"])
            whole = (0.0, (samples_in(1000 * end) - samples_in(1000 * start)) / SAMPLE_RATE)
            voice = replace(voice, clip=kept, name=str(voice.clip), stretch=whole)
        request = replace(take.request, voice=voice, model=row["model_source"])
        return replace(take, origin=replace(take.origin, request=request))

    def audio_file(self, take_id: int) -> Path:
        return self._store.take_files(take_id)[1]

    def find(
        self, words: str = "", starred: bool = False, limit: int = 50, skip: int = 0
    ) -> tuple[list[Entry], int]:
        """The newest takes that hold every word, and how many there are in all."""
        wanted = folded(words).split()[:_MOST_SEARCH_WORDS]
        # A word such as #12 is a take's number.
        tests = ["sealed_by IS NULL", *["(instr(words, ?) OR '#' || id = ?)"] * len(wanted)]
        if not (wanted or starred):  # a reading can have thousands
            tests.append("NOT EXISTS (SELECT 1 FROM parts WHERE take = id)")
        matching = f"FROM takes WHERE {' AND '.join(tests + ['starred'] * starred)}"
        values = [word for word in wanted for _ in range(2)]
        with self._store.reading() as db:
            page = f"SELECT {_ENTRY} {matching} ORDER BY id DESC LIMIT ? OFFSET ?"
            entries = [Entry(*row) for row in db.execute(page, (*values, limit, skip))]
            return entries, db.execute(f"SELECT count(*) {matching}", values).fetchone()[0]

    def sealed_count(self) -> int:
        with self._store.reading() as db:
            return db.execute("SELECT count(sealed_by) FROM takes").fetchone()[0]

    def star(self, take_id: int, starred: bool = True) -> None:
        with self._store.changing() as change:
            change.db.execute("UPDATE takes SET starred = ? WHERE id = ?", (starred, take_id))

    def delete(self, *take_ids: int) -> None:
        with self._store.changing() as change:
            self.delete_in(change, take_ids)
        self._store.drop_unused_clips()

    def delete_in(self, change: Change, take_ids: Sequence[int]) -> None:
        needed = """SELECT test FROM trials JOIN tests ON test = id
            WHERE ended IS NULL AND ? IN (take_a, take_b)"""
        for take_id in take_ids:
            if test := change.db.execute(needed, (take_id,)).fetchone():
                raise StudioError(f"Take {take_id} is in blind test {test[0]}; end that first.")
            if change.db.execute("DELETE FROM takes WHERE id = ?", (take_id,)).rowcount:
                change.remove_afterwards(*self._store.take_files(take_id))


def _listing(take: Take) -> dict[str, object]:
    request = take.request
    assert request.voice is not None
    listed = {
        "text": request.text,
        "model": take.origin.model,
        "voice": request.voice.label,
        "seed": str(request.seed),  # may be past SQLite's integers
        "verdict": "suspect" if take.judgement.suspect else take.judgement.rule,
    }
    return {
        **listed,
        "words": folded(" ".join([*listed.values(), take.origin.written or ""])),
        "model_source": request.model,
        "mask_frames": request.mask_frames,
        "seconds": take.frames_heard(request.postprocess) * FRAME_MS / 1000,
        "onset_ms": take.onset_ms,
    }
