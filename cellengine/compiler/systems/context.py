"""What all the functions of one pass over a system share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.engine_calls import EngineCalls
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.inputs import Inputs
from cellengine.compiler.systems.kinds import Outside, Value
from cellengine.compiler.systems.registry import CallRegistry

CallChain = tuple[Hashable, ...]
"""The calls that were inlined on the way to some code. It tells apart the copies of one helper."""


@dataclass(frozen=True)
class Context:
    """`call_helper` translates a call of a Python function, with its arguments and keywords."""

    body: Body
    fields: Fields
    engine: EngineCalls
    inputs: Inputs
    registry: CallRegistry
    call_helper: Callable[[Outside, list[Value], dict[str, Value], CallChain], Value]
