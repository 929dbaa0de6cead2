"""A saved voice keeps its audio and its transcript, so that any cloning model can speak it."""

from __future__ import annotations

import time
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path
from sqlite3 import Row

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.reference import clone_of, load_reference, read_clip
from studio.errors import NameTakenError, StudioError
from studio.library.store import Change, Store
from studio.library.voice_file import MAX_NAME_CHARACTERS, SavedVoice, VoiceCard, pack, unpack
from studio.paths import write_or_explain
from studio.request import Clone, clip_digest
from studio.take import Take
from studio.text.names import folded


class Voices:
    """This class adds, finds, exports and deletes voices, by names in any letter case."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        name: str,
        clip: str | Path,
        transcript: str = "",
        in_context: bool = False,
        stretch: tuple[float, float] | None = None,
    ) -> SavedVoice:
        """Save a recording as a voice. A name that is taken is refused."""
        card = VoiceCard(name.strip(), transcript.strip(), in_context)
        clone = Clone(clip, card.transcript or None, stretch=stretch)
        return self._add(card, load_reference(clone).excerpt.samples)

    def require_free(self, name: str) -> None:
        """Refuse a name that is taken, before slow work is done on its recording."""
        if self.find(VoiceCard(name.strip()).name):
            raise _taken(name.strip())

    def add_from_take(self, name: str, take: Take) -> SavedVoice:
        """Fix a designed or preset voice, which would otherwise change from line to line."""
        voice = take.request.voice
        assert voice is not None
        card = VoiceCard(
            name.strip(),
            take.request.text.strip(),
            in_context=not take.judgement.suspect,  # which may not say what its transcript does
            description=voice.label,
            synthetic=True,
        )
        return self._add(card, take.heard("trim"))

    def _add(self, card: VoiceCard, audio: Samples) -> SavedVoice:
        with self._store.changing() as change:
            if _named(change, card.name):
                raise _taken(card.name)
            return self._insert(change, card, audio)

    def import_file(self, file: str | Path) -> SavedVoice:
        """Import a voice file. If another voice has its name, it becomes "Name 2"."""
        card, audio = unpack(Path(file))
        numbered = (f"{card.name[: MAX_NAME_CHARACTERS - 6]} {n}" for n in count(2))
        with self._store.changing() as change:
            for name in chain([card.name], numbered):
                card = replace(card, name=name)
                if (row := _named(change, name)) is None:
                    break
                if (held := self._voice(row)).card == card and row["clip"] == clip_digest(audio):
                    return held
            return self._insert(change, card, audio)

    def export_file(self, name: str, file: str | Path) -> None:
        """Write a voice as one file, which holds its source recording."""
        voice = self.get(name)
        write_or_explain(Path(file), pack(voice.card, read_clip(voice.clip)))

    def all(self) -> list[SavedVoice]:
        """Return every voice, in the order of their names."""
        with self._store.connected() as db:
            return [self._voice(row) for row in db.execute("SELECT * FROM voices ORDER BY key")]

    def find(self, name: str) -> SavedVoice | None:
        """Return the voice of this name, if there is one."""
        return next((voice for voice in self.all() if folded(voice.name) == folded(name)), None)

    def get(self, name: str) -> SavedVoice:
        """Return the voice of this name, or say which voices there are."""
        if found := self.find(name):
            return found
        voices = self.all()
        known = ", ".join(voice.name for voice in voices[:20]) + (" …" if voices[20:] else "")
        choice = f"choose from {known}" if voices else "none has been saved yet"
        raise StudioError(f"There is no saved voice {name!r}; {choice}.")

    def delete(self, name: str) -> SavedVoice:
        """Delete a voice. Its takes stay, with the audio that they need to be spoken again."""
        voice = self.get(name)
        with self._store.changing() as change:
            change.db.execute("DELETE FROM voices WHERE key = ?", (folded(voice.name),))
        self._store.drop_unused_clips()
        return voice

    def _insert(self, change: Change, card: VoiceCard, audio: Samples) -> SavedVoice:
        # This refuses a clip that is silent or too short. Only a new recording must hold speech.
        load_reference(clone_of(audio, f"The clip of {card.name}", synthetic=True))
        seconds = len(audio) / SAMPLE_RATE
        clip = change.keep_clip(audio)
        facts = {"key": folded(card.name), "clip": clip, "seconds": seconds, "created": time.time()}
        change.insert("voices", asdict(card) | facts)
        return SavedVoice(card, self._store.clip_file(clip), seconds)

    def _voice(self, row: Row) -> SavedVoice:
        card = VoiceCard(
            row["name"],
            row["transcript"],
            bool(row["in_context"]),
            row["description"],
            bool(row["synthetic"]),
        )
        return SavedVoice(card, self._store.clip_file(row["clip"]), row["seconds"])


def _taken(name: str) -> NameTakenError:
    return NameTakenError(f"There is already a voice named {name!r}; pick another name.")


def _named(change: Change, name: str) -> Row | None:
    return change.db.execute("SELECT * FROM voices WHERE key = ?", (folded(name),)).fetchone()
