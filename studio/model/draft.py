"""A draft is a text that a transcript is expected to follow, for speculative decoding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

_COMPARED = 6  # tokens at the end of the transcript that decide its place in the draft


class Draft:
    """A draft proposes how a transcript goes on, and keeps its place from window to window."""

    def __init__(self, tokens: Sequence[int], spelling: Callable[[int], str]) -> None:
        """`spelling` is the same for tokens that differ only in case, and empty for punctuation."""
        self._tokens = list(tokens)
        self._spelling = spelling
        self._said = [(n, key) for n, token in enumerate(tokens) if (key := spelling(token))]
        self._places = defaultdict(list)
        for place, (_, key) in enumerate(self._said):
            self._places[key].append(place)
        self.place = 0  # the number of `_said` that are thought to have been spoken

    def after(self, transcript: Sequence[int], most: int) -> list[int]:
        """Return the tokens that should follow a transcript, or none if it has left the draft."""
        keys = [key for token in transcript if (key := self._spelling(token))][-_COMPARED:]
        if keys:
            places = self._places.get(keys[-1])
            if not places:
                return []
            self.place = 1 + max(places, key=lambda n: (self._shared(keys, n), -self._distance(n)))
        if transcript and self._spelling(transcript[-1]):
            first = self._said[self.place - 1][0] + 1
        elif self.place < len(self._said):  # any punctuation has been written already
            first = self._said[self.place][0] if transcript or self.place else 0
        else:
            return []
        return self._tokens[first : first + most]

    def has(self, tokens: Sequence[int]) -> bool:
        """Say whether the draft holds each of these tokens, in any letter case."""
        return all(key in self._places for key in map(self._spelling, tokens) if key)

    def _shared(self, keys: list[str], place: int) -> int:
        earlier = self._said[max(place + 1 - len(keys), 0) : place + 1]
        pairs = zip(reversed(keys), reversed(earlier), strict=False)
        return next((n for n, (key, said) in enumerate(pairs) if key != said[1]), len(earlier))

    def _distance(self, place: int) -> float:
        return abs(place - self.place + 0.75)

    def advance(self, accepted: Sequence[int]) -> None:
        """Move past proposed tokens that the transcript has taken."""
        self.place += sum(bool(self._spelling(token)) for token in accepted)
