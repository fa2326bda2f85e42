"""Python's own objects, used from compiled code while it holds the GIL. Each is its address, an I64."""

from collections.abc import Callable
from typing import Any

from cellengine.compiler.codegen.ir import F64, I32, I64, POINTER, Operand, word
from cellengine.compiler.systems import kinds, undo
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unreachable, Unsupported
from cellengine.compiler.systems.kinds import Choice, Group, Outside, Value
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.object_bindings import (
    CONSTANTS,
    INTERN,
    OBJECT_WORDS,
    ROOTS,
    SURPRISED,
    TEXTS,
    Journal,
    ObjectPlan,
    ObjectWords,
)
from cellengine.compiler.systems.packer import ABSENT
from cellengine.compiler.systems.packing import each_type

_TYPE_OFFSET = object.__basicsize__ - 8
_JOURNAL = Bound(Journal, 2)
_MOST_WRITES = 2**24
"""For one entity. The journal takes memory for each, and Python takes none."""


class Objects:
    """Emits the operations on objects."""

    def __init__(self, context: Context) -> None:
        self.context, self.body = context, context.body
        if context.inputs.object_plan is None:
            context.inputs.object_plan = ObjectPlan(context.fields.subject.changed)
        self._plan: ObjectPlan = context.inputs.object_plan
        self._bound = Bound(ObjectWords, OBJECT_WORDS, (self._plan,))

    def _given(self, number: int) -> Operand:
        return self.body.given(PartOf(self._bound, number))

    def _listed(self, table: int, index: int) -> Operand:
        body = self.body
        with body.at(body.entry):
            return body.load(I64, body.offset(body.reinterpret(self._given(table), POINTER), word(index), 8))

    def constant(self, value: Any) -> Operand:
        plan = self._plan
        if id(value) not in plan.numbers:
            plan.numbers[id(value)] = len(plan.constants)
            plan.constants.append(value)
        return self._listed(CONSTANTS, plan.numbers[id(value)])

    def root(self, source: Outside) -> Operand:
        """The object that a global or an attribute holds when the loop is entered."""
        if source not in self._plan.roots:
            self._plan.roots.append(source)
        return self._listed(ROOTS, self._plan.roots.index(source))

    def call(self, name: str, *arguments: Operand, result: Any = I64) -> Operand:
        """One of Python's C functions. None that is used here runs code that could change the world."""
        self.body.go_alone()
        return self.body.call_c(name, result, *arguments, effects="hidden")

    def release(self, *objects: Operand) -> None:
        for each in objects:
            self.call("Py_DecRef", each)

    def kept(self, borrowed: Operand) -> Operand:
        self.call("Py_IncRef", borrowed)
        return borrowed

    def has_type(self, instance: Operand, type: type) -> Operand:
        body = self.body
        place = body.offset(body.reinterpret(instance, POINTER), word(_TYPE_OFFSET))
        return body.same(body.load(I64, place, region="objects"), self.constant(type))

    def surprise(self) -> Unreachable:
        """Hand back, and have the system translated again for what its containers hold by then."""
        self.body.store(self.body.word_address(PartOf(self._bound, SURPRISED)), word(1))
        return self.body.hand_back("a container holds a new kind of value")

    def require_expected(self, condition: Operand) -> None:
        self.body.fork(condition, lambda: None, self._raise_surprise)

    def _raise_surprise(self) -> None:
        raise self.surprise()

    def whole(self, instance: Operand) -> Operand:
        body, overflow = self.body, self.body.reserve(I32)
        body.go_alone()
        number = body.call_c("PyLong_AsLongLongAndOverflow", I64, instance, body.reinterpret(overflow, I64))
        body.require(
            body.invert(body.nonzero(body.load(I32, overflow))), cause="an int needs more than 64 bits"
        )
        return number

    def real(self, instance: Operand) -> Operand:
        return self.call("PyFloat_AsDouble", instance, result=F64)

    def text_code(self, instance: Operand) -> Operand:
        body, arguments = self.body, self.body.reserve(I64)
        body.store(arguments, instance)
        given = self._given(INTERN), body.reinterpret(arguments, I64), word(1), word(0)
        code = body.call_c("PyObject_Vectorcall", I64, *given)
        body.require(body.nonzero(code), cause="a signal handler raised")
        number = self.call("PyLong_AsLongLong", code)
        self.release(code)
        body.require(body.compare(">=", number, word(0)), cause="a text has half a surrogate pair")
        return number

    def box(self, value: Value, *, key: bool = False) -> Operand:
        """A new reference to the value's object. A `key` need only equal it."""
        return each_type(self.body, value, lambda one: kinds.integer(self._box(one, key))).operand

    def _box(self, value: Value, key: bool) -> Operand:
        body, kind = self.body, value.kind
        if options := getattr(kind, "members", None) or (kind.options if isinstance(kind, Choice) else None):
            return self.kept(body.pick(value.operand, list(map(self.constant, options))))
        if own := kind.boxed(self.context, value):
            return own
        if key and not isinstance(kind, Group):
            value = kind.number(self.context, value) or value
            kind = value.kind
        makers: dict[kinds.Kind, Callable[[], Operand]] = {
            kinds.NONE: lambda: self.kept(self.constant(None)),
            kinds.BOOL: lambda: self.kept(
                body.select(value.operand, self.constant(True), self.constant(False))
            ),
            kinds.INT: lambda: self.call("PyLong_FromLongLong", value.operand),
            kinds.FLOAT: lambda: self.call("PyFloat_FromDouble", value.operand),
            kinds.TEXT: lambda: self.kept(self.call("PyList_GetItem", self._given(TEXTS), value.operand)),
        }
        if kind in makers:
            return makers[kind]()
        if not isinstance(kind, Group) or not (kind.form is tuple or (key and hasattr(kind.form, "_make"))):
            raise Unsupported(f"{kind.noun} is {'looked up' if key else 'put'} in one of Python's containers")
        made = self.call("PyTuple_New", word(len(kind.items)))
        for index, item in enumerate(value.items()):
            self.call("PyTuple_SetItem", made, word(index), self.box(item, key=key), result=I32)
        return made

    def journal(self, container: Operand, key: Operand, old: Operand) -> None:
        """Note what a container has under a key, before a write. `old` is 0 if it has nothing."""
        body = self.body
        count = body.load(I64, counter := body.word_address(PartOf(_JOURNAL, Journal.COUNT)))
        cause = f"it writes over {_MOST_WRITES:,} items of Python's containers"
        body.require(body.compare("<", count, word(_MOST_WRITES)), cause=cause)
        for each in (container, key, body.select(body.nonzero(old), old, self.constant(ABSENT))):
            self.call("PyList_Append", body.given(PartOf(_JOURNAL, Journal.NOTES)), each, result=I32)
        undo.store(body, counter, body.add(count, word(1)))
