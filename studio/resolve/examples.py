"""The studio ships example voices and takes, and has a voice for when any will do."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from studio.model.config import ModelConfig
from studio.paths import ASSETS
from studio.request import Clone, Design, Preset, Voice


@dataclass(frozen=True)
class ExampleVoice:
    """An example voice names a synthetic clip, which one of Piper's public-domain voices read."""

    name: str
    transcript: str

    @property
    def clip(self) -> Path:
        """This is its WAV file."""
        return ASSETS / "voices" / f"example-{self.name}.wav"


@dataclass(frozen=True)
class StoredTake:
    """A stored take names a take by `mini` that the page can show with no model loaded."""

    name: str
    title: str

    @property
    def trace(self) -> Path:
        """This is the file of its trace."""
        return ASSETS / "takes" / f"{self.name}.json"

    @property
    def audio(self) -> Path:
        """This is the file of its whole audio."""
        return self.trace.with_suffix(".flac")


EXAMPLE_VOICES = (
    ExampleVoice("woman", "The morning train was late again, so we walked along the river."),
    ExampleVoice("man", "I left the keys on the table, next to the letter from your brother."),
)
STORED_TAKES = (
    StoredTake("masked", "Mask on"),
    StoredTake("unmasked", "Mask off"),
    StoredTake("failed", "A take that failed"),
)
SENTENCE = "The shop on the corner sells fresh bread every morning."
_HIGHER_PRESETS, _LOWER_PRESETS = {"serena", "warm"}, {"aiden", "deep"}  # released, and mini's


def stock_voice(config: ModelConfig, lower: bool = False, instructions: str = "") -> Voice:
    """Return a woman's voice or, if `lower`, a man's, of the first kind that a model has."""
    if "clone" in config.voice_kinds:
        return Clone(EXAMPLE_VOICES[lower].clip)
    if config.speaker_ids:
        return stock_preset(config, lower, instructions)
    return Design(f"A calm {'man' if lower else 'woman'} with a clear voice. {instructions}")


def stock_preset(config: ModelConfig, lower: bool, style: str) -> Preset:
    """Return a woman's preset or, if `lower`, a man's. Failing those, any will do."""
    fitting = config.speaker_ids.keys() & (_LOWER_PRESETS if lower else _HIGHER_PRESETS)
    return Preset(min(fitting or config.speaker_ids), style)
