"""A CUDA graph's rules on the CPU: capture runs nothing, and a replay repeats the same operations
on the same tensors with the same numbers, with no Python in between."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_HOST_TRAFFIC = {"_local_scalar_dense", "item", "is_nonzero", "nonzero", "equal", "lift_fresh"}


class RecordedGraph(TorchDispatchMode):
    replays = 0

    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        assert op.overloadpacket.__name__ not in _HOST_TRAFFIC, f"{op} cannot be captured"
        kwargs = kwargs or {}
        if op._schema.is_mutable:
            target = kwargs.get("out", args[0])
            self.overwritten.append((target, target.clone()))
        result = op(*args, **kwargs)
        self.calls.append((op, args, kwargs, result))
        return result

    def replay(self):
        RecordedGraph.replays += 1
        for op, args, kwargs, result in self.calls:
            for old, new in zip(tree_leaves(result), tree_leaves(op(*args, **kwargs)), strict=True):
                if torch.is_tensor(old) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)

    def pool(self):
        return None


def capture(work, stream, pool):
    with RecordedGraph() as graph:
        outputs = work()
    for target, before in reversed(graph.overwritten):
        target.copy_(before)
    return graph, outputs
