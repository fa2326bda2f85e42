"""Assigns to the attributes of Python objects, such as `self`."""

from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Outside, Value


def assign(context: Context, owner: Outside, name: str, value: Value) -> None:
    """`owner.name = value`."""
    raise Unsupported(f"{owner.label}.{name} is assigned, and is neither a field nor a local variable")
