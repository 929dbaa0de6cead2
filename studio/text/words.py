"""This module splits a text into the words that a take shows, counts and times."""

from __future__ import annotations

import regex

_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HAN = r"[\p{Han}ヶ]"
_HIRAGANA = r"\p{Hiragana}[\p{Hiragana}ー\p{M}]*"
_KATAKANA = r"\p{Katakana}[\p{Katakana}ーｰﾞﾟ\p{M}]*"
_SAID = r"[\p{L}\p{N}%&@+=°\p{Sc}]"  # symbols that are read aloud count as words
_SPACED = r"[^\s\p{Han}\p{Hiragana}\p{Katakana}，。、！？；：—…]"
_OTHER = rf"(?={_SAID}){_SPACED}+"
_CHINESE = regex.compile(rf"{_HAN}|{_OTHER}")
_JAPANESE = regex.compile(rf"(?:\d*{_HAN}+|{_KATAKANA}|{_OTHER})(?:{_HIRAGANA})?|{_HIRAGANA}")
_OPENING = regex.compile(r"(?:(?<=\s)\S*|[\p{Ps}\p{Pi}¿¡]*)\Z")


def split_words(text: str) -> list[str]:
    """Return a text's words, each with the punctuation beside it.

    A Chinese word is one character. A Japanese word is a run of kanji or katakana with the
    hiragana that follows it. Elsewhere, spaces, long dashes and ellipses divide words.
    """
    return [" ".join(text[start:end].split()) for start, end in word_spans(text)]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Return where each of `split_words` starts and ends. Only white space lies between them."""
    pattern = _JAPANESE if _KANA.search(text) else _CHINESE
    starts = list[int]()
    last_end = 0
    for core in pattern.finditer(text):
        opening = _OPENING.search(text[last_end : core.start()])
        assert opening is not None
        starts.append(last_end + opening.start() if starts else len(text) - len(text.lstrip()))
        last_end = core.end()
    ends = [*starts[1:], len(text)]
    return [(a, a + len(text[a:b].rstrip())) for a, b in zip(starts, ends, strict=False)]
