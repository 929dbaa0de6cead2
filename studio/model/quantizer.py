"""Both codecs use split residual vector quantisation (RVQ), with one semantic codebook."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MIN_USAGE = 1e-5


class Codebook(nn.Module):
    """A codebook stores its vectors as training left them: a running sum and a usage count."""

    def __init__(self, size: int, dim: int, flagged: bool) -> None:
        super().__init__()
        self.embed_sum = nn.Parameter(torch.zeros(size, dim))
        self.cluster_usage = nn.Parameter(torch.ones(size))
        if flagged:  # unused, but Mimi's files hold it
            self.initialized = nn.Parameter(torch.ones(1))

    def forward(self, ids: Tensor | slice = slice(None)) -> Tensor:
        """Return the vectors of these ids or, by default, of all ids."""
        return self.embed_sum[ids] / self.cluster_usage[ids].clamp(min=_MIN_USAGE)[..., None]


class ResidualQuantizer(nn.Module):
    """Each of its codebooks quantises what the ones before it left over."""

    def __init__(self, count: int, size: int, dim: int, width: int, flagged: bool) -> None:
        super().__init__()
        self.input_proj = nn.Conv1d(width, dim, 1, bias=False)
        self.output_proj = nn.Conv1d(dim, width, 1, bias=False)
        self.layers = nn.ModuleList(
            nn.ModuleDict({"codebook": Codebook(size, dim, flagged)}) for _ in range(count)
        )

    def codebook(self, index: int) -> nn.Module:
        """Return the codebook at this depth, counting from 0."""
        return self.layers.get_submodule(f"{index}.codebook")

    def encode(self, x: Tensor, count: int) -> list[Tensor]:
        """Return the nearest [batch, frame] ids in each of the first `count` codebooks."""
        residual = F.linear(x, self.input_proj.weight[..., 0])
        codes = []
        for index in range(count):
            vectors = self.codebook(index)()
            codes.append(torch.cdist(residual, vectors[None]).argmin(-1))
            residual = residual - vectors[codes[-1]]
        return codes

    def decode(self, codes: Tensor) -> Tensor:
        """Sum the vectors of [batch, frame, codebook] codes, and project them to the width."""
        vectors = [self.codebook(index)(ids) for index, ids in enumerate(codes.unbind(-1))]
        return F.linear(torch.stack(vectors).sum(0), self.output_proj.weight[..., 0])


class SplitQuantizer(nn.Module):
    """The semantic codebook 0 and the acoustic codebooks each quantise the same input."""

    def __init__(self, count: int, size: int, dim: int, width: int, flagged: bool) -> None:
        super().__init__()
        self.shape = (count, size)
        self.semantic = ResidualQuantizer(1, size, dim, width, flagged)
        self.acoustic = ResidualQuantizer(count - 1, size, dim, width, flagged)

    def encode(self, x: Tensor, count: int) -> Tensor:
        """Encode [batch, frame, width] as the first `count` codes of each frame."""
        return torch.stack(self.semantic.encode(x, 1) + self.acoustic.encode(x, count - 1), dim=-1)

    def decode(self, codes: Tensor) -> Tensor:
        """Decode [batch, frame, codebook] codes to [batch, frame, width]."""
        return self.semantic.decode(codes[..., :1]) + self.acoustic.decode(codes[..., 1:])
