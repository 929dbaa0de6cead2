"""This module reads a sweep's prompts from plain lines, a CSV file or a SeedTTS `meta.lst`."""

from __future__ import annotations

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from studio.errors import StudioError
from studio.text.checks import check_text
from studio.text.files import read_text

_MAX_BYTES = 10_000_000
_DELIMITERS = ",;\t"
_NO_DELIMITER = "\x1f"
_TEXT_COLUMNS = ("text", "prompt", "texts", "prompts", "sentence")


@dataclass(frozen=True)
class Prompt:
    """A prompt is a text to speak, which may bring its own language and reference."""

    text: str
    language: str | None = None
    clip: Path | None = None  # This is the prompt's own reference.
    transcript: str | None = None


def read_prompts(file: Path) -> list[Prompt]:
    """Read a file of prompts in the format that its suffix names."""
    content = read_text(file, _MAX_BYTES)
    suffix = file.suffix.lower()
    if suffix == ".lst":
        return _checked(_seed_tts(content, file), file.name)
    if suffix in (".csv", ".tsv"):
        try:
            return _checked(_spreadsheet(content, file), file.name)
        except csv.Error as error:
            raise StudioError(f"{file.name} is not valid CSV: {error}.") from None
    return typed_prompts(content, file.name)


def typed_prompts(typed: str, name: str = "the prompt list") -> list[Prompt]:
    """Make a prompt of each line that is not blank. Errors call the list by `name`."""
    return _checked({number: Prompt(line) for number, line in _lines(typed)}, name)


def _lines(content: str) -> list[tuple[int, str]]:
    return [(n, line.strip()) for n, line in enumerate(content.splitlines(), 1) if line.strip()]


def _checked(by_line: dict[int, Prompt], name: str) -> list[Prompt]:
    if not by_line:
        raise StudioError(f"There are no prompts in {name}.")
    for number, prompt in by_line.items():
        check_text(prompt.text, f"The prompt on line {number} of {name}")
    return list(by_line.values())


def _seed_tts(content: str, file: Path) -> dict[int, Prompt]:
    """Each line is a name, the reference's transcript, its file, the text, and perhaps more."""
    prompts = {}
    for number, line in _lines(content):
        fields = [field.strip() for field in line.split("|")]
        if len(fields) not in (4, 5):
            raise StudioError(
                f"Line {number} of {file.name} must be name|transcript|reference|text."
            )
        prompts[number] = Prompt(fields[3], None, file.parent / fields[2], fields[1] or None)
    return prompts


def _spreadsheet(content: str, file: Path) -> dict[int, Prompt]:
    """The header shows the delimiter, which differs from one country to another."""
    if content[:4].lower() == "sep=":  # Excel's hint
        content = "\n" + content.partition("\n")[2]
    for delimiter in (_NO_DELIMITER, *_DELIMITERS):
        header, *_ = _rows(content, delimiter, strict=False).values() or [[]]
        names = [cell.lower() for cell in header]
        if column := next((name for name in _TEXT_COLUMNS if name in names), None):
            rows = list(_rows(content, delimiter).items())[1:]
            return {n: _prompt(names, row, column, f"Line {n}", file) for n, row in rows}
    for delimiter in _DELIMITERS:
        if any(any(row[1:]) for row in _rows(content, delimiter, strict=False).values()):
            raise StudioError(f"{file.name} needs a first row that names one column “text”.")
    return {number: Prompt(row[0]) for number, row in _rows(content, ",").items()}


def _rows(content: str, delimiter: str, strict: bool = True) -> dict[int, list[str]]:
    stream = io.StringIO(content, newline=None)
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return {number: row for number, row in rows if any(row)}


def _prompt(names: list[str], row: list[str], column: str, where: str, file: Path) -> Prompt:
    if any(row[len(names) :]):
        raise StudioError(f"{where} of {file.name} has more cells than its header; quote its text.")
    cells = {name: cell for name, cell in zip(names, row, strict=False) if cell}
    clip = file.parent / cells["reference"] if "reference" in cells else None
    return Prompt(cells.get(column, ""), cells.get("language"), clip, cells.get("transcript"))
