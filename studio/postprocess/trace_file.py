"""This module reads traces from JSON, whichever system wrote them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError, field_validator

from studio.errors import StudioError
from studio.postprocess.trace import Trace
from studio.postprocess.words import Status, Word, letters
from studio.text.checks import MAX_SCRIPT_CHARACTERS, has_words, is_unicode
from studio.text.files import read_text

MAX_FILE_BYTES = 1_000_000_000
SMALLEST_TRACE = '{"codes": [[7], [9]], "silent": [true, false], "frame_ms": 80, "ended": true}'
_TEXT = f"words, up to {MAX_SCRIPT_CHARACTERS:,} characters"
_Flag = Literal[False, True, 0, 1]
_Id = Annotated[float, Field(ge=0, le=2**53)]
_Probability = Annotated[float, Field(ge=0, le=1.001)]  # float32 may round a little past 1
_Time = Annotated[float, Field(ge=0, le=2**53)]


def _words(text: str) -> str:
    if len(text) > MAX_SCRIPT_CHARACTERS or (text and not (has_words(text) and is_unicode(text))):
        raise ValueError
    return text


def _unicode(text: str) -> str:
    if not is_unicode(text):
        raise ValueError
    return text


_Unicode = Annotated[str, AfterValidator(_unicode)]


class _WordRecord(BaseModel, strict=True):
    text: _Unicode
    start_ms: _Time
    end_ms: _Time
    status: Status


class _Record(BaseModel, strict=True):
    """Each description completes the error message for its key."""

    codes: list[_Id] = Field(fail_fast=True, description="a list of frames, each a list of ids")
    silent: list[_Flag] = Field(fail_fast=True, description="a list of true or false")
    stop_probability: list[_Probability | None] = Field(
        [], fail_fast=True, description="a list of nulls or numbers, 0 to 1"
    )
    text: Annotated[str, AfterValidator(_words)] = Field("", description=_TEXT)
    frame_ms: int | float = Field(ge=10, le=1000, description="a number from 10 to 1000")
    ended: _Flag = Field(description="true or false")
    terminal: _Flag = Field(True, description="true or false")
    words: list[_WordRecord] = Field(
        [],
        fail_fast=True,
        description='a list of objects with "text", "start_ms", "end_ms" and a "status" of '
        "spoken, missing, wrong, repeated or extra",
    )
    not_checked: _Unicode = Field("", description="a sentence")

    @field_validator("codes", mode="before")
    @classmethod
    def _codebook_0(cls, frames: Any) -> Any:
        if not isinstance(frames, list):
            return frames
        return [frame[0] if isinstance(frame, list) and frame else None for frame in frames]


def is_trace_file(file: Path) -> bool:
    """Tell whether a file is named or starts like JSON, as no audio format does."""
    try:
        with file.open("rb") as stream:
            start = stream.read(4096)
    except OSError as error:
        raise StudioError(f"{file} cannot be read: {error.strerror}.") from None
    text = start.decode(json.detect_encoding(start), errors="replace")
    return file.suffix.lower() in (".json", ".jsonl") or text.lstrip()[:1] in ("{", "[", "")


def trace_lines(file: Path) -> Iterator[tuple[int, str]]:
    """Yield each trace's line number and JSON. One indented trace counts as one line."""
    text = read_text(file, MAX_FILE_BYTES)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise StudioError(f"{file.name} holds no traces.")
    if text.lstrip().startswith("["):
        raise StudioError(f"{file.name} is a JSON array; put each trace on a line of its own.")
    yield from [(lines[0][0], text)] if lines[0][1].strip() == "{" else lines


def parse_trace(line: str) -> Trace:
    """Parse one trace from its JSON, where a key that is null counts as absent."""
    try:
        given = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise StudioError(f"It is not valid JSON ({error}).") from None
    if not isinstance(given, dict):
        raise StudioError("It is not a JSON object.")
    try:
        record = _Record.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        raise StudioError(_complaint(error)) from None
    frames = len(record.codes)
    if len(record.silent) != frames:
        raise StudioError(
            f'It has {frames} frames of "codes" but {len(record.silent)} of "silent".'
        )
    if (steps := len(record.stop_probability)) > frames + 1:
        raise StudioError(f'It has {steps} of "stop_probability" for {frames} frames.')
    return Trace(
        text=record.text,
        frame_ms=record.frame_ms,
        ids=tuple(frame[0] for frame in given["codes"]),
        silent=tuple(map(bool, record.silent)),
        ended=bool(record.ended),
        stop_probability=tuple(record.stop_probability),
        terminal=bool(record.terminal),
        words=_checked_words(record),
        not_checked=None if record.words else record.not_checked or None,
    )


def _checked_words(record: _Record) -> tuple[Word, ...] | None:
    """The rules trust the words to say what may be cut, so they must fit the text and frames."""
    words = tuple(Word(w.text, round(w.start_ms), round(w.end_ms), w.status) for w in record.words)
    if not words:
        return None
    if any(word.end_ms < word.start_ms for word in words):
        raise StudioError('One of its "words" ends before it starts.')
    heard = [word for word in words if word.status != "missing"]
    if any(later.start_ms < earlier.start_ms for earlier, later in pairwise(heard)):
        raise StudioError('Its "words" are not in time order.')
    if heard and heard[-1].start_ms > len(record.codes) * record.frame_ms:
        raise StudioError('Its "words" run past its last frame.')
    asked = "".join(word.text for word in words if word.is_asked_for)
    if record.text and letters(asked) != letters(record.text):
        raise StudioError('Its "words" are not those of its "text".')
    return words


def checked_text(text: str) -> str:
    """Strip a text that was typed for a trace, and refuse one that a trace could not hold."""
    try:
        return _words(text.strip())
    except ValueError:
        raise StudioError(f"The text must be {_TEXT}.") from None


def _complaint(error: ValidationError) -> str:
    faults = error.errors()
    absent = [fault["loc"] for fault in faults if fault["type"] == "missing"]
    missing = [place[0] for place in absent if len(place) == 1]
    wrong = dict.fromkeys(str(f["loc"][0]) for f in faults if f["loc"][0] not in missing)
    said = [f'Its "{key}" must be {_Record.model_fields[key].description}.' for key in wrong]
    if missing:
        keys = ", ".join(f'"{key}"' for key in missing)
        said.insert(0, f"It lacks {' and '.join(keys.rsplit(', ', 1))}.")
        said.append(f"The least that a trace holds is {SMALLEST_TRACE}.")
    return " ".join(said)
