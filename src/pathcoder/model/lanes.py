"""Fixed-width vectors for Numba.

Numba's own vectoriser keeps a running maximum in memory. These keep it in registers, and LLVM maps them
to whatever the processor has: one AVX-512 register, two of AVX2 or four of NEON.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

#: Sixteen 32-bit values fill one cache line.
LANES = 16

_Intrinsic = tuple[Any, Callable[..., Any]]


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"lanes({element})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    pointer = context.get_value_type(_Vector(array_type.dtype)).as_pointer()
    return builder.bitcast(builder.gep(data, [index]), pointer)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> _Intrinsic:
    """`array.flat[index:index + LANES]` of a contiguous array, unchecked."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return _Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> _Intrinsic:
    """`array.flat[index:index + LANES] = vector` of a contiguous array, unchecked."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1]), align=4)

    return types.none(array, types.intp, vector), emit


@intrinsic
def repeat(_typing: Any, scalar: Any) -> _Intrinsic:
    """`scalar` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))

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
