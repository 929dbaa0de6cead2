"""The frame loop of a batch: feed back the last frame, and draw the next."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from studio.engine.prefill import RowState
from studio.engine.sampler import Observation, Sampler
from studio.errors import FaultError
from studio.model.graphs import Graphs, Tensors
from studio.model.operations import Operations
from studio.model.talker import Talker
from studio.take import StepStatistics

_SPAN_STEP = 32  # attention reads the cache in steps of this many slots, so that shapes repeat


class FrameLoop:
    """All its state is in tensors that stay where they are, so a graph can replay a frame."""

    @torch.inference_mode()
    def __init__(
        self, talker: Talker, sampler: Sampler, slots: int, ops: Operations, graphed: bool
    ) -> None:
        like, rows, codebooks = talker.code_table.weight, sampler.rows, sampler.codebooks
        self._talker, self.sampler, self._ops = talker, sampler.to(like.device), ops
        self._cache = talker.transformer.new_cache(rows, slots, ops.cache_dtype)
        self._predictor_cache = talker.code_predictor.transformer.new_cache(
            rows, codebooks, ops.cache_dtype
        )
        self._hidden = like.new_zeros(rows, like.shape[1])
        self._later_text = like.new_zeros(rows, slots, like.shape[1])
        self._codes = like.new_zeros(rows, codebooks, dtype=torch.long)
        self._frame, self._prompt_length, self._last_text = like.new_zeros(
            3, rows, 1, dtype=torch.long
        )
        self._started: list[tuple[int, int, int]] = []  # each row's length, frames and text
        self._steps, self._longest, self.grown = 0, 0, False
        self._graphs = (Graphs(like.device), Graphs(like.device)) if graphed else None

    @property
    def slots(self) -> int:
        return self._cache.shape[-2]

    @torch.inference_mode()
    def start(self, sampler: Sampler, states: Sequence[RowState]) -> None:
        """Seat rows, whose sampler has the shape of the one that built this loop."""
        for ours, theirs in zip(self.sampler.buffers(), sampler.buffers(), strict=True):
            ours.copy_(theirs, non_blocking=True)
        for row, state in enumerate(states):
            self._cache[:, row, :, : state.length] = state.cache
            self._hidden[row] = state.hidden
            self._later_text[row, : len(state.later_text)] = state.later_text
            self._frame[row].fill_(state.fed)
            self._prompt_length[row].fill_(state.length - state.fed)
            self._last_text[row].fill_(len(state.later_text) - 1)
            if state.codes is not None and state.drawn is not None:
                self._codes[row], self.sampler.drawn[row] = state.codes, state.drawn
        self._started = [(state.length, state.fed, len(state.later_text)) for state in states]
        self._steps, self._longest = 0, max(state.length for state in states)

    @torch.inference_mode()
    def state_of(self, row: int, copy: bool) -> RowState:
        """Unless copied, it is a view, which lasts until this loop moves on."""
        length, fed, text = self._started[row]
        cache = self._cache[:, row, :, : length + self._steps]
        parts = [cache, self._hidden[row], self._later_text[row, :text]]
        parts += [self._codes[row], self.sampler.drawn[row]]
        cache, hidden, later_text, codes, drawn = (p.clone() if copy else p for p in parts)
        return RowState(cache, hidden, later_text, fed + self._steps, codes, drawn)

    @torch.inference_mode()
    def clear(self) -> None:
        """Attention multiplies even what it hides, so one take's NaN would reach the next."""
        self._cache.zero_()
        self._predictor_cache.zero_()

    @torch.inference_mode()
    def first_frame(self) -> Tensor:
        return self._run(self._draw, 0)

    @torch.inference_mode()
    def next_frame(self) -> Tensor:
        self._steps, self._longest = self._steps + 1, self._longest + 1
        if self._longest > self.slots:
            self.grown = True
            self._cache = F.pad(self._cache, (0, 0, 0, self.slots))
            self._graphs = self._graphs and (self._graphs[0], Graphs(self._cache.device))
        return self._run(self._feed_and_draw, 1)

    def _run(self, step: Callable[[], Tensor], graph: int) -> Tensor:
        def function(_: Tensors) -> Tensors:
            return {"drawn": step()}

        return self._graphs[graph].run(function, {})["drawn"] if self._graphs else step()

    def _feed_and_draw(self) -> Tensor:
        due = torch.minimum(self._frame, self._last_text)[..., None]
        x = self._talker.embed_codes(self._codes[:, None]) + self._later_text.take_along_dim(due, 1)
        span = self.slots if self._graphs else -(-self._longest // _SPAN_STEP) * _SPAN_STEP
        position, cache = self._prompt_length + self._frame, self._ops.reading(self._cache, span)
        self._hidden.copy_(self._talker.transformer(x, position, cache, self._ops)[:, 0])
        self._frame += 1
        return self._draw()

    def _draw(self) -> Tensor:
        """For each row: its codes, whether its logits were finite, and its Observation."""
        talker, sampler, ops = self._talker, self.sampler, self._ops
        noise = sampler.noise(self._frame)
        seen = [ops.project(self._hidden, talker.codec_head)]
        first, observation = sampler.draw_first(seen[0], noise[:, 0], self._frame)

        def choose(codebook: int, logits: Tensor) -> Tensor:
            seen.append(logits)
            return sampler.draw_later(logits, noise[:, codebook], ops)

        later = talker.code_predictor.draw(
            self._hidden, talker.code_table(first), self._predictor_cache, choose, ops
        )
        torch.stack([first, *later], dim=1, out=self._codes)
        facts = [torch.cat(seen, dim=1).isfinite().all(-1), *observation]
        return torch.cat([self._codes.float(), torch.stack([f.float() for f in facts], 1)], dim=1)


def unpack(row: list[float]) -> tuple[list[int], StepStatistics]:
    """One row's codes, and what the sampler saw in drawing the first of them."""
    codes = len(row) - len(Observation._fields) - 1
    finite, masked, removed, unmasked_id, log_stop, rank = row[codes:]
    if not finite:
        raise FaultError("The model computed a NaN or an infinity; its weights may be damaged.")
    barred = log_stop == -math.inf
    return [int(code) for code in row[:codes]], StepStatistics(
        masked=bool(masked),
        mask_removed=removed,
        unmasked_id=int(unmasked_id),
        stop_probability=None if barred else math.exp(log_stop),
        stop_rank=None if barred else int(rank),
    )
