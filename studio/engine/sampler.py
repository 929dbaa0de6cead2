"""Draws ids by Gumbel-max, in the official order of penalty, bars, temperature, top-k and top-p.

The noise depends on (seed, frame, codebook, id) and nothing else, so two requests
that differ only in their mask draw alike until the mask turns an id away.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from studio.audio import FRAME_MS
from studio.errors import StudioError
from studio.model.config import ModelConfig
from studio.model.operations import PLAIN, LogitFilters, Operations, column
from studio.request import MAX_FRAMES, Request, Sampling

_CONTROL_IDS = 1024  # the top of the talker's vocabulary, never sampled except for EOS
_FRAMES_BEFORE_EOS = 2


class StatisticsTensors(NamedTuple):
    """What the trace records of a codebook-0 draw, one value a row."""

    masked: Tensor
    mask_removed: Tensor
    unmasked_id: Tensor
    eos_log_probability: Tensor
    eos_rank: Tensor


class Sampler(nn.Module):
    """The sampling state of one batch, built on the CPU. No method reads a value back."""

    def __init__(
        self, requests: Sequence[Request], config: ModelConfig, silence_ids: Collection[int]
    ) -> None:
        super().__init__()
        size, self._eos_id = config.talker_vocabulary, config.ids.stop
        self.rows, self.codebooks = len(requests), config.codebooks
        settings = [request.sampling or Sampling() for request in requests]
        self._first = LogitFilters([(s.temperature, s.top_k, s.top_p) for s in settings], size)
        self._residual = LogitFilters(
            [(s.predictor_temperature, s.predictor_top_k, s.predictor_top_p) for s in settings],
            config.codebook_size,
        )
        self._penalty = column([s.repetition_penalty for s in settings], torch.float32)
        self.sampled_ids = nn.Buffer(torch.zeros(self.rows, size, dtype=torch.bool))

        ids = torch.arange(size)
        self._is_eos = nn.Buffer(ids == self._eos_id)
        self._is_control = nn.Buffer((ids >= size - _CONTROL_IDS) & ~self._is_eos)
        self._eos_from = column([first_eos_frame(request) for request in requests], torch.long)
        self._mask_frames = column([request.mask_frames or 0 for request in requests], torch.long)
        self._mask = nn.Buffer(torch.zeros_like(self.sampled_ids))
        for mask, request in zip(self._mask, requests, strict=True):
            masked = {*silence_ids, *request.extra_mask_ids}
            mask[list(masked)] = True
            if request.mask_frames and masked.issuperset(range(size - _CONTROL_IDS)):
                raise StudioError("The silence mask covers every id, so no frame can be sampled.")

        keys = [int(np.random.SeedSequence(r.seed).generate_state(1)[0]) for r in requests]
        self._keys = column(keys, torch.long)
        self._noise_scale = column([not request.greedy for request in requests], torch.float32)

    @property
    def shape(self) -> Hashable:
        """Samplers of one shape run the same operations, and differ only in their buffers."""
        return self.rows, *((c.most_kept, c.has_top_p) for c in (self._first, self._residual))

    def noise(self, frame: Tensor) -> Tensor:
        """Gumbel noise, [row, codebook, id], for each row's frame number, [row, 1]."""
        id_keys = _id_keys(self.codebooks, len(self._is_eos), frame.device)
        bits = _scramble(_scramble(self._keys ^ _scramble(frame + 1))[..., None] ^ id_keys)
        uniform = ((bits >> 9) + 0.5) / 2**23  # 23 bits and a half are exact in float32
        return -(-uniform.log()).log() * self._noise_scale[..., None]

    def sample_first(
        self, logits: Tensor, noise: Tensor, frame: Tensor
    ) -> tuple[Tensor, StatisticsTensors]:
        logits = logits.float()
        penalised = torch.where(logits < 0, logits * self._penalty, logits / self._penalty)
        suppressed = self._is_control | (self._is_eos & (frame < self._eos_from))
        allowed = torch.where(self.sampled_ids, penalised, logits).masked_fill(
            suppressed, -torch.inf
        )
        unmasked = allowed / self._first.temperature
        masking = frame < self._mask_frames
        mask = self._mask & masking
        scaled = unmasked.masked_fill(mask, -torch.inf)

        kept, kept_unmasked = self._first.top_k_top_p(scaled), self._first.top_k_top_p(unmasked)
        ids = (kept + noise).argmax(-1)
        self.sampled_ids.scatter_(1, ids[:, None], True)
        eos = scaled[:, self._eos_id]
        return ids, StatisticsTensors(
            masked=masking[:, 0],
            mask_removed=(kept_unmasked.softmax(-1) * mask).sum(-1),
            unmasked_id=(kept_unmasked + noise).argmax(-1),
            eos_log_probability=eos - kept.logsumexp(-1),
            eos_rank=(scaled > eos[:, None]).sum(-1) + 1,
        )

    def sample_residual(self, logits: Tensor, noise: Tensor, ops: Operations = PLAIN) -> Tensor:
        return ops.sample(logits, noise[:, : logits.shape[1]], self._residual)


def first_eos_frame(request: Request) -> int:
    return max(_FRAMES_BEFORE_EOS, min(-(-request.hold_stop_ms // FRAME_MS), MAX_FRAMES))


@cache
def _id_keys(codebooks: int, size: int, device: torch.device) -> Tensor:
    return _scramble(torch.arange(codebooks)[:, None] << 16 | torch.arange(size)).to(device)


def _scramble(x: Tensor) -> Tensor:
    """A 32-bit integer hash. Its multipliers are under 2**31, so int64 never overflows."""
    x = (x ^ x >> 16) * 0x21F0AAAD & 0xFFFFFFFF
    x = (x ^ x >> 15) * 0x735A2D97 & 0xFFFFFFFF
    return x ^ x >> 15
