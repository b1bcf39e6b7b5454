"""A 64-byte vector of float32, float64 or uint64, for compiled code.

LLVM does not vectorise the pruning loops well by itself. It maps this type to one AVX-512 register, or splits it
over narrower ones. Floats have + - * /, and words have & | ~.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model
from numpy.typing import DTypeLike, NDArray

from phylomc.compiled.checked import IS_CHECKED, require_inside

VECTOR_BYTES = 64
Vector = Any
INT32 = ir.IntType(32)


def lanes_of(dtype: DTypeLike) -> int:
    return VECTOR_BYTES // np.dtype(dtype).itemsize


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + lanes_of(dtype), dtype)
    start = -spare.ctypes.data % VECTOR_BYTES // spare.itemsize
    return spare[start : start + size]


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or 8 * VECTOR_BYTES // dtype.bitwidth
        self.fraction_bits, self.bias = (23, 127) if dtype.bitwidth == 32 else (52, 1023)
        super().__init__(f"Vector({dtype}, {self.lanes})")

    @property
    def integers(self) -> ir.VectorType:
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.lanes)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """An intrinsic from its result's type and `emit(context, builder, argument types, *arguments)`."""

    def define(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, *arguments: Any) -> Any:
            kinds = tuple(types.unliteral(argument) for argument in arguments)

            def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
                return emit(context, builder, kinds, *cgutils.unpack_tuple(builder, values[0]))

            return result(*kinds)(types.StarArgTuple(kinds)), generate

        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return define


_like_first = operation(lambda first, *_: first)
like_array = operation(lambda array, *_: VectorType(array.dtype))


def _filled(vector: ir.VectorType, value: float) -> Any:
    return ir.Constant(vector, [value] * vector.count)


def pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any) -> Any:
    """To a vector or a number of the type `to`, at a flat index."""
    fields = context.make_array(array_type)(context, builder, array)
    if IS_CHECKED:
        require_inside(context, builder, index, getattr(to, "count", 1), fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [index]), to.as_pointer())


def _splat(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, lanes), None), scalar, INT32(0))
    return builder.shuffle_vector(single, single, ir.Constant(ir.VectorType(INT32, lanes), None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    vector = arguments[-1].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments, **options)


@operation(lambda _: types.int64)
def lanes(context: Any, builder: Any, kinds: Any, _: Any) -> Any:
    """lanes(array): how many of its elements fill a vector, as a constant."""
    return ir.IntType(64)(VectorType(kinds[0].dtype).lanes)


@like_array
def load(context: Any, builder: Any, kinds: Any, array: Any, index: Any) -> Any:
    """load(array, index): the elements from a flat index on."""
    vector = context.get_value_type(VectorType(kinds[0].dtype))
    return builder.load(pointer(context, builder, kinds[0], array, index, vector), align=1)


@operation(lambda *_: types.none)
def store(context: Any, builder: Any, kinds: Any, array: Any, index: Any, vector: Any) -> Any:
    """store(array, index, vector): float64 lanes are rounded for a float32 array."""
    if kinds[0].dtype != kinds[2].dtype:
        vector = builder.fptrunc(vector, ir.VectorType(ir.FloatType(), vector.type.count))
    builder.store(vector, pointer(context, builder, kinds[0], array, index, vector.type), align=1)
    return context.get_dummy_value()


@like_array
def broadcast(context: Any, builder: Any, kinds: Any, array: Any, index: Any) -> Any:
    """broadcast(array, index): one element in every lane."""
    scalar = builder.load(pointer(context, builder, kinds[0], array, index, context.get_value_type(kinds[0].dtype)))
    return _splat(builder, scalar, VectorType(kinds[0].dtype).lanes)


@like_array
def constant(context: Any, builder: Any, kinds: Any, _: Any, value: Any) -> Any:
    """constant(like, value): a number in every lane, of the element type of an array or vector."""
    return _splat(builder, context.cast(builder, value, kinds[1], kinds[0].dtype), VectorType(kinds[0].dtype).lanes)


def _shuffled_bytes(context: Any) -> int:
    """The width of the registers that the processor can shuffle by indices in another, or 0."""
    features = context.codegen().magic_tuple()[2].split(",")
    return 64 if "+avx512f" in features else 32 if "+avx2" in features else 0


def _lanes_from(builder: Any, vector: Any, first: int, count: int) -> Any:
    order = ir.Constant(ir.VectorType(INT32, count), list(range(first, first + count)))
    return builder.shuffle_vector(vector, vector, order)


def _permute(builder: Any, table: Any, indices: Any) -> Any:
    """table[index modulo its length] in each lane, for one register of floats."""
    count, is_double = table.type.count, isinstance(table.type.element, ir.DoubleType)
    if is_double:  # as pairs of words, since AVX2 shuffles nothing wider
        twice = builder.shuffle_vector(
            indices, indices, ir.Constant(ir.VectorType(INT32, 2 * count), [lane // 2 for lane in range(2 * count)])
        )
        indices = builder.add(builder.add(twice, twice), ir.Constant(twice.type, [0, 1] * count))
    words = builder.bitcast(table, indices.type)
    name = "llvm.x86.avx512.permvar.si.512" if words.type.count == 16 else "llvm.x86.avx2.permd"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(words.type, [words.type] * 2), name)
    return builder.bitcast(builder.call(function, [words, indices]), table.type)


@like_array
def pick(
    context: Any, builder: Any, kinds: Any, array: Any, start: Any, numbers: Any, index: Any, first: Any, other: Any
) -> Any:
    """pick(array, start, numbers, index, first, other): look a vector of uint32 numbers up in one vector of a table.

    The vector at `start` has the table's entries from `first` on. A lane whose number is lower gets that of `other`,
    and one whose number is past them gets any of them.
    """
    count, entry = VectorType(kinds[0].dtype).lanes, context.get_value_type(kinds[0].dtype)
    wanted = builder.load(pointer(context, builder, kinds[2], numbers, index, ir.VectorType(INT32, count)), align=1)
    table = pointer(context, builder, kinds[0], array, start, other.type)
    width = _shuffled_bytes(context) * count // VECTOR_BYTES
    if width:
        result = other
        for piece in range(0, count, width):
            entries = _lanes_from(builder, builder.load(table, align=1), piece, width)
            parts = [
                _permute(builder, entries, _lanes_from(builder, wanted, at, width)) for at in range(0, count, width)
            ]
            found = builder.shuffle_vector(parts[0], parts[-1], ir.Constant(wanted.type, list(range(count))))
            least = _splat(builder, builder.add(builder.trunc(first, INT32), INT32(piece)), count)
            result = builder.select(builder.icmp_unsigned(">=", wanted, least), found, result)
        return result
    found, entries = other, builder.bitcast(table, entry.as_pointer())
    for lane in map(INT32, range(count)):
        place = builder.and_(builder.extract_element(wanted, lane), INT32(count - 1))
        found = builder.insert_element(found, builder.load(builder.gep(entries, [place])), lane)
    is_reached = builder.icmp_unsigned(">=", wanted, _splat(builder, builder.trunc(first, INT32), count))
    return builder.select(is_reached, found, other)


@_like_first
def multiply_add(context: Any, builder: Any, kinds: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c"""
    return _call(builder, "fmuladd", a.type, a, b, c)


@_like_first
def maximum(context: Any, builder: Any, kinds: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_like_first
def exponent_of(context: Any, builder: Any, kinds: Any, x: Any) -> Any:
    """floor(log2(x)), for positive x."""
    vector = kinds[0]
    biased = builder.lshr(builder.bitcast(x, vector.integers), _filled(vector.integers, vector.fraction_bits))
    if vector.dtype.bitwidth == 64:  # only AVX-512 converts 64-bit integers
        biased = builder.trunc(biased, ir.VectorType(INT32, vector.lanes))
    return builder.sitofp(builder.sub(biased, _filled(biased.type, vector.bias)), x.type)


@_like_first
def inverse_scale(context: Any, builder: Any, kinds: Any, x: Any) -> Any:
    """2 ** -exponent_of(x)"""
    vector = kinds[0]
    mask = _filled(vector.integers, (2 * vector.bias + 1) << vector.fraction_bits)
    field = builder.and_(builder.bitcast(x, vector.integers), mask)
    return builder.bitcast(
        builder.sub(_filled(vector.integers, 2 * vector.bias << vector.fraction_bits), field), x.type
    )


@_like_first
def power_of_two(context: Any, builder: Any, kinds: Any, x: Any) -> Any:
    """2 ** x, for whole x in the normal range."""
    vector = kinds[0]
    # Adding 2 ** fraction_bits leaves the biased exponent in the lowest bits.
    low = builder.fadd(x, _filled(x.type, float(2**vector.fraction_bits + vector.bias)))
    field = builder.shl(builder.bitcast(low, vector.integers), _filled(vector.integers, vector.fraction_bits))
    return builder.bitcast(field, x.type)


@operation(lambda _: types.float64)
def total(context: Any, builder: Any, kinds: Any, x: Any) -> Any:
    """The sum of the lanes, in float64."""
    if kinds[0].dtype.bitwidth == 32:
        x = builder.fpext(x, ir.VectorType(ir.DoubleType(), x.type.count))
    return _call(builder, "vector.reduce.fadd", ir.DoubleType(), ir.DoubleType()(0.0), x, fastmath=("reassoc",))


@operation(lambda _: types.int64)
def count_bits(context: Any, builder: Any, kinds: Any, x: Any) -> Any:
    return _call(builder, "vector.reduce.add", ir.IntType(64), _call(builder, "ctpop", x.type, x))


def _define_operator(function: Any, instruction: str) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, operands: Any, _: Any) -> Any:
            alike = isinstance(operands[0], VectorType) and len(set(operands)) == 1
            return operands[0](*operands) if alike else None

    @lower_builtin(function, *[VectorType] * (1 if function is operator.invert else 2))
    def generate(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        return getattr(builder, instruction)(*operands)


for _function, _instruction in [
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.invert, "not_"),
]:
    _define_operator(_function, _instruction)
