"""The first steps of a query. A system's own code takes them too, and then often needs no call."""

from cellengine.addons.collision.index.state import State, offset_of
from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.builder import Builder
from cellengine.compiler.codegen.ir import F64, I1, I8, I32, I64, POINTER, MachineType, Operand, word
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import BOOL, Typed, integer, tuple_of
from cellengine.core.store.write_log import RING

_WHOLE = 1.5 * 2.0**52
"""Adding this rounds a number, and leaves it in the low bits."""
_SPREAD = 0xC13FA9A9 - 2**32, 0x91E10DA5 - 2**32
"""Roberts's R2 sequence, by which the squares of a rectangle seldom share an entry."""
_ROUNDING = 2.0**-40


class Shortcuts:
    """Emits them for the index at an address."""

    def __init__(self, code: Builder, state: Operand) -> None:
        self._code, self._state = code, state

    def place(self, name: str) -> Operand:
        return self._code.offset(self._state, word(offset_of(name)))

    def get(self, name: str, type: MachineType = I64) -> Operand:
        return self._code.load(type, self.place(name))

    def element(self, name: str, type: MachineType, index: Operand) -> Operand:
        code = self._code
        found = code.load(type, code.offset(self.get(name, POINTER), index, type.size))
        return code.convert(found, I64, signed=False)

    def _is_zero(self, number: Operand) -> Operand:
        return self._code.compare("==", number, word(0))

    def unseen(self, cell: str) -> Operand:
        """How many entries of a write log the index has not looked at."""
        return self._code.subtract(self.element(f"{cell}_log", I64, word(0)), self.get(f"{cell}_seen"))

    def is_current(self, mask: Operand) -> Operand:
        """Whether the index is right about these layers, once `put_off` has had its chance."""
        code = self._code
        behind = code.bit_and(self.get("layers_behind"), mask)
        for cell in ("transform", "collider", "node"):
            behind = code.bit_or(behind, self.unseen(cell))
        return self._is_zero(behind)

    def put_off(self, mask: Operand) -> None:
        """Pass over the move of one entity that has none of these layers. Some of its log must be unseen.

        If it is a collider, `layers_behind` gets its layers, and `lag` counts the entries left to read.
        """
        code, seen, news = self._code, self.get("transform_seen"), self.unseen("transform")
        count, lag = code.add(seen, news), code.add(self.get("lag"), news)
        slot, last = (
            self.element("transform_log", I64, code.add(code.bit_and(each, word(RING - 1)), word(1)))
            for each in (seen, code.subtract(count, word(1)))
        )
        is_simple = code.both(
            code.compare("<=", news, word(2)),
            code.compare("==", slot, last),
            code.compare("<=", lag, self.get("most_lag")),
            self._is_zero(self.unseen("collider")),
        )
        with code.when(is_simple):
            lacks = self._is_zero(code.bit_and(self.element("colliders", I8, slot), self.get("collider_bit")))
            layer = self.element("layer", I32, code.select(lacks, word(0), slot))
            # With no layer, it may be a collider that has just come back from infinity.
            is_other = code.both(code.invert(self._is_zero(layer)), self._is_zero(code.bit_and(layer, mask)))
            with code.when(code.either(lacks, is_other)):
                code.store(
                    self.place("layers_behind"), behind := code.bit_or(self.get("layers_behind"), layer)
                )
                code.store(self.place("lag"), code.select(self._is_zero(behind), word(0), lag))
                code.store(self.place("transform_seen"), count)

    def square(self, x: Operand, y: Operand, radius: Operand) -> tuple[Operand, Operand]:
        """A point's entry in `squares`, and whether that has every collider within a distance of it."""
        code, scale, whole = self._code, self.get("square_scale", F64), ir.constant(F64, _WHOLE)
        mixed, limit = (
            ir.constant(I32, 0),
            code.subtract(self.get("square_room", F64), code.multiply(radius, scale)),
        )
        fits = ir.TRUE
        for axis, number, factor in zip("xy", (x, y), _SPREAD, strict=True):
            at = code.add(code.multiply(number, scale), self.get(f"square_{axis}", F64))
            rounded = code.add(at, whole)
            low_bits = code.convert(code.reinterpret(rounded, I64), I32)
            mixed = code.add(mixed, code.multiply(low_bits, ir.constant(I32, factor)))
            off_centre = code.intrinsic("fabs", code.subtract(at, code.subtract(rounded, whole)))
            error = code.multiply(code.intrinsic("fabs", at), ir.constant(F64, _ROUNDING))
            fits = code.both(fits, code.compare("<", code.add(off_centre, error), limit))
        entry = code.shift_right(mixed, code.convert(self.get("square_shift"), I32), signed=False)
        return code.convert(entry, I64, signed=False), fits

    def finds_nothing(self, x: Operand, y: Operand, radius: Operand, mask: Operand) -> Operand:
        """True if `squares` shows at a glance that no collider of these layers touches a circle."""
        code = self._code
        code.store(nothing := code.reserve(I1), ir.FALSE)
        with code.when(code.compare(">", self.get("square_room", F64), ir.constant(F64, 0.0))):
            entry, fits = self.square(x, y, radius)
            with code.when(code.both(fits, self.is_current(mask))):
                layers = code.bit_and(self.element("square_layers", I8, entry), _folded(code, mask))
                code.store(nothing, self._is_zero(layers))
        return code.load(I1, nothing)


def _folded(code: Builder, layers: Operand) -> Operand:
    for shift in (16, 8):
        layers = code.bit_or(layers, code.shift_right(layers, word(shift)))
    return code.bit_and(layers, word(255))


@Intrinsic
def folded(code: FunctionCode, layers: Typed) -> Typed:
    """32 layers in a byte."""
    return integer(_folded(code, code.convert(layers.operand, I64, signed=False)))


@Intrinsic
def is_current(code: FunctionCode, state: State, mask: Typed) -> Typed:
    steps = Shortcuts(code, state.parts[0])
    with code.when(code.compare("!=", steps.unseen("transform"), word(0))):
        steps.put_off(mask.operand)
    return Typed(BOOL, (steps.is_current(mask.operand),))


@Intrinsic
def square_at(code: FunctionCode, state: State, x: Typed, y: Typed, radius: Typed) -> Typed:
    entry, fits = Shortcuts(code, state.parts[0]).square(x.operand, y.operand, radius.operand)
    return tuple_of((integer(entry), Typed(BOOL, (fits,))))
