"""Assignment of a list, a dict or an array to `self`, in a system that takes one turn a tick.

Such an attribute is a hidden variable until `update` ends. Only then is Python's object made, so it has every
change that was made through any name.
"""

from collections import Counter
from functools import partial
from typing import Any

from cellengine.compiler.codegen.ir import I32, I64, Operand, word
from cellengine.compiler.systems import container_changes, hashed, in_python, kinds, loops
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.inputs import SELF, attribute_of
from cellengine.compiler.systems.kinds import Group, Kind, Outside, Value, Visitor
from cellengine.compiler.systems.lazy_kinds import ReadAsArray
from cellengine.compiler.systems.lists import LocalList
from cellengine.compiler.systems.numpy_arrays import Made, Vector, keep_in_memory, size_of
from cellengine.compiler.systems.object_calls import ObjectCalls
from cellengine.compiler.systems.packing import each_type
from cellengine.compiler.systems.storage import Stored

_MAX_DEPTH = 4


class ReplacedAttribute:
    """One of `Inputs.attributes`. Its variable is unassigned while the attribute is as the turn found it."""

    def __init__(self, name: str) -> None:
        self.owner, self.name, self.variable = SELF, name, f"self.{name}"
        source = attribute_of(SELF, name)
        self.before = Outside((source.key, "before"), source.label, source.read)

    def _require_update(self, context: Context) -> None:
        if not context.body.in_update:
            raise Unsupported(f"{self.variable} is replaced, and used in a large or recursive helper")

    def read(self, context: Context) -> Value:
        self._require_update(context)
        body, value = context.body, context.body.variables.get(self.variable, Value(kinds.UNBOUND))
        as_before = partial(context.inputs.lift, body, self.before)
        if isinstance(value.kind, kinds.Maybe) and value.kind.absent == kinds.UNBOUND:
            flag, new = value.items()
            return body.fork(flag.operand, lambda: new, as_before)
        return as_before() if value.kind == kinds.UNBOUND else value

    def write(self, context: Context, value: Value) -> None:
        self._require_update(context)
        _require_keepable(context, value.kind, 0)
        if isinstance(value.kind, ReadAsArray):
            value = value.kind.copied(context, value)
        context.body.variables[self.variable] = value

    def begin(self, context: Context) -> None:
        context.body.variables[self.variable] = Value(kinds.UNBOUND)


def assign(context: Context, name: str, value: Value) -> None:
    inputs, facts = context.inputs, context.body.facts
    if isinstance(attribute := inputs.assigned(SELF, name), ReplacedAttribute):
        attribute.write(context, value)
        return
    inputs.attributes[:] = [
        *(each for each in inputs.attributes if each is not attribute),
        ReplacedAttribute(name),
    ]
    inputs.change_containers()
    facts.changed = facts.outdated = True
    raise context.body.hand_back()


def _require_keepable(context: Context, kind: Kind, depth: int) -> None:
    """What is in registers is moved to memory by the next pass, where it has an identity."""
    body, inner = context.body, kind.held
    if isinstance(kind, Vector) and not depth:
        keep_in_memory(context, kind)
        raise body.hand_back()
    if isinstance(kind, Group) and kind.form in (list, dict, set):
        raise body.changing(kind)
    if isinstance(kind, LocalList) and kind.form in (list, tuple) and depth < _MAX_DEPTH:
        in_python.note_written(context, element := kind.element(body))
        inner = (element,)
    elif isinstance(kind, hashed.LocalDict) and kind.form in (dict, Counter) and depth < _MAX_DEPTH:
        inner = kind.entry(body)[:2]
    elif not _is_plain(kind) and (depth or not _is_whole_array(kind)):
        raise Unsupported(f"{kind.noun} is kept on the system, which only Python can do")
    for each in inner:
        _require_keepable(context, each, depth + isinstance(kind, Stored | Group))


def _is_plain(kind: Kind) -> bool:
    if isinstance(kind, Group):
        return kind.form is tuple
    simple = kind in (*kinds.NUMBERS, kinds.NONE, kinds.NOTHING) or kinds.is_text(kind)
    return (
        simple
        or isinstance(kind, kinds.Maybe | kinds.Either | in_python.InPython)
        or hasattr(kind, "plain")
        or hasattr(kind, "members")
    )


def _is_whole_array(kind: Kind) -> bool:
    if isinstance(kind, ReadAsArray):
        return bool(getattr(kind, "is_result", False))
    return isinstance(kind, kinds.NumpyArray) and kind.type.contiguous


class _Keeper(ObjectCalls):
    """Makes Python's objects, and only one for each container."""

    def __init__(self, context: Context, attributes: list[ReplacedAttribute]) -> None:
        super().__init__(context)
        self._attributes, self._made = attributes, self.invoke(dict)
        self.journal(self._made, self.constant(None), self.constant(None))  # The journal now owns it.
        self.release(self._made)
        self._extents = self.body.reserve(I64, 2 * len(attributes))
        self._number = 0

    def keep(self, number: int) -> None:
        attribute, body = self._attributes[number], self.body
        self._number = number
        for end in (0, 1):
            body.store(self._extent(number, end), word(0))

        def assign(value: Value) -> None:
            if value.kind == kinds.UNBOUND:
                return
            members = self.root(attribute_of(SELF, "__dict__"))
            name, new = self.constant(attribute.name), self.box(value)
            self.journal(members, name, self.call("PyDict_GetItem", members, name))
            self.call("PyObject_SetItem", members, name, new, result=I32)
            self.release(new)

        if isinstance((value := body.variables[attribute.variable]).kind, kinds.Conflict):
            raise Unsupported(f"{attribute.variable} is {value.kind.noun}")
        each_type(body, value, assign)

    def _extent(self, number: int, end: int) -> Operand:
        return self.body.offset(self._extents, word(2 * number + end), 8)

    def _box(self, value: Value, key: bool) -> Operand:
        body, kind = self.body, value.kind
        if isinstance(kind, in_python.InPython):
            return self.kept(value.operand)
        if isinstance(kind, kinds.NumpyArray):
            return self._new_array(value) if isinstance(kind, Made) else self._known_array(value, 0).operand
        if not isinstance(kind, Stored):
            return super()._box(value, key)
        identity = self.box(kinds.integer(body.reinterpret(value.operand, I64)))
        found = self.call("PyDict_GetItem", self._made, identity)

        def make() -> Value:
            with body.within(kind):
                made = self._new_container(value)
            self.call("PyObject_SetItem", self._made, identity, made, result=I32)
            return kinds.integer(made)

        result = body.fork(body.nonzero(found), lambda: kinds.integer(self.kept(found)), make)
        self.release(identity)
        return result.operand

    def _new_container(self, value: Value) -> Operand:
        kind: Any = value.kind
        is_list = isinstance(kind, LocalList)
        made = self.invoke(list if is_list else kind.form)

        def add(item: Value) -> None:
            parts = list(map(self.box, [item] if is_list else item.items()))
            self.call("PyList_Append" if is_list else "PyObject_SetItem", made, *parts, result=I32)
            self.release(*parts)

        loops.each(self.context, value if is_list else kind.call_items(self.context, value), Visitor(add))
        if kind.form is not tuple:
            return made
        fixed = self.invoke(tuple, made)
        self.release(made)
        return fixed

    def _new_array(self, value: Value) -> Operand:
        body, kind = self.body, value.kind
        assert isinstance(kind, Made)
        start, shape = body.reinterpret(value.operand, I64), value.parts[2:]
        stop = body.add(start, body.multiply(size_of(body, shape), word(kind.dtype.itemsize)))
        for other in range(self._number):
            first, last = (body.load(I64, self._extent(other, end)) for end in (0, 1))
            is_apart = body.either(body.compare("<=", stop, first), body.compare("<=", last, start))
            body.require(is_apart, cause="two attributes share an array")
        for end, address in enumerate((start, stop)):
            body.store(self._extent(self._number, end), address)
        given = kinds.integer(start), *map(kinds.constant, (kind.dtype.str, kind.is_result))
        return self.invoke(container_changes.copied_array, *given, *map(kinds.integer, shape))

    def _known_array(self, value: Value, number: int) -> Value:
        """An array that one of the attributes held before, as when two are swapped."""
        body, inputs = self.body, self.context.inputs
        if number == len(self._attributes):
            raise body.hand_back("an array that update did not make is kept on the system")
        source, otherwise = self._attributes[number].before, partial(self._known_array, value, number + 1)
        if source.key not in inputs.found or (old := inputs.lift(body, source)).kind != value.kind:
            return otherwise()
        pairs = (
            (body.reinterpret(each, I64) for each in pair)
            for pair in zip(old.parts, value.parts, strict=True)
        )
        is_same = body.both(*(body.same(*pair) for pair in pairs))
        return body.fork(is_same, lambda: kinds.integer(self.kept(self.root(source))), otherwise)


def keep_all(context: Context, attributes: list[ReplacedAttribute]) -> None:
    """Assign them in Python, at the end of `update`."""
    keeper = _Keeper(context, attributes)
    for number in range(len(attributes)):
        context.body.attempt_part(("keep", number), keeper.keep, number)
