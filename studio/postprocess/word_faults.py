"""This module names the words that a take lacks, gets wrong, repeats or adds."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from itertools import groupby

from studio.postprocess.words import Word, letters

_VERBS = {"missing": "lacks", "wrong": "gets wrong", "repeated": "repeats", "extra": "adds"}
_MOST_FAULTS = 4
_MOST_QUOTED = 12


def word_faults(words: Sequence[Word]) -> str | None:
    """Return a clause that names each run of faulty words, if there is one."""
    faults = []
    number = 1  # of the text's next word
    for status, group in groupby(words, lambda word: word.status):
        run = list(group)
        place = f"at {run[0].start_ms / 1000:.1f} s"
        if run[0].is_asked_for:
            place = (
                f"(words {number} to {number + len(run) - 1})" if run[1:] else f"(word {number})"
            )
            number += len(run)
        if status != "spoken":
            faults.append(f"{_VERBS[status]} {quoted(run)} {place}")
    if not faults:
        return None
    if (more := len(faults) - _MOST_FAULTS) > 1:
        faults[_MOST_FAULTS:] = [f"has {more:,} more faults"]
    *others, last = faults
    return f"it {', '.join(others)} and {last}" if others else f"it {last}"


def quoted(words: Sequence[Word]) -> str:
    """Quote the first few words, or say "speech" if Whisper could not spell them."""
    text = ""
    for word in words[:_MOST_QUOTED]:
        is_unspaced = _is_unspaced(text[-1:]) and _is_unspaced(word.text[:1])
        text += word.text if is_unspaced else f" {word.text}"
    text = " ".join(text.split())
    if not letters(text):
        return "speech"
    return f"“{text} …”" if words[_MOST_QUOTED:] else f"“{text}”"


def _is_unspaced(character: str) -> bool:
    return (
        bool(character)
        and unicodedata.east_asian_width(character) in ("W", "F")
        and not unicodedata.name(character, "").startswith("HANGUL")
    )
