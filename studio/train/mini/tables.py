"""This module learns embeddings and heads as linear maps of the codec's own vectors.

Ids that sound alike then start alike and stay alike, which a small corpus could not achieve.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from studio.model.quantizer import SplitQuantizer
from studio.model.talker import Talker

_COMPONENTS = 96


class _FromFeatures(nn.Module):
    features: Tensor

    def __init__(self, features: Tensor, weight: Tensor, scale: float, free: bool) -> None:
        super().__init__()
        self.register_buffer("features", F.pad(features, (0, 0, 0, len(weight) - len(features))))
        self.map = nn.Parameter(torch.randn(features.shape[1], weight.shape[1]) * scale)
        self.free = free

    def forward(self, weight: Tensor) -> Tensor:
        mapped = (self.features @ self.map).float()
        return mapped + weight if self.free else mapped


class _SharedRows(nn.Module):
    def __init__(self, rows: list[int]) -> None:
        super().__init__()
        self.rows = rows

    def forward(self, weight: Tensor) -> Tensor:
        return weight[self.rows]


def _features(vectors: Tensor, ids: Tensor) -> Tensor:
    """Return principal components, with the squared length and log frequency as bias terms."""
    left, strengths, _ = torch.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    components = (left * strengths.sqrt())[:, :_COMPONENTS]
    frequency = torch.bincount(ids, minlength=len(vectors)).add(0.5).log()
    extras = torch.stack([vectors.square().sum(1), frequency], dim=1)
    return torch.cat([components / components.std(), (extras - extras.mean(0)) / extras.std(0)], 1)


def tie_tables(
    talker: Talker, quantizer: SplitQuantizer, codes: Tensor, read_as: list[int]
) -> None:
    """Parametrise the code tables and heads by the codec's vectors, and share text embeddings."""
    predictor = talker.code_predictor
    tables = [talker.code_table, *predictor.embeddings]
    heads = [talker.codec_head, *predictor.lm_head]
    for index, (table, head) in enumerate(zip(tables, heads, strict=True)):
        book = quantizer.acoustic.codebook(index - 1) if index else quantizer.semantic.codebook(0)
        features = _features(book(), codes[:, index])
        for module, scale in ((table, 0.03 * 0.75**index), (head, 0.002)):
            weight = module.get_parameter("weight").requires_grad_(index == 0)
            nn.init.zeros_(weight)
            if module is talker.code_table:  # the control ids have no codec vector
                nn.init.normal_(weight[len(features) :], std=0.3)
            tied = _FromFeatures(features, weight, scale, free=index == 0)
            parametrize.register_parametrization(module, "weight", tied)
    nn.init.normal_(talker.text_table.weight, std=2.0)
    parametrize.register_parametrization(talker.text_table, "weight", _SharedRows(read_as))


def untie_tables(talker: Talker) -> None:
    """Replace every parametrisation by its current value, which leaves plain tables."""
    for module in list(talker.modules()):
        if parametrize.is_parametrized(module):
            parametrize.remove_parametrizations(module, "weight")
