"""The talker's reading of a prompt, before any frame is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from studio.engine.prompt import Prompt, embed
from studio.model.graphs import Graphs, Tensors
from studio.model.talker import Talker

GRAPHED_LENGTHS = (32, 64, 128, 256, 512)  # a longer prompt keeps a GPU busy without a graph


@dataclass(frozen=True)
class RowState:
    """All that a row needs to carry on in any loop."""

    cache: Tensor  # [layer, keys then values, position, head_dim]
    hidden: Tensor  # the last position's state
    later_text: Tensor  # [frame, width]; the last one repeats
    fed: int = 0  # frames
    codes: Tensor | None = None  # drawn, and not yet fed back
    drawn: Tensor | None = None  # the codebook-0 ids so far, for the repetition penalty

    @property
    def length(self) -> int:
        return self.cache.shape[-2]

    @torch.inference_mode()
    def at(self, prompt_length: int, frames: list[list[int]]) -> RowState:
        """As it was when these frames had been drawn, with its cache off the device."""
        assert self.drawn is not None
        fed, drawn = len(frames) - 1, torch.zeros_like(self.drawn)
        drawn[[codes[0] for codes in frames]] = True
        cache = self.cache[..., : prompt_length + fed, :].to("cpu", copy=True)
        return replace(self, cache=cache, fed=fed, codes=torch.tensor(frames[-1]), drawn=drawn)


class Prefill:
    def __init__(self, talker: Talker, graphed: bool) -> None:
        self._talker, self._device = talker, talker.code_table.weight.device
        self._graphs = Graphs(self._device) if graphed else None

    def read_all(
        self, prompts: Sequence[Prompt], x_vectors: Sequence[Tensor | None]
    ) -> list[RowState]:
        """One by one, so that no row depends on its neighbours. Equal prompts are read once."""
        known: dict[tuple[object, ...], RowState] = {}
        states = []
        for prompt, x_vector in zip(prompts, x_vectors, strict=True):
            key = (id(x_vector), *(track.tobytes() for track in vars(prompt).values()))
            if key not in known:
                known[key] = self.read(prompt, x_vector)
            states.append(known[key])
        return states

    @torch.inference_mode()
    def read(self, prompt: Prompt, x_vector: Tensor | None) -> RowState:
        length, later_text = len(prompt.text), self.later_text(prompt)
        padded = next((n for n in GRAPHED_LENGTHS if n >= length and self._graphs), 0)
        # Attention is causal, so what pads the end changes nothing before it.
        tracks = np.column_stack([prompt.text, prompt.codes])
        tracks = np.pad(tracks, ((0, max(padded - length, 0)), (0, 0)))
        if x_vector is None:
            x_vector = torch.zeros(1, later_text.shape[1], device=self._device)
        inputs = {"tracks": torch.from_numpy(tracks[None]), "x_vector": x_vector}
        read = self._graphs.run(self._run, inputs) if padded and self._graphs else self._run(inputs)
        return RowState(read["cache"][:, 0, :, :length], read["states"][0, length - 1], later_text)

    @torch.inference_mode()
    def later_text(self, prompt: Prompt) -> Tensor:
        return self._talker.embed_text(torch.tensor(prompt.later_text, device=self._device))

    def _run(self, inputs: Tensors) -> Tensors:
        tracks, stack = inputs["tracks"].to(self._device), self._talker.transformer
        vectors = embed(self._talker, tracks[..., 0], tracks[..., 1:], inputs["x_vector"])
        cache = stack.new_cache(1, tracks.shape[1])
        return {"states": stack(vectors, 0, cache), "cache": cache}
