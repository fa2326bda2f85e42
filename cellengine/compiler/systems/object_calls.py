"""Calls from compiled code to the engine's own Python functions."""

from typing import Any

from cellengine.compiler.codegen.ir import I64, Operand, word
from cellengine.compiler.systems.container_changes import Change
from cellengine.compiler.systems.kinds import Value
from cellengine.compiler.systems.python_objects import Objects


class ObjectCalls(Objects):
    """It also makes numpy's scalars."""

    def invoke(self, function: Any, *arguments: Operand | Value) -> Operand:
        """A new reference to the result. An argument is a value, or the address of an object."""
        body, boxed = (
            self.body,
            {n: self.box(each) for n, each in enumerate(arguments) if type(each) is Value},
        )
        given = body.reserve(I64, max(len(arguments), 1))
        for number, each in enumerate(arguments):
            body.store(
                body.offset(given, word(number), 8), boxed[number] if isinstance(each, Value) else each
            )
        body.go_alone()
        call = self.constant(function), body.reinterpret(given, I64), word(len(arguments)), word(0)
        result = body.call_c("PyObject_Vectorcall", I64, *call)
        self.release(*boxed.values())
        body.require(body.nonzero(result), cause="a signal handler raised")
        return result

    def change(self, function: Any, *arguments: Operand | Value) -> Operand:
        """Call one of `container_changes`. The journal keeps its result alive."""
        body, nothing = self.body, self.constant(None)
        self.context.inputs.change_containers()
        change = self.invoke(Change)
        self.journal(change, nothing, nothing)
        self.release(change)
        self.release(result := self.invoke(function, change, *arguments))
        body.require(body.compare("!=", result, change), cause="only Python can change this container so")
        return result

    def _box(self, value: Value, key: bool) -> Operand:
        kind: Any = value.kind
        if key or not (hasattr(kind, "dtype") and hasattr(kind, "plain")):
            return super()._box(value, key)
        return self.invoke(kind.python_type, Value(kind.plain, value.parts))
