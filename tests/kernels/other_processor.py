"""Checks the integer product for a processor that is not at hand.

Run as `python -m tests.kernels.other_processor TRIPLE CPU FEATURES`, with an empty NUMBA_CACHE_DIR.
The product runs here in that processor's layout, and the assembly of its inner loop is printed.
"""

import re
import sys

import numpy as np
from llvmlite import binding
from numba import njit

from studio.kernels import tile as module


def check_products(layout):
    from studio.kernels import product

    random = np.random.default_rng(0)
    weight = random.standard_normal((150, 3, 72), np.float32)
    nothing = np.zeros(0, np.float32), 0.0, False, np.zeros((0, 0), np.float32)
    values = np.zeros((-(-150 // layout.panel), 3, 72 * layout.panel), np.int16)
    sizes, scales, longest = product.quantise(weight, 32_766, values)
    for rows in (1, 2, 3, 9):
        x = random.standard_normal((rows + 2, 72), np.float32)
        ours = product.project(x, values, sizes, scales, longest, 0 * scales, 150, 1, *nothing)
        exact = sum(x[tap : tap + rows] @ weight[:, tap].T for tap in range(3))
        np.testing.assert_allclose(ours, exact, atol=0.01)


def inner_loop(triple, cpu, features):
    tile = module.tile

    @njit(_nrt=False)  # reference counts would be in this processor's own instructions
    def four_rows(weights, floats, x, y):
        tile(4, 0, (0,), (weights, floats, floats, len(x), x, floats, y))

    four_rows.compile("void(int8[:, :, ::1], float32[::1], int16[:, ::1], float32[:, ::1])")
    source = re.sub(r"^target .*", "", *four_rows.inspect_llvm().values(), flags=re.M)
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, features, opt=3)
    code = binding.parse_assembly(source)
    code.triple = triple
    code.data_layout = str(machine.target_data)
    blocks = re.split(r"^\.?LBB\w+:", machine.emit_assembly(code), flags=re.M)
    loop = next(block for block in blocks if re.search("prefetch|prfm", block))
    return re.split(r"\n\t(?:j\w+|b\.\w+|cbn?z)\t", loop)[0]


if __name__ == "__main__":
    target = sys.argv[1:]
    module.LAYOUT = module.layout_for(target[0], target[2])
    check_products(module.LAYOUT)
    print(inner_loop(*target))
