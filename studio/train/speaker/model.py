"""This module defines the weights that fine-tuning changes, and estimates the memory it needs."""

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


class TunableTalker(nn.Module):
    """This wraps a talker so that only its transformers and the speaker's x-vector are trained.

    The embedding tables and heads stay frozen. A few minutes of speech hold too few of their ids,
    and moving those alone would spoil the rest.
    """

    def __init__(self, talker: Talker, x_vector: Tensor) -> None:
        super().__init__()
        self.talker = talker.requires_grad_(False)
        self.x_vector = nn.Parameter(x_vector.clone())
        for transformer in (talker.transformer, talker.code_predictor.transformer):
            transformer.requires_grad_()

    def forward(self, batch: Batch, predictor_share: float = PREDICTOR_SHARE) -> Losses:
        """Return the batch's losses, with the trained x-vector in place of the batch's own."""
        moved = {name: tensor.to(self.x_vector.device) for name, tensor in vars(batch).items()}
        batch = Batch(**moved | {"x_vectors": self.x_vector.expand(len(batch.text), -1)})
        return code_losses(
            self.talker, talker_states(self.talker, batch), batch.targets, predictor_share
        )


def weight_counts(config: ModelConfig) -> tuple[int, int]:
    """Return the number of weights, and how many of them are trainable."""
    with torch.device("meta"):
        weights = list(TunableTalker(Talker(config), torch.zeros(config.talker.width)).parameters())
    return sum(w.numel() for w in weights), sum(w.numel() for w in weights if w.requires_grad)


def bytes_needed(config: ModelConfig, positions: int) -> float:
    """Estimate the memory of a training step over this many positions.

    It counts the weights in float32; a gradient, two moments and a bfloat16 copy of each trainable
    weight; and the activations that the backward pass keeps.
    """

    def activation_bytes(transformer: TransformerConfig) -> int:
        heads = (transformer.heads + transformer.kv_heads) * transformer.head_dim
        return (
            4 * transformer.layers * (6 * transformer.width + 4 * transformer.mlp_width + 5 * heads)
        )

    predicted = (
        PREDICTOR_SHARE
        * config.codebooks
        * (activation_bytes(config.predictor) + 12 * config.codebook_size)
    )
    weights, trainable = weight_counts(config)
    return (
        4 * weights
        + 14 * trainable
        + positions * (activation_bytes(config.talker) + predicted)
        + _OVERHEAD_BYTES
    )


def require_memory(name: str, config: ModelConfig, positions: int, device: torch.device) -> None:
    """Refuse to train if the device has less free memory than a step needs."""
    needed = bytes_needed(config, positions)
    free = free_bytes(device)
    if needed > free:
        smaller = "; lower --batch-frames" if bytes_needed(config, 200) < free else ""
        raise StudioError(
            f"There is not enough memory to train {name}: it needs about {needed / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB is free on the {device.type.upper()}{smaller}."
        )
