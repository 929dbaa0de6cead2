"""A transformer's blocks are recorded once as a list of kernel calls, which decode steps replay.

Going through torch's modules and tensors for each of its 500 calls would add a sixth to a frame.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from studio.kernels import product
from studio.kernels.packed import NO_RESIDUAL, IntegerLinear, gain_and_eps
from studio.kernels.threads import one_at_a_time
from studio.model.operations import HeadNorms, Operations

Attend = Callable[[np.ndarray, list[np.ndarray], int], np.ndarray]  # of qkv, its gains and a layer
Step = Callable[[list[np.ndarray], Attend], np.ndarray]


class Recording(Operations):
    """As the blocks' operations, this passes them numbers that stand for the steps' results."""

    def __init__(self, blocks: nn.ModuleList) -> None:
        self._steps: list[Step] = []
        self._output = 0  # which stands for the input
        for layer, block in enumerate(blocks):
            self._output = block(self._output, self, layer, self)

    def replay(self, x: np.ndarray, attend: Attend) -> np.ndarray:
        """Run the blocks on a [row and token, width] array."""
        results = [x]
        with one_at_a_time():
            for step in self._steps:
                results.append(step(results, attend))
        return results[self._output]

    def project(
        self,
        x: Any,
        linear: nn.Linear,
        norm: nn.Module | None = None,
        gated: bool = False,
        onto: Any = None,
    ) -> Any:
        """Record a projection."""
        assert isinstance(linear, IntegerLinear)
        fixed = *linear.packed.operands, *gain_and_eps(norm), gated

        def step(results: list[np.ndarray], _: Attend) -> np.ndarray:
            return product.project(
                results[x], *fixed, NO_RESIDUAL if onto is None else results[onto]
            )

        return self._record(step)

    def attend(self, qkv: Any, norms: HeadNorms, layer: Any) -> Any:
        """Record a layer's attention."""
        gains = [gain_and_eps(norm)[0] for norm in norms]
        return self._record(lambda results, attend: attend(results[qkv], gains, layer))

    def _record(self, step: Step) -> int:
        self._steps.append(step)
        return len(self._steps)
