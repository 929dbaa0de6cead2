"""The part of a checkpoint that learns a speaker, and the memory that this takes."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from studio.errors import StudioError
from studio.model.config import ModelConfig, TransformerConfig
from studio.model.memory import free_bytes
from studio.model.talker import Talker
from studio.train.batches import Batch
from studio.train.trainer import Losses, code_losses, talker_states

PREDICTOR_SHARE = 0.25  # of the frames
_OVERHEAD_BYTES = 1e9


class Student(nn.Module):
    """The transformers and the speaker's vector learn. Tables and heads do not: a few minutes of
    speech hold too few of their ids, and moving those alone would spoil the rest."""

    def __init__(self, talker: Talker, x_vector: Tensor) -> None:
        super().__init__()
        self.talker, self.x_vector = talker.requires_grad_(False), nn.Parameter(x_vector.clone())
        for stack in (talker.transformer, talker.code_predictor.transformer):
            stack.requires_grad_()

    def forward(self, batch: Batch, predictor_share: float = PREDICTOR_SHARE) -> Losses:
        moved = {name: tensor.to(self.x_vector.device) for name, tensor in vars(batch).items()}
        batch = Batch(**moved | {"x_vectors": self.x_vector.expand(len(batch.text), -1)})
        return code_losses(
            self.talker, talker_states(self.talker, batch), batch.targets, predictor_share
        )


def sizes(config: ModelConfig) -> tuple[int, int]:
    """How many weights there are, and how many of them learn."""
    with torch.device("meta"):
        weights = list(Student(Talker(config), torch.zeros(config.talker.width)).parameters())
    return sum(w.numel() for w in weights), sum(w.numel() for w in weights if w.requires_grad)


def bytes_needed(config: ModelConfig, positions: int) -> float:
    """Weights in float32; a gradient, two moments and a bfloat16 copy of those that learn; and
    what the backward pass keeps of each position."""

    def kept(stack: TransformerConfig) -> int:
        heads = (stack.heads + stack.kv_heads) * stack.head_dim
        return 4 * stack.layers * (6 * stack.width + 4 * stack.mlp_width + 5 * heads)

    predicted = (
        PREDICTOR_SHARE * config.codebooks * (kept(config.predictor) + 12 * config.codebook_size)
    )
    weights, learning = sizes(config)
    return (
        4 * weights
        + 14 * learning
        + positions * (kept(config.talker) + predicted)
        + _OVERHEAD_BYTES
    )


def require_memory(name: str, config: ModelConfig, positions: int, device: torch.device) -> None:
    needed = bytes_needed(config, positions)
    free = free_bytes(device)
    if needed > free:
        smaller = "; lower --batch-frames" if bytes_needed(config, 200) < free else ""
        raise StudioError(
            f"There is not enough memory to train {name}: it needs about {needed / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB is free on the {device.type.upper()}{smaller}."
        )
