"""A Numba type for 32 float32 values that move together through SIMD registers.

Small-matrix algorithms are too short and too serial to vectorise one matrix at a time. Written
on `Lanes`, they read like the scalar algorithm and work on 32 matrices at once. The type is an
LLVM vector, which LLVM splits to fit the processor's registers, so no instruction set is assumed.

Everything here can be called from compiled code only. `Lanes` take +, -, * and / with each other
and with numbers. As elsewhere in Numba, indices are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 32

_FLOAT = ir.FloatType()
_VECTOR = ir.VectorType(_FLOAT, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _broadcast(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _call(builder: Any, name: str, result: Any, values: list[Any], **options: Any) -> Any:
    """Call one of LLVM's own functions."""
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, values, **options)


def _unary(emit: Callable[[Any, Any], Any], result: Any = _lanes) -> Any:
    def define(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, _broadcast(context, builder, values[0], signature.args[0]))

        return result(value), generate

    return intrinsic(define)


def _binary(emit: Callable[[Any, Any, Any], Any], result: Any = _lanes) -> Any:
    def define(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = zip(values, signature.args, strict=True)
            return emit(builder, *(_broadcast(context, builder, *each) for each in operands))

        return result(left, right), generate

    return intrinsic(define)


def _elementwise(name: str) -> Callable[..., Any]:
    return lambda builder, *values: _call(builder, f"{name}.v{LANES}f32", _VECTOR, list(values))


def _emit_total(builder: Any, value: Any) -> Any:
    name = f"vector.reduce.fadd.v{LANES}f32"
    return _call(builder, name, _FLOAT, [_FLOAT(-0.0), value], fastmath=("reassoc",))


def _emit_any_greater(builder: Any, left: Any, right: Any) -> Any:
    greater = builder.fcmp_ordered(">", left, right)
    return _call(builder, f"vector.reduce.or.v{LANES}i1", ir.IntType(1), [greater])


splat = _unary(lambda _, value: value)
"""One number in every lane."""

total = _unary(_emit_total, types.float32)
"""The sum over the lanes."""

any_greater = _binary(_emit_any_greater, types.boolean)
"""Whether the first value exceeds the second in any lane."""

sqrt = _unary(_elementwise("sqrt"))
log = _unary(_elementwise("log"))
copysign = _binary(_elementwise("copysign"))
maximum = _binary(_elementwise("maxnum"))


def _is_contiguous_float32(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    given = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The 32 values from `array[index]` on. `index` is a tuple; axes it leaves out start at 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), typ=_VECTOR, align=4)

    return (_lanes(array, index), generate) if _is_contiguous_float32(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes where `load` would read them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, index, _lanes), generate) if _is_contiguous_float32(array) else None


def _register_arithmetic(name: str, instruction: str) -> None:
    # "contract" lets a product and a sum fuse into one instruction.
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))

    def choose(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        # Numba requires this signature, annotations included, to equal the lambda's.
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None

    overload(getattr(operator, name))(choose)
    overload(getattr(operator, f"i{name}"))(choose)


_register_arithmetic("add", "fadd")
_register_arithmetic("sub", "fsub")
_register_arithmetic("mul", "fmul")
_register_arithmetic("truediv", "fdiv")
