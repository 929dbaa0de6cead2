"""A reference is prepared here: its stretch is cut, and its silence is set at both ends."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from studio.audio import SAMPLE_RATE, Samples, samples_in
from studio.audio.files import read_audio
from studio.audio.levels import (
    WINDOW,
    dc_offset,
    ends_loud,
    faded_out,
    sounding_part,
    window_levels_dbfs,
)
from studio.audio.quality import speech_warnings
from studio.audio.source import Source, identity, open_source
from studio.audio.speech import Speech, find_speech
from studio.audio.stretch import best_stretch
from studio.errors import StudioError
from studio.request import Clone, Excerpt, Stretch

X_VECTOR_SECONDS = 60  # of a longer stretch, an x-vector hears this much
SHORTEST_SECONDS = 0.7
LONGEST_STRETCH_SECONDS = 300
_LONG_CLIP_SECONDS = 20  # with more sound than this, the best stretch is looked for
_SHORTEST_RAW_SECONDS = 0.1  # the least that the speaker encoder can take
_SILENT_WINDOWS = 3  # fewer are the first sound's own attack
_QUIETEST_DBFS = -60  # a clip that never reaches this is silent
_SEARCHED_SECONDS = 60  # a longer clip's sound is first found by level, which is quicker
_LEAST_DC_OFFSET = 0.003


@dataclass(frozen=True, eq=False)
class Reference:
    """A reference holds a clip as the model will hear it, and what was found out about it."""

    audio: Samples
    in_context: bool
    notes: tuple[str, ...]  # what was done to it
    warnings: tuple[str, ...]  # what is wrong with it
    sound: tuple[int, int]  # the samples of the stretch from its first speech to its last
    closing_pause_ms: int  # as it was found
    facts: dict[str, str]  # what to show of it
    excerpt: Excerpt  # what it was prepared from

    @property
    def stretch(self) -> Stretch:
        """This is the part of the recording that it was cut from."""
        return self.excerpt.stretch

    @property
    def seconds(self) -> float:
        """This is the time from its first speech to its last."""
        return (self.sound[1] - self.sound[0]) / SAMPLE_RATE

    @property
    def trimmed_start_ms(self) -> int:
        """This much was dropped from the start of the stretch."""
        return _ms(self.sound[0])


def read_clip(file: Path) -> Samples:
    """Read a clip that the library keeps."""
    return read_audio(file, LONGEST_STRETCH_SECONDS)


def clone_of(audio: Samples, name: str, **settings: Any) -> Clone:
    """Return a clone of audio that has no file."""
    seconds = len(audio) / SAMPLE_RATE
    excerpt = Excerpt("", (0.0, seconds), audio, seconds)
    return Clone("", name=name, stretch=excerpt.stretch, audio=excerpt, **settings)


def load_reference(clone: Clone, in_context_seconds: float = LONGEST_STRETCH_SECONDS) -> Reference:
    """Cut and prepare a clone's clip, for a model that takes this many seconds in context."""
    return _load(clone, in_context_seconds, None if clone.audio else identity(clone.clip))


@lru_cache(16)  # the page and the API ask for the same voices again and again
def _load(clone: Clone, in_context_seconds: float, _: Hashable) -> Reference:
    excerpt = cut_clip(clone)
    reference = _prepare(excerpt, clone, in_context_seconds)
    start, end = excerpt.stretch
    notes = reference.notes
    seconds = excerpt.clip_seconds
    if end - start < seconds - 0.01:
        notes = (f"Used {start:.2f} to {end:.2f} s of the reference's {seconds:,.0f} s.", *notes)
    facts = {"Stretch": f"{start:.2f} to {end:.2f} s of {seconds:,.2f} s"} | reference.facts
    warnings = (*excerpt.losses, *reference.warnings)
    return replace(reference, notes=notes, warnings=warnings, facts=facts)


def cut_clip(clone: Clone) -> Excerpt:
    """Return the audio that a clone holds, or else read its stretch from its file."""
    if clone.audio:
        return clone.audio
    source = open_source(clone.clip)
    start, end = clone.stretch or _usual_stretch(source, clone)
    if start >= source.seconds:
        raise StudioError(
            f"{clone.clip_name} lasts {source.seconds:.2f} s, and its stretch starts at {start:g}."
        )
    if (end := min(end, source.seconds)) - start > LONGEST_STRETCH_SECONDS + 0.01:
        raise StudioError(f"A reference's stretch can last up to {LONGEST_STRETCH_SECONDS} s.")
    samples = source.read(start, end)
    return Excerpt(clone.clip, (start, end), samples, source.seconds, tuple(source.losses))


def _usual_stretch(source: Source, clone: Clone) -> Stretch:
    """A transcript covers the whole clip, so only a clip with none can be shortened."""
    if source.seconds <= _LONG_CLIP_SECONDS:
        return 0.0, source.seconds
    _require_sound(source.levels, clone)
    is_searched = source.seconds <= _SEARCHED_SECONDS
    speech = find_speech(source.read(0, source.seconds)) if is_searched else None
    sound = (speech.start, speech.end) if speech else sounding_part(source.levels)
    first, last = (sample / SAMPLE_RATE for sample in sound)
    if clone.transcript is None and not clone.raw and last - first > _LONG_CLIP_SECONDS:
        return best_stretch(source)
    start = 0.0 if source.seconds <= LONGEST_STRETCH_SECONDS or clone.raw else max(first - 1, 0)
    return start, start + LONGEST_STRETCH_SECONDS


def _prepare(excerpt: Excerpt, clone: Clone, in_context_seconds: float) -> Reference:
    audio = excerpt.samples
    name = clone.clip_name
    levels = window_levels_dbfs(audio, WINDOW)
    _require_sound(levels, clone)
    _require_length(len(audio), clone)
    speech, warnings = None, list[str]()
    if not clone.synthetic:
        speech = _speech_of(audio, clone)
        warnings += speech_warnings(audio, speech, excerpt.stretch[0])
        if abs(offset := dc_offset(audio)) >= _LEAST_DC_OFFSET:
            fate = "It was kept, since the reference is raw." if clone.raw else "It was removed."
            warnings.append(f"The reference has noise: a DC offset of {abs(offset):.1%}. {fate}")
            audio = audio if clone.raw else audio - offset
    if clone.raw:
        start, end = 0, len(audio)
    else:
        start, end = (speech.start, speech.end) if speech else sounding_part(levels)
        start = start if start >= _SILENT_WINDOWS * WINDOW else 0
    _require_length(end - start, clone)
    seconds = (end - start) / SAMPLE_RATE
    notes, in_context = [], clone.transcript is not None
    if in_context and seconds > in_context_seconds:
        too_long = (
            f"{name} is too long for in-context cloning, "
            f"where this model takes {in_context_seconds:g} s"
        )
        if not clone.or_x_vector:
            raise StudioError(
                f"{too_long}; choose a shorter stretch, or clone by x-vector, with no transcript."
            )
        notes, in_context = [f"{too_long}, so it was cloned by x-vector."], False
    found = len(audio) - end
    facts = {
        "Trimmed from its start": f"{_ms(start)} ms",
        "Closing pause": "as it is" if clone.raw else f"{_ms(found)} ms",
    }
    if speech:
        facts["Level"] = f"{speech.level_dbfs:.0f} dBFS"
        facts["Noise"] = f"{speech.noise_dbfs:.0f} dBFS"
    if start:
        notes.append(f"Dropped {_ms(start)} ms of silence from the reference's start.")
    if not in_context and seconds > X_VECTOR_SECONDS:
        audio = audio[start : start + X_VECTOR_SECONDS * SAMPLE_RATE]
        notes.append(f"Used the reference's first {X_VECTOR_SECONDS} s.")
    elif not clone.raw:
        pause = samples_in(clone.closing_pause_ms)
        facts["Closing pause"] += f", set to {_ms(pause)} ms"
        audio = audio[start : end + pause]
        audio = np.pad(faded_out(audio) if ends_loud(audio) else audio, (0, max(pause - found, 0)))
        notes.append(f"Set the reference's closing pause from {_ms(found)} to {_ms(pause)} ms.")
    return Reference(
        audio, in_context, tuple(notes), tuple(warnings), (start, end), _ms(found), facts, excerpt
    )


def _speech_of(audio: Samples, clone: Clone) -> Speech:
    if (speech := find_speech(audio)) is None:
        raise StudioError(f"{clone.clip_name} has no speech, only noise, hum or other sound.")
    return speech


def _require_length(samples: int, clone: Clone) -> None:
    shortest = _SHORTEST_RAW_SECONDS if clone.raw else SHORTEST_SECONDS
    if (seconds := samples / SAMPLE_RATE) < shortest:
        raise StudioError(
            f"{clone.clip_name} is too short: it has {seconds:.2f} s of sound, "
            f"and a voice needs {shortest} s."
        )


def _require_sound(levels: np.ndarray, clone: Clone) -> None:
    if len(levels) and levels.max() < _QUIETEST_DBFS:
        raise StudioError(
            f"{clone.clip_name} is silent: nothing in it reaches {_QUIETEST_DBFS} dBFS."
        )


def _ms(samples: int) -> int:
    return round(samples * 1000 / SAMPLE_RATE)
