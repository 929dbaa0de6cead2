"""Runs a function as a CUDA graph: one launch in place of hundreds."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

import torch
from torch import Tensor

Tensors = dict[Any, Tensor]
Function = Callable[[Tensors], Tensors]


class Graphs:
    """One function's graphs: one for each set of input shapes, captured at its first call.

    The function must keep its shapes, read no value back from the device, and change outside
    tensors only in place. It is handed over at each call, so that holding no reference to its
    owner lets both be freed at once.
    """

    def __init__(self, device: torch.device, stream: torch.cuda.Stream | None = None) -> None:
        self._device, self._stream = device, stream
        self._captured: dict[Hashable, tuple[Tensors, Tensors, Any]] = {}
        self._pool: Any = None

    def run(self, function: Function, inputs: Tensors) -> Tensors:
        """The results are the caller's to keep."""
        shapes = tuple((name, tensor.shape) for name, tensor in inputs.items())
        if shapes not in self._captured:
            fixed = {name: tensor.to(self._device, copy=True) for name, tensor in inputs.items()}
            # This run also compiles and plans what a capture could not.
            results = _copies(function(dict(fixed)))
            graph, outputs = capture(lambda: function(dict(fixed)), self._stream, self._pool)
            self._captured[shapes], self._pool = (fixed, outputs, graph), graph.pool()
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
    """Lets the codec run beside the next frame, and ahead of it, as someone waits to hear it."""
    return torch.cuda.Stream(device, priority=-1) if device.type == "cuda" else None
