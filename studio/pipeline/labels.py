"""A label opens a speaker's line in a script, as in `[00:01:02] **Ann** (sad, 1.2x): Hello.`

    label = {pause marks} [bullet] [timecode] name {bracketed directions} colon

Markdown's emphasis may surround any of it. Commas or semicolons part the directions, and each is a
speed or else free text, which `script.py` looks up among the styles of the speaker's voice.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import regex

from studio.audio.speed import check_speed
from studio.errors import StudioError

PAUSES = regex.compile(r"(?:\s*+\[ ?(?i:pause)[^\[\]]{0,40}+\])*+\s*+")
_TIMECODE = r"[\[(]?\d{1,2}(?::\d\d){1,2}(?:[.,]\d{1,3})?[\])]?"
_BRACKETED = r"[(\[（【［](?P<directions>[^()\[\]（）【】［］]{0,2000}+)[)\]）】］]"
# It has up to five words, and starts with a letter or an ordinal such as 2nd.
_NAME = r"(?:\d{1,2}(?:st|nd|rd|th)\h)?\p{L}[\w.'’-]{0,39}(?:\h#?[\w.'’-]{1,39}){0,4}(?<!_)"
_MARKS = r"[*_\h]{0,8}+"
_LABEL = regex.compile(
    rf"(?P<pauses>{PAUSES.pattern})(?:[-*] )?(?:{_TIMECODE}\h++)?(?P<emphasis>[*_]{{0,3}}+)"
    rf"(?P<whole>(?P<name>{_NAME})(?:{_MARKS}{_BRACKETED}){{0,4}})"
    # Emphasis closes before the colon or after it. A colon in 10:30 or https:// is no label's.
    rf"(?:\h?+[*_]{{1,3}}+\h{{0,8}}+[:：]|\h{{0,8}}+[:：](?P=emphasis)?)"
    r"(?!//|(?<=\d:)\d)(?P<text>.*)"
)
_BETWEEN_DIRECTIONS = regex.compile(r"(?<!\d),|,(?!\d)|[;，；、]")  # 1,2x has a decimal comma
_NUMBER = r"(?P<number>[-+]?\d*[.,]?\d+)"
_SPEED = regex.compile(
    rf"{_NUMBER} ?[x×]|[x×] ?{_NUMBER}|speed[ :=]+{_NUMBER} ?[x×]?", regex.IGNORECASE
)


@dataclass(frozen=True)
class Label:
    """A label holds a speaker's name, the directions after it, and the rest of its line."""

    name: str
    directions: tuple[str, ...]
    whole: str  # the name with its brackets, since a voice may be called "Ann (old)"
    text: str

    @property
    def reads_as_prose(self) -> bool:
        """A phrase such as "Here is the thing" is long for a name, and ends in lower case."""
        words = self.name.split()
        return len(words) >= 3 and words[-1].islower()


def label_of(line: str) -> Label | None:
    """Return the label that a line opens with, if it has one."""
    if (found := _LABEL.fullmatch(line)) is None:
        return None
    pieces = _BETWEEN_DIRECTIONS.split(";".join(found.captures("directions")))
    directions = (" ".join(piece.strip("*_").split()) for piece in pieces)
    # Transcripts put a time after the name.
    directions = (one for one in directions if one and not regex.fullmatch(_TIMECODE, one))
    name = " ".join(found["name"].split())
    return Label(name, tuple(directions), found["whole"], found["pauses"] + found["text"])


def split_speed(directions: Iterable[str], line_number: int) -> tuple[float, tuple[str, ...]]:
    """Return the speed that a line's directions give, by default 1, and the other directions."""
    speeds = []
    others = []
    for direction in directions:
        if found := _SPEED.fullmatch(direction):
            speed = float(found["number"].replace(",", "."))
            speeds.append(check_speed(speed, f"The speed on line {line_number}"))
        else:
            others.append(direction)
    if len(speeds) > 1:
        raise StudioError(f"Line {line_number} has {len(speeds)} speeds; give it one.")
    return speeds[0] if speeds else 1, tuple(others)
