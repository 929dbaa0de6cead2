"""What is to be read: one long text, or lines that are each `Name: text`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from studio.errors import StudioError
from studio.request import Request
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
    request: Request
    name: str = ""
    number: int = 1  # in the script's text


@dataclass(frozen=True)
class Script:
    """With no seed, an unfinished reading of it is carried on, or else a new seed is drawn."""

    lines: tuple[Line, ...]
    source: str
    seed: int | None = None
    split: bool = True
    check: bool = False  # transcribe each part, and retry it if words are missing or extra
    cast: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, request: Request, split: bool = True, check: bool = False) -> Script:
        """One voice reading one text."""
        return cls((Line(request),), request.text, request.seed, split, check)

    @classmethod
    def uncast(cls, source: str, like: Request | None = None) -> Script:
        """Lines of `Name: text`, each with the voice and the settings of `like`."""
        check_text(source, "The script", MAX_SCRIPT_CHARACTERS)
        like, lines = like or Request(source), []
        for number, name, text in speeches_in(source):
            check_text(text, f"{name}'s text on line {number}", MAX_SCRIPT_CHARACTERS)
            lines.append(Line(replace(like, text=text), name, number))
        return cls(tuple(lines), source)

    @classmethod
    def parse(
        cls,
        source: str,
        voices: Voices,
        cast: Mapping[str, str] | None = None,
        like: Request | None = None,
    ) -> Script:
        """A name that `cast` gives no saved voice has the one that is named as it is."""
        lines = cls.uncast(source, like).lines
        casting = cast_for(source, [voice.name for voice in voices.all()], cast or {})
        chosen = {name: voice for name, voice in casting.items() if voice is not None}
        if line := next((line for line in lines if line.name not in chosen), None):
            raise StudioError(
                f"{line.name!r} on line {line.number} has no voice. Give it a saved one or, if it "
                "is not a name, put its speaker's name before it."
            )
        clones = {name: voices.get(voice).clone() for name, voice in chosen.items()}
        voiced = [replace(n, request=replace(n.request, voice=clones[n.name])) for n in lines]
        return cls(tuple(voiced), source, cast=chosen)


def read_script(file: Path) -> str:
    text = "\n".join(read_text(file, _MAX_BYTES).splitlines())
    check_text(text, file.name, MAX_SCRIPT_CHARACTERS)
    return text


def speeches_in(source: str) -> list[tuple[int, str, str]]:
    """Each one's line number, name and text. A line with no name carries on the one before."""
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
    """Every name in the script, with its voice if it has one."""
    voices = {
        folded(name): voice for name, voice in [*zip(saved, saved, strict=True), *chosen.items()]
    }
    return {name: voices.get(folded(name)) for _, name, _ in speeches_in(source)}
