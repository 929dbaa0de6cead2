"""The inner loop of an integer matrix product is written here in LLVM's portable vector IR.

numba's vectoriser cannot keep a tile of sums in registers. On x86-64 this loop compiles to
`vpmaddwd`, or to `vpdpwssd` with VNNI, and on Arm to `smlal`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

_PREFETCH_BYTES = 1024
_UNROLL = 2
_I32 = ir.IntType(32)
_F32 = ir.FloatType()


class Layout(NamedTuple):
    """A layer's weights are stored in panels, each as [tap, input // group, output, group]."""

    panel: int  # how many outputs are summed side by side
    group: int  # how many neighbouring inputs one instruction multiplies and adds

    @property
    def inputs(self) -> int:
        """The number of inputs is padded to a multiple of this."""
        return _UNROLL * self.group


def layout_for(triple: str, features: str) -> Layout:
    """Return the layout that suits a processor, given LLVM's names for it."""
    if not triple.startswith("x86_64"):
        return Layout(16, 1)
    return Layout(32 if "+avx512bw" in features else 16, 2)


_TRIPLE, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
LAYOUT = layout_for(_TRIPLE, _FEATURES)


def _tile(_: Any, rows: Any, row: Any, panels: Any, operands: Any) -> Any:
    """Write a constant number of rows of `y`, from `row` on, for a tuple of panels.

    `operands` are the weights, their scales, the bias, the dilation, the int16 `x`, the size of a
    step in each row of `x`, and `y`. The caller sees to it that no sum overflows 32 bits.
    """
    if not isinstance(rows, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: ir.IRBuilder, _: Any, arguments: list[ir.Value]) -> ir.Value:
        values = [
            context.make_array(kind)(context, builder, value) if kind != types.intp else value
            for kind, value in zip(
                operands, cgutils.unpack_tuple(builder, arguments[3]), strict=True
            )
        ]
        emitter = _Emitter(builder, rows.literal_value, cgutils.unpack_tuple(builder, arguments[2]))
        emitter.tile(arguments[1], *values)
        return context.get_dummy_value()

    return types.void(rows, types.intp, panels, operands), emit


tile: Any = intrinsic(prefer_literal=True)(_tile)


class _Emitter:
    """An emitter writes the IR of one tile. A cell is one row of one panel."""

    def __init__(self, builder: ir.IRBuilder, rows: int, panels: list[ir.Value]) -> None:
        self._builder = builder
        self._rows = range(rows)
        self._firsts = [builder.mul(panel, panel.type(LAYOUT.panel)) for panel in panels]
        self._cells = [(panel, row) for panel in range(len(panels)) for row in self._rows]

    def tile(self, first_row: ir.Value, *operands: Any) -> None:
        weights, scales, bias, dilation, x, steps, y = operands
        builder = self._builder
        taps, inputs, outputs = (builder.extract_value(a.shape, 1) for a in (weights, x, y))
        floats = ir.VectorType(_F32, LAYOUT.panel)
        totals = self._zeros(floats)
        with cgutils.for_range(builder, taps) as tap:
            top = builder.add(first_row, builder.mul(tap.index, dilation))
            rows = [builder.add(top, top.type(row)) for row in self._rows]
            before = builder.mul(tap.index, top.type(LAYOUT.panel))
            starts = [builder.add(builder.mul(first, taps), before) for first in self._firsts]
            sums = self._integer_sums(
                [self._at(weights.data, start, inputs) for start in starts],
                [self._at(x.data, row, inputs) for row in rows],
                inputs,
            )
            for cell, total in totals.items():
                step = self._pick(self._load(steps.data, rows[cell[1]], 1), [0] * LAYOUT.panel)
                part = builder.fmul(builder.sitofp(builder.load(sums[cell]), floats), step)
                builder.store(builder.fadd(builder.load(total), part), total)
        for (panel, row), total in totals.items():
            first = self._firsts[panel]
            scale, offset = (self._load(a.data, first, LAYOUT.panel) for a in (scales, bias))
            result = builder.fadd(builder.fmul(builder.load(total), scale), offset)
            line = self._at(y.data, builder.add(first_row, first_row.type(row)), outputs)
            builder.store(result, builder.bitcast(builder.gep(line, [first]), total.type), align=4)

    def _integer_sums(
        self, panels: list[ir.Value], rows: list[ir.Value], inputs: ir.Value
    ) -> dict[tuple[int, int], ir.Value]:
        builder = self._builder
        index = inputs.type
        width, group = LAYOUT
        wide = ir.VectorType(_I32, width * group)
        sums = self._zeros(ir.VectorType(_I32, width))
        with cgutils.for_range_slice(builder, index(0), inputs, index(LAYOUT.inputs)) as (first, _):
            for panel in panels:
                self._prefetch(self._at(panel, first, index(width)))
            for ahead in range(0, LAYOUT.inputs, group):
                k = builder.add(first, index(ahead))
                place = builder.mul(k, index(width))
                for (panel, row), summed in sums.items():
                    weights = self._load(panels[panel], place, width * group)
                    values = self._pick(self._load(rows[row], k, group), [*range(group)] * width)
                    products = builder.mul(builder.sext(weights, wide), builder.sext(values, wide))
                    added = self._pick(products, [*range(0, width * group, group)])
                    if group == 2:
                        added = builder.add(added, self._pick(products, [*range(1, 2 * width, 2)]))
                    builder.store(builder.add(builder.load(summed), added), summed)
        return sums

    def _zeros(self, kind: ir.VectorType) -> dict[tuple[int, int], ir.Value]:
        return {cell: cgutils.alloca_once_value(self._builder, kind(None)) for cell in self._cells}

    def _at(self, pointer: ir.Value, index: ir.Value, stride: ir.Value) -> ir.Value:
        return self._builder.gep(pointer, [self._builder.mul(index, stride)])

    def _load(self, pointer: ir.Value, index: ir.Value, count: int) -> ir.Value:
        vector = ir.VectorType(pointer.type.pointee, count).as_pointer()
        start = self._builder.gep(pointer, [index])
        return self._builder.load(self._builder.bitcast(start, vector), align=1)

    def _pick(self, vector: ir.Value, lanes: list[int]) -> ir.Value:
        return self._builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(lanes))

    def _prefetch(self, pointer: ir.Value) -> None:
        builder = self._builder
        ahead = builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [_I32(_PREFETCH_BYTES)])
        kind = ir.FunctionType(ir.VoidType(), [ahead.type, _I32, _I32, _I32])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [ahead, _I32(0), _I32(3), _I32(1)])  # to read, into every cache
