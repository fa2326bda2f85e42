"""The entry point for assignment to attributes, which most systems do not need."""

from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.kinds import Outside, Value


def assign(context: Context, owner: Outside, name: str, value: Value) -> None:
    """`owner.name = value`."""
    from cellengine.compiler.systems import assigned_attributes

    assigned_attributes.assign(context, owner, name, value)
