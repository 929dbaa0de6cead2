"""The KV cache holds the attention keys and values of the positions that came before."""

from __future__ import annotations

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F


@dataclass(eq=False, slots=True)
class KVCache:
    """One tensor holds every layer's keys and values. Position p is in slot p % slots.

    Attention writes into it in place, so a CUDA graph can replay a step.
    """

    tensor: Tensor  # [layer, row, key heads and then value heads, slot, head_dim]

    @property
    def slots(self) -> int:
        """Each row can hold this many positions."""
        return self.tensor.shape[-2]

    def prefix(self, slots: int) -> KVCache:
        """Return a view of every row's first slots."""
        return KVCache(self.tensor[..., :slots, :])

    def row(self, row: int, slots: int) -> KVCache:
        """Return a view of one row's first slots, as a batch of one."""
        return KVCache(self.tensor[:, row : row + 1, :, :slots])

    def write_row(self, row: int, source: KVCache) -> None:
        """Copy a one-row cache, of any device and dtype, into the start of a row."""
        self.row(row, source.slots).tensor.copy_(source.tensor)

    def clone(self) -> KVCache:
        """Return a copy that shares no memory with this one."""
        return KVCache(self.tensor.clone())

    def offloaded(self) -> KVCache:
        """Return a copy in main memory."""
        return KVCache(self.tensor.to("cpu", copy=True))

    def doubled(self) -> KVCache:
        """Return a copy with twice as many slots."""
        return KVCache(F.pad(self.tensor, (0, 0, 0, self.slots)))

    def clear(self) -> None:
        """Set every key and value to zero, in place."""
        self.tensor.zero_()
