"""A showcase is a set of voices that read the same lines, with one take for each reading.

It holds only text and ids, so a visitor's draft is the same kind of thing as a saved showcase.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from studio.library.saved_voice import SavedVoice
from studio.request import Voice
from studio.text.names import folded, stable_id

USUAL_LINES = ("Good morning, and thank you for coming.", "Your order is on its way.")


@dataclass
class Exhibit:
    """An exhibit holds one voice of a showcase, and the id of its take for each typed line."""

    name: str
    description: str
    voice_id: str  # tells this voice from a later one of the same name
    takes: dict[str, int] = field(default_factory=dict)


@dataclass
class Showcase:
    """A showcase holds its lines as they were typed, and an exhibit for each voice."""

    name: str = "Voices"
    lines: list[str] = field(default_factory=lambda: list(USUAL_LINES))
    language: str = "auto"
    exhibits: list[Exhibit] = field(default_factory=list)

    @property
    def readings(self) -> list[tuple[str, str, int | None]]:
        """These give the voice, the line and the take of each reading, in the order shown."""
        return [(e.name, line, e.takes.get(line)) for e in self.exhibits for line in self.lines]

    @property
    def is_spoken(self) -> bool:
        """This says whether it has readings, and a take for each."""
        return bool(self.readings) and all(take for _, _, take in self.readings)

    def exhibit(self, name: str) -> Exhibit | None:
        """Return the exhibit of the voice with this name, if it is in the showcase."""
        return next((e for e in self.exhibits if folded(e.name) == folded(name)), None)

    def name_of(self, voice: str, line: str) -> str:
        """Name a reading for a message."""
        return f"line {self.lines.index(line) + 1} of {voice}"


def on_offer(saved: SavedVoice, style: str | None = None) -> tuple[Exhibit, Voice]:
    """Return a new exhibit for a voice or one of its styles, and the voice for a request."""
    name, description, sound = saved.name, saved.card.description, saved.digest
    if style is not None:
        clip = saved.get_style(style)
        name = saved.name_in(clip.name)
        description = clip.card.description or description
        sound = clip.clip.stem
    return Exhibit(name, description, stable_id([folded(name), sound])), saved.clone(style=style)


def voices_on_offer(saved: Iterable[SavedVoice]) -> dict[str, tuple[Exhibit, Voice]]:
    """Return what `on_offer` does for each voice and each style, by its folded name."""
    offers = (on_offer(voice, style) for voice in saved for style in (None, *voice.style_names))
    return {folded(exhibit.name): (exhibit, voice) for exhibit, voice in offers}
