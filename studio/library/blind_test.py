"""These records hold a blind test of two arms, as it is stored."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from studio.errors import StudioError

Kind = Literal["preference", "abx"]
KINDS: dict[Kind, str] = {"preference": "Preference", "abx": "ABX"}
VOTES = {"preference": ("A", "B", "neither"), "abx": ("A", "B")}
MOST_TRIALS = 200


@dataclass(frozen=True)
class Setup:
    """A setup names the kind of test and its arms, and says how they are played."""

    kind: Kind
    first_arm: str
    second_arm: str
    aligned: bool = False
    matched: bool = True
    same_text: bool = True  # If not, the words give the arms away.

    @property
    def title(self) -> str:
        """The title names the kind and both arms."""
        remark = "" if self.same_text else " (not blind: their texts differ)"
        return f"{KINDS[self.kind]}: {self.first_arm} against {self.second_arm}{remark}"


@dataclass(frozen=True)
class Trial:
    """A trial holds one pair of takes, which side the first arm is on, and the vote."""

    number: int
    text: str
    seed: str
    take_a: int
    take_b: int
    first_arm_is: str
    x_is: str | None
    vote: str | None = None

    @property
    def success(self) -> bool:
        """A trial succeeds if X was named rightly, or if the first arm was preferred."""
        return self.vote == (self.x_is or self.first_arm_is)


@dataclass(frozen=True)
class BlindTest:
    """A blind test holds its setup and its trials."""

    id: int
    setup: Setup
    trials: tuple[Trial, ...]
    identical_pairs: int  # which are not trials
    ended: bool

    @property
    def due(self) -> Trial | None:
        """This is the next trial to vote on, if there is one."""
        return None if self.ended else next((t for t in self.trials if t.vote is None), None)

    @property
    def voted(self) -> list[Trial]:
        """The votes are withheld until the end, or a listener could stop when the score suits."""
        if not self.ended:
            raise StudioError(f"Blind test {self.id} shows its results once it has ended.")
        return [trial for trial in self.trials if trial.vote is not None]
