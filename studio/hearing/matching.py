"""This module pairs the words of a text with the same words in a transcript."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from studio.hearing.spelling import Speller

_BREAK_MS = 200  # what each departure from the text costs, however long it is
_MOST_DRIFT = 500  # in words, beyond the difference in length; this bounds the work on a long text
_CANDIDATES = 8


def matches(
    asked: Sequence[str], heard: Sequence[str], lengths_ms: Sequence[float]
) -> list[tuple[int, int]]:
    """Return the index pairs that match the most speech, in order and with the fewest breaks.

    An edit distance would scatter a repeated phrase over both of its copies, and match a stray
    "the" in unrelated speech. Of two copies, the first is matched.
    """
    places = defaultdict[str, list[int]](list)
    for place, word in enumerate(heard, start=1):
        places[word].append(place)
    # A node is a match, with the node before it. These hold the best path's score and last node
    # for each count of heard words: over all rows so far, and for a match in the last row.
    nodes: list[tuple[int, int, int]] = [(-1, -1, -1)]
    best = np.zeros(len(heard) + 1)
    best_node = np.zeros(len(heard) + 1, int)
    least = min(len(heard) - len(asked), 0) - _MOST_DRIFT
    most = max(len(heard) - len(asked), 0) + _MOST_DRIFT
    unbroken = {0: (0.0, 0)}
    for row, word in enumerate(asked):
        found = {}
        same = places.get(word, [])
        for place in same[bisect(same, row + least) : bisect(same, row + most)]:
            after_a_break = best[place - 1] - _BREAK_MS, best_node[place - 1]
            score, before = max(unbroken.get(place - 1, after_a_break), after_a_break, key=_rank)
            found[place] = score + round(lengths_ms[row]), len(nodes)
            nodes.append((row, place - 1, before))
        for place, (score, node) in found.items():
            stop = max(int(np.searchsorted(best, score)), place)
            best[place:stop] = score
            best_node[place:stop] = node
        unbroken = found
    after_a_break = best[-1] - _BREAK_MS, best_node[-1]
    node = max(after_a_break, unbroken.get(len(heard), after_a_break), key=lambda end: end[0])[1]
    pairs = []
    while node:
        row, place, node = nodes[node]
        pairs.append((row, place))
    return pairs[::-1]


def closest_end(longer: Sequence[str], shorter: Sequence[str], speller: Speller) -> slice:
    """Return the start or the end of a run of words that is most like a shorter run."""
    ends = np.cumsum([speller.length_ms([word]) for word in longer])
    wanted = speller.length_ms(shorter)
    excess = [(slice(0, n + 1), end - wanted) for n, end in enumerate(ends[:-1])]
    excess += [
        (slice(n + 1, len(ends)), ends[-1] - end - wanted) for n, end in enumerate(ends[:-1])
    ]
    nearest = sorted(excess, key=lambda pair: abs(pair[1]))[:_CANDIDATES]
    return max((run for run, _ in nearest), key=lambda run: speller.likeness(longer[run], shorter))


def _rank(path: tuple[float, int]) -> tuple[float, int]:
    return path[0], -path[1]
