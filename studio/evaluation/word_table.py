"""This module lines several takes up by word."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from studio.postprocess.words import Word


@dataclass(frozen=True)
class WordRow:
    """A row holds one word of the text in each take, or what the takes added before the next."""

    text: str | None  # None for added speech
    cells: list[list[Word]]  # one for each take, and empty where it has nothing


def word_table(takes: Sequence[Sequence[Word]]) -> list[WordRow]:
    """Return the rows for these takes' words. Takes of different texts share the words they can."""
    rows: list[tuple[WordRow, WordRow]] = []  # Each word comes with the added speech before it.

    def empty(text: str | None) -> WordRow:
        return WordRow(text, [[] for _ in takes])

    closing = empty(None)
    for column, words in enumerate(takes):
        asked = [word.text for word in words if word.is_asked_for]
        merged = []
        own = []
        known = [_bare(row.text or "") for _, row in rows]
        for step in Indel.opcodes(known, list(map(_bare, asked))):
            pairs = rows[step.src_start : step.src_end]
            if step.tag == "insert":
                pairs = [(empty(None), empty(t)) for t in asked[step.dest_start : step.dest_end]]
            merged += pairs
            own += [] if step.tag == "delete" else pairs
        rows = merged
        place = 0
        for word in words:
            row = own[place][word.is_asked_for] if place < len(own) else closing
            row.cells[column].append(word)
            place += word.is_asked_for
    return [row for pair in (*rows, (closing,)) for row in pair if any(row.cells)]


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
