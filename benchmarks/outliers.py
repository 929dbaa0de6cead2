"""What int8 costs a trained transformer that has outliers: python -m benchmarks.outliers

`mini` is too small to have any. SmolLM2 has the talker's architecture, and activations over 20,000.
"""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.precision import distance
from benchmarks.scoring import SENTENCES
from studio.kernels.packed import IntegerLinear

_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def in_int8(model: Any, rounds_activations: bool) -> Any:
    """Return a copy whose layers have int8 weights, and run the kernel or else float32."""
    model = deepcopy(model)
    for parent in list(model.model.layers.modules()):
        for name, linear in parent.named_children():
            if isinstance(linear, nn.Linear):
                packed = IntegerLinear(linear, np.int8)
                packed.pack(linear.weight, linear.bias)
                linear.weight.copy_(packed(torch.eye(linear.in_features)).T)
                setattr(parent, name, packed if rounds_activations else linear)
    return model


@torch.inference_mode()
def main() -> None:
    """Print the teacher-forced KL divergence from float32, and how often the top token agrees."""
    exact = AutoModelForCausalLM.from_pretrained(_MODEL, dtype=torch.float32)
    ids = AutoTokenizer.from_pretrained(_MODEL)(" ".join(SENTENCES), return_tensors="pt").input_ids

    def log_probabilities(model: Any) -> Tensor:
        return model(ids).logits[0].float().log_softmax(-1)

    reference = log_probabilities(exact)
    print(f"| Over {len(reference)} tokens | KL in nats | Same top token |\n|---|---|---|")
    for name, model in {
        "int8 weights, float32 activations": in_int8(exact, False),
        "int8 weights, int16 activations": in_int8(exact, True),
        "bfloat16": deepcopy(exact).bfloat16(),
    }.items():
        divergence, same = distance(reference, log_probabilities(model))
        print(f"| {name} | {divergence:.4f} | {same:.1%} |", flush=True)


if __name__ == "__main__":
    main()
