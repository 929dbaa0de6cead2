"""A reference clip, checked and prepared: its opening silence dropped, its closing pause set."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from studio.audio import SAMPLE_RATE, Samples, samples_in
from studio.audio.files import read_audio
from studio.audio.levels import window_levels_dbfs
from studio.errors import StudioError
from studio.request import Clone

X_VECTOR_SECONDS = 60  # of a longer clip, an x-vector hears this much
SHORTEST_SECONDS = 0.7
_SHORTEST_RAW_SECONDS = 0.1  # the least that the speaker encoder can take
CLIP_SECONDS = 300  # of a longer file, this much is read
_WINDOW = SAMPLE_RATE // 75  # 13.3 ms
_SILENCE_DBFS = -45
_SILENT_WINDOWS = 3  # fewer are the first sound's own attack
_QUIETEST_DBFS = -60  # a clip that never reaches this is silent
_SPEECH_OVER_SILENCE_DB = 20
_CLIPPED_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Reference:
    audio: Samples
    in_context: bool
    notes: tuple[str, ...] = ()


def read_clip(file: Path) -> Samples:
    return read_audio(file.expanduser(), CLIP_SECONDS)


def load_reference(clone: Clone, in_context_seconds: float) -> Reference:
    return prepare_reference(read_clip(Path(clone.clip)), clone, in_context_seconds)


def prepare_reference(
    audio: Samples, clone: Clone, in_context_seconds: float = CLIP_SECONDS
) -> Reference:
    name, levels = clone.clip_name, window_levels_dbfs(audio, _WINDOW)
    if len(levels) and levels.max() < _QUIETEST_DBFS:
        raise StudioError(f"{name} is silent: nothing in it reaches {_QUIETEST_DBFS} dBFS.")
    start, end = (0, len(audio)) if clone.raw or not len(levels) else _sounding_part(levels)
    seconds = (end - start) / SAMPLE_RATE
    shortest = _SHORTEST_RAW_SECONDS if clone.raw else SHORTEST_SECONDS
    if seconds < shortest:
        raise StudioError(
            f"{name} is too short: it has {seconds:.2f} s of sound, and a voice needs {shortest} s."
        )
    notes, in_context = [], clone.transcript is not None
    if in_context and seconds > in_context_seconds:
        too_long = (
            f"{name} is too long for in-context cloning, "
            f"where this model takes {in_context_seconds:g} s"
        )
        if not clone.or_x_vector:
            raise StudioError(f"{too_long}; shorten it, or clone by x-vector, with no transcript.")
        notes, in_context = [f"{too_long}, so it was cloned by x-vector."], False
    if np.mean(np.abs(audio[start:end]) >= 0.99) > _CLIPPED_SHARE:
        notes.append("The reference is clipped, and the clone may copy its distortion.")
    if start:
        notes.append(f"Dropped {_ms(start)} ms of silence from the reference's start.")
    if not in_context and seconds > X_VECTOR_SECONDS:
        audio = audio[start : start + X_VECTOR_SECONDS * SAMPLE_RATE]
        notes.append(f"Used the reference's first {X_VECTOR_SECONDS} s.")
    elif not clone.raw:
        pause, found = samples_in(clone.closing_pause_ms), len(audio) - end
        audio = np.pad(audio[start : end + pause], (0, max(pause - found, 0)))
        notes.append(f"Set the reference's closing pause from {_ms(found)} to {_ms(pause)} ms.")
    return Reference(audio, in_context, tuple(notes))


def _sounding_part(levels: np.ndarray) -> tuple[int, int]:
    # In a very quiet recording, the usual threshold would take whole words for silence.
    threshold = min(_SILENCE_DBFS, levels.max() - _SPEECH_OVER_SILENCE_DB)
    first, last = np.flatnonzero(levels >= threshold)[[0, -1]].tolist()
    return (first if first >= _SILENT_WINDOWS else 0) * _WINDOW, (last + 1) * _WINDOW


def _ms(samples: int) -> int:
    return round(samples * 1000 / SAMPLE_RATE)
