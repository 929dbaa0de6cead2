"""Prefill and the decode step turn prompts into frames of codes.

1. Prefill runs the talker over a prompt. That fills the KV cache and gives a hidden state.
2. Codebook 0 is sampled from the hidden state. If it is the EOS id, the take has ended.
3. The code predictor samples the other codebooks, one after another, which completes a frame.
4. The frame is fed back to the talker with the next text id, for a new hidden state and step 2.

`Prefill` is step 1, and `DecodeLoop` is the rest. In shapes, `row` is the batch dimension.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from studio.engine.prompt import Prompt, embed
from studio.engine.sampler import Sampler, StatisticsTensors
from studio.errors import FaultError
from studio.model.graphs import Graphs, Tensors
from studio.model.kv_cache import KVCache
from studio.model.operations import PLAIN, Operations
from studio.model.talker import Talker
from studio.take import StepStatistics

GRAPHED_LENGTHS = (32, 64, 128, 256, 512)  # a longer prompt keeps a GPU busy without a graph
_SPAN_STEP = 32  # attention reads the KV cache in steps of this many slots, so that shapes repeat


@dataclass(frozen=True)
class DecodeState:
    """A decode state is all that one row needs to carry on in any decode loop."""

    kv_cache: KVCache  # one row, with every slot filled
    hidden: Tensor  # [width], the talker's output at the last position
    trailing_text: Tensor  # [frame, width], added to the frames fed back; the last one repeats
    frames_fed: int = 0
    codes: Tensor | None = None  # [codebook], sampled and not yet fed back
    sampled_ids: Tensor | None = None  # [id], those that the repetition penalty applies to

    @property
    def length(self) -> int:
        """The talker has seen this many positions."""
        return self.kv_cache.slots

    @torch.inference_mode()
    def rewound(self, prompt_length: int, frames: list[list[int]]) -> DecodeState:
        """Return the state just after these frames were sampled, with its KV cache on the CPU."""
        assert self.sampled_ids is not None
        frames_fed = len(frames) - 1
        sampled_ids = torch.zeros_like(self.sampled_ids)
        sampled_ids[[codes[0] for codes in frames]] = True
        return replace(
            self,
            kv_cache=self.kv_cache.prefix(prompt_length + frames_fed).offloaded(),
            frames_fed=frames_fed,
            codes=torch.tensor(frames[-1]),
            sampled_ids=sampled_ids,
        )


class Prefill:
    """Prefill runs the talker over a whole prompt, before any frame is sampled."""

    def __init__(self, talker: Talker, graphed: bool, ops: Operations = PLAIN) -> None:
        self._talker = talker
        self._ops = ops
        self._device = talker.code_table.weight.device
        self._graphs = Graphs(self._device) if graphed else None

    def run_all(
        self, prompts: Sequence[Prompt], x_vectors: Sequence[Tensor | None]
    ) -> list[DecodeState]:
        """Prefill each distinct prompt once, by itself, so no row depends on its neighbours."""
        known: dict[tuple[object, ...], DecodeState] = {}
        states = []
        for prompt, x_vector in zip(prompts, x_vectors, strict=True):
            key = (id(x_vector), *(track.tobytes() for track in vars(prompt).values()))
            if key not in known:
                known[key] = self.run(prompt, x_vector)
            states.append(known[key])
        return states

    @torch.inference_mode()
    def run(self, prompt: Prompt, x_vector: Tensor | None) -> DecodeState:
        """Prefill one prompt. On a GPU it is padded to a length that has a CUDA graph."""
        length = len(prompt.text)
        trailing_text = self.embed_trailing_text(prompt)
        padded = next((n for n in GRAPHED_LENGTHS if n >= length and self._graphs), 0)
        tracks = np.column_stack([prompt.text, prompt.codes])  # [position, 1 + codebook]
        # Attention is causal, so padding at the end changes nothing before it.
        tracks = np.pad(tracks, ((0, max(padded - length, 0)), (0, 0)))
        if x_vector is None:
            x_vector = torch.zeros(1, trailing_text.shape[1], device=self._device)
        inputs = {"tracks": torch.from_numpy(tracks[None]), "x_vector": x_vector}
        if padded and self._graphs:
            outputs = self._graphs.run(self._forward, inputs)
        else:
            outputs = self._forward(inputs)
        kv_cache = KVCache(outputs["kv_cache"]).prefix(length)
        return DecodeState(kv_cache, outputs["hidden"][0, length - 1], trailing_text)

    @torch.inference_mode()
    def embed_trailing_text(self, prompt: Prompt) -> Tensor:
        """Return the [frame, width] vectors of the text that is fed in with the frames."""
        return self._talker.embed_text(torch.tensor(prompt.trailing_text, device=self._device))

    def _forward(self, inputs: Tensors) -> Tensors:
        talker = self._talker
        tracks = inputs["tracks"].to(self._device)
        x = embed(talker, tracks[..., 0], tracks[..., 1:], inputs["x_vector"])
        kv_cache = talker.transformer.new_kv_cache(1, tracks.shape[1])
        hidden = talker.transformer(x, 0, kv_cache, self._ops)
        return {"hidden": hidden, "kv_cache": kv_cache.tensor}


class DecodeLoop:
    """A decode loop samples one frame a step for a fixed number of rows.

    A step changes its tensors only in place and reads nothing back from the device, so a CUDA
    graph can replay it. Each step returns a tensor whose rows `unpack` reads.
    """

    @torch.inference_mode()
    def __init__(
        self, talker: Talker, sampler: Sampler, slots: int, ops: Operations, graphed: bool
    ) -> None:
        table = talker.code_table.weight  # gives the device and the dtype
        rows = sampler.rows
        width = table.shape[1]
        self.sampler = sampler.to(table.device)
        self.has_grown = False
        self._talker = talker
        self._ops = ops
        self._kv_cache = talker.transformer.new_kv_cache(rows, slots, ops.kv_cache_dtype)
        self._predictor_kv_cache = talker.code_predictor.transformer.new_kv_cache(
            rows, sampler.codebooks, ops.kv_cache_dtype
        )
        self._hidden = table.new_zeros(rows, width)
        self._trailing_text = table.new_zeros(rows, slots, width)
        self._codes = table.new_zeros(rows, sampler.codebooks, dtype=torch.long)
        self._frames_fed = table.new_zeros(rows, 1, dtype=torch.long)
        self._prompt_length = torch.zeros_like(self._frames_fed)
        self._last_text_index = torch.zeros_like(self._frames_fed)
        self._first_graphs = Graphs(table.device) if graphed else None
        self._next_graphs = Graphs(table.device) if graphed else None
        # The host keeps its own counts, so that it never has to wait for the device's.
        self._at_start: list[tuple[int, int, int]] = []  # length, frames fed, trailing text length
        self._steps = 0
        self._longest = 0

    @property
    def slots(self) -> int:
        """The KV cache holds this many positions for each row."""
        return self._kv_cache.slots

    @torch.inference_mode()
    def first_frame(self) -> Tensor:
        """Sample a frame from the hidden states that prefill left."""
        return self._run(self._sample_frame, self._first_graphs)

    @torch.inference_mode()
    def next_frame(self) -> Tensor:
        """Run one decode step, after doubling the KV cache if it is full."""
        self._steps += 1
        self._longest += 1
        if self._longest > self.slots:
            self.has_grown = True
            self._kv_cache = self._kv_cache.doubled()
            if self._next_graphs:  # they point at the old cache
                self._next_graphs = Graphs(self._hidden.device)
        return self._run(self._decode_step, self._next_graphs)

    def _decode_step(self) -> Tensor:
        talker = self._talker
        # Feed back the last frame: the sum of its codebooks' vectors, plus the next text vector.
        text_index = torch.minimum(self._frames_fed, self._last_text_index)  # [row, 1]
        text = self._trailing_text.take_along_dim(text_index[..., None], 1)  # [row, 1, width]
        x = talker.embed_codes(self._codes[:, None]) + text  # [row, 1, width]

        # The talker attends over the KV cache, and adds this position's keys and values to it.
        span = self.slots if self._next_graphs else -(-self._longest // _SPAN_STEP) * _SPAN_STEP
        kv_cache = self._ops.kv_cache_view(self._kv_cache, span)
        position = self._prompt_length + self._frames_fed  # [row, 1]
        self._hidden.copy_(talker.transformer(x, position, kv_cache, self._ops)[:, 0])
        self._frames_fed += 1
        return self._sample_frame()

    def _sample_frame(self) -> Tensor:
        talker = self._talker
        predictor = talker.code_predictor
        ops = self._ops
        noise = self.sampler.noise(self._frames_fed)  # [row, codebook, id]

        # Codebook 0 comes from the talker's own head, whose vocabulary includes EOS.
        logits = [ops.project(self._hidden, talker.codec_head)]  # each is [row, id]
        first, statistics = self.sampler.sample_first(logits[0], noise[:, 0], self._frames_fed)
        codes = [first]  # each is [row]

        # The code predictor starts a new sequence in every frame: the talker's hidden state,
        # and then the vector of each codebook's id as it is sampled.
        x = torch.stack([self._hidden, talker.code_table(first)], dim=1)  # [row, 2, width]
        heads_and_tables = zip(predictor.lm_head, predictor.embeddings, strict=True)
        for codebook, (head, table) in enumerate(heads_and_tables, 1):
            if isinstance(predictor.small_to_mtp_projection, nn.Linear):
                x = ops.project(x, predictor.small_to_mtp_projection)  # to the predictor's width
            length = codebook + 1
            kv_cache = ops.kv_cache_view(self._predictor_kv_cache, length)
            logits.append(predictor.transformer(x, length - x.shape[1], kv_cache, ops, head))
            codes.append(self.sampler.sample_residual(logits[-1], noise[:, codebook], ops))
            x = table(codes[-1])[:, None]  # [row, 1, width]
        torch.stack(codes, dim=1, out=self._codes)  # [row, codebook]

        # Everything goes into one tensor, so that the host waits for the device once a frame.
        is_finite = torch.cat(logits, dim=1).isfinite().all(-1)
        extras = torch.stack([value.float() for value in (is_finite, *statistics)], dim=1)
        return torch.cat([self._codes.float(), extras], dim=1)  # [row, codebook + 1 + statistic]

    @staticmethod
    def _run(step: Callable[[], Tensor], graphs: Graphs | None) -> Tensor:
        return graphs.run(lambda _: {"frame": step()}, {})["frame"] if graphs else step()

    @torch.inference_mode()
    def start(self, sampler: Sampler, states: Sequence[DecodeState]) -> None:
        """Copy in the rows' states and sampling settings. The sampler's shape must be unchanged."""
        for ours, theirs in zip(self.sampler.buffers(), sampler.buffers(), strict=True):
            ours.copy_(theirs, non_blocking=True)
        for row, state in enumerate(states):
            self._kv_cache.write_row(row, state.kv_cache)
            self._hidden[row] = state.hidden
            self._trailing_text[row, : len(state.trailing_text)] = state.trailing_text
            self._frames_fed[row].fill_(state.frames_fed)
            self._prompt_length[row].fill_(state.length - state.frames_fed)
            self._last_text_index[row].fill_(len(state.trailing_text) - 1)
            if state.codes is not None and state.sampled_ids is not None:
                self._codes[row] = state.codes
                self.sampler.sampled_ids[row] = state.sampled_ids
        self._at_start = [(s.length, s.frames_fed, len(s.trailing_text)) for s in states]
        self._steps = 0
        self._longest = max(state.length for state in states)

    @torch.inference_mode()
    def state_of(self, row: int, copy: bool) -> DecodeState:
        """Return a row's state. Unless it is copied, it is valid only until this loop moves on."""

        def kept(tensor: Tensor) -> Tensor:
            return tensor.clone() if copy else tensor

        length, frames_fed, text_length = self._at_start[row]
        kv_cache = self._kv_cache.row(row, length + self._steps)
        return DecodeState(
            kv_cache=kv_cache.clone() if copy else kv_cache,
            hidden=kept(self._hidden[row]),
            trailing_text=kept(self._trailing_text[row, :text_length]),
            frames_fed=frames_fed + self._steps,
            codes=kept(self._codes[row]),
            sampled_ids=kept(self.sampler.sampled_ids[row]),
        )

    @torch.inference_mode()
    def clear(self) -> None:
        """Zero the KV caches, since a NaN left in a masked slot would spoil the next take."""
        self._kv_cache.clear()
        self._predictor_kv_cache.clear()


def unpack(values: list[float]) -> tuple[list[int], StepStatistics]:
    """Split one row of a step's result into its codes and the statistics of codebook 0."""
    codebooks = len(values) - len(StatisticsTensors._fields) - 1
    is_finite, masked, removed, unmasked_id, eos_log_probability, eos_rank = values[codebooks:]
    if not is_finite:
        raise FaultError("The model computed a NaN or an infinity; its weights may be damaged.")
    eos_suppressed = eos_log_probability == -math.inf
    return [int(code) for code in values[:codebooks]], StepStatistics(
        masked=bool(masked),
        mask_removed=removed,
        unmasked_id=int(unmasked_id),
        stop_probability=None if eos_suppressed else math.exp(eos_log_probability),
        stop_rank=None if eos_suppressed else int(eos_rank),
    )
