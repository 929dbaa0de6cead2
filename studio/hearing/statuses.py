"""This module compares the words that were heard with the text, and gives each its status."""

from __future__ import annotations

from collections.abc import Callable
from difflib import SequenceMatcher

from studio.audio import Samples
from studio.hearing.listening import listen
from studio.model.whisper import STEP_MS, Whisper
from studio.postprocess.words import Word
from studio.text.mismatch import mismatch
from studio.text.words import split_words


def hear(
    whisper: Whisper,
    clip: Samples,
    text: str,
    language: str | None,
    report: Callable[[float], None],
) -> tuple[Word, ...]:
    """Return a clip's timed words."""
    asked = split_words(text)
    heard = [word for word in listen(whisper, clip, asked, language, report) if len(word.steps)]
    times = [(int(w.steps[0]) * STEP_MS, int(w.steps[-1] + 1) * STEP_MS) for w in heard]
    said = [word.text for word in heard]
    asked = asked or said
    words = list[Word]()
    matcher = SequenceMatcher(None, list(map(_key, asked)), list(map(_key, said)), autojunk=False)
    for tag, a, b, c, d in matcher.get_opcodes():
        if tag == "equal":
            words += [Word(w, *time) for w, time in zip(asked[a:b], times[c:d], strict=True)]
        elif tag == "delete":
            at = words[-1].end_ms if words else 0
            words += [Word(w, at, at, "missing") for w in asked[a:b]]
        elif tag == "insert":
            again = sum(_key(w) in map(_key, asked) for w in said[c:d]) * 2 > d - c
            for w, time in zip(said[c:d], times[c:d], strict=True):
                words.append(Word(w, *time, "repeated" if again else "extra"))
        else:
            differs = mismatch(
                " ".join(asked[max(a - 1, 0) : b + 1]), " ".join(said[max(c - 1, 0) : d + 1]), 300
            )
            start = times[c][0]
            share = (times[d - 1][1] - start) // (b - a)
            for n, w in enumerate(asked[a:b]):
                at = start + n * share
                words.append(Word(w, at, at + share, "wrong" if differs else "spoken"))
    return tuple(words)


def _key(word: str) -> str:
    return "".join(filter(str.isalnum, word)).casefold()
