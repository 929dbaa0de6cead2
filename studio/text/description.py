"""This module reads and sets a designed voice's attributes within its free-text description."""

from __future__ import annotations

import re
from dataclasses import dataclass

_NOT_DENIED = r"(?<!\bnot )(?<!\bnever )(?<!\btoo )"  # as in "not too fast"
# "High" and "low" speak of pitch only before its noun, with at most two words between.
_BEFORE_PITCH = r"(?=-pitched|(?:,? (?!(?:a|an|in|of|with)\b)[\w-]+){0,2} (?:voice|pitch)\b)"


@dataclass(frozen=True)
class Attribute:
    """An attribute is one quality of a voice, such as pitch, with the words for each choice."""

    title: str
    choices: tuple[str, ...]
    # Each row has a word for each choice, and these can stand in for each other.
    wordings: tuple[str, ...]
    sentence: str  # how to add the first row's word to a description that has none
    before: str = ""  # a pattern for what must follow the word
    is_exclusive: bool = True  # A voice cannot be two of its choices at once.

    def chosen_in(self, description: str) -> set[str]:
        """Return the choices that the description names."""
        return {self._meaning(found["word"])[0] for found in self._pattern.finditer(description)}

    def set_in(self, description: str, choice: str) -> str:
        """Return the description with what contradicts a choice reworded, or with it added."""
        column = self.choices.index(choice)
        named = self.chosen_in(description)
        if not named:
            before = description.strip()
            stop = "." if before[-1:].isalnum() else ""
            added = self.sentence.format(self.wordings[0].split()[column])
            return f"{before}{stop} {added}".strip()
        if choice in named and not self.is_exclusive:
            return description

        def reworded(found: re.Match[str]) -> str:
            said, row = self._meaning(found["word"])
            if said == choice:
                return found[0]
            word = row[column].capitalize() if found["word"][0].isupper() else row[column]
            if found["article"] is None:
                return word
            return f"{found['article'][0]}{'n' if word[0].lower() in 'aeiou' else ''} {word}"

        return self._pattern.sub(reworded, description, count=0 if self.is_exclusive else 1)

    def _meaning(self, word: str) -> tuple[str, list[str]]:
        """Return the choice that a word names, and the first row that has the word."""
        row = next(row for row in map(str.split, self.wordings) if word.lower() in row)
        return self.choices[row.index(word.lower())], row

    @property
    def _pattern(self) -> re.Pattern[str]:
        words = "|".join(word for row in self.wordings for word in row.split())
        whole = rf"{_NOT_DENIED}\b(?P<article>an? )?(?<!year-)(?<!years )(?P<word>{words})\b"
        return re.compile(whole + self.before, re.IGNORECASE | re.ASCII)


ATTRIBUTES = {
    "gender": Attribute(
        "Who",
        ("woman", "man"),
        (
            *("woman man", "female male", "lady gentleman", "girl boy", "woman guy"),
            *("feminine masculine", "she he", "her his"),
        ),
        "A {}.",
    ),
    "pitch": Attribute(
        "Pitch", ("low", "high"), ("low high", "deep high"), "A {} voice.", _BEFORE_PITCH
    ),
    "pace": Attribute(
        "Pace",
        ("slow", "fast"),
        ("slowly quickly", "slowly rapidly", "slow fast", "slow quick", "slow rapid", "slow brisk"),
        "Speaking {}.",
    ),
    "age": Attribute(
        "Age",
        ("young", "middle-aged", "senior"),
        ("young middle-aged senior", "youthful middle-aged elderly", "young middle-aged old"),
        "Sounds {}.",
    ),
    "tone": Attribute(
        "Tone",
        ("warm", "calm", "cheerful", "serious"),
        ("warm calm cheerful serious",),
        "Sounds {}.",
        is_exclusive=False,
    ),
}
STARTERS = {
    "Narrator": "A calm, middle-aged man with a low voice, speaking slowly.",
    "Assistant": "A warm, young woman with a high voice.",
    "Newsreader": "A serious woman with a low voice, speaking quickly.",
    "Host": "A cheerful, young man with a high voice, speaking quickly.",
}
