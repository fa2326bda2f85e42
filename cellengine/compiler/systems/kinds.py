"""The basic kinds of value, and how two kinds combine where paths meet."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import attrgetter
from typing import Any

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F64, I1, I64, POINTER, MachineType, Operand, word
from cellengine.compiler.native.types import ArrayType, NumberType, Typed
from cellengine.compiler.systems import sources
from cellengine.compiler.systems.base_kind import AnyContext as AnyContext
from cellengine.compiler.systems.base_kind import Keyed as Keyed
from cellengine.compiler.systems.base_kind import Kind as Kind
from cellengine.compiler.systems.base_kind import Place as Place
from cellengine.compiler.systems.base_kind import Value as Value
from cellengine.compiler.systems.base_kind import Visitor as Visitor
from cellengine.compiler.systems.base_kind import Walk as Walk
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.observations import is_the_compilers
from cellengine.core.schema.color import Color


@dataclass(frozen=True, eq=False)
class Simple(Kind):
    """A kind of which there is one object, so that comparing it is quick."""

    name: str
    types: tuple[MachineType, ...]

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return self.types

    @property
    def noun(self) -> str:
        return self.name


BOOL = Simple("a bool", (I1,))
INT = Simple("an int", (I64,))
FLOAT = Simple("a float", (F64,))
MIXED = Simple("a number", (F64, I1))
"""An int on some paths and a float on others, as after `max(0, x)`: its value, and whether it is an int."""
TEXT = Simple("text", (I64,))
"""A code in the world's table of strings."""
NONE = Simple("None", ())
UNBOUND = Simple("an unassigned variable", ())
NOTHING = Simple("nothing", ())
"""The items of a container to which none is ever added."""
NUMBERS = (BOOL, INT, FLOAT, MIXED)


@dataclass(frozen=True)
class Choice(Kind):
    """One of a few known strings, by index: a literal, or an enum field."""

    options: tuple[str, ...]
    layout = (I64,)
    noun = "text"


@dataclass(frozen=True)
class Maybe(Kind):
    """Either `inner` or `absent`, which is NONE or UNBOUND. The first part says that it is `inner`."""

    inner: Kind
    absent: Kind

    @property
    def held(self) -> tuple[Kind, ...]:
        return BOOL, self.inner

    @property
    def noun(self) -> str:
        return f"{self.inner.noun} or {self.absent.noun}"


class Either(Keyed):
    """One of several kinds that have no other in common, by its index. The parts of the others are zeros."""

    def __init__(self, options: tuple[Kind, ...]) -> None:
        self.options = options

    @property
    def held(self) -> tuple[Kind, ...]:
        return INT, *self.options

    @property
    def noun(self) -> str:
        return " or ".join(dict.fromkeys(option.noun for option in self.options))


MAX_EITHER = 96
"""The most options, and the most parts, of an `Either`. It keeps a loop from nesting them for ever."""
FOREIGN = frozenset((-1,))
"""The origin of a container that compiled code did not write out."""


@dataclass(frozen=True)
class Group(Kind):
    """A container that compiled code cannot change. A dict has `keys`, and its values as items."""

    form: type
    items: tuple[Kind, ...]
    keys: tuple[Any, ...] = ()
    origins: frozenset[int] = FOREIGN
    """The sites that may have written it out. If it is changed, the next pass has them make a real one."""

    @property
    def held(self) -> tuple[Kind, ...]:
        return self.items

    @property
    def noun(self) -> str:
        return f"a {self.form.__name__} of {len(self.items)}"


@dataclass(frozen=True)
class CellRef(Kind):
    """A cell, by slot. It is `own` if it is known to be a resource, or a cell that this entity must have."""

    cell: str
    own: bool
    layout = (I64,)

    @property
    def noun(self) -> str:
        return f'the cell "{self.cell}"'


@dataclass(frozen=True)
class ArrayField(Kind):
    """A field with a shape, indexed along its first `depth` axes: by its index among such parts."""

    cell: str
    field: str
    depth: int
    layout = (I64,)

    @property
    def noun(self) -> str:
        return f"the array {self.cell}.{self.field}"


@dataclass(frozen=True)
class NumpyArray(Kind):
    """A numpy array, laid out as native functions take it. Only they can index it."""

    type: ArrayType

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return self.type.layout

    @property
    def noun(self) -> str:
        return str(self.type)

    def arrays(self, value: "Value") -> list[Typed]:
        return [Typed(self.type, value.parts)]


@dataclass(frozen=True)
class NumberList(Kind):
    """A list of Python numbers whose length is not known when compiling. It is kept as a new array."""

    element: NumberType
    layout = (POINTER, I64, I64)
    noun = "a list of numbers"

    @property
    def type(self) -> ArrayType:
        return ArrayType(self.element, 1, True)

    def arrays(self, value: "Value") -> list[Typed]:
        return [Typed(self.type, value.parts)]


@dataclass(frozen=True)
class Outside(Kind):
    """Something in Python, such as a global: `read` fetches it afresh, given the system object."""

    key: Hashable
    label: str = field(compare=False)
    read: Callable[[Any], Any] = field(compare=False)
    """It must be no closure, or the translation cannot be stored. See `sources`."""
    settled: bool = field(default=False, compare=False)
    """Whether it is the compiler's own, which no game changes."""

    @property
    def noun(self) -> str:
        return self.label

    def part(self, step: Hashable, label: str, get: Callable[[Any], Any]) -> "Outside":
        read: Callable[[Any], Any] = partial(sources.then, self.read, get)
        if type(self.read) is type(get) is attrgetter:  # One path is read with no call of Python.
            read = attrgetter(".".join(each.__reduce__()[1][0] for each in (self.read, get)))
        return Outside((self.key, step), label, read, self.settled)

    def __reduce__(self) -> tuple[Any, ...]:
        return sources.Source, (self.key, self.label, self.read)


@dataclass(frozen=True)
class Method(Kind):
    """A method, with the object that it is bound to. One of the world's or a container's is only a name."""

    function: Outside | str
    receiver: Kind

    @property
    def held(self) -> tuple[Kind, ...]:
        return (self.receiver,)

    @property
    def noun(self) -> str:
        return self.function if isinstance(self.function, str) else self.function.label


WORLD = Simple("self.world", ())


@dataclass(frozen=True)
class Conflict(Kind):
    """Kinds that cannot share a variable. That only matters if the variable is read."""

    description: str = field(compare=False)

    @property
    def noun(self) -> str:
        return self.description


def integer(operand: Operand | int) -> Value:
    return Value(INT, (word(operand) if isinstance(operand, int) else operand,))


def real(operand: Operand) -> Value:
    return Value(FLOAT, (operand,))


def boolean(operand: Operand) -> Value:
    return Value(BOOL, (operand,))


def group(form: type, items: list[Value], keys: tuple[Any, ...] = ()) -> Value:
    kind = Group(form, tuple(item.kind for item in items), keys)
    return Value(kind, tuple(part for item in items for part in item.parts))


def constant(value: Any) -> Value:
    if value is None:
        return Value(NONE)
    if type(value) is bool:
        return boolean(ir.constant(I1, value))
    if type(value) is int:
        if not -(2**63) <= value < 2**63:
            raise Unsupported("an int here needs more than 64 bits")
        return integer(value)
    if type(value) is float:
        return real(ir.constant(F64, value))
    if type(value) is str:
        return Value(Choice((value,)), (word(0),))
    raise Unsupported(f"a value of type {type(value).__name__} cannot be compiled")


def unite(a: Kind, b: Kind) -> Kind:
    """The narrowest kind that holds values of both."""
    if a == b or isinstance(a, Conflict) or b is NOTHING:
        return a
    if isinstance(b, Conflict) or a is NOTHING:
        return b
    for absent in (UNBOUND, NONE):
        present = [_without(kind, absent) for kind in (a, b) if kind != absent]
        if present != [a, b]:
            inner = unite(present[0], present[-1])
            return inner if isinstance(inner, Conflict) else Maybe(inner, absent)
    options = list(_options(a))
    for kind in _options(b):
        merged = next(
            ((at, found) for at, each in enumerate(options) if (found := _merged(each, kind))), None
        )
        at, found = merged or (len(options), kind)
        options[at : at + 1] = [found]
    if len(options) == 1:
        return options[0]
    either = Either(tuple(options))
    if len(options) > MAX_EITHER or len(either.layout) > MAX_EITHER or _depth(either) > 8:
        return Conflict("of too many different kinds")
    return either


def unite_all(found: Iterable[Kind]) -> Kind:
    start: Kind = NOTHING
    return reduce(unite, found, start)


def _options(kind: Kind) -> tuple[Kind, ...]:
    return kind.options if isinstance(kind, Either) else (kind,)


def _depth(kind: Kind) -> int:
    return 1 + max(map(_depth, kind.held), default=0)


def _merged(a: Kind, b: Kind) -> Kind | None:
    """One kind for both that is no `Either`, if there is one. A bool stays apart: it prints differently."""
    if found := (a if a == b else a.united(b) or b.united(a)):
        return found
    if a.has_identity or b.has_identity:
        return None
    if a in NUMBERS[1:] and b in NUMBERS[1:]:
        return MIXED
    if isinstance(a, Choice) and isinstance(b, Choice):
        return Choice(tuple(dict.fromkeys(a.options + b.options)))
    if is_text(a) and is_text(b):
        return TEXT
    if isinstance(a, CellRef) and isinstance(b, CellRef) and a.cell == b.cell:
        return CellRef(a.cell, own=False)
    if isinstance(a, Group) and isinstance(b, Group) and _outline(a) == _outline(b):
        return Group(a.form, tuple(map(unite, a.items, b.items)), a.keys, a.origins | b.origins)
    return None


def _without(kind: Kind, absent: Kind) -> Kind:
    return kind.inner if isinstance(kind, Maybe) and kind.absent == absent else kind


def _outline(kind: Group) -> tuple[Any, ...]:
    return kind.form, len(kind.items), kind.keys


def is_text(kind: Kind) -> bool:
    return kind == TEXT or isinstance(kind, Choice)


def is_number(kind: Kind) -> bool:
    """Whether it is sure to be a bool, an int or a float."""
    return all(option in NUMBERS for option in _options(kind))


def is_slice(kind: Kind) -> bool:
    return isinstance(kind, Group) and kind.form is slice


def is_color(kind: Kind) -> bool:
    return isinstance(kind, Group) and kind.form is Color


def fixed(value: Any, label: str = "") -> Outside:
    """An object that the compiler itself names, so that nothing need check that it is still there."""
    settled = is_the_compilers(value)
    return Outside(("fixed", id(value)), label or value.__name__, partial(sources.always, value), settled)
