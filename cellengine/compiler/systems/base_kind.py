"""A value in compiled code, and the base of all kinds of value, with the behaviour that each may bring."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from cellengine.compiler.codegen.ir import MachineType, Operand
from cellengine.compiler.native.types import Typed

AnyContext = Any
"""A `context.Context`, which is built on this module."""
Place = tuple[Callable[[], "Value"], Callable[["Value"], None]]
"""How to read and write something that can be assigned."""


class Walk(NamedTuple):
    """Something to loop over: an I64 length, and the item at an I64 index below it."""

    length: Operand
    item: Callable[[Operand], "Value"]
    reversible: bool = False
    length_now: Callable[[], Operand] | None = None
    """For what may grow or shrink while a loop goes over it."""
    may_be_endless: bool = False
    """Whether it may be far longer than anything in memory, as a range may."""


class Visitor(NamedTuple):
    """The body of a loop: `visit` emits its code for one item, and may raise Unreachable."""

    visit: Callable[["Value"], object]
    assigned: frozenset[str] = frozenset()
    """The variables that it may change, and read in a later turn."""
    unrolls: bool = False
    """Whether it is to be emitted once for each item, with no loop."""


@dataclass(frozen=True, eq=False)
class Kind:
    """`layout` is the machine types that hold a value of the kind; `noun` names it in messages.

    A kind brings its own behaviour by overriding the methods below, which emit code. Each returns None for
    what the kind does not do, and may raise Unsupported at any point. `value` is of this kind.
    A method `call_pop(self, context, value, ...)` is what `value.pop(...)` emits, and likewise for any name.
    """

    has_identity: ClassVar[bool] = False
    """Whether `compare` also answers `is`."""
    is_boxed: ClassVar[bool] = False
    """Whether it is one word that stands for an object of its `python_type`, as an enum's member is."""
    stands_for_text: ClassVar[bool] = False
    """Whether it is one word for an object of a subclass of `str`, as a table's row is."""

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return tuple(type for kind in self.held for type in kind.layout)

    @property
    def held(self) -> tuple["Kind", ...]:
        """The kinds of the values that it is made of, whose parts are its own."""
        return ()

    @property
    def noun(self) -> str:
        raise NotImplementedError

    def attribute(self, context: AnyContext, value: "Value", name: str) -> "Value | None":
        return None

    def attribute_place(self, context: AnyContext, value: "Value", name: str) -> Place | None:
        """For `value.name = ...` and `value.name += ...`."""
        return None

    def item(self, context: AnyContext, value: "Value", index: "Value") -> "Value | None":
        """`a[i, j]` has a `Group` of the form `tuple` as its index, and `a[i:j]` one of the form `slice`."""
        return None

    def item_place(self, context: AnyContext, value: "Value", index: "Value") -> Place | None:
        return None

    def delete_item(self, context: AnyContext, value: "Value", index: "Value") -> bool:
        """Returns whether the kind has `del value[index]`."""
        return False

    def call(
        self, context: AnyContext, value: "Value", arguments: list["Value"], keywords: dict[str, "Value"]
    ) -> "Value | None":
        return None

    def walk(self, context: AnyContext, value: "Value") -> Walk | None:
        """This alone gives a kind `for`, unpacking, `len`, `in`, `sum`, `sorted` and the like."""
        return None

    def each(self, context: AnyContext, value: "Value", visitor: Visitor) -> bool:
        """For a kind that can be gone over but not by index: emit the loop, and return True."""
        return False

    def length(self, context: AnyContext, value: "Value") -> Operand | None:
        return None

    def usual_length(self, context: AnyContext) -> int | None:
        """The length that it is likely to have, where compiled code must know one, as for `f(*value)`."""
        return None

    def contains(self, context: AnyContext, value: "Value", item: "Value") -> Operand | None:
        return None

    def truth(self, context: AnyContext, value: "Value") -> Operand | None:
        return None

    def number(self, context: AnyContext, value: "Value") -> "Value | None":
        """The bool, int or float that it stands for as an index, a field's value or an argument of `math`."""
        return None

    def text(self, context: AnyContext, value: "Value") -> "Value | None":
        """For a kind that `stands_for_text`: the text that it equals."""
        return None

    def boxed(self, context: AnyContext, value: "Value") -> Operand | None:
        """A new reference to the Python object that it stands for."""
        return None

    def unary(self, context: AnyContext, op: type[ast.unaryop], value: "Value") -> "Value | None":
        return None

    def binary(
        self, context: AnyContext, op: type[ast.operator], left: "Value", right: "Value"
    ) -> "Value | None":
        """The left side's kind is asked first, and then the right side's."""
        return None

    def in_place(
        self, context: AnyContext, op: type[ast.operator], value: "Value", right: "Value"
    ) -> "Value | None":
        """For a kind that `+=` changes, rather than replaces. The result is then assigned, as in Python."""
        return None

    def compare(
        self, context: AnyContext, op: type[ast.cmpop], left: "Value", right: "Value"
    ) -> "Value | None":
        """`==`, `<` and the other four. Either side's kind is asked."""
        return None

    def formatted(
        self, context: AnyContext, value: "Value", conversion: str, spec: "Value | None"
    ) -> "Value | None":
        """The text of `{value!conversion:spec}` in an f-string."""
        return None

    def united(self, other: "Kind") -> "Kind | None":
        """A kind that holds values of both, where paths meet. Either kind is asked."""
        return None

    def widened(self, context: AnyContext, value: "Value", to: "Kind") -> "Value | None":
        """The value in a kind that `united` gave. Its own kind is asked, and then `to`.

        Its parts may all be zeros, standing for None, and that must neither hand back nor be dereferenced.
        """
        return None

    def arrays(self, value: "Value") -> list[Typed]:
        """The arrays on the native heap that the value holds, which a loop must not free."""
        return [array for item in value.items() for array in item.kind.arrays(item)]

    @property
    def may_equal_none(self) -> bool:
        """Whether the game's own code decides what `value == None` is."""
        return False

    @property
    def in_arena(self) -> bool:
        """Whether a value may point into the arena, which a loop must then not give back."""
        return any(kind.in_arena for kind in self.held)

    @property
    def depends(self) -> frozenset[str]:
        """For a nested function or an iterator, the prefixes and names of the variables that it needs."""
        return frozenset().union(*(kind.depends for kind in self.held))


class Keyed(Kind):
    """A kind that is equal to another of its class with the same attributes. It is quick to define."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))


class Value(NamedTuple):
    """It has a part for each entry of its kind's `layout`."""

    kind: Kind
    parts: tuple[Operand, ...] = ()

    @property
    def operand(self) -> Operand:
        return self.parts[0]

    def items(self) -> Iterator["Value"]:
        """The values that it is made of, such as a tuple's."""
        start = 0
        for kind in self.kind.held:
            stop = start + len(kind.layout)
            yield Value(kind, self.parts[start:stop])
            start = stop
