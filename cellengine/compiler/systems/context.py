"""What all the functions of one pass over a system share."""

from collections.abc import Callable
from typing import NamedTuple

from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.engine_calls import EngineCalls
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.inputs import Inputs
from cellengine.compiler.systems.kinds import Outside, Value, Visitor
from cellengine.compiler.systems.names import CallChain, Namespace
from cellengine.compiler.systems.registry import CallRegistry
from cellengine.core.parsing.python_source import FunctionNode


class Context(NamedTuple):
    body: Body
    fields: Fields
    engine: EngineCalls
    inputs: Inputs
    registry: CallRegistry
    call_helper: Callable[[Outside, list[Value], dict[str, Value], CallChain], Value]
    """Translates a call of a Python function, with its arguments and keywords, at `body.position`."""
    call_closure: Callable[[Value, list[Value], dict[str, Value]], Value]
    invoke: Callable[[Value, list[Value], dict[str, Value]], Value]
    """Translates a call of any value."""
    namespace: Callable[[Outside, FunctionNode, Namespace | None, CallChain], Namespace]
    inline: Callable[[Namespace, dict[str, Value], Visitor], Value]
