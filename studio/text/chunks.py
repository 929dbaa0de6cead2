"""Splits a passage into chunks that suit a model: at sentence ends, wherever they allow it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import regex
import sentencex

from studio.text.checks import has_words
from studio.text.language import UNSPACED
from studio.text.length import expected_length
from studio.text.preprocess import Passage

_CLOSERS = r"[\p{Pe}\p{Pf}\"']*+"
# An ellipsis trails off, and more may follow it.
_SENTENCE_END = regex.compile(
    rf"(?<!\p{{STerm}})(?!\.\.)\p{{STerm}}+{_CLOSERS}\s*$|[!?]{_CLOSERS}\s*$"
)
# Where to cut a sentence that is too long, from the best place to the worst.
_CUTS = [
    regex.compile(pattern)
    for pattern in (
        rf"(?:(?<=\w{{5}})\.|[!?;:]){_CLOSERS}\s+|[。！？；：]{_CLOSERS}|(?:—|--| [-–] )\s*",
        rf"\p{{Term}}{_CLOSERS}\s+|[，、]{_CLOSERS}",
        r"\s+(?=(?:and|but|or|because|which|while|when|that|so)\s)",
        r"\s+",
        rf"(?<={UNSPACED})(?=\p{{Han}})",
        r"\X",
    )
]
_CONTEXT = 40  # characters on either side of a cut that its spoken form can depend on
_CUTS_TRIED = 8
_MAY_HAVE_ENDED = regex.compile(r"[\s。！？]")
_LONGEST_WAIT_CHARACTERS = 500  # for a sentence to end


@dataclass(frozen=True)
class Phrase:
    """A sentence, or a piece of a long one. Both forms keep the space that follows."""

    written: str
    spoken: str
    terminal: bool  # it ends a sentence


@dataclass(frozen=True)
class ChunkSize:
    characters: int
    milliseconds: float

    def holds(self, spoken: str) -> bool:
        text = spoken.strip()
        return len(text) <= self.characters and expected_length(text).read_ms <= self.milliseconds


Chunk = tuple[Phrase, ...]


def spoken_text(chunk: Chunk) -> str:
    return "".join(phrase.spoken for phrase in chunk).strip()


def finished_sentences(text: str, language: str | None) -> int:
    """How much of a text that is still being written can be spoken."""
    # After a space, a made-up next word tells a full stop from an abbreviation's.
    probe = text + "Xy" * bool(_MAY_HAVE_ENDED.search(text[-1:]))
    unfinished = ["", *sentencex.segment(language or "en", probe)][-1]
    end = max(len(probe) - len(unfinished), text.rfind("\n\n"))
    if len(text) - end > _LONGEST_WAIT_CHARACTERS:
        return max(text.rfind(" ", end) + 1, len(text) - _CONTEXT)
    return min(end, len(text))


def phrases_of(passage: Passage, size: ChunkSize) -> Iterator[Phrase]:
    for sentence in sentencex.segment(passage.language or "en", passage.text):
        yield from _pieces(sentence, passage.say, size, bool(_SENTENCE_END.search(sentence[-40:])))


def chunks_of(passage: Passage, size: ChunkSize) -> list[Chunk]:
    """Marks that stand alone, with no words, ride with a neighbour if there is room."""
    chunks: list[Chunk] = []
    for phrase in phrases_of(passage, size):
        if chunks and size.holds(spoken_text(joined := (*chunks[-1], phrase))):
            chunks[-1] = joined
        else:
            chunks.append((phrase,))
    return [chunk for chunk in chunks if has_words(spoken_text(chunk))]


def _pieces(
    text: str, say: Callable[[str], str], size: ChunkSize, terminal: bool
) -> Iterator[Phrase]:
    if len(text) <= 2 * size.characters and size.holds(spoken := say(text)):
        yield Phrase(text, spoken, terminal)
    elif cut := _best_cut(text, say):
        yield from _pieces(text[:cut], say, size, False)
        yield from _pieces(text[cut:], say, size, terminal)
    else:  # one number, say, whose words are too many
        yield from _pieces(say(text), str, size, terminal)


def _best_cut(text: str, say: Callable[[str], str]) -> int | None:
    """Near the middle, and never inside something that is read as one, such as $5 million."""
    middle, margin = len(text) // 2, max(len(text) // 5, 1)
    for pattern in _CUTS if say is not str else [*_CUTS, regex.compile("(?s).")]:
        cuts = [found.end() for found in pattern.finditer(text)]
        cuts = [cut for cut in cuts if margin <= cut <= len(text) - margin]
        for cut in sorted(cuts, key=lambda cut: abs(cut - middle))[:_CUTS_TRIED]:
            left, right = text[max(cut - _CONTEXT, 0) : cut], text[cut : cut + _CONTEXT]
            if say(left) + say(right) == say(left + right):
                return cut
    return None
