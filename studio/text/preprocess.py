"""This module normalises a written text into the text that the model is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import regex

from studio.errors import StudioError
from studio.text.codes import CODES
from studio.text.english import spell_english
from studio.text.language import detected
from studio.text.pronunciations import parse_pronunciations, pronouncer, saved_list
from studio.text.quantities import spell_quantities, spelled
from studio.text.tidy import listed, tidied

LONGEST_PAUSE_SECONDS = 60
_PAUSE = regex.compile(r"[\[［【] ?(pause(?![a-z])[^\[\]］】]{0,40})[\]］】]", regex.I)
_DURATION = regex.compile(r"pause[ :=]*(?:(\d*[.,]?\d+) ?(ms|s|secs?|seconds?)?)? ?", regex.I)
_BARE_PAUSE_MS = 1_000
_DIGITS = regex.compile(r"(?<=(?P<before>\p{L})?)(?P<run>[0-9]+)(?=(?P<after>\p{L})?)")
_HAS_NUMBER = regex.compile(r"\S{0,20}\d\S{0,20}")


@dataclass(frozen=True)
class Passage:
    """A passage is tidied text that runs to the end of a paragraph or to a pause mark."""

    text: str
    say: Callable[[str], str]  # gives the spoken form of any part of it
    language: str | None = None
    pause_ms: int | None = None  # the length of the pause mark that follows, if one does


class Preprocessor:
    """A preprocessor turns written text into passages, and gathers notes on what it changed."""

    def __init__(
        self,
        surrounding: str,
        enabled: bool = True,
        language: str = "auto",
        alphabet: str | None = None,
        pronunciations: tuple[tuple[str, str], ...] | None = None,
    ) -> None:
        """`surrounding` is the whole text, whose language a short passage takes.

        `alphabet` holds the characters that the model reads, if it does not read them all.
        Without `pronunciations`, the saved list is used.
        """
        self._on = enabled
        self._surrounding = surrounding
        self._language = CODES.get(language)
        self._skips_digits = "0" not in (alphabet or "0")
        entries = pronunciations
        if entries is None:
            entries = parse_pronunciations(saved_list()) if enabled else ()
        self._pronounce = pronouncer(entries)
        self._notes: list[str] = []

    def passages(self, text: str) -> list[Passage]:
        """Split a text into passages. A pause mark at the start gives a passage with no words."""
        if not self._on:
            return [Passage(block.strip(), str) for block in regex.split(r"\n\s*\n", text)]
        paragraphs, notes = tidied(text)
        self._notes += notes
        passages = []
        for paragraph in paragraphs:
            pieces = _PAUSE.split(paragraph)
            language = self._language_of(" ".join(pieces[::2]))
            say = partial(self._say, language)
            for words, mark in zip(pieces[::2], [*pieces[1::2], None], strict=True):
                words = regex.sub(" +", " ", words).strip()
                passages.append(Passage(words, say, language, mark and _pause_ms(mark)))
        return passages

    def notes_on(self, spoken: str) -> list[str]:
        """Return notes on what was left out so far, and on the digits that remain in `spoken`."""
        left = _HAS_NUMBER.findall(spoken) if self._on else []
        advice = "" if self._language else " Naming the language may help."
        numbers = (
            [f"Left as written, for the model to read: {listed(left)}{advice}"] if left else []
        )
        return [*dict.fromkeys(self._notes), *numbers]

    def _language_of(self, paragraph: str) -> str | None:
        if self._language or not regex.search(r"[\d&]|\b\p{L}{1,6}\.(?= ?\S)|etc\.", paragraph):
            return self._language  # nothing in it depends on its language
        return detected(paragraph, self._surrounding_language)

    @cached_property
    def _surrounding_language(self) -> str | None:
        return detected(self._surrounding)

    def _say(self, language: str | None, text: str) -> str:
        pieces = self._pronounce(text)
        pieces[::2] = [spelled_out(piece, language) for piece in pieces[::2]]
        spoken = "".join(pieces)
        return _DIGITS.sub(_one_by_one, spoken) if self._skips_digits else spoken


def _one_by_one(digits: regex.Match[str]) -> str:
    words = " ".join(spelled(int(digit)) for digit in digits["run"])
    return (" " if digits["before"] else "") + words + (" " if digits["after"] else "")


def spelled_out(text: str, language: str | None) -> str:
    """Write a text's numbers and abbreviations as words, as far as its language allows."""
    return spell_quantities(spell_english(text) if language == "en" else text, language or "")


def _pause_ms(mark: str) -> int:
    if not (found := _DURATION.fullmatch(mark)):
        raise StudioError(f"[{mark}] is not a pause; write it as [pause 1.5s] or [pause 300ms].")
    if found[1] is None:
        return _BARE_PAUSE_MS
    ms = float(found[1].replace(",", ".")) * (1 if (found[2] or "").lower() == "ms" else 1_000)
    if ms > LONGEST_PAUSE_SECONDS * 1_000:
        raise StudioError(f"[{mark}] is over the limit of {LONGEST_PAUSE_SECONDS} s for a pause.")
    return round(ms)
