"""Many values at a time, as a Numba type.

A kernel that computes on `Lanes` is vectorised by construction, where a plain loop is vectorised only if LLVM can
rule out aliasing. LLVM maps the type onto whatever the processor has: one AVX-512 register, two of AVX2, four of NEON.

Lanes hold 16 float32, 16 int32 or 32 int16, and take the usual operators. A scalar operand is spread over all lanes.
Nothing here checks bounds.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
SHORT_LANES = 32


class Lanes(types.Type):
    """A Numba type for one vector of values, which LLVM maps onto the processor's vector registers."""

    def __init__(self, element: Any, machine: Any, count: int = LANES) -> None:
        self.element = element
        self.vector = ir.VectorType(machine, count)
        super().__init__(f"Lanes({element})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


_FLOATS = Lanes(types.float32, ir.FloatType())
_INTS = Lanes(types.int32, ir.IntType(32))
_SHORTS = Lanes(types.int16, ir.IntType(16), SHORT_LANES)
_FLAGS = Lanes(types.boolean, ir.IntType(1))
_FUSE = ("contract",)  # a multiply and an add may become one instruction


def _kind_of(*operands: Any) -> Any:
    kinds = {operand for operand in operands if isinstance(operand, Lanes)}
    return kinds.pop() if len(kinds) == 1 else None


def _holding(scalar: Any) -> Lanes:
    return _FLOATS if isinstance(scalar, types.Float) else _SHORTS if scalar == types.int16 else _INTS


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    zeros = ir.Constant(kind.vector, None)
    first = builder.insert_element(zeros, context.cast(builder, value, given, kind.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, zeros, ir.Constant(ir.VectorType(ir.IntType(32), kind.vector.count), None))


def _llvm(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    suffix = f"v{LANES}{'f32' if vector == _FLOATS.vector else 'i32'}"
    signature = ir.FunctionType(vector, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _define(functions: list[Any], on_floats: Any, on_ints: Any, result: Lanes | None = None) -> None:
    """Teach Numba a function of two operands, at least one of which is Lanes."""

    def typer(left: Any, right: Any) -> Any:
        kind = _kind_of(left, right)
        return kind and (result or kind)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _kind_of(*signature.args)
        operands = [_spread(context, builder, *pair, kind) for pair in zip(values, signature.args, strict=True)]
        return (on_floats if kind is _FLOATS else on_ints)(builder, *operands)

    for function in functions:
        type_callable(function)(lambda _: typer)
        for pair in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
            lower_builtin(function, *pair)(lower)


def _instruction(name: str, *leading: str, **options: Any) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(*leading, left, right, **options)


def minimum(left: Any, right: Any) -> Any:
    """The smaller in each lane."""
    raise TypeError("for kernels only")


def maximum(left: Any, right: Any) -> Any:
    """The larger in each lane."""
    raise TypeError("for kernels only")


def _choose(compare: str, symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.select(getattr(builder, compare)(symbol, left, right), left, right)


for _name in "add", "sub", "mul":
    _both = [getattr(operator, _name), getattr(operator, f"i{_name}")]
    _define(_both, _instruction(f"f{_name}", flags=_FUSE), _instruction(_name))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(
        [getattr(operator, _name)], _instruction("fcmp_ordered", _symbol), _instruction("icmp_signed", _symbol), _FLAGS
    )
for _name, _opcode in {"and_": "and_", "or_": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr"}.items():
    _define([getattr(operator, _name)], None, _instruction(_opcode))
_define([operator.truediv], _instruction("fdiv"), None)
_define([minimum], _choose("fcmp_ordered", "<"), _choose("icmp_signed", "<"))
_define([maximum], _choose("fcmp_ordered", ">"), _choose("icmp_signed", ">"))


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """A scalar in every lane."""
    kind = _holding(value)
    return kind(value), lambda context, builder, _, values: _spread(context, builder, values[0], value, kind)


@intrinsic
def where(_: Any, flags: Any, yes: Any, no: Any) -> Any:
    kind = _kind_of(yes, no) or _holding(yes)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        choices = [_spread(context, builder, *pair, kind) for pair in zip(values[1:], (yes, no), strict=True)]
        return builder.select(values[0], *choices)

    return kind(flags, yes, no), emit


@intrinsic
def anywhere(_: Any, flags: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(LANES)(0))

    return types.boolean(_FLAGS), emit


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    return _FLOATS(_FLOATS), lambda _, builder, __, values: _llvm(builder, "sqrt", values[0])


@intrinsic
def floats(_: Any, lanes: Any) -> Any:
    return _FLOATS(_INTS), lambda _, builder, __, values: builder.sitofp(values[0], _FLOATS.vector)


@intrinsic
def ints(_: Any, lanes: Any) -> Any:
    """Rounded towards zero. The values must fit."""
    return _INTS(_FLOATS), lambda _, builder, __, values: builder.fptosi(values[0], _INTS.vector)


@intrinsic
def scaled(_: Any, shorts: Any, gain: Any) -> Any:
    """shorts * gain / 65536, rounded down, for a gain below 32768. It is one instruction."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), SHORT_LANES)
        factors = values[0], _spread(context, builder, values[1], gain, _SHORTS)
        product = builder.mul(*(builder.sext(factor, wide) for factor in factors))
        return builder.trunc(builder.ashr(product, ir.Constant(wide, [16] * SHORT_LANES)), _SHORTS.vector)

    return _SHORTS(_SHORTS, gain), emit


@intrinsic(prefer_literal=True)
def weighted_sum(_: Any, one: Any, other: Any, one_gain: Any, other_gain: Any, half: Any) -> Any:
    """one * one_gain + other * other_gain in int32, for half 0 or 1 of the int16 lanes. The gains fit int16.

    Each half takes every other run of four lanes, which makes it two instructions on x86.
    """
    if not isinstance(half, types.IntegerLiteral):
        return None
    own = [lane for lane in range(SHORT_LANES) if lane // 4 % 2 == half.literal_value]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), SHORT_LANES)
        pairs = ir.Constant(wide, [lane + side for lane in own for side in (0, SHORT_LANES)])
        gains = [_spread(context, builder, *gain, _SHORTS) for gain in ((values[2], one_gain), (values[3], other_gain))]
        products = builder.mul(
            *(builder.sext(builder.shuffle_vector(*two, pairs), wide) for two in (values[:2], gains))
        )
        sides = (ir.Constant(_INTS.vector, list(range(side, SHORT_LANES, 2))) for side in (0, 1))
        return builder.add(*(builder.shuffle_vector(products, products, side) for side in sides))

    return _INTS(_SHORTS, _SHORTS, one_gain, other_gain, half), emit


def _fold(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def fold(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            both = context.get_function(combine, lanes(lanes, lanes))
            value, step = values[0], LANES
            while step := step // 2:
                partners = ir.Constant(_INTS.vector, [lane ^ step for lane in range(LANES)])
                value = both(builder, (value, builder.shuffle_vector(value, value, partners)))
            return builder.extract_element(value, ir.IntType(32)(0))

        return lanes.element(lanes), emit

    return fold


total, highest = _fold(operator.add), _fold(maximum)  # over the lanes, to one scalar


def _address(context: Any, builder: Any, array: Any, value: Any, offset: Any, count: int) -> Any:
    start = builder.gep(context.make_array(array)(context, builder, value).data, [offset], inbounds=True)
    return builder.bitcast(start, ir.VectorType(context.get_data_type(array.dtype), count).as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The elements from a flat offset into a contiguous array. uint8 and uint16 widen to int32."""
    kind = _holding(array.dtype)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        value = builder.load(_address(context, builder, array, values[0], values[1], kind.vector.count), align=1)
        return value if value.type == kind.vector else builder.zext(value, kind.vector)

    return kind(array, types.intp), emit


@intrinsic
def load_wide(_: Any, array: Any, offset: Any) -> Any:
    """As `load`, but int16 widens to int32 too."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sext(
            builder.load(_address(context, builder, array, values[0], values[1], LANES), align=1), _INTS.vector
        )

    return _INTS(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """The reverse of `load`. int32 lanes are cut to the array's type."""
    if (lanes is _FLOATS) != (array.dtype == types.float32) or array.dtype.bitwidth > lanes.element.bitwidth:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], lanes.vector.count)
        stored = ir.VectorType(context.get_data_type(array.dtype), lanes.vector.count)
        builder.store(values[2] if stored == lanes.vector else builder.trunc(values[2], stored), address, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), emit


@intrinsic
def tally_colour(_: Any, sums: Any, to: Any, pixels: Any, at: Any) -> Any:
    """Add three uint8 values and a count of 1 to four uint32 sums, in one addition. It reads a fourth value too."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        target = _address(context, builder, sums, values[0], values[1], 4)
        colour = builder.load(_address(context, builder, pixels, values[2], values[3], 4), align=1)
        counted = builder.insert_element(
            builder.zext(colour, target.type.pointee), ir.IntType(32)(1), ir.IntType(32)(3)
        )
        builder.store(builder.add(builder.load(target, align=1), counted), target, align=1)
        return context.get_dummy_value()

    return types.none(sums, types.intp, pixels, types.intp), emit


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any, like: Any) -> Any:
    """`count` Lanes of the type of the scalar `like`, on the stack, from where LLVM lifts them into registers."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = _holding(like)

    def emit(_: Any, builder: Any, *__: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(kind.vector, count.literal_value))
        return builder.bitcast(room, kind.vector.as_pointer())

    return types.CPointer(kind)(count, like), emit


def _sorting_network(count: int) -> Iterator[tuple[int, int]]:
    """The comparators of Batcher's merge exchange sort."""
    top = 1 << (count - 1).bit_length() - 1
    bit = top
    while bit:
        half, wanted, distance = top, 0, bit
        while distance:
            yield from ((i, i + distance) for i in range(count - distance) if i & bit == wanted)
            half, wanted, distance = half // 2, bit, half - bit
        bit //= 2


@intrinsic(prefer_literal=True)
def median(_: Any, keys: Any, count: Any) -> Any:
    """Each lane's median over `count` integer `registers`. LLVM drops the comparators that the middle does not need."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        wires = [builder.load(builder.gep(values[0], [cgutils.intp_t(i)])) for i in range(count.literal_value)]
        for low, high in _sorting_network(len(wires)):
            pair = wires[low], wires[high]
            wires[low], wires[high] = _llvm(builder, "smin", *pair), _llvm(builder, "smax", *pair)
        return wires[len(wires) // 2]

    return _INTS(keys, count), emit
