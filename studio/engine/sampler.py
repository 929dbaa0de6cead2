"""The sampler picks ids by Gumbel-max, after the same steps as the official code.

Those are the repetition penalty, suppressed ids, temperature, top-k and top-p, in that order.
The noise depends on (seed, frame, codebook, id) and nothing else, so two requests that differ
only in their silence mask sample alike until the mask removes an id that would have won.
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
from studio.request import MAX_FRAMES, Options, Sampling

_CONTROL_IDS = 1024  # the top of the talker's vocabulary, never sampled except for EOS
_FRAMES_BEFORE_EOS = 2


class StatisticsTensors(NamedTuple):
    """These tensors hold a value for each row, and become `StepStatistics` on the host."""

    masked: Tensor
    mask_removed: Tensor
    unmasked_id: Tensor
    eos_log_probability: Tensor
    eos_rank: Tensor


class Sampler(nn.Module):
    """A sampler holds one batch's settings and history. It never syncs with the device."""

    def __init__(
        self, requests: Sequence[Options], config: ModelConfig, silence_ids: Collection[int]
    ) -> None:
        super().__init__()
        size = config.talker_vocabulary
        self._eos_id = config.ids.eos
        self.rows = len(requests)
        self.codebooks = config.codebooks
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
        """This key is equal for samplers which differ only in their buffers' values."""
        return self.rows, *((c.most_kept, c.has_top_p) for c in (self._first, self._residual))

    def noise(self, frame: Tensor) -> Tensor:
        """Return [row, codebook, id] Gumbel noise for the rows' [row, 1] frame numbers."""
        id_keys = _id_keys(self.codebooks, len(self._is_eos), frame.device)
        bits = _scramble(_scramble(self._keys ^ _scramble(frame + 1))[..., None] ^ id_keys)
        uniform = ((bits >> 9) + 0.5) / 2**23  # 23 bits and a half are exact in float32
        return -(-uniform.log()).log() * self._noise_scale[..., None]

    def sample_first(
        self, logits: Tensor, noise: Tensor, frame: Tensor
    ) -> tuple[Tensor, StatisticsTensors]:
        """Sample codebook 0 from [row, id] logits, and measure the silence mask and EOS."""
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

        kept = self._first.top_k_top_p(scaled)
        kept_unmasked = self._first.top_k_top_p(unmasked)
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
        """Sample one of the other codebooks from the code predictor's [row, id] logits."""
        return ops.sample(logits, noise[:, : logits.shape[1]], self._residual)


def first_eos_frame(request: Options) -> int:
    """Return the first frame at which EOS may be sampled."""
    return max(_FRAMES_BEFORE_EOS, min(-(-request.hold_stop_ms // FRAME_MS), MAX_FRAMES))


@cache
def _id_keys(codebooks: int, size: int, device: torch.device) -> Tensor:
    return _scramble(torch.arange(codebooks)[:, None] << 16 | torch.arange(size)).to(device)


def _scramble(x: Tensor) -> Tensor:
    """Hash 32-bit integers. The multipliers are under 2**31, so int64 never overflows."""
    x = (x ^ x >> 16) * 0x21F0AAAD & 0xFFFFFFFF
    x = (x ^ x >> 15) * 0x735A2D97 & 0xFFFFFFFF
    return x ^ x >> 15
