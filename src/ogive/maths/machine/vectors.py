"""A SIMD vector of floats as a Numba type.

LLVM maps it onto whatever registers the CPU has, so no loop depends on auto-vectorisation.
Comparisons give vectors of 0 and 1, and scalars broadcast.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# Four registers' worth, which overlaps the latencies of long polynomials without spilling.
WIDTH = 32 if binding.get_host_cpu_features().get("avx512f") else 16
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_FUSE = ("contract",)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("ogive_vector")


vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _floats(value: float) -> Any:
    return ir.Constant(_FLOATS, [value] * WIDTH)


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * WIDTH)


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def broadcast(value: Any, kind: Any) -> Any:
            if kind == vector:
                return value
            scalar = context.cast(builder, value, kind, types.float64)
            seeded = builder.insert_element(_floats(0.0), scalar, ir.IntType(32)(0))
            zeros = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
            return builder.shuffle_vector(seeded, seeded, zeros)

        return build(builder, *map(broadcast, args, signature.args, strict=True))

    return lower


def _overload(function: Any, arity: int, build: Callable[..., Any]) -> None:
    def result(*kinds: Any) -> Any:
        return vector if vector in kinds else None

    typer = (lambda a: result(a)) if arity == 1 else (lambda a, b: result(a, b))
    type_callable(function)(lambda context: typer)
    mixed = [(vector, vector), (vector, types.Number), (types.Number, vector)]
    for kinds in [(vector,)] if arity == 1 else mixed:
        lower_builtin(function, *kinds)(_lowering(build))


def _llvm(name: str) -> Callable[..., Any]:
    def build(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, [x])

    return build


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(
        builder.fcmp_ordered(symbol, a, b), _floats(1.0), _floats(0.0)
    )


_overload(operator.add, 2, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_overload(operator.sub, 2, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_overload(operator.mul, 2, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_overload(operator.truediv, 2, lambda builder, a, b: builder.fdiv(a, b))
_overload(operator.lt, 2, _comparison("<"))
_overload(operator.le, 2, _comparison("<="))
_overload(operator.gt, 2, _comparison(">"))
_overload(operator.eq, 2, _comparison("=="))
_overload(operator.neg, 1, lambda builder, x: builder.fneg(x))
_overload(abs, 1, _llvm("fabs"))


def _unary(build: Callable[..., Any], result: Any = vector) -> Any:
    return intrinsic(lambda typing, x: (result(x), _lowering(build)))


def _is_set(builder: Any, x: Any) -> Any:
    return builder.fcmp_unordered("!=", x, _floats(0.0))


def _any(builder: Any, x: Any) -> Any:
    mask = ir.IntType(WIDTH)
    return builder.icmp_unsigned("!=", builder.bitcast(_is_set(builder, x), mask), mask(0))


def _power_of_two(builder: Any, k: Any) -> Any:
    # Adding 2^52 leaves a whole number in the low bits, from where it shifts into the exponent.
    biased = builder.bitcast(builder.fadd(k, _floats(2.0**52 + 1023)), _INTEGERS)
    return builder.bitcast(builder.shl(biased, _integers(52)), _FLOATS)


def _exponent(builder: Any, x: Any) -> Any:
    bits = builder.lshr(builder.bitcast(x, _INTEGERS), _integers(52))
    shifted = builder.bitcast(builder.or_(bits, _integers(0x433 << 52)), _FLOATS)
    return builder.fsub(shifted, _floats(2.0**52 + 1023))


splat = _unary(lambda builder, x: x)
sqrt = _unary(_llvm("sqrt"))
floor = _unary(_llvm("floor"))
any_set = _unary(_any, types.boolean)
power_of_two = _unary(_power_of_two)
exponent = _unary(_exponent)


def _select(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    def build(builder: Any, condition: Any, a: Any, b: Any) -> Any:
        return builder.select(_is_set(builder, condition), a, b)

    return vector(condition, a, b), _lowering(build)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Where element `args[1]` of a pointer or a flat array is."""
    base, kind = args[0], signature.args[0]
    if isinstance(kind, types.Array):
        base = context.make_array(kind)(context, builder, base).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(base, [index]), _FLOATS.as_pointer())


def _load(typing: Any, memory: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return vector(memory, index), lower


def _store(typing: Any, memory: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.none(memory, index, vector), lower


select: Any = intrinsic(_select)
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
