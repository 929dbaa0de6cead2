"""A script is what is to be read: one text of any length, or lines of `Name: text`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from studio.errors import StudioError
from studio.pipeline.checking import checks_by_default, wants_check
from studio.request import Options, Request, Voice, kind_of
from studio.text.checks import MAX_SCRIPT_CHARACTERS, check_text
from studio.text.files import read_text
from studio.text.names import folded

if TYPE_CHECKING:
    from studio.library.voices import Voices

NARRATOR = "Narrator"  # speaks whatever comes before the first name
_MAX_BYTES = 10 * MAX_SCRIPT_CHARACTERS
_MOST_NAMES = 100
# Up to five words. A colon in 10:30 or https:// names no one.
_NAMED = regex.compile(
    r"\s*+(?:[-*] )?(?P<bold>\*\*|__)?(?P<name>\p{L}[\w.'’-]{0,39}(?: [\w.'’()-]{1,39}){0,4})"
    r"(?:(?P=bold) ?[:：]| ?[:：](?P=bold)?)(?!//|(?<=\d:)\d)(?P<text>.*)"
)


@dataclass(frozen=True)
class Line:
    """A line holds a text, and the voice that speaks it."""

    text: str
    voice: Voice | None = None
    name: str = ""
    number: int = 1  # in the script's source


@dataclass(frozen=True)
class Script:
    """A script holds lines, and the options that they share.

    With no `seed`, an unfinished reading of it is carried on, or else a new seed is drawn.
    """

    lines: tuple[Line, ...]
    source: str
    options: Options = field(default_factory=Options)
    seed: int | None = None
    split: bool = True
    check: bool = field(default_factory=checks_by_default)  # have Whisper hear each take
    cast: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, request: Request, split: bool = True, check: bool | None = None) -> Script:
        """Return the script in which a request's voice reads its text."""
        script = cls.solo(request.text, request.voice, request.options)
        return replace(script, split=split, check=wants_check(check))

    @classmethod
    def solo(cls, text: str, voice: Voice | None, options: Options) -> Script:
        """Return the script of one voice and one text, which may have no words."""
        return cls((Line(text, voice),), text, options, options.seed)

    @classmethod
    def uncast(cls, source: str, options: Options | None = None) -> Script:
        """Read lines of `Name: text`, and give them no voices yet."""
        check_text(source, "The script", MAX_SCRIPT_CHARACTERS)
        lines = []
        for number, name, text in speeches_in(source):
            check_text(text, f"{name}'s text on line {number}", MAX_SCRIPT_CHARACTERS)
            lines.append(Line(text, None, name, number))
        return cls(tuple(lines), source, options or Options())

    @classmethod
    def parse(
        cls,
        source: str,
        voices: Voices,
        cast: Mapping[str, str] | None = None,
        options: Options | None = None,
    ) -> Script:
        """Read lines of `Name: text`. A name has the saved voice in `cast`, or its namesake."""
        script = cls.uncast(source, options)
        casting = cast_for(source, [voice.name for voice in voices.all()], cast or {})
        chosen = {name: voice for name, voice in casting.items() if voice is not None}
        if line := next((line for line in script.lines if line.name not in chosen), None):
            raise StudioError(
                f"{line.name!r} on line {line.number} has no voice. Give it a saved one or, if it "
                "is not a name, put its speaker's name before it."
            )
        clones = {name: voices.get(voice).clone() for name, voice in chosen.items()}
        voiced = tuple(replace(line, voice=clones[line.name]) for line in script.lines)
        return replace(script, lines=voiced, cast=chosen)

    @property
    def voice_kind(self) -> str:
        """This kind decides the default model. Several voices are always saved clones."""
        return kind_of(self.lines[0].voice)


def read_script(file: Path) -> str:
    """Return the text of a script's file, with plain line ends."""
    text = "\n".join(read_text(file, _MAX_BYTES).splitlines())
    check_text(text, file.name, MAX_SCRIPT_CHARACTERS)
    return text


def speeches_in(source: str) -> list[tuple[int, str, str]]:
    """Return each speech's line number, name and text. An unnamed line carries the last one on."""
    speeches: list[tuple[int, str, list[str]]] = []
    spellings: dict[str, str] = {}
    for number, line in enumerate(source.splitlines(), start=1):
        named = _NAMED.fullmatch(line)
        if named or (line.strip() and not speeches):
            name = named["name"] if named else NARRATOR
            name = spellings.setdefault(folded(name), name)
            speeches.append((number, name, [named["text"] if named else line]))
        elif speeches:
            speeches[-1][2].append(line)
    if len(spellings) > _MOST_NAMES:
        raise StudioError(f"The script has {len(spellings):,} names; the limit is {_MOST_NAMES}.")
    return [(number, name, "\n".join(text).strip()) for number, name, text in speeches]


def cast_for(source: str, saved: list[str], chosen: Mapping[str, str]) -> dict[str, str | None]:
    """Return every name in the script, with its voice if it has one."""
    voices = {
        folded(name): voice for name, voice in [*zip(saved, saved, strict=True), *chosen.items()]
    }
    return {name: voices.get(folded(name)) for _, name, _ in speeches_in(source)}
