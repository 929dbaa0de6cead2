"""Weights move between modules and safetensors files here, under the files' own names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from studio.errors import CheckpointError

ModuleT = TypeVar("ModuleT", bound=nn.Module)
_PIECE_VALUES = 2**24


class FusedLinear(nn.Linear):
    """This runs as one product several projections that a checkpoint stores apart."""

    def __init__(self, inputs: int, **parts: int) -> None:
        super().__init__(inputs, sum(parts.values()), bias=False)
        self.parts = parts


class PackedLinear(nn.Linear):
    """This projection quantises its weights to one byte each, once they have been loaded."""

    def pack(self) -> None:
        """Replace the loaded floating-point weights with their quantised form."""
        raise NotImplementedError


def stored_tensors(module: nn.Module) -> dict[str, Tensor]:
    """Return views of a module's tensors, named and split as its checkpoint stores them.

    A module's `stored_as`, if it has one, maps pieces of its own names to the file's.
    """
    tensors = {name: value.detach() for name, value in module.named_parameters(recurse=False)}
    for child_name, child in module.named_children():
        if parts := getattr(child, "parts", None):
            pieces = child.get_parameter("weight").detach().split(list(parts.values()))
            tensors |= {f"{n}.weight": p for n, p in zip(parts, pieces, strict=True)}
        else:
            tensors |= {f"{child_name}.{n}": t for n, t in stored_tensors(child).items()}
    for ours, theirs in getattr(module, "stored_as", {}).items():
        tensors = {name.replace(ours, theirs): value for name, value in tensors.items()}
    return tensors


def check_shapes(module: nn.Module, found: Mapping[str, tuple[int, ...]], file: Path) -> None:
    """Refuse a missing, extra or misshapen tensor by name."""
    wanted = {name: tuple(value.shape) for name, value in stored_tensors(module).items()}
    faults = [f"lacks the tensor {name}" for name in wanted if name not in found]
    faults += [f"has an unexpected tensor {name}" for name in found if name not in wanted]
    faults += [
        f"stores {name} as {list(found[name])} where its config needs {list(shape)}"
        for name, shape in wanted.items()
        if found.get(name, shape) != shape
    ]
    if faults:
        others = f" (and {len(faults) - 1} more tensors are wrong)" if faults[1:] else ""
        raise CheckpointError(f"{file} {faults[0]}{others}.")


def load_weights(
    module: ModuleT,
    file: Path,
    device: torch.device,
    on_progress: Callable[[float], None] = lambda _: None,
) -> ModuleT:
    """Fill a module that was built on the meta device, keeping its dtypes."""
    try:
        with safe_open(file, framework="pt") as stored:
            names = stored.keys()
            check_shapes(module, {n: tuple(stored.get_slice(n).get_shape()) for n in names}, file)
            targets = stored_tensors(module.to_empty(device=device))
            packed = {_memory(m.weight): m for m in module.modules() if isinstance(m, PackedLinear)}
            unfilled = Counter(map(_memory, targets.values()))
            for done, name in enumerate(list(targets), start=1):
                memory = _fill(targets.pop(name), file, name)
                unfilled[memory] -= 1
                if memory in packed and not unfilled[memory]:
                    packed[memory].pack()  # at once, so that the floats are never all in memory
                on_progress(done / len(names))
    except FileNotFoundError:
        raise CheckpointError(f"{file} is missing.") from None
    except (SafetensorError, OSError) as error:
        raise CheckpointError(f"{file} is not a readable weights file ({error}).") from None
    return module.eval().requires_grad_(False)


def _fill(target: Tensor, file: Path, name: str) -> int:
    """Copy a stored tensor into `target`, and return the address of the target's storage."""
    rows = max(_PIECE_VALUES * len(target) // target.numel(), 1)
    for first in range(0, len(target), rows):
        piece = target[first : first + rows]
        # The file is reopened for each piece, or its mapped pages would stay beside their copies.
        with safe_open(file, framework="pt") as stored:
            piece.copy_(stored.get_slice(name)[first : first + len(piece)])
    return _memory(target)


def _memory(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def loaded_bytes(module: nn.Module) -> int:
    """Return the memory that a module's weights will take once loaded and quantised."""
    saved = (
        m.weight.nbytes - m.weight.numel() for m in module.modules() if isinstance(m, PackedLinear)
    )
    return sum(weights.nbytes for weights in module.parameters()) - sum(saved)


def save_weights(module: nn.Module, file: Path, dtype: torch.dtype) -> None:
    """Write a module's weights as a safetensors file, under the checkpoint's names."""
    tensors = {n: t.to(dtype, copy=True).contiguous() for n, t in stored_tensors(module).items()}
    save_file(tensors, file, metadata={"format": "pt"})
