"""This is the one retry policy.

A take that is suspect, by the rules or by its words, is spoken again from a derived seed, up to
three tries in all. The sink can rule that out, when the audio has been heard already or when takes
must share their seed. In mode `off` there is no verdict, so no take is suspect.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from studio.library.reading import part_seed
from studio.resolve.requests import ResolvedRequest
from studio.take import Take

TRIES = 3  # in a round. A redo starts a new one


@dataclass(eq=False)
class Slot:
    """A slot stands for one take that is wanted, and records how the tries at it have gone."""

    request: ResolvedRequest
    number: int = 1  # of its part
    is_alone: bool = True  # then its first try has the request's own seed
    index: int = 0  # of its request, among several for single takes
    tries: int = 0
    take: Take | None = None  # the best so far
    doubt: str | None = None  # what is wrong with that take
    check: bool = False  # have Whisper hear each try, unless the mode is `off`
    unheard: Take | None = None  # the take that stands, or a retry, while it awaits that check
    is_final: bool = False  # an earlier run settled on its take, whatever its words turn out to be

    @property
    def checks_words(self) -> bool:
        """Mode `off` has no verdict, and so no use for words."""
        return self.check and self.request.request.postprocess != "off"

    @property
    def language(self) -> str:
        """This is the language that the model will speak."""
        return self.request.model.config.language_of(self.request.request.language)

    @property
    def text(self) -> str:
        """This is the text as it is spoken."""
        return self.request.request.text

    def needs_a_try(self, can_retry: bool) -> bool:
        """Say whether it has no take yet, or a doubtful one with tries left."""
        if self.take is None:
            return True
        may_retry = can_retry and not self.is_final and self.unheard is None
        return may_retry and not is_settled(self.doubt, self.tries)

    def next_try(self) -> ResolvedRequest:
        """Return the request for the next try."""
        if self.is_alone and not self.tries:
            return self.request
        asked = self.request.request
        seed = part_seed(asked.seed, asked.text, self.number, self.tries)
        # A greedy take would come out the same again, so its retries are sampled.
        return self.request.changed(seed=seed, greedy=asked.greedy and not self.tries)

    def add_try(self, take: Take) -> None:
        """Count a try. A suspect one never replaces an earlier take, which is at least as good."""
        self.tries += 1
        if self.take is None or _doubt(take) is None:
            self.stand(take)

    def stand(self, take: Take) -> None:
        """Make this the take that stands."""
        self.take = take
        self.doubt = _doubt(take)

    def result(self) -> Take:
        """Return the take that stands, with a note if it took more than one try."""
        assert self.take is not None
        if self.tries == 1:
            return self.take
        origin = self.take.origin
        note = f"All {self.tries} tries were suspect, and this is the first."
        if self.doubt is None:
            note = (
                f"The first take for seed {self.request.request.seed} was suspect, "
                f"so this is try {self.tries}, sampled from seed {origin.request.seed}."
            )
        return replace(self.take, origin=replace(origin, notes=(*origin.notes, note)))


def _doubt(take: Take) -> str | None:
    verdict = take.verdict
    return f"Suspect: {verdict.doubt}." if verdict and verdict.suspect else None


def is_settled(doubt: str | None, tries: int) -> bool:
    """Say whether a take is good, or its round of tries is used up."""
    return doubt is None or tries % TRIES == 0


def start_of_round(tries: int) -> int:
    """Return the count of tries before the round that the last of them belongs to."""
    return (tries - 1) // TRIES * TRIES
