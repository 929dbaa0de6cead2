"""Compiles every kernel that a frame of the released shapes launches, for the given GPUs.

Run as `python -m tests.kernels.compile_kernels 75 90`. Triton's compiler needs no GPU, and a
process of its own, since the tests' process has Triton interpret.
"""

import sys
from types import SimpleNamespace

import torch
from torch import nn
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from studio.kernels.fused import FusedOperations
from studio.model.config import TransformerConfig
from studio.model.operations import LogitFilters
from studio.model.transformer import Transformer


def launch_a_frame(dtype):
    ops = FusedOperations()
    for width in (1024, 2048):
        config = TransformerConfig(1, width, 3 * width, 16, 8, 128, 1e-6, 1e6, qk_norm=True)
        transformer, head = (
            Transformer(config).to(dtype),
            nn.Linear(width, 2048, bias=False).to(dtype),
        )
        for rows in (1, 4):
            x = torch.zeros(rows, 2, width, dtype=dtype)
            transformer(
                x[:, :1],
                torch.ones(rows, 1, dtype=torch.long),
                transformer.new_kv_cache(rows, 512),
                ops,
            )
            if width == 1024:  # the code predictor
                transformer(x, 0, transformer.new_kv_cache(rows, 16), ops, head)
                logits = transformer(x[:, :1], 2, transformer.new_kv_cache(rows, 16), ops, head)
                ops.sample(
                    logits, torch.zeros(rows, 2048), LogitFilters([(0.9, 50, 1)] * rows, 2048)
                )
            else:  # the projection between the two, which has a bias
                ops.project(x[:, :1], nn.Linear(width, 1024).to(dtype))


def main():
    run, compiled = JITFunction.run, {}

    def compile_only(kernel, *args, warmup, **options):
        binary = run(kernel, *args, warmup=True, **options)
        compiled[binary.hash] = binary

    JITFunction.run = compile_only
    for capability in map(int, sys.argv[1:]):
        target = GPUTarget("cuda", capability, 32)
        driver.set_active(
            SimpleNamespace(
                get_current_device=lambda capability=capability: capability,
                get_current_stream=lambda _: 0,
                get_current_target=lambda target=target: target,
            )
        )
        compiled.clear()
        with torch.inference_mode():
            launch_a_frame(torch.bfloat16 if capability >= 80 else torch.float32)
        assert all(binary.asm["cubin"] for binary in compiled.values())
        assert all(f"sm_{capability}" in binary.asm["ptx"] for binary in compiled.values())
        names = sorted({binary.name for binary in compiled.values()})
        print(f"sm_{capability}: {len(compiled)} variants of {', '.join(names)}")


if __name__ == "__main__":
    main()
