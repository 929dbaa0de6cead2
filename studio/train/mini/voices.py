"""This module defines the two traits of `mini`'s voices, and describes them in words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from random import Random

import numpy as np

from studio.train.mini.clips import SEMITONES, Clip

PITCH_HZ = {"john": 107.0, "ljspeech": 213.0}  # each narrator's median, unshifted
_MIDDLE_HZ = 150.0

_PEOPLE = {
    "john": ["man", "man", "male speaker", "male narrator", "gentleman", "guy", "old man"],
    "ljspeech": ["woman", "woman", "female speaker", "female narrator", "lady", "young woman"],
}
_SEXES = {"john": ["male", "man's", "masculine"], "ljspeech": ["female", "woman's", "feminine"]}
_PITCHES: Sequence[list[str]] = (
    ["low", "low", "deep", "low-pitched"],
    [],
    ["high", "high", "high-pitched", "bright"],
)
_PACE_ADJECTIVES = {"slow": ["slow", "slow", "unhurried"], "fast": ["fast", "fast", "quick"]}
_PACE_ADVERBS = {"slow": ["slowly"], "fast": ["fast", "quickly"]}
_IDLE = ["calm", "clear", "warm", "friendly", "soft", "steady", "gentle", "confident"]


def traits(narrator: str, semitones: float) -> np.ndarray:
    """Return the narrator (-1 or 1), and the pitch in half-octaves from 150 Hz."""
    pitch = 2 * math.log2(PITCH_HZ[narrator] / _MIDDLE_HZ) + semitones / 6
    return np.array([1.0 if narrator == "ljspeech" else -1.0, pitch], np.float32)


def nearest_traits(pitch_hz: float) -> np.ndarray:
    """Return the traits of the trained voice that comes closest to a pitch."""
    narrator = "ljspeech" if pitch_hz > _MIDDLE_HZ else "john"
    shift = 12 * math.log2(pitch_hz / PITCH_HZ[narrator])
    return traits(narrator, float(np.clip(shift, *SEMITONES[narrator])))


def style(clip: Clip, random: Random) -> str:
    """Make up an instruction that asks for the clip's pace, which must be slow or fast."""
    verb = random.choice(["Speak", "Talk", "Read it", "Speak very", ""])
    return f"{verb} {random.choice(_PACE_ADVERBS[clip.pace])}{random.choice(['.', ''])}".strip()


def description(clip: Clip, random: Random) -> str:
    """Make up a description of the clip's speaker, pitch and pace."""
    lowest, highest = SEMITONES[clip.narrator]
    third = min(int(3 * (clip.semitones - lowest) / (highest - lowest)), 2)
    adjectives = [random.choice(_PITCHES[third])] if _PITCHES[third] else []
    if random.random() < 0.3:
        adjectives.append(random.choice(_IDLE))
    manner = ""
    if clip.pace != "even" and random.random() < 0.5:
        verb = random.choice([", speaking", " who speaks", ", talking"])
        manner = f"{verb} {random.choice(_PACE_ADVERBS[clip.pace])}"
    elif clip.pace != "even":
        adjectives.append(random.choice(_PACE_ADJECTIVES[clip.pace]))
    random.shuffle(adjectives)
    listed = ", ".join(adjectives)
    person = random.choice(_PEOPLE[clip.narrator])
    forms = [
        f"A {person} with a {listed} voice" if listed else f"A {person}",
        f"A {listed} {random.choice(_SEXES[clip.narrator])} voice",
        f"A {listed} {person}",
        ", ".join([person, *adjectives]),
    ]
    return " ".join(random.choice(forms).split()) + manner + random.choice([".", ""])
