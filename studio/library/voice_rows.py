"""This module writes voices to the library's index, and reads them back."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from sqlite3 import Connection, Row

from studio.audio import SAMPLE_RATE
from studio.library.saved_voice import SavedBlend, SavedClip, SavedVoice, Style, VoiceCard
from studio.library.store import Change, Store
from studio.library.voice_file import LoadedClip, LoadedVoice
from studio.text.names import folded

_BLEND_ROLES = ("first", "second")


def insert_voice(change: Change, voice: LoadedVoice, similarities: Sequence[float]) -> None:
    """Insert a voice with all its clips. `similarities` are those of its styles."""
    name = voice.card.name
    change.insert("voices", _row(change, voice) | {"created": time.time(), "weight": voice.weight})
    for style, similarity in zip(voice.styles, similarities, strict=True):
        insert_style(change, name, style, similarity)
    for role, clip in zip(_BLEND_ROLES, voice.blended, strict=False):
        change.insert("voice_clips", _row(change, clip) | {"voice": folded(name), "role": role})


def insert_style(change: Change, voice: str, style: LoadedClip, similarity: float) -> None:
    """Insert a style of the voice that has this name."""
    place = {"voice": folded(voice), "role": "style", "similarity": similarity}
    change.insert("voice_clips", _row(change, style) | place)


def read_voices(store: Store, db: Connection) -> list[SavedVoice]:
    """Return every voice, in the order of their names."""
    clips = defaultdict[tuple[str, str], list[Row]](list)
    for row in db.execute("SELECT * FROM voice_clips ORDER BY key"):
        clips[row["voice"], row["role"]].append(row)
    voices = []
    for row in db.execute("SELECT * FROM voices ORDER BY key"):
        key = row["key"]
        styles = (Style(*_clip(store, one), one["similarity"]) for one in clips[key, "style"])
        blend = None
        if row["weight"] is not None:
            first, second = (SavedClip(*_clip(store, *clips[key, role])) for role in _BLEND_ROLES)
            blend = SavedBlend(first, second, row["weight"])
        voices.append(SavedVoice(*_clip(store, row), tuple(styles), blend))
    return voices


def _row(change: Change, clip: LoadedClip) -> dict[str, object]:
    """Keep a clip's audio, and return the columns that a voice and its other clips share."""
    audio = {"clip": change.keep_clip(clip.audio), "seconds": len(clip.audio) / SAMPLE_RATE}
    return {"key": folded(clip.card.name), **asdict(clip.card), **audio}


def _clip(store: Store, row: Row) -> tuple[VoiceCard, Path, float]:
    card = VoiceCard(
        row["name"],
        row["transcript"],
        bool(row["in_context"]),
        row["description"],
        bool(row["synthetic"]),
    )
    return card, store.clip_file(row["clip"]), row["seconds"]
