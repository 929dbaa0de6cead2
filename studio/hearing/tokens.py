"""This module writes words as Whisper would, and finds the words in its tokens."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from studio.model.whisper import Whisper
from studio.text.chinese import in_script_of, is_chinese
from studio.text.language import UNSPACED
from studio.text.words import word_spans

_BROKEN = "\ufffd"  # what part of a character decodes to
_NO_SPACE_BEFORE = regex.compile(rf"\W*{UNSPACED}")
_SAID = regex.compile(r"[\w%](?:.*[\w%])?")
_TYPOGRAPHY = str.maketrans("‘’", "''", '"“”„«»')
_MANDARIN = "以下是普通话的句子。"  # "These are sentences in Mandarin."


@dataclass(frozen=True)
class Spelled:
    """This pairs words with the tokens that spell them. A token may serve two words."""

    tokens: list[int]
    words: list[str]
    spans: list[range]  # each word's tokens, without punctuation, whose attention strays

    @classmethod
    def of(cls, whisper: Whisper, tokens: list[int]) -> Spelled:
        """Split a transcript into words."""
        text, places = _decoded(whisper, tokens)
        found = word_spans(text)
        words = [text[start:stop].replace(_BROKEN, "") for start, stop in found]
        return cls(tokens, words, [_tokens_in(text, places, *span) for span in found])

    @classmethod
    def from_words(cls, whisper: Whisper, words: Sequence[str]) -> Spelled:
        """Tokenize words that are split already."""
        tokens = whisper.tokens(written(words))
        text, places = _decoded(whisper, tokens)
        ends = [len(written(words[: count + 1])) for count in range(len(words))]
        spans = [_tokens_in(text, places, *span) for span in zip([0, *ends], ends, strict=False)]
        return cls(tokens, list(words), spans)


def written(words: Sequence[str]) -> str:
    """Join words with the spacing and the plain punctuation of Whisper's transcripts."""
    plain = (unicodedata.normalize("NFKC", word).translate(_TYPOGRAPHY).strip() for word in words)
    return "".join(word if _NO_SPACE_BEFORE.match(word) else f" {word}" for word in plain)


def style_for(text: str, language: str | None) -> str:
    """Return a prompt that has Whisper write Chinese in the text's own script, if it needs one."""
    needs_one = language == "zh" or (language is None and is_chinese(text))
    return in_script_of(_MANDARIN, text) if needs_one else ""


def _decoded(whisper: Whisper, tokens: list[int]) -> tuple[str, list[tuple[int, int]]]:
    """Return the text, and each token's characters. The bytes of one character share it."""
    text = ""
    places = list[tuple[int, int]]()
    for stop in range(1, len(tokens) + 1):
        piece = whisper.text(tokens[len(places) : stop])
        if not piece.endswith(_BROKEN) or stop == len(tokens):
            places += [(len(text), len(text + piece))] * (stop - len(places))
            text += piece
    return text, places


def _tokens_in(text: str, places: list[tuple[int, int]], start: int, stop: int) -> range:
    if said := _SAID.search(text, start, stop):
        start, stop = said.span()
    inside = [n for n, (first, last) in enumerate(places) if first < stop and last > start]
    return range(inside[0], inside[-1] + 1)
