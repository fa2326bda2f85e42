"""Everything that a loop takes from Python: globals, attributes and the functions that it calls.

Each is read again before every run. A number or an array is passed in; anything else is checked to be as it
was, and if it is not, the loop is not used. So nothing that changes is ever frozen into native code.
"""

import math
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from enum import Enum, EnumType, Flag
from functools import partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from cellengine.compiler.codegen.ir import (
    F64,
    Operand,
    word,
)
from cellengine.compiler.native.reads import OutsideReads
from cellengine.compiler.native.registry import standard
from cellengine.compiler.systems import kinds, sources
from cellengine.compiler.systems.body import Body, Facts
from cellengine.compiler.systems.errors import Missing, Unsupported
from cellengine.compiler.systems.kinds import Method, Outside, Value
from cellengine.compiler.systems.layout import PartOf
from cellengine.compiler.systems.lazy_kinds import Array, LibraryFunction, Result, module
from cellengine.compiler.systems.observations import KIND, NOT_THERE, Observations, read_or_not
from cellengine.compiler.systems.outside_containers import (
    MAX_PASSED,
    MAX_TABLE,
    as_table,
    copied,
    count_leaves,
    has_plain_keys,
    is_container,
    is_frozen,
    is_plain_record,
    is_plain_table,
)
from cellengine.compiler.systems.sources import LoopInput, steps_of
from cellengine.core.parsing.powers import MATRIX_PRODUCT
from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.row import Row, table_of

SELF = Outside(sources.SELF_KEY, "self", sources.the_system)

_PLAIN_LOOKUP: list[object] = [kind.__getattribute__ for kind in (object, type, ModuleType, SimpleNamespace)]
_EXACT_IN_NUMPY = re.compile(r"(?!(a(rc)?)?(sin|cos|tan)|exp|log(\d|$)|cbrt|hypot|pow|dot|matmul)")
_TEXTS: WeakKeyDictionary[type, dict[int, dict[Hashable, set[str]]]] = WeakKeyDictionary()
"""By a system's class and id, the texts that each input has had when the system was translated."""
_FEW_TEXTS = 2
"""How often a system is compiled again for new text, before any that has changed is passed in."""


class Inputs:
    """Collects a system's inputs in `found`, as its code is translated."""

    def __init__(self, observed: Observations, facts: Facts) -> None:
        self._observed, self._system, self._facts = observed, observed.system, facts
        self.found: dict[Hashable, LoopInput] = {}
        self.attributes: list[Any] = facts.learned.setdefault("assigned attributes", [])
        """An `AssignedAttribute` for each that the code assigns."""
        self.changed_arrays: set[Hashable] = facts.learned.setdefault("changed arrays", set())
        """The lines that make an array which the code then changes."""
        self.portable: set[str] = set()
        """The files in which `@` is the engine's own."""
        self.object_plan: Any = None
        self._assigned = {attribute_of(each.owner, each.name).key: each for each in self.attributes}
        self._lengths: dict[Operand, tuple[Outside, int]] = {}
        self._resized = observed.subject.changed

    def assigned(self, owner: Outside, name: str) -> Any:
        """The one of `attributes` that this is, or None. Two routes may lead to one object."""
        for attribute in self.attributes:
            other = attribute.owner
            if attribute.name == name and type(self.peek(owner)) is type(self.peek(other)):
                both = Outside(
                    (owner.key, "is", other.key),
                    owner.label,
                    partial(sources.are_one, owner.read, other.read),
                )
                same = self.peek(both)
                if other != owner:
                    self.expect(both, partial(operator.is_, same))
                if same:
                    return attribute
        return None

    def keeps_changing(self, key: Hashable, text: str) -> bool:
        """Whether an input that now has this text is to be taken for any text, and not for a known one."""
        if not sources.is_storable_text(text):
            return False
        seen = _TEXTS.setdefault(type(self._system), {}).setdefault(id(self._system), {})
        seen.setdefault(key, set()).add(text)
        return len(seen[key]) > 1 and sum(map(len, seen.values())) - len(seen) > _FEW_TEXTS

    def change_containers(self) -> None:
        """Note that the code writes to one of Python's containers, so that none may be copied."""
        facts = self._facts
        if "changes containers" not in facts.learned:
            facts.learned["changes containers"] = facts.changed = facts.outdated = True

    def _expect_size(
        self, source: Outside, key: Hashable, has_size: Callable[[Any], bool], **options: Any
    ) -> None:
        accepts = partial(sources.noting_change, self._resized, source.label, has_size)
        self.expect(Outside(key, source.label, source.read), accepts, **options)

    def fixed_shape(self, shape: Sequence[Operand], limit: int) -> tuple[Operand, ...]:
        """The shape as constants, if it is that of inputs and has at most `limit` elements. Else as it is."""
        axes = [self._lengths.get(length) for length in shape if length.constant is None]
        if not all(axis and axis[0].label not in self._resized for axis in axes):
            return tuple(shape)
        now = {
            length: self.peek(axis[0]).shape[axis[1]]
            for length in shape
            if (axis := self._lengths.get(length))
        }
        if not 0 < math.prod(now.get(length, length.constant) for length in shape) <= limit:
            return tuple(shape)
        for length, value in now.items():
            source, number = self._lengths[length]
            self._expect_size(
                source,
                (source.key, "length", number),
                partial(sources.has_length, number, value),
                mutable=True,
            )
        return tuple(word(now[length]) if length in now else length for length in shape)

    def peek(self, source: Outside, matters: int = KIND) -> Any:
        """The present value. All that the translator learns of Python must come from here.

        A stored translation is used again only while each value is of the same kind. Code that depends on
        more must `expect` it, or say that the VALUE `matters`.
        """
        if source.settled:
            value = read_or_not(source.read, self._system)
        else:
            value = self._observed.read(source.key, source.read, matters)
        if value is NOT_THERE:
            raise Missing(f"{source.label} does not exist yet")
        return value

    def expect(self, source: Outside, accepts: Callable[[Any], bool], **options: Any) -> None:
        """`accepts` must be no closure, or the translation cannot be stored. See `sources`."""
        self.found.setdefault(
            source.key, LoopInput(source, partial(sources.in_any_world, accepts), **options)
        )

    def expect_same(self, source: Outside) -> None:
        """Require the very object that is there now. `lift` already does so for built-ins and classes."""
        value = self.peek(source)
        if not isinstance(value, BuiltinFunctionType | type):
            self.expect(
                Outside((source.key, "same"), source.label, source.read), partial(operator.is_, value)
            )

    def guard(self, reads: OutsideReads) -> None:
        """Require that the globals which native functions were compiled with stay as they are."""
        self._observed.add_native(reads)
        for holder, key, value, equal_will_do in reads.guards():
            is_assigned = any(
                each.name == key and self.peek(each.owner) is holder for each in self.attributes
            )
            may_be_written = "changes containers" in self._facts.learned and is_container(value)
            if is_assigned or (may_be_written and not is_frozen(value)):
                raise Unsupported(
                    f"update may change {key}, which is a constant to a native function that it calls"
                )
            source = Outside(("native", id(holder), key), str(key), partial(sources.held, holder, key))
            self.expect(source, partial(sources.is_unchanged, value, equal_will_do), mutable=equal_will_do)

    def bind(
        self, body: Body, source: Outside, arguments: list[Value], keywords: dict[str, Value]
    ) -> dict[str, Value]:
        """A Python function's parameters, in order, with the values that a call gives them."""
        code = self.peek(source).__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        given = dict(zip(names, arguments, strict=False))
        if len(arguments) > code.co_argcount or any(
            name in given or name not in names[code.co_posonlyargcount :] for name in keywords
        ):
            raise Unsupported(f"{source.label}() does not take these arguments")
        given |= keywords

        def default(name: str) -> Value:
            label = f"a value for {name} in {source.label}()"
            get = partial(sources.default_value, name, names.index(name) - code.co_argcount)
            part = source.part(("default", name), label, get)
            if source.settled and type(value := self.peek(part)) in (bool, int, float, str, type(None)):
                return kinds.constant(value)
            return self.lift(body, part)

        return {name: given.get(name) or default(name) for name in names}

    def lift(self, body: Body, source: Outside) -> Value:
        """The compiled form of a Python value, recording what that assumes."""
        context = body.context
        if attribute := self._assigned.get(source.key):
            return attribute.read(context)  # type: ignore[no-any-return]
        value = self.peek(source)
        kind = type(value)
        if kind in (bool, int, float):
            kinds.constant(value)
            self.expect(
                source, sources.is_word if kind is int else partial(sources.has_type, kind), passed=kind
            )
            if kind is float:
                return kinds.real(body.given(source, F64))
            number = body.given(source)
            return kinds.integer(number) if kind is int else kinds.boolean(body.nonzero(number))
        if kind is str and self.keeps_changing(source.key, value):
            self.expect(source, sources.is_storable_text, passed=str, mutable=True)
            return Value(kinds.TEXT, (body.given(source),))
        if value is None or kind is str:
            self.expect(source, partial(sources.is_unchanged, value, True))
            return kinds.constant(value)
        if isinstance(value, Enum) and not isinstance(value, Flag):
            member = module(context, "enums").constant(value).kind
            if not _is_on_system(source):
                self.expect(source, partial(operator.is_, value))
                return Value(member, (word(member.members.index(value)),))
            self.expect(source, partial(sources.has_type, kind))
            return Value(
                member, self.lift(body, source.part("index", source.label, member.members.index)).parts
            )
        if isinstance(value, np.number | np.bool_):
            scalar = module(context, "numpy").constant(value).kind
            self.expect(source, partial(sources.has_type, kind))
            return Value(scalar, self.lift(body, source.part("item", source.label, kind.item)).parts)
        if own := context.registry.find(f"value {kind.__module__}.{kind.__qualname__}"):
            return own.emit(context, Value(source))  # type: ignore[no-any-return]
        if name := not context.registry.find(value) and _library_name(value):
            self.expect(source, partial(operator.is_, value))
            return Value(LibraryFunction(name))
        if array := sources.array_type(value):
            self.expect(source, sources.ArrayCheck(array), passed=np.ndarray, mutable=True)
            if kind is ResultArray:
                typed = Outside((source.key, "type"), source.label, source.read)
                self.expect(typed, partial(sources.has_type, kind))
            found = _passed_in_parts(body, source, (Result if kind is ResultArray else Array)(array))
            self._lengths |= {found.parts[2 + axis]: (source, axis) for axis in range(array.ndim)}
            return found
        if is_container(value):
            return self._container(body, source, value)
        if isinstance(value, Row) and table_of(value).cell.kind == "resource":
            name = table_of(value).cell.name
            self.found[source.key] = LoopInput(source, partial(sources.is_resource, name))
            return Value(kinds.CellRef(name, own=True), (word(0),))
        if kind is MethodType:
            function = source.part("function", source.label, operator.attrgetter("__func__"))
            self.lift(body, function)
            receiver = SELF
            if value.__self__ is self._system:
                owner = Outside(
                    (source.key, "mine"), source.label, partial(sources.is_systems_method, source.read)
                )
                self.expect(owner, bool)
            else:
                receiver = source.part("receiver", source.label, operator.attrgetter("__self__"))
                if self.lift(body, receiver).kind != receiver:
                    raise Unsupported(f"{source.label} cannot be compiled")
            return Value(Method(function, receiver))
        if kind is FunctionType:
            code, names = value.__code__, value.__globals__
            if MATRIX_PRODUCT in value.__builtins__:
                self.portable.add(code.co_filename)
            self.expect(
                source,
                partial(sources.is_function, code, names),
                mutable=True,
            )
        elif isinstance(value, ModuleType | BuiltinFunctionType | type):
            self.expect(source, partial(operator.is_, value))
            if isinstance(value, EnumType) and len(value) and not issubclass(value, Flag):
                return Value(module(context, "enums").EnumClass(source.key, source.label, source.read))
        else:
            self.expect(source, partial(sources.has_type, kind))
        return Value(source)

    def _container(self, body: Body, source: Outside, value: Any) -> Value:
        """A small one is passed item by item, or becomes part of the code. Any other is read in place."""
        form, leaves, frozen = type(value), count_leaves(value), is_frozen(value)
        may_copy = source.label not in self._resized and form not in (defaultdict, Counter)
        if frozen or "changes containers" not in self._facts.learned:
            is_set = issubclass(form, set | frozenset)
            if (
                may_copy
                and (leaves <= MAX_PASSED or is_plain_record(form))
                and not is_set
                and has_plain_keys(value)
            ):
                return self._items(body, source, value)
            if may_copy and leaves <= (MAX_TABLE if frozen else MAX_PASSED) and is_plain_table(value):
                text = repr(value)
                self._expect_size(
                    source, source.key, partial(sources.has_repr, form, text), mutable=not frozen
                )
                return as_table(value)
        self.expect(source, partial(sources.has_type, form))
        changes = _is_on_system(source) or source.label in self._resized
        return module(body.context, "tables").lift(body.context, source, value, changes)  # type: ignore[no-any-return]

    def _items(self, body: Body, source: Outside, value: Any) -> Value:
        form, steps = type(value), steps_of(value)
        self._expect_size(
            source,
            source.key,
            partial(sources.has_steps, form, steps),
            mutable=not isinstance(value, tuple),
        )
        parts = (
            source.part(("item", step), f"{source.label}[{step!r}]", operator.itemgetter(step))
            for step in steps
        )
        return copied(form, [self.lift(body, part) for part in parts], value)

    def static_attribute(self, source: Outside, name: str) -> Any:
        """What defines an attribute, found without running any of the game's code."""
        owner = self.peek(source)
        if isinstance(owner, EnumType) and name in owner.__members__:
            return None
        if attribute := self.assigned(source, name):
            self._assigned[attribute_of(source, name).key] = attribute
            return None
        if type(owner).__getattribute__ not in _PLAIN_LOOKUP:
            raise Unsupported(f"{source.label} is a {type(owner).__name__}, which cannot be compiled")
        found = self.peek(
            source.part(("defined", name), f"{source.label}.{name}", partial(sources.definition_of, name))
        )
        harmless = (FunctionType, staticmethod, classmethod, MemberDescriptorType, type(np.sum))
        if isinstance(owner, ModuleType) and name in vars(owner):
            return None  # Only a class binds what it holds.
        if type(found) is property and not isinstance(owner, type):
            return found
        if hasattr(type(found), "__get__") and not isinstance(found, harmless):
            raise Unsupported(f"{source.label}.{name} cannot be compiled")
        return found


def attribute_of(source: Outside, name: str) -> Outside:
    get = operator.attrgetter(name)
    label = f"{source.label}.{name}"
    return Outside((SELF.key, name), label, get) if source == SELF else source.part(name, label, get)


def _is_on_system(source: Outside) -> bool:
    key = source.key
    while isinstance(key, tuple):
        key = key[0]
    return key == SELF.key


def _library_name(value: Any) -> str | None:
    """Such as "numpy.clip". Those of numpy's whose last bits vary have none, but their stand-ins do."""
    if type(value).__module__.startswith("cellengine."):
        return getattr(value, "__dict__", {}).get("compiles_as")
    if not isinstance(value, np.ufunc | type(np.sum) | FunctionType | BuiltinFunctionType | type):
        return None
    name = value.__name__
    if isinstance(value, BuiltinFunctionType) and value.__module__ in ("math", "_bisect"):
        return f"math.{name}" if standard(value) is value else None
    if isinstance(value, type) and (value not in np.sctypeDict.values() or issubclass(value, np.flexible)):
        return None
    return f"numpy.{name}" if vars(np).get(name) is value and _EXACT_IN_NUMPY.match(name) else None


def _passed_in_parts(body: Body, source: Outside, kind: kinds.Kind) -> Value:
    return Value(
        kind, tuple(body.given(PartOf(source, number), type) for number, type in enumerate(kind.layout))
    )
