"""The part of a take that the rules read, and how it is read from JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from studio.errors import StudioError
from studio.text.checks import MAX_SCRIPT_CHARACTERS, has_words, is_unicode
from studio.text.files import read_text

MAX_FILE_BYTES = 1_000_000_000
_TEXT = f"words, up to {MAX_SCRIPT_CHARACTERS:,} characters"


@dataclass(frozen=True)
class Trace:
    text: str  # empty if it is not known
    frame_ms: float
    ids: tuple[int, ...]  # codebook 0
    silent: tuple[bool, ...]
    ended: bool  # the model drew its stop id
    stop_probability: tuple[float | None, ...] = ()  # entry i: with i frames kept
    terminal: bool = True  # False for a chunk that more text follows


def is_trace_file(file: Path) -> bool:
    """Whether it starts as JSON does, which no audio format's header does."""
    try:
        with file.open("rb") as stream:
            start = stream.read(4096)
    except OSError as error:
        raise StudioError(f"{file} cannot be read: {error.strerror}.") from None
    text = start.decode(json.detect_encoding(start), errors="replace")
    return file.suffix.lower() in (".json", ".jsonl") or text.lstrip()[:1] in ("{", "[", "")


def checked_text(text: str) -> str:
    if not _is_text(text.strip()):
        raise StudioError(f"The text must be {_TEXT}.")
    return text.strip()


def trace_lines(file: Path) -> Iterator[tuple[int, str]]:
    """Each trace's JSON with its line number. One indented trace counts as one line."""
    text = read_text(file, MAX_FILE_BYTES)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise StudioError(f"{file.name} holds no traces.")
    if text.lstrip().startswith("["):
        raise StudioError(f"{file.name} is a JSON array; put each trace on a line of its own.")
    yield from [(lines[0][0], text)] if lines[0][1].strip() == "{" else lines


def parse_trace(line: str) -> Trace:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise StudioError(f"It is not valid JSON ({error}).") from None
    if not isinstance(record, dict):
        raise StudioError("It is not a JSON object.")

    def field(name: str, is_valid: Callable[[Any], bool], wanted: str, default: Any = None) -> Any:
        value = default if record.get(name) is None else record[name]
        if value is None:
            raise StudioError(f'It lacks "{name}".')
        if not is_valid(value):
            raise StudioError(f'Its "{name}" must be {wanted}.')
        return value

    codes = field("codes", _list_of(_is_frame), "a list of frames, each a list of ids")
    silent = field("silent", _list_of(_is_flag), "a list of true or false")
    curve = field(
        "stop_probability", _list_of(_is_chance), "a list of nulls or numbers, 0 to 1", []
    )
    if len(silent) != len(codes):
        raise StudioError(f'It has {len(codes)} frames of "codes" but {len(silent)} of "silent".')
    if len(curve) > len(codes) + 1:
        raise StudioError(f'It has {len(curve)} of "stop_probability" for {len(codes)} frames.')
    return Trace(
        text=field("text", _is_text, _TEXT, ""),
        frame_ms=field("frame_ms", lambda v: _is_number(v, 10, 1000), "a number from 10 to 1000"),
        ids=tuple(frame[0] for frame in codes),
        silent=tuple(map(bool, silent)),
        ended=bool(field("ended", _is_flag, "true or false")),
        stop_probability=tuple(curve),
        terminal=bool(field("terminal", _is_flag, "true or false", True)),
    )


def _list_of(is_valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(is_valid, value))


def _is_number(value: Any, low: float, high: float) -> bool:
    return type(value) in (int, float) and low <= value <= high


def _is_frame(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and _is_number(value[0], 0, 2**53)


def _is_flag(value: Any) -> bool:
    return value in (True, False)


def _is_chance(value: Any) -> bool:
    return value is None or _is_number(value, 0, 1.001)  # float32 may round a little past 1


def _is_text(value: Any) -> bool:
    if not isinstance(value, str) or len(value) > MAX_SCRIPT_CHARACTERS:
        return False
    return not value or (has_words(value) and is_unicode(value))
