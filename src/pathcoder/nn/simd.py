"""Fixed-width vectors for Numba.

Numba's own vectoriser keeps a running maximum in memory. These keep it in registers, and LLVM maps them
to whatever the processor has: one AVX-512 register, two of AVX2 or four of NEON.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

#: Sixteen 32-bit values fill one cache line.
SIMD_WIDTH = 16
#: The rows of a product that are summed at once, and its panels of `SIMD_WIDTH` columns: as many as the registers hold.
#: AVX-512 multiplies as many vectors a cycle as it loads, so each value that is loaded must serve several panels.
TILE, PANELS = (8, 3) if binding.get_host_cpu_features().get("avx512f") else (6, 1)

_Intrinsic = tuple[Any, Callable[..., Any]]


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"lanes({element})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, SIMD_WIDTH))


_FLOATS, _INT32 = ir.VectorType(ir.FloatType(), SIMD_WIDTH), ir.IntType(32)


def _repeated(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, SIMD_WIDTH), ir.Undefined)
    first = builder.insert_element(blank, scalar, _INT32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT32, SIMD_WIDTH), None))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{SIMD_WIDTH}f32", _FLOATS, left, right, total)


def _prefetch(builder: Any, element: Any) -> None:
    address = builder.bitcast(element, cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))


def _element(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    pointer = context.get_value_type(_Vector(array_type.dtype)).as_pointer()
    return builder.bitcast(_element(context, builder, array_type, array, index), pointer)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> _Intrinsic:
    """`array.flat[index:index + SIMD_WIDTH]` of a contiguous array, unchecked."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return _Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> _Intrinsic:
    """`array.flat[index:index + SIMD_WIDTH] = vector` of a contiguous array, unchecked."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1]), align=4)

    return types.none(array, types.intp, vector), emit


@intrinsic
def repeat(_typing: Any, scalar: Any) -> _Intrinsic:
    """`scalar` in every lane."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _repeated(builder, args[0])

    return _Vector(scalar)(scalar), emit


@intrinsic
def add(_typing: Any, left: Any, right: Any) -> _Intrinsic:
    """The lane-wise sum of two float vectors."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.fadd(*args)

    return left(left, right), emit


@intrinsic
def where_greater(_typing: Any, left: Any, right: Any, yes: Any, no: Any) -> _Intrinsic:
    """`np.where(left > right, yes, no)`."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return yes(left, right, yes, no), emit


@intrinsic
def multiply_add(_typing: Any, left: Any, right: Any, total: Any) -> _Intrinsic:
    """`left * right + total` of float vectors."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _multiply_add(builder, *args)

    return left(left, right, total), emit


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> _Intrinsic:
    """Start to bring `array.flat[index]` into the cache. It need not exist."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        _prefetch(builder, _element(context, builder, array, *args))

    return types.none(array, types.intp), emit


@intrinsic(prefer_literal=True)
def multiply_tile(
    _typing: Any, matrix: Any, rows: Any, panels: Any, out: Any, coming: Any, places: Any, stride: Any, count: Any
) -> _Intrinsic:
    """`matrix[rows[:TILE]] @ np.hstack(panels[:count])`, whose rows are stored `stride` apart in `out`. A panel is
    `depth` by `SIMD_WIDTH`, and `count` is a constant.

    `places` holds a flat index into each of the four arrays after `matrix`, from which that one is taken. Meanwhile
    `count * depth` values of `coming` are fetched: spread over the product, they cost nothing.
    Each sum runs in order, so it is the same bits whichever factor is the panel.
    """

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        left = context.make_array(matrix)(context, builder, args[0])
        depth = builder.extract_value(left.shape, 1)
        index = depth.type
        numbers, right, result, fetched = (
            _element(context, builder, kind, args[1 + i], builder.extract_value(args[5], i))
            for i, kind in enumerate((rows, panels, out, coming))
        )
        chosen = (builder.sext(builder.load(builder.gep(numbers, [index(i)])), index) for i in range(TILE))
        starts = [builder.gep(left.data, [builder.mul(number, depth)]) for number in chosen]
        vectors = builder.bitcast(right, _FLOATS.as_pointer())
        columns = [builder.gep(vectors, [builder.mul(depth, index(i))]) for i in range(count.literal_value)]
        sums = [[cgutils.alloca_once_value(builder, ir.Constant(_FLOATS, None)) for _ in columns] for _ in starts]
        with cgutils.for_range(builder, depth) as loop:
            _prefetch(builder, builder.gep(fetched, [builder.mul(loop.index, index(len(columns)))]))
            lanes = [builder.load(builder.gep(column, [loop.index]), align=4) for column in columns]
            for start, row in zip(starts, sums, strict=True):
                factor = _repeated(builder, builder.load(builder.gep(start, [loop.index])))
                for own, total in zip(lanes, row, strict=True):
                    builder.store(_multiply_add(builder, factor, own, builder.load(total)), total)
        for i, row in enumerate(sums):
            place = builder.bitcast(builder.gep(result, [builder.mul(args[6], index(i))]), _FLOATS.as_pointer())
            for j, total in enumerate(row):
                builder.store(builder.load(total), builder.gep(place, [index(j)]), align=4)

    return types.none(matrix, rows, panels, out, coming, types.UniTuple(types.intp, 4), types.intp, count), emit
