"""A saved voice keeps its audio and its transcript, so that any cloning model can speak it."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from sqlite3 import Connection

from studio.audio import SAMPLE_RATE
from studio.audio.reference import clone_of, load_reference, read_clip
from studio.audio.similarity import speaker_similarity
from studio.errors import NameTakenError, StudioError
from studio.library.saved_voice import (
    MAX_NAME_CHARACTERS,
    SavedClip,
    SavedVoice,
    Style,
    VoiceCard,
    check_style_name,
)
from studio.library.store import Change, Store
from studio.library.voice_file import LoadedClip, LoadedVoice, check_room, pack, unpack
from studio.library.voice_rows import insert_style, insert_voice, read_voices
from studio.paths import write_or_explain
from studio.request import Blend, Clone, Stretch, clip_digest
from studio.take import Take
from studio.text.names import folded

_WITH_STYLE = re.compile(r"(?P<voice>.*)\((?P<style>[^()]*)\)\s*")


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
        stretch: Stretch | None = None,
    ) -> SavedVoice:
        """Save a recording as a voice. A name that is taken is refused."""
        recorded = _recorded(name, clip, transcript, in_context, stretch)
        return self._add(LoadedVoice(recorded.card, recorded.audio))

    def require_free(self, name: str, style: str | None = None) -> None:
        """Refuse a voice or a style that cannot be added, before slow work is done on its clip."""
        if style is not None:
            _check_new_style(self.get(name), style.strip())
        elif self.find(VoiceCard(name.strip()).name):
            raise _taken(name.strip())

    def add_from_take(self, name: str, take: Take) -> SavedVoice:
        """Fix a designed or preset voice, which would otherwise change from line to line."""
        spoken = _spoken(name, take)
        return self._add(LoadedVoice(spoken.card, spoken.audio))

    def add_style(
        self,
        name: str,
        style: str,
        clip: str | Path,
        transcript: str = "",
        in_context: bool = False,
        stretch: Stretch | None = None,
    ) -> Style:
        """Save a recording as a style of a voice. A name that one of its styles has is refused."""
        self.require_free(name, style)
        return self._add_style(name, _recorded(style, clip, transcript, in_context, stretch))

    def add_style_from_take(self, name: str, style: str, take: Take) -> Style:
        """Save a take, such as a designed candidate, as a style of a voice."""
        self.require_free(name, style)
        return self._add_style(name, _spoken(style, take))

    def blend(self, first: str, second: str, weight: float = 0.5) -> Blend:
        """Return a blend of two saved voices' x-vectors, in which `second` has the share `weight`.

        Either may be a style, named as in "Ann (sad)".
        """
        clones = []
        for voice, style in map(self.get_with_style, (first, second)):
            if isinstance(clone := voice.clone(False, style), Blend):
                raise StudioError(f"{voice.name} is a blend already, and cannot be blended again.")
            clones.append(clone)
        if clones[0] == clones[1]:
            raise StudioError(f"A blend needs two voices, and both are {clones[0].name}.")
        return Blend(clones[0], clones[1], weight)

    def add_blend(self, name: str, blend: Blend) -> SavedVoice:
        """Save a blend as a voice, which keeps both its clips. A name that is taken is refused."""
        clips = tuple(map(_blended, blend.clones))
        synthetic = all(clip.card.synthetic for clip in clips)
        card = VoiceCard(name.strip(), description=blend.shares, synthetic=synthetic)
        return self._add(LoadedVoice(card, clips[0].audio, blended=clips, weight=blend.weight))

    def import_file(self, file: str | Path) -> SavedVoice:
        """Import a voice file. If another voice has its name, it becomes "Name 2"."""
        voice = unpack(Path(file))
        similarities = _examined(voice)
        wanted = voice.card.name
        numbered = (f"{wanted[: MAX_NAME_CHARACTERS - 6]} {n}" for n in count(2))
        with self._store.changing() as change:
            for name in chain([wanted], numbered):
                voice = replace(voice, card=replace(voice.card, name=name))
                if (held := self._find(change.db, name)) is None:
                    break
                if _holds(held, voice):
                    return held
            return self._insert(change, voice, similarities)

    def export_file(self, name: str, file: str | Path) -> None:
        """Write a voice as one file, which holds its source recordings."""
        saved = self.get(name)
        voice = LoadedVoice(saved.card, read_clip(saved.clip), tuple(map(_loaded, saved.styles)))
        if blend := saved.blend:
            clips = _loaded(blend.first), _loaded(blend.second)
            voice = replace(voice, blended=clips, weight=blend.weight)
        write_or_explain(Path(file), pack(voice))

    def all(self) -> list[SavedVoice]:
        """Return every voice, in the order of their names."""
        with self._store.connected() as db:
            db.execute("BEGIN")  # so that both tables are read as of one moment
            return read_voices(self._store, db)

    def find(self, name: str) -> SavedVoice | None:
        """Return the voice of this name, if there is one."""
        return _named(self.all(), name)

    def get(self, name: str) -> SavedVoice:
        """Return the voice of this name, or say which voices there are."""
        voices = self.all()
        if found := _named(voices, name):
            return found
        known = ", ".join(voice.name for voice in voices[:20]) + (" …" if voices[20:] else "")
        choice = f"choose from {known}" if voices else "none has been saved yet"
        raise StudioError(f"There is no saved voice {name!r}; {choice}.")

    def find_with_style(self, name: str) -> tuple[SavedVoice, str | None] | None:
        """Return the voice and the style in "Ann" or "Ann (sad)", if there is such a voice.

        A voice whose own name has the brackets comes first. The style may not exist.
        """
        voices = self.all()
        if whole := _named(voices, name):
            return whole, None
        if (parts := _WITH_STYLE.fullmatch(name)) and (voice := _named(voices, parts["voice"])):
            return voice, parts["style"]
        return None

    def get_with_style(self, name: str) -> tuple[SavedVoice, str | None]:
        """Return what `find_with_style` does, or say which voices there are."""
        return self.find_with_style(name) or (self.get(name), None)

    def delete(self, name: str) -> SavedVoice:
        """Delete a voice and its styles. Its takes stay, with the clips that they need."""
        voice = self.get(name)
        with self._store.changing() as change:
            change.db.execute("DELETE FROM voices WHERE key = ?", (folded(voice.name),))
        self._store.drop_unused_clips()
        return voice

    def delete_style(self, name: str, style: str) -> Style:
        """Delete one style of a voice. Its takes stay."""
        found = self.get(name).get_style(style)
        with self._store.changing() as change:
            keys = folded(name), folded(style)
            change.db.execute("DELETE FROM voice_clips WHERE voice = ? AND key = ?", keys)
        self._store.drop_unused_clips()
        return found

    def _add(self, voice: LoadedVoice) -> SavedVoice:
        similarities = _examined(voice)
        with self._store.changing() as change:
            if self._find(change.db, voice.card.name):
                raise _taken(voice.card.name)
            return self._insert(change, voice, similarities)

    def _add_style(self, name: str, style: LoadedClip) -> Style:
        voice = self.get(name)
        (similarity,) = _examined(LoadedVoice(voice.card, read_clip(voice.clip), (style,)))
        with self._store.changing() as change:
            held = self._find(change.db, name)
            if held is None or held.digest != voice.digest:
                raise StudioError(f"{voice.name} was deleted while its style was being saved.")
            _check_new_style(held, style.card.name, len(style.audio) / SAMPLE_RATE)
            insert_style(change, held.name, style, similarity)
        return self.get(name).get_style(style.card.name)

    def _insert(self, change: Change, voice: LoadedVoice, similarities: list[float]) -> SavedVoice:
        insert_voice(change, voice, similarities)
        saved = self._find(change.db, voice.card.name)
        assert saved is not None
        return saved

    def _find(self, db: Connection, name: str) -> SavedVoice | None:
        return _named(read_voices(self._store, db), name)


def _recorded(
    name: str, clip: str | Path, transcript: str, in_context: bool, stretch: Stretch | None
) -> LoadedClip:
    card = VoiceCard(name.strip(), transcript.strip(), in_context)
    clone = Clone(clip, card.transcript or None, stretch=stretch)
    return LoadedClip(card, load_reference(clone).excerpt.samples)


def _spoken(name: str, take: Take) -> LoadedClip:
    voice = take.request.voice
    assert voice is not None
    card = VoiceCard(
        name.strip(),
        take.request.text.strip(),
        in_context=not take.judgement.suspect,  # which may not say what its transcript does
        description=voice.label,
        synthetic=True,
    )
    return LoadedClip(card, take.heard("trim"))


def _blended(clone: Clone) -> LoadedClip:
    card = VoiceCard(clone.clip_name[:MAX_NAME_CHARACTERS].strip(), synthetic=clone.synthetic)
    return LoadedClip(card, load_reference(clone).excerpt.samples)


def _loaded(saved: SavedClip) -> LoadedClip:
    return LoadedClip(saved.card, read_clip(saved.clip))


def _examined(voice: LoadedVoice) -> list[float]:
    """Refuse a clip that is silent or too short, and return each style's similarity to the voice.

    This is slow, so it comes before the write lock. Only a new recording must hold speech.
    """
    main, *others = (
        load_reference(clone_of(clip.audio, f"The clip of {clip.card.name}", synthetic=True)).audio
        for clip in (voice, *voice.styles, *voice.blended[1:])
    )
    return [speaker_similarity(main, audio) for audio in others[: len(voice.styles)]]


def _holds(held: SavedVoice, voice: LoadedVoice) -> bool:
    """Say whether a saved voice has all that a loaded one has. It may have further styles."""
    blended = (held.blend.first, held.blend.second) if held.blend else ()
    has = [(clip.card, clip.clip.stem) for clip in (held, *blended, *held.styles)]
    wanted = [(c.card, clip_digest(c.audio)) for c in (voice, *voice.blended, *voice.styles)]
    fixed = 1 + len(blended)
    return (
        voice.weight == (held.blend and held.blend.weight)
        and wanted[:fixed] == has[:fixed]
        and set(wanted[fixed:]) <= set(has[fixed:])
    )


def _check_new_style(voice: SavedVoice, style: str, seconds: float = 0) -> None:
    check_style_name(style)
    if voice.blend:
        raise StudioError(f"{voice.name} is a blend, which cannot have styles.")
    if voice.find_style(style):
        raise NameTakenError(
            f"{voice.name} already has a style named {style!r}; delete it, or pick another name."
        )
    held_seconds = sum(clip.seconds for clip in (voice, *voice.styles))
    check_room(len(voice.styles) + 1, held_seconds + seconds)


def _taken(name: str) -> NameTakenError:
    return NameTakenError(f"There is already a voice named {name!r}; pick another name.")


def _named(voices: list[SavedVoice], name: str) -> SavedVoice | None:
    return next((voice for voice in voices if folded(voice.name) == folded(name)), None)
