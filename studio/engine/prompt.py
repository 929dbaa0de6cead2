"""A prompt lays out text, voice and language as the talker's input.

Each position has two tracks, a text id and up to one id per codebook, whose vectors are added.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from studio.model.config import ModelConfig
from studio.model.talker import ABSENT, Talker
from studio.model.tokenizer import TextTokenizer
from studio.request import TextLayout

X_VECTOR = -2  # a codebook-0 id that stands for the reference's x-vector


@dataclass(frozen=True)
class Prompt:
    """A prompt holds the ids to prefill, and the text ids to feed in with later frames."""

    text: np.ndarray  # [position]
    codes: np.ndarray  # [position, codebook]
    trailing_text: np.ndarray  # one id for each frame to come; the last one repeats

    def followed_by(self, frames: np.ndarray) -> Prompt:
        """Return the prompt with these [frame, codebook] codes fed back at its end."""
        last = len(self.trailing_text) - 1
        fed = self.trailing_text[np.arange(len(frames)).clip(max=last)]
        return Prompt(
            np.concatenate([self.text, fed]),
            np.concatenate([self.codes, frames]),
            self.trailing_text[min(len(frames), last) :],
        )


def lay_out(
    config: ModelConfig,
    tokenizer: TextTokenizer,
    text: str,
    language: str = "auto",
    speaker: str = "",
    x_vector: bool = False,
    instruction: str = "",
    transcript: str = "",
    reference_codes: np.ndarray | None = None,
    layout: TextLayout = "whole",
) -> Prompt:
    """Build a prompt in the official order: instruction, role, language, speaker and text.

    The `whole` layout prefills all the text, and `fed` gives the talker one text id a frame.
    A `transcript` and its `reference_codes` make it a prompt for in-context cloning.
    """
    ids = config.ids
    turns = [ids.turn_start, *tokenizer.assistant_role]
    if instruction:
        asked = tokenizer.encode(f"user\n{instruction}")
        turns = [ids.turn_start, *asked, ids.turn_end, *tokenizer.encode("\n"), *turns]

    if speaker in config.dialects and language in ("chinese", "auto"):
        language = config.dialects[speaker]
    if language == "auto":
        tags = [ids.no_think, ids.think_start, ids.think_end]
    else:
        tags = [ids.think, ids.think_start, config.language_ids[language], ids.think_end]
    tags += [X_VECTOR] if x_vector else [config.speaker_ids[speaker]] if speaker else []

    text_track = [*turns, *[ids.text_pad] * len(tags), ids.text_start]
    code_track = [*[ABSENT] * len(turns), *tags, ids.pad]
    words = [*tokenizer.encode(transcript), *tokenizer.encode(text), ids.text_end]
    if layout == "whole":
        text_track += words
        code_track += [ids.pad] * len(words)
        words = []

    # Text that is not yet placed is fed one id a position: with the start id, then with a
    # reference's frames, and then with the take's own.
    prompt = Prompt(
        np.array(text_track), _first_codebook(code_track, config), np.array([*words, ids.text_pad])
    ).followed_by(_first_codebook([ids.start], config))
    return prompt if reference_codes is None else prompt.followed_by(reference_codes)


def _first_codebook(ids: Sequence[int], config: ModelConfig) -> np.ndarray:
    return np.pad(
        np.array(ids)[:, None], ((0, 0), (0, config.codebooks - 1)), constant_values=ABSENT
    )


def embed(talker: Talker, text: Tensor, codes: Tensor, x_vectors: Tensor | None) -> Tensor:
    """Turn [batch, position] tracks and [batch, width] x-vectors into the talker's input."""
    is_x_vector = codes == X_VECTOR
    vectors = talker.embed_codes(codes.masked_fill(is_x_vector, ABSENT))
    if x_vectors is not None:
        vectors = torch.where(is_x_vector[..., :1], x_vectors[:, None].to(vectors), vectors)
    return talker.embed_text(text) + vectors
