"""Words that are missing from what was heard, or extra in it. A misheard word is neither."""

from __future__ import annotations

import unicodedata
from difflib import SequenceMatcher

import regex
from rapidfuzz.distance import Levenshtein

from studio.text.chinese import in_script_of
from studio.text.language import UNSPACED, detected
from studio.text.length import expected_length
from studio.text.preprocess import spelled_out
from studio.text.tidy import plain

_WORD = regex.compile(rf"(?V1)[[{UNSPACED}\p{{Hangul}}]&&\w]|[\w'--{UNSPACED}--\p{{Hangul}}]+")
# Of their letters, in order. Unrelated sentences share up to 0.4, and misheard ones over 0.8, or
# where a misheard syllable changes a whole character, over 0.6.
_LEAST_SHARED, _LEAST_SHARED_CHARACTERS = 0.6, 0.5
_MISHEARD_MS = 200  # how much longer or shorter a wrong guess at some words may be
_QUOTED_WORDS = 12


def mismatch(text: str, heard: str, tolerated_ms: float) -> str | None:
    """What differs, in words, if more than `tolerated_ms` of speech does in any one place."""
    meant, said = comparable(text, heard)
    worst, complaint = tolerated_ms, None
    meant_letters = said_letters = ""
    for _, a, b, c, d in SequenceMatcher(None, meant, said, autojunk=False).get_opcodes():
        gone, come = meant[a:b], said[c:d]
        if gone != come and gone and come and any("".join(w).isdigit() for w in (gone, come)):
            continue  # a number, which one of the two wrote as words
        meant_letters += "".join(gone)
        said_letters += "".join(come)
        surplus = _ms(come) - _ms(gone)
        if gone and come and regex.search(r"\d", "".join(gone + come)):
            continue  # digits say little of how long they take
        if (gap := abs(surplus) - _MISHEARD_MS * bool(gone and come)) > worst:
            worst = gap
            complaint = f"adds “{_quoted(come)}”" if surplus > 0 else f"lacks “{_quoted(gone)}”"
    least = _LEAST_SHARED_CHARACTERS if is_by_character(meant) else _LEAST_SHARED
    shared = Levenshtein.normalized_similarity(meant_letters, said_letters) if meant_letters else 0
    if complaint is None and shared < least:
        return "says something else"
    return complaint


def comparable(text: str, heard: str) -> tuple[list[str], list[str]]:
    """Both as words, or in Chinese, Japanese and Korean as characters, with numbers spelled out."""
    language = detected(text) if regex.search(r"\d", text + heard) else "en"
    heard = in_script_of(heard, text)
    meant, said = (_words(spelled_out(plain(one), language)) for one in (text, heard))
    return meant, said


def is_by_character(words: list[str]) -> bool:
    return 2 * len(regex.findall(rf"{UNSPACED}|\p{{Hangul}}", "".join(words))) > len(words)


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("'", ""))


def _ms(words: list[str]) -> float:
    return expected_length("".join(words)).speech_ms


def _quoted(words: list[str]) -> str:
    quoted = " ".join(words[:_QUOTED_WORDS]) + " …" * (len(words) > _QUOTED_WORDS)
    return regex.sub(rf"(?<={UNSPACED}) (?={UNSPACED})", "", quoted)
