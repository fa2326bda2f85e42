"""The entry points for assignment to attributes, which most systems do not need."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cellengine.compiler.codegen.ir import FALSE
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.inputs import SELF, attribute_of
from cellengine.compiler.systems.kinds import Kind, Outside, Value
from cellengine.compiler.systems.lazy_kinds import ArrayLike, ReadAsArray
from cellengine.compiler.systems.storage import Stored


def assign(context: Context, owner: Outside, name: str, value: Value) -> None:
    """`owner.name = value`."""
    from cellengine.compiler.systems import assigned_attributes

    body, inputs = context.body, context.inputs
    is_variable = hasattr(inputs.assigned(owner, name), "variable")
    if is_variable or (_is_replaceable(context, owner, name) and _needs_object(context, name, value)):
        from cellengine.compiler.systems import replaced_attributes

        replaced_attributes.assign(context, name, value)
    elif hasattr(value.kind, "samples"):  # `+=` ends by assigning a list to itself.
        now = inputs.lift(body, attribute_of(owner, name))
        is_same = body.same(now.operand, value.operand) if now.kind == value.kind else FALSE
        body.require(is_same, cause="a system with cells assigns a container to an attribute")
    else:
        assigned_attributes.assign(context, owner, name, value)


def _is_replaceable(context: Context, owner: Outside, name: str) -> bool:
    if owner != SELF or context.fields.subject.has_entity:
        return False
    form = type(context.inputs.peek(SELF))
    is_ordinary = inspect.getattr_static(form, "__setattr__") is vars(object)["__setattr__"]
    return is_ordinary and not hasattr(type(inspect.getattr_static(form, name, None)), "__get__")


def _needs_object(context: Context, name: str, value: Value) -> bool:
    now = getattr(context.inputs.peek(SELF), name, None)
    if isinstance(value.kind, kinds.NumpyArray) and isinstance(now, np.ndarray):
        return value != context.inputs.lift(context.body, attribute_of(SELF, name))
    return _has_identity(value.kind) or isinstance(now, list | dict | np.ndarray)


def _has_identity(kind: Kind) -> bool:
    is_changeable = isinstance(kind, kinds.Group) and kind.form in (list, dict)
    is_pythons = hasattr(kind, "samples")
    return (
        is_changeable
        or is_pythons
        or isinstance(kind, Stored | ArrayLike | ReadAsArray)
        or any(map(_has_identity, kind.held))
    )


@contextmanager
def replacing_attributes(context: Context) -> Iterator[None]:
    """Around the translation of `update`."""
    replaced = [each for each in context.inputs.attributes if hasattr(each, "variable")]
    for attribute in replaced:
        attribute.begin(context)
    yield
    if replaced:
        from cellengine.compiler.systems import replaced_attributes

        try:
            replaced_attributes.keep_all(context, replaced)
        finally:
            context.body.facts.end_pass()
