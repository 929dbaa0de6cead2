"""This module turns a clip into a training example, with Piper's alignment as extra targets."""

from __future__ import annotations

import re
from dataclasses import dataclass
from random import Random

import numpy as np

from studio.engine.prompt import lay_out
from studio.model.config import ModelConfig
from studio.model.talker import ABSENT
from studio.model.tokenizer import TextTokenizer
from studio.train.batches import TrainingExample
from studio.train.mini import voices
from studio.train.mini.clips import Clip

_TRAIT_NOISE = np.array([0.15, 0.02])  # about the speaker encoder's error


@dataclass(frozen=True)
class PretrainingExample:
    """This adds targets for the phoneme head and for guided attention to a training example."""

    base: TrainingExample  # its x-vector is still the voice's two traits
    phonemes: np.ndarray  # [target, 2]
    # [position, 2] holds the positions of the character being read and of its word's end.
    attention_targets: np.ndarray


def make_example(
    clip: Clip, config: ModelConfig, tokenizer: TextTokenizer, random: Random
) -> PretrainingExample:
    """Lay a clip out under a random prompt, which gives its voice by x-vector or description."""
    # A pace is always asked for, so that a clone, which cannot ask, reads evenly.
    paced = clip.pace != "even"
    designed = not clip.transcript_length and random.random() < (0.7 if paced else 0.12)
    instruction = ""
    if designed or paced:
        instruction = (voices.description if designed else voices.style)(clip, random)
    language = random.choice(config.languages)
    prompt = lay_out(
        config, tokenizer, clip.text, language, x_vector=not designed, instruction=instruction
    )
    noise = np.random.default_rng(random.getrandbits(32))
    traits = voices.traits(clip.narrator, clip.semitones) + noise.normal(0, _TRAIT_NOISE)

    length = len(clip.text)
    places = np.append(clip.places.astype(np.float32).clip(0), length)
    word_ends = np.array([*(word.end() for word in re.finditer(r"[\w']+", clip.text)), length])
    ends = word_ends[np.searchsorted(word_ends, places).clip(max=len(word_ends) - 1)]
    first_character = len(prompt.text) - length - 2  # the text's end and the start id follow it
    attention_targets = np.stack([places, ends], axis=-1) + first_character
    return PretrainingExample(
        TrainingExample(prompt, clip.codes, traits, _corrupted(clip, noise)),
        np.pad(clip.phonemes, ((0, 1), (0, 0))),
        np.pad(attention_targets, ((len(prompt.text) - 1, 0), (0, 0))).astype(np.float32),
    )


def _corrupted(clip: Clip, noise: np.random.Generator) -> np.ndarray:
    """Drop and swap some codes, so that the talker relies on the text and survives its mistakes."""
    codes = clip.codes
    wrong_share = np.full(codes.shape, noise.choice([0, 0.1]))
    wrong_share[:, 0] /= 2
    if noise.random() < 0.6:  # a real reference sounds like nothing in the corpus
        in_reference = (clip.places < clip.transcript_length - 0.6) & (clip.transcript_length > 0)
        wrong_share[in_reference, 0] = noise.uniform(0, 0.3)
        wrong_share[in_reference, 1:] = noise.uniform(0.3, 1)
    missing_share = np.array([0.04] + [noise.choice([0, 0.2, 0.4])] * (codes.shape[1] - 1))
    corrupted = np.where(
        noise.random(codes.shape) < wrong_share, noise.permuted(codes, axis=0), codes
    )
    return np.where(noise.random(codes.shape) < missing_share, ABSENT, corrupted)
