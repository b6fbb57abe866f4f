"""Short vectors as values in numba kernels.

LLVM vectorises only the simplest loops by itself. With a vector type, a kernel says "eight at a
time" outright and still reads as scalar code: the usual operators work lane by lane, and a scalar
operand is spread over the lanes. Only portable LLVM operations are used, so the same source serves
AVX2, AVX-512 and NEON. Nothing is reassociated, and nothing is fused except by `fma`.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
# The 32-bit numbers that fill a register of the processor that numba compiles for. Only speed may
# depend on this, never a value or the order of points.
WIDE = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
WORD = 64  # the bits of an integer, for holding the results of that many tests

# Row m lists the positions of the set bits of m. Storing that row, and moving on by `popcount(m)`,
# keeps the lanes that passed a test without a branch.
SET_BITS = np.array(
    [sorted(range(LANES), key=lambda lane: not mask >> lane & 1) for mask in range(2**LANES)],
    dtype=np.int32,
)


class Vector(types.Type):
    """The numba type of `width` numbers of one dtype."""

    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"{dtype}x{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _pick(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, order)


def _spread(context: Any, builder: Any, value: Any, kind: types.Type, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, kind, vector.dtype)
    return _pick(builder, builder.insert_element(empty, scalar, ir.IntType(32)(0)), empty,
                 [0] * vector.width)  # fmt: skip


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
        indices = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    else:
        indices = [context.cast(builder, args[1], index_type, types.intp)]
    array = context.make_array(array_type)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _call(builder: Any, name: str, *operands: Any) -> Any:
    kind = operands[0].type
    function_type = ir.FunctionType(kind, [kind] * len(operands))
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name),
                        operands)  # fmt: skip


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, width: Any) -> Any:
    """`width` consecutive items of a C-contiguous array from `index` on. Bounds are unchecked."""
    if not isinstance(width, types.IntegerLiteral) or array.layout != "C":
        return None
    vector = Vector(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=1)

    return vector(array, index, width), emit


@intrinsic
def gather_rows(typing: Any, array: Any, rows: Any) -> Any:
    """Rows of a C-contiguous array of four columns, one after another. Bounds are unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        table = builder.bitcast(data, context.get_value_type(Vector(array.dtype, 4)).as_pointer())
        numbers = (builder.extract_element(args[1], cgutils.int32_t(i)) for i in range(rows.width))
        parts = [builder.load(builder.gep(table, [number]), align=1) for number in numbers]
        while len(parts) > 1:
            lanes = range(2 * parts[0].type.count)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [_pick(builder, first, second, lanes) for first, second in pairs]
        return parts[0]

    return Vector(array.dtype, 4 * rows.width)(array, rows), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load`."""
    if array.dtype != vector.dtype or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return types.none(array, index, vector), emit


@intrinsic(prefer_literal=True)
def full(typing: Any, value: Any, width: Any) -> Any:
    """A scalar in each of `width` lanes."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(context, builder, args[0], value, vector)

    return vector(value, width), emit


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """One lane, as a scalar."""
    return vector.dtype(vector, index), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """Floats to integers (truncating) or float32; integers to floats; unsigned to wider ones."""
    result = Vector(dtype.dtype, vector.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(vector.dtype, types.Float):
            cast = builder.fptrunc if isinstance(result.dtype, types.Float) else builder.fptosi
        else:
            cast = builder.sitofp if isinstance(result.dtype, types.Float) else builder.zext
        return cast(args[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def reinterpret(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits, read as another dtype of the same size."""
    result = Vector(dtype.dtype, vector.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def bit_mask(typing: Any, mask: Any) -> Any:
    """The result of a comparison as an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def popcount(typing: Any, bits: Any) -> Any:
    """The number of set bits of an integer."""
    return bits(bits), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit of an integer that has one."""
    return bits(bits), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As `numpy.where`. Two scalars give float64 lanes."""
    vectors = [kind for kind in (chosen, otherwise) if isinstance(kind, Vector)]
    result = vectors[0] if vectors else Vector(types.float64, mask.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = (_spread(context, builder, args[i], signature.args[i], result) for i in (1, 2))
        return builder.select(args[0], *sides)

    return result(mask, chosen, otherwise), emit


@intrinsic
def permute(typing: Any, vector: Any, lanes: Any) -> Any:
    """`vector[lanes]`, for a vector of lane numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = args[0]
        for place in map(cgutils.int32_t, range(vector.width)):
            item = builder.extract_element(args[0], builder.extract_element(args[1], place))
            result = builder.insert_element(result, item, place)
        return result

    return vector(vector, lanes), emit


@intrinsic
def join(typing: Any, first: Any, second: Any) -> Any:
    """The lanes of two vectors of one type, in a row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pick(builder, args[0], args[1], range(2 * first.width))

    return Vector(first.dtype, 2 * first.width)(first, second), emit


def shuffler(lanes: Sequence[int]) -> Any:
    """Make a function that gives these lanes of a vector, in this order."""

    @intrinsic
    def shuffle(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _pick(builder, args[0], args[0], lanes)

        return Vector(vector.dtype, len(lanes))(vector), emit

    return shuffle


@intrinsic
def unzip(typing: Any, records: Any) -> Any:
    """From a vector of records (x, y, z, spare), one vector each of x, y and z."""
    result = types.UniTuple(Vector(records.dtype, records.width // 4), 3)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        axes = [_pick(builder, args[0], args[0], range(i, records.width, 4)) for i in range(3)]
        return context.make_tuple(builder, result, axes)

    return result(records), emit


def _lanewise(function: Any, arity: int, emit: Callable[..., Any], *, test: bool = False) -> Any:
    """Teach numba `function` on vectors and scalars; `emit(builder, is_float, *lanes)` does it."""

    def vector_among(kinds: Sequence[Any]) -> Any:
        vectors = {kind for kind in kinds if isinstance(kind, Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def result_type(*kinds: Any) -> Any:
        vector = vector_among(kinds)
        return Vector(types.boolean, vector.width) if vector and test else vector

    typers = [lambda a: result_type(a), lambda a, b: result_type(a, b),
              lambda a, b, c: result_type(a, b, c)]  # fmt: skip
    type_callable(function)(lambda context: typers[arity - 1])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = vector_among(signature.args)
        pairs = zip(args, signature.args, strict=True)
        operands = [_spread(context, builder, value, kind, vector) for value, kind in pairs]
        return emit(builder, isinstance(vector.dtype, types.Float), *operands)

    for position in range(arity):
        kinds = [types.Number] * position + [Vector] + [types.Any] * (arity - position - 1)
        lower_builtin(function, *kinds)(lower)
    return function


def _instruction(for_floats: str | None, for_integers: str | None) -> Callable[..., Any]:
    return lambda builder, is_float, *operands: getattr(
        builder, str(for_floats if is_float else for_integers)
    )(*operands)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, is_float, a, b: (
        builder.fcmp_ordered if is_float else builder.icmp_signed
    )(sign, a, b)


def _extreme(sign: str) -> Callable[..., Any]:
    compare = _comparison(sign)
    return lambda builder, is_float, a, b: builder.select(compare(builder, is_float, a, b), a, b)


def _llvm_function(name: str) -> Callable[..., Any]:
    return lambda builder, is_float, *operands: _call(builder, name, *operands)


for _name, _for_floats, _for_integers in [
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", None),
    ("and", None, "and_"),
    ("or", None, "or_"),
    ("lshift", None, "shl"),
    ("rshift", None, "lshr"),
]:
    for _method in (f"__{_name}__", f"__i{_name}__"):
        _lanewise(getattr(operator, _method), 2, _instruction(_for_floats, _for_integers))
for _name, _sign in [("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")]:
    _lanewise(getattr(operator, _name), 2, _comparison(_sign), test=True)
_lanewise(operator.neg, 1, _instruction("fneg", "neg"))
_lanewise(operator.invert, 1, _instruction(None, "not_"))
_lanewise(abs, 1, _llvm_function("fabs"))


def _named(name: str, arity: int, emit: Callable[..., Any]) -> Any:
    def function(*operands: Any) -> Any:
        raise TypeError(f"{name} works on vectors, inside kernels")

    function.__name__ = function.__qualname__ = name
    return _lanewise(function, arity, emit)


minimum = _named("minimum", 2, _extreme("<"))
maximum = _named("maximum", 2, _extreme(">"))
floor = _named("floor", 1, _llvm_function("floor"))
sqrt = _named("sqrt", 1, _llvm_function("sqrt"))
# a·b + c, in one rounding where the processor can. Never for a distance that decides a neighbour.
fma = _named("fma", 3, _llvm_function("fmuladd"))
