"""Assignment to an attribute of `self`, or of a plain object that it or a global holds.

Such an attribute lives in words of the block while native code runs. It is packed before each entry, written
there through the undo log, and assigned in Python afterwards if it was written.
"""

import inspect
import operator
from types import MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

from cellengine.compiler.codegen.ir import I64, word
from cellengine.compiler.systems import undo
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.inputs import attribute_of
from cellengine.compiler.systems.kinds import NumpyArray, Outside, Value
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.lazy_kinds import call_python
from cellengine.compiler.systems.object_bindings import AttributeWords, KeptAttribute
from cellengine.compiler.systems.packer import ABSENT
from cellengine.compiler.systems.packing import MAX_WORDS, Packing, kind_of

_MAX_WIDENINGS = 16
_REGION = "state"


class AssignedAttribute(KeptAttribute):
    """One that the code assigns. Its words are those of `packing`, and then whether it was written."""

    packing: Packing

    def __init__(self, owner: Outside, name: str) -> None:
        super().__init__(owner, name, Packing())
        self.widenings = 0

    def _word(self, number: int) -> PartOf:
        return PartOf(Bound(AttributeWords, self.packing.size + 1, (self,)), number)

    def read(self, context: Context) -> Value:
        body = context.body
        return self.packing.read(
            body, lambda at: body.load(I64, body.word_address(self._word(at)), region=_REGION)
        )

    def write(self, context: Context, value: Value) -> None:
        body = context.body

        def put(at: int, bits: Any) -> None:
            undo.store(body, body.word_address(self._word(at)), bits, _REGION)

        self.packing.write(body, value, put)
        put(self.packing.size, word(1))


def assign(context: Context, owner: Outside, name: str, value: Value) -> None:
    """`owner.name = value`."""
    inputs, facts, label = context.inputs, context.body.facts, f"{owner.label}.{name}"
    holder = inputs.peek(owner)
    defined = inspect.getattr_static(type(holder), name, None)
    ordinary = any(
        type(holder).__setattr__ is getattr(base, "__setattr__", None) for base in (object, SimpleNamespace)
    )
    if isinstance(holder, type | ModuleType) or not ordinary or hasattr(type(holder), "__getattr__"):
        raise Unsupported(f"{label} is assigned, which only Python can do to a {type(holder).__name__}")
    if type(defined) is property and defined.fset:
        setter = owner.part(("setter", name), label, operator.attrgetter(f"__class__.{name}.fset"))
        inputs.lift(context.body, setter)
        call_python(context, setter, [Value(owner), value])
        return
    slot = isinstance(defined, MemberDescriptorType)
    if not slot and (hasattr(type(defined), "__get__") or not hasattr(holder, "__dict__")):
        raise Unsupported(f"{label} is assigned, and is not a plain attribute")
    is_array = isinstance(value.kind, NumpyArray) and (slot or name in vars(holder))
    if is_array and value == inputs.lift(context.body, attribute_of(owner, name)):
        return  # `+=` ends by assigning an array to itself.
    attribute = inputs.assigned(owner, name)
    if attribute is None:
        Packing().admit(value.kind)
        attribute = AssignedAttribute(owner, name)
        attribute.packing.admit(kind_of(context, getattr(holder, name, ABSENT), (owner.key, name)))
        inputs.attributes.append(attribute)
        facts.changed = True
    if attribute.widenings > _MAX_WIDENINGS or attribute.packing.size > MAX_WORDS:
        raise Unsupported(f"{label} keeps growing")
    if attribute.packing.admit(value.kind):
        attribute.widenings, facts.changed = attribute.widenings + 1, True
    attribute.write(context, value)
