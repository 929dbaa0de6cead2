"""This module reads and sets a designed voice's attributes within its free-text description."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Attribute:
    """An attribute is one quality of a voice, such as pitch, with a phrase for each choice."""

    title: str
    phrases: dict[str, str]  # each choice, and the words that say it
    sentence: str  # how to add one to a description that has none

    def chosen_in(self, description: str) -> str | None:
        """Return the choice whose phrase comes first in the description, if any does."""
        found = self._pattern.search(description)
        choices = {phrase: choice for choice, phrase in self.phrases.items()}
        return choices.get(found[0].lower()) if found else None

    def set_in(self, description: str, choice: str) -> str:
        """Return the description with this attribute's phrase replaced, or with one added."""
        phrase = self.phrases[choice]
        if found := self._pattern.search(description):
            words = phrase.capitalize() if found[0][0].isupper() else phrase
            return description[: found.start()] + words + description[found.end() :]
        before = description.strip()
        stop = "." if before[-1:].isalnum() else ""
        return f"{before}{stop} {self.sentence.format(phrase).capitalize()}".strip()

    @property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(rf"\b({'|'.join(self.phrases.values())})\b", re.IGNORECASE)


def _each(form: str, *choices: str) -> dict[str, str]:
    return {choice: form.format(choice) for choice in choices}


ATTRIBUTES = {
    "gender": Attribute("Who", _each("{}", "woman", "man"), "a {}."),
    "pitch": Attribute("Pitch", _each("{} voice", "low", "high"), "a {}."),
    "pace": Attribute("Pace", {"slow": "slowly", "fast": "quickly"}, "speaking {}."),
    "age": Attribute("Age", _each("{}", "young", "middle-aged", "senior"), "sounds {}."),
    "tone": Attribute("Tone", _each("{}", "warm", "calm", "cheerful", "serious"), "sounds {}."),
}
STARTERS = {
    "Narrator": "A calm, middle-aged man with a low voice, speaking slowly.",
    "Assistant": "A warm, young woman with a high voice.",
    "Newsreader": "A serious woman with a low voice, speaking quickly.",
    "Host": "A cheerful, young man with a high voice, speaking quickly.",
}
