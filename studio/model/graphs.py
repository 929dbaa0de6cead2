"""A CUDA graph replays a function with one launch in place of hundreds."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

import torch
from torch import Tensor

Tensors = dict[Any, Tensor]
Function = Callable[[Tensors], Tensors]


class Graphs:
    """This holds one function's CUDA graphs, one for each set of input shapes.

    The function must keep its shapes, read no value back from the device, and change outside
    tensors only in place. It is passed in at each call, so that this holds no reference to its
    owner and both can be freed at once.
    """

    def __init__(self, device: torch.device, stream: torch.cuda.Stream | None = None) -> None:
        self._device = device
        self._stream = stream
        self._captured: dict[Hashable, tuple[Tensors, Tensors, Any]] = {}
        self._pool: Any = None

    def run(self, function: Function, inputs: Tensors) -> Tensors:
        """Replay the graph for these shapes, or run eagerly and capture it. Results are copies."""
        shapes = tuple((name, tensor.shape) for name, tensor in inputs.items())
        if shapes not in self._captured:
            fixed = {name: tensor.to(self._device, copy=True) for name, tensor in inputs.items()}
            # This run also compiles and plans what a capture could not.
            results = _copies(function(dict(fixed)))
            graph, outputs = capture(lambda: function(dict(fixed)), self._stream, self._pool)
            self._captured[shapes] = (fixed, outputs, graph)
            self._pool = graph.pool()
            return results
        fixed, outputs, graph = self._captured[shapes]
        for name, tensor in inputs.items():
            fixed[name].copy_(tensor, non_blocking=True)
        graph.replay()
        return _copies(outputs)  # the graphs share their memory, so the next may overwrite it


def _copies(tensors: Tensors) -> Tensors:
    return {name: tensor.clone() for name, tensor in tensors.items()}


def capture(
    work: Callable[[], Tensors], stream: torch.cuda.Stream | None, pool: Any
) -> tuple[torch.cuda.CUDAGraph, Tensors]:
    """Record `work` as a CUDA graph, and return it with the tensors that replays write to."""
    graph = torch.cuda.CUDAGraph()
    # Graphs would otherwise share cuBLAS's scratch memory, and freeing one would free it under
    # the rest. Cleared on both sides, as torch's compiler does it, each graph has its own.
    torch._C._cuda_clearCublasWorkspaces()
    try:
        with (
            torch.cuda.stream(torch.cuda.current_stream()),  # a failed capture does not restore it
            torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"),
        ):
            return graph, work()
    finally:
        torch._C._cuda_clearCublasWorkspaces()


@cache
def codec_stream(device: torch.device) -> torch.cuda.Stream | None:
    """Return a high-priority CUDA stream, on which the codec overlaps the next decode step."""
    return torch.cuda.Stream(device, priority=-1) if device.type == "cuda" else None
