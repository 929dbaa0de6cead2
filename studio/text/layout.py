"""A text is laid out as chunks, each with the pause that comes before it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from studio.errors import StudioError
from studio.text.checks import has_words
from studio.text.chunks import Chunk, ChunkSize, Phrase, chunks_of, spoken_text
from studio.text.preprocess import Passage

_CHUNK_MS = 20_000  # longer reads are reported to drift in pace, and a retry costs more
_OPENING_MS, _CLOSING_MS = 50, 250
_WITHIN_CLAUSE_MS, _AFTER_CLAUSE_MS, _AFTER_SENTENCE_MS, _AFTER_PARAGRAPH_MS = 100, 220, 450, 700


@dataclass
class Layout:
    """A layout gathers a script's chunks. Without `split`, only lines and pauses part them."""

    split: bool
    chunks: list[tuple[Chunk, int]] = field(default_factory=list)
    marks_ms: dict[int, int] = field(default_factory=dict)  # by the count of chunks before it

    @property
    def closing_ms(self) -> int:
        """This much silence follows the last chunk."""
        return max(self.marks_ms.get(len(self.chunks), 0), _CLOSING_MS)

    def add(self, passages: Sequence[Passage], most_characters: int) -> None:
        """Add one line, in chunks that a model with this limit can read."""
        size = ChunkSize(most_characters, _CHUNK_MS if self.split else math.inf)
        for run in _between_marks(passages):
            paragraphs = [chunks for passage in run if (chunks := chunks_of(passage, size))]
            whole = _as_one(paragraphs)
            if paragraphs and (not self.split or len(run) == len(passages)):
                if size.holds(spoken_text(whole)):
                    paragraphs = [[whole]]
                elif not self.split:
                    raise StudioError(
                        f"Unsplit, the text has {len(spoken_text(whole)):,} characters as spoken, "
                        f"and this model reads at most {most_characters:,} in a take."
                    )
            for chunks in paragraphs:
                for index, chunk in enumerate(chunks):
                    self.chunks.append((chunk, self._pause_before(starts_paragraph=not index)))
            if (mark_ms := run[-1].pause_ms) is not None:
                self.marks_ms[len(self.chunks)] = self.marks_ms.get(len(self.chunks), 0) + mark_ms

    def _pause_before(self, starts_paragraph: bool) -> int:
        mark_ms = self.marks_ms.get(len(self.chunks))
        if not self.chunks:
            return max(mark_ms or 0, _OPENING_MS)
        if mark_ms is not None:
            return mark_ms
        return _AFTER_PARAGRAPH_MS if starts_paragraph else pause_after(self.chunks[-1][0][-1])


def pause_after(phrase: Phrase) -> int:
    """Return the pause, in ms, that suits the way in which a phrase ends."""
    if phrase.terminal:
        return _AFTER_SENTENCE_MS
    return _WITHIN_CLAUSE_MS if has_words(phrase.spoken.strip()[-1:]) else _AFTER_CLAUSE_MS


def _between_marks(passages: Sequence[Passage]) -> Iterator[list[Passage]]:
    run: list[Passage] = []
    for index, passage in enumerate(passages, start=1):
        run.append(passage)
        if passage.pause_ms is not None or index == len(passages):
            yield run
            run = []


def _as_one(paragraphs: list[list[Chunk]]) -> Chunk:
    phrases = []
    for chunks in paragraphs:
        *rest, last = (phrase for chunk in chunks for phrase in chunk)
        phrases += [*rest, replace(last, spoken=last.spoken.rstrip() + "\n\n")]
    return tuple(phrases)
