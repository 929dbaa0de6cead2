"""This module decides whether sound that the text did not ask for is a fault, and which one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from studio.hearing.listening import UNINTELLIGIBLE, Heard
from studio.hearing.spelling import Speller, is_interjection, is_laughter
from studio.model.whisper import STEP_MS
from studio.postprocess.words import Status

_STUTTER_MS = 120  # less than this is never a fault
_WORD_MS = 200
_DRAWL_MS = 600  # the end of a word, a sigh or a hum may last this long
_CONFIDENT = -2.0  # Whisper gives a word that is really there at least this log-probability
_SAME_LETTERS = 0.7  # a repeat shares this much with the text beside it, despite cut words
_SHORT_KEY = 8  # so few letters can match by chance, and must match better
_SAME_FEW_LETTERS = 0.85
_NEARBY_WORDS = 3


class Neighbour(NamedTuple):
    """This is a word of the text that the sound touches, with no pause between."""

    text: str
    lacking_ms: float  # how much shorter it was heard than it should be


def added_status(
    heard: Sequence[Heard],
    touching: Sequence[Neighbour],
    asked: Sequence[str],
    number: int,
    speller: Speller,
) -> Status | None:
    """Judge sound that comes before `asked[number]`. Return None if it is no fault."""
    said = [word.text for word in heard if word.text != UNINTELLIGIBLE]
    voiced_ms = sum(len(word.steps) for word in heard) * STEP_MS
    key = speller.key(said)
    reach = 2 * len(said) + _NEARBY_WORDS
    nearby = asked[max(number - reach, 0) : number + reach]
    is_confident = all(word.log_probability > _CONFIDENT for word in heard)
    beside = [speller.key([word]) for word in asked[max(number - 1, 0) : number + 1]]
    # A word that is too long already cannot claim a second copy of itself. The last word still
    # may, since what follows it would be cut.
    is_surplus = number < len(asked) and any(word.lacking_ms < -_DRAWL_MS for word in touching)
    if key in beside and (is_confident or is_surplus) and voiced_ms >= _STUTTER_MS:
        return "repeated"
    if voiced_ms < _WORD_MS or is_laughter(said):
        return None
    if any(voiced_ms < word.lacking_ms + _WORD_MS / 2 for word in touching):
        return None  # a number has few tokens, whose attention leaves some of its sound over
    if voiced_ms < _DRAWL_MS:
        is_a_piece = any(
            _share(key, speller.key([word.text])) >= _SAME_LETTERS for word in touching
        )
        if not said or is_interjection(said) or is_a_piece or (touching and not is_confident):
            return None
    least = _SAME_FEW_LETTERS if len(key) < _SHORT_KEY and key.isascii() else _SAME_LETTERS
    return "repeated" if _share(key, speller.key(nearby)) >= least else "extra"


def _share(part: str, whole: str) -> float:
    """Return how well `part` matches its closest stretch of `whole`."""
    scorer = fuzz.partial_ratio if len(part) <= len(whole) else fuzz.ratio
    return scorer(part, whole) / 100
