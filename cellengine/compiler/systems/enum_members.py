"""Enums in compiled code. A member is held as its index in its class."""

import ast
from enum import Enum, Flag
from functools import partial
from typing import Any

from cellengine.compiler.codegen.ir import FALSE, I64, Operand, word
from cellengine.compiler.systems import comparison, kinds, tabulation
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.inputs import attribute_of
from cellengine.compiler.systems.kinds import AnyContext, Choice, Keyed, Outside, Value, Walk
from cellengine.compiler.systems.lazy_kinds import class_attribute
from cellengine.compiler.systems.outside_containers import redefines


class EnumMember(Keyed):
    """One of the `members` of an enum whose operators are the usual ones. An int's acts as that int."""

    layout = (I64,)
    has_identity = is_boxed = True

    def __init__(self, enum: type[Enum]) -> None:
        self.python_type = enum
        self.members = tuple(enum)

    @property
    def noun(self) -> str:
        return f"a {self.python_type.__name__}"

    def attribute(self, context: AnyContext, value: Value, name: str) -> Value | None:
        if name in ("name", "value"):
            return tabulation.chosen(context, value.operand, [getattr(each, name) for each in self.members])
        if not all(name in vars(each) for each in self.members):
            return class_attribute(context, value, self.python_type, name)
        sources = (attribute_of(kinds.fixed(each, str(each)), name) for each in self.members)
        cases = [partial(context.inputs.lift, context.body, source) for source in sources]
        return context.body.dispatch(value.operand, cases)  # type: ignore[no-any-return]

    def number(self, context: AnyContext, value: Value) -> Value | None:
        if not issubclass(self.python_type, int):
            return None
        return tabulation.chosen(context, value.operand, list(map(int, self.members)))  # type: ignore[arg-type]

    def truth(self, context: AnyContext, value: Value) -> Operand:
        return tabulation.chosen(context, value.operand, list(map(bool, self.members))).operand

    def as_plain(self, context: AnyContext, value: Value) -> Value | None:
        return self.number(context, value)

    def compare(self, context: AnyContext, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        body, sides = context.body, (left, right)
        if op not in (ast.Eq, ast.NotEq, ast.Is) or any(isinstance(each.kind, kinds.Maybe) for each in sides):
            return None
        plain = [
            each.kind.as_plain(context, each) if isinstance(each.kind, EnumMember) else each for each in sides
        ]
        if left.kind == right.kind:
            same = body.same(left.operand, right.operand)
        elif op is ast.Is or plain[0] is None or plain[1] is None:
            if not all(isinstance(each.kind, EnumMember | kinds.Simple | Choice) for each in sides):
                return None
            same = FALSE
        else:
            same = comparison.equal(body, plain[0], plain[1])
        return kinds.boolean(body.invert(same) if op is ast.NotEq else same)


class TextMember(EnumMember, Choice):  # type: ignore[override]
    """A member of an enum of text, which goes wherever one of a known set of texts does."""

    def __init__(self, enum: type[Enum]) -> None:
        Choice.__init__(self, tuple(str.__str__(each) for each in enum))
        EnumMember.__init__(self, enum)

    def as_plain(self, context: AnyContext, value: Value) -> Value:
        return Value(Choice(self.options), value.parts)


def constant(member: Enum) -> Value:
    enum = type(member)
    base = int if issubclass(enum, int) else str if issubclass(enum, str) else Enum
    if issubclass(enum, Flag) or redefines(enum, base) or (base is Enum and enum._member_type_ is not object):  # type: ignore[attr-defined]
        raise Unsupported(f"{enum.__name__} has operators of its own, so only Python can use its members")
    kind = (TextMember if base is str else EnumMember)(enum)
    return Value(kind, (word(kind.members.index(member)),))


class EnumClass(Outside):
    """It can be called with a value, indexed by a name, and looped over."""

    def _members(self, context: AnyContext) -> Value:
        return constant(next(iter(context.inputs.peek(self))))

    def _find(self, context: AnyContext, key: Value, keys: list[tuple[Any, Enum]]) -> Value:
        body, found = context.body, word(-1)
        for known, member in keys[::-1]:
            is_it = comparison.equal(body, tabulation.constant(context, known), key)
            found = body.select(is_it, constant(member).operand, found)
        body.require(body.compare(">=", found, word(0)), cause=f"{self.label} has no such member")
        return Value(self._members(context).kind, (found,))

    def call(
        self, context: AnyContext, value: Value, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value | None:
        if len(arguments) != 1 or keywords:
            return None
        if arguments[0].kind == self._members(context).kind:
            return arguments[0]
        return self._find(context, arguments[0], [(each.value, each) for each in context.inputs.peek(self)])

    def item(self, context: AnyContext, value: Value, index: Value) -> Value:
        return self._find(context, index, list(context.inputs.peek(self).__members__.items()))

    def walk(self, context: AnyContext, value: Value) -> Walk:
        kind = self._members(context).kind
        return Walk(word(len(context.inputs.peek(self))), lambda index: Value(kind, (index,)), True)
