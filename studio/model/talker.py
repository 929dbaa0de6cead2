"""The talker predicts each frame's codebook 0, and the code predictor its other codebooks."""

from __future__ import annotations

from typing import ClassVar

import torch
from torch import Tensor, nn

from studio.model.config import ModelConfig
from studio.model.speaker_encoder import SpeakerEncoder
from studio.model.transformer import Transformer

ABSENT = -1  # an id that adds nothing to its position


class CodePredictor(nn.Module):
    """The code predictor is a small transformer over the codebooks of one frame.

    Generation steps through it in `studio.engine.decode`. `forward` is for training.
    """

    stored_as: ClassVar = {"transformer.": "model.", "embeddings.": "model.codec_embedding."}

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        outer = config.talker.width
        inner = config.predictor.width
        later = config.codebooks - 1
        size = config.codebook_size
        self.embeddings = nn.ModuleList(_embedding(size, outer) for _ in range(later))
        self.small_to_mtp_projection = nn.Identity() if outer == inner else nn.Linear(outer, inner)
        self.transformer = Transformer(config.predictor)
        self.lm_head = nn.ModuleList(nn.Linear(inner, size, bias=False) for _ in range(later))

    def forward(self, hidden: Tensor, first: Tensor, codes: Tensor) -> Tensor:
        """Return teacher-forced [frame, codebook - 1, id] logits for [frame, codebook] codes."""
        known = [table(codes[:, n]) for n, table in enumerate(list(self.embeddings)[:-1], 1)]
        states = self.transformer(
            self.small_to_mtp_projection(torch.stack([hidden, first, *known], 1))
        )
        pairs = zip(self.lm_head, states.unbind(1)[1:], strict=True)
        return torch.stack([head(state) for head, state in pairs], dim=1)


class Talker(nn.Module):
    """The talker is the language model, with one position for each prompt id and each frame."""

    stored_as: ClassVar = {
        "transformer.": "model.",
        "text_table.": "model.text_embedding.",
        "code_table.": "model.codec_embedding.",
        "text_projection.0.": "text_projection.linear_fc1.",
        "text_projection.2.": "text_projection.linear_fc2.",
    }

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.talker.width
        text_width = config.text_width
        self.text_table = _embedding(config.text_vocabulary, text_width)
        self.text_projection = nn.Sequential(
            nn.Linear(text_width, text_width), nn.SiLU(), nn.Linear(text_width, width)
        )
        self.code_table = _embedding(config.talker_vocabulary, width)
        self.transformer = Transformer(config.talker)
        self.codec_head = nn.Linear(width, config.talker_vocabulary, bias=False)
        self.code_predictor = CodePredictor(config)

    def embed_text(self, ids: Tensor) -> Tensor:
        """Look up text ids, and project their vectors to the talker's width."""
        return self.text_projection(self.text_table(ids).to(self.code_table.weight.dtype))

    def embed_codes(self, codes: Tensor) -> Tensor:
        """Sum the vectors of [..., codebook] ids, any of which may be ABSENT."""
        tables = [self.code_table, *self.code_predictor.embeddings]
        pairs = zip(tables, codes.clamp(min=0).unbind(-1), strict=True)
        vectors = torch.stack([table(ids) for table, ids in pairs], dim=-2)
        return (vectors * (codes != ABSENT)[..., None]).sum(-2)


class SpeechModel(nn.Module):
    """A speech model holds everything in a checkpoint's model.safetensors."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.talker = Talker(config)
        encoder = config.speaker_encoder
        self.speaker_encoder = SpeakerEncoder(encoder) if encoder else None


def _embedding(size: int, width: int) -> nn.Embedding:
    # Random initialisation on the meta device would import torch's compiler, which takes seconds.
    return nn.Embedding.from_pretrained(torch.zeros(size, width), freeze=False)
