"""Objects of the game's own plain classes and dataclasses, which compiled code makes in the arena.

An object has room for each attribute that its class's methods assign to `self`, with a flag for whether it is
set. The attributes' kinds are worked out as a container's items are.
"""

import ast
import dataclasses
import inspect
import operator
from functools import lru_cache, partial
from types import FunctionType, MemberDescriptorType
from typing import Any

from cellengine.compiler.codegen.ir import FALSE, TRUE, Operand, word
from cellengine.compiler.systems import arena, comparison, kinds, sources
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import UNBOUND, Group, Kind, Method, Outside, Place, Value, Visitor
from cellengine.compiler.systems.storage import Stored, read, write
from cellengine.core.parsing.python_source import attributes_used, own_methods

_ARITHMETIC = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.MatMult: "matmul", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor",
}  # fmt: skip
_UNARY = {ast.USub: "__neg__", ast.UAdd: "__pos__", ast.Invert: "__invert__"}
_ORDER = {ast.Lt: ("lt", "gt"), ast.LtE: ("le", "ge"), ast.Gt: ("gt", "lt"), ast.GtE: ("ge", "le")}
_UNUSUAL = ("__new__", "__del__", "__getattr__", "__getattribute__", "__setattr__", "__ne__")


def _is_frozen(form: type) -> bool:
    return bool(getattr(getattr(form, "__dataclass_params__", None), "frozen", False))


def _is_generated(function: Any) -> bool:
    """Whether `dataclass` wrote it."""
    return isinstance(function, FunctionType) and function.__code__.co_filename == "<string>"


def is_plain_class(form: Any) -> bool:
    """Whether its objects are nothing but their attributes and the game's own methods."""
    if type(form) is not type or form.__module__.startswith("cellengine."):
        return False
    unusual = (name for name in _UNUSUAL if getattr(form, name, None) is not getattr(object, name, None))
    return form is not object and all(
        _is_frozen(form) and _is_generated(getattr(form, name)) for name in unusual
    )


@lru_cache(maxsize=256)
def _attributes(form: type) -> tuple[str, ...]:
    declared = [each.name for each in dataclasses.fields(form)] if dataclasses.is_dataclass(form) else []
    uses = (use for name, _ in own_methods(form) for use in attributes_used(form, name).items())
    names = dict.fromkeys([*declared, *(name for name, is_assigned in uses if is_assigned)])
    has_dict = any("__dict__" in vars(base) for base in form.__mro__)

    def is_stored(name: str) -> bool:
        defined = inspect.getattr_static(form, name, None)
        return isinstance(defined, MemberDescriptorType) or (has_dict and not hasattr(defined, "__get__"))

    return tuple(filter(is_stored, names))


def new(context: Context, form: type, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    """`form(*arguments, **keywords)`."""
    body = context.body
    with body.within(form):
        kind = LocalObject(form, frozenset((body.site_number(),)))
    blank = body.widen(kinds.group(tuple, [Value(UNBOUND)] * len(_attributes(form))), kind.contents(context))
    made = Value(kind, (arena.allocate(body, word(8 * len(blank.parts) + 8)),))
    write(body, made.operand, made.operand, blank)
    start = inspect.getattr_static(form, "__init__")
    if _is_generated(start) and dataclasses.is_dataclass(form):
        _initialise(context, made, arguments, keywords)
    elif isinstance(start, FunctionType):
        if kind.special(context, "__init__", made, *arguments, **keywords).kind != kinds.NONE:
            raise body.hand_back()
    elif arguments or keywords:
        raise body.hand_back()
    return made


def _initialise(context: Context, made: Value, arguments: list[Value], keywords: dict[str, Value]) -> None:
    """What a dataclass's own `__init__` does."""
    kind = made.kind
    assert isinstance(kind, LocalObject)
    _, *pairs = context.inputs.bind(
        context.body, kind.member(context, "__init__"), [made, *arguments], keywords
    ).items()
    given, declared = dict(pairs), dataclasses.fields(kind.form)
    if list(given) != [each.name for each in declared] or not given.keys() <= set(_attributes(kind.form)):
        raise Unsupported(f"{kind.noun} has fields of a sort that cannot be compiled")
    for number, (field, value) in enumerate(zip(declared, given.values(), strict=True)):
        if (
            field.default_factory is not dataclasses.MISSING
            and number >= len(arguments)
            and field.name not in keywords
        ):
            with context.body.within(field.name):
                get = partial(sources.default_factory, field.name)
                factory = kinds.fixed(kind.form).part((field.name, "factory"), field.name, get)
                value = context.invoke(context.inputs.lift(context.body, factory), [], {})
        kind.assign(context, made, field.name, value)
    if hasattr(kind.form, "__post_init__"):
        kind.special(context, "__post_init__", made)


class LocalObject(Stored):
    """An object, by the address of its attributes."""

    @property
    def may_equal_none(self) -> bool:
        defined = inspect.getattr_static(self.form, "__eq__")
        return isinstance(defined, FunctionType) and not _is_generated(defined)

    def contents(self, context: Context, **adding: Kind) -> Group:
        items = (kinds.unite(UNBOUND, adding.get(name, UNBOUND)) for name in _attributes(self.form))
        found = self.element(context.body, Group(tuple, tuple(items)))
        assert isinstance(found, Group)
        return found

    def _where(self, context: Context, value: Value, name: str, contents: Group) -> tuple[Operand, Kind]:
        at = _attributes(self.form).index(name)
        start = sum(len(item.layout) for item in contents.items[:at])
        return context.body.offset(value.operand, word(start), 8), contents.items[at]

    def assign(self, context: Context, value: Value, name: str, new: Value) -> None:
        address, kind = self._where(context, value, name, self.contents(context, **{name: new.kind}))
        write(context.body, value.operand, address, context.body.widen(new, kind))

    def member(self, context: Context, name: str, part: str = "") -> Outside:
        """A function of the class, or `part` of a property."""
        get = partial(sources.class_member, name, part)
        source = kinds.fixed(self.form).part(("member", name, part), f"{self.form.__name__}.{name}", get)
        if not isinstance(context.inputs.peek(source), FunctionType):
            raise Unsupported(f"{source.label} cannot be compiled")
        context.inputs.lift(context.body, source)
        return source

    def special(self, context: Context, name: str, /, *arguments: Value, **keywords: Value) -> Value:
        """Call a method of the class."""
        return context.call_helper(
            self.member(context, name), list(arguments), keywords, context.body.position
        )

    def _optional(self, context: Context, name: str, *arguments: Value) -> Value | None:
        """None if the class lacks the method."""
        if not isinstance(inspect.getattr_static(self.form, name, None), FunctionType):
            return None

        def checked(result: Value) -> Value:
            if isinstance(result.kind, Outside) and context.inputs.peek(result.kind) is NotImplemented:
                raise context.body.hand_back()
            return result

        return context.body.each_case(checked, self.special(context, name, *arguments))

    def attribute(self, context: Context, value: Value, name: str) -> Value:
        body, form = context.body, self.form
        if name in _attributes(form):
            found = read(body, *self._where(context, value, name, self.contents(context)))
            if found.kind == UNBOUND:
                raise body.hand_back()
            is_set, inner = found.items()
            body.require(is_set.operand, cause="an attribute is not set")
            return inner
        defined = inspect.getattr_static(form, name, None)
        if isinstance(defined, property):
            return context.call_helper(self.member(context, name, "fget"), [value], {}, body.position)
        if isinstance(defined, FunctionType):
            return Value(Method(self.member(context, name), self), value.parts)
        owner = kinds.fixed(form)
        context.inputs.static_attribute(owner, name)
        return context.inputs.lift(body, owner.part(name, f"{owner.label}.{name}", operator.attrgetter(name)))

    def attribute_place(self, context: Context, value: Value, name: str) -> Place | None:
        if _is_frozen(self.form) or name not in _attributes(self.form):
            return None
        return partial(self.attribute, context, value, name), partial(self.assign, context, value, name)

    def call(
        self, context: Context, value: Value, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        return self.special(context, "__call__", value, *arguments, **keywords)

    def item(self, context: Context, value: Value, index: Value) -> Value:
        return self.special(context, "__getitem__", value, index)

    def each(self, context: Context, value: Value, visitor: Visitor) -> bool:
        items = self.special(context, "__iter__", value)
        if not items.kind.depends or not items.kind.each(context, items, visitor):
            raise Unsupported(f"a loop over {self.noun} cannot be compiled")
        return True

    def length(self, context: Context, value: Value) -> Operand:
        length = context.body.whole(self.special(context, "__len__", value))
        context.body.require(context.body.compare(">=", length, word(0)))
        return length

    def contains(self, context: Context, value: Value, item: Value) -> Operand | None:
        found = self._optional(context, "__contains__", value, item)
        return comparison.truth(context.body, found) if found else None

    def truth(self, context: Context, value: Value) -> Operand:
        if found := self._optional(context, "__bool__", value):
            context.body.require(TRUE if found.kind == kinds.BOOL else FALSE)
            return found.operand
        return super().truth(context, value) if hasattr(self.form, "__len__") else TRUE

    def unary(self, context: Context, op: type[ast.unaryop], value: Value) -> Value:
        return self.special(context, _UNARY[op], value)

    def binary(self, context: Context, op: type[ast.operator], left: Value, right: Value) -> Value | None:
        if op not in _ARITHMETIC or _may_go_first(right.kind, left.kind):
            return None
        if left.kind == self and (found := self._optional(context, f"__{_ARITHMETIC[op]}__", left, right)):
            return found
        is_plain = left.kind in kinds.NUMBERS
        return self._optional(context, f"__r{_ARITHMETIC[op]}__", right, left) if is_plain else None

    def in_place(self, context: Context, op: type[ast.operator], value: Value, right: Value) -> Value | None:
        return self._optional(context, f"__i{_ARITHMETIC.get(op)}__", value, right)

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        body = context.body
        if op is ast.Is:
            return super().compare(context, op, left, right)
        if not all(
            isinstance(each.kind, LocalObject) and each.kind.form is self.form for each in (left, right)
        ):
            return None
        name, mirrored = _ORDER.get(op, ("eq", "eq"))
        defined = inspect.getattr_static(self.form, f"__{name}__")
        if _is_generated(defined) and dataclasses.is_dataclass(self.form):
            ours, theirs = (self._compared_fields(context, each) for each in (left, right))
            holds = (
                comparison.order(body, op, ours, theirs)
                if op in _ORDER
                else comparison.equal(body, ours, theirs)
            )
        elif found := self._optional(context, f"__{name}__", left, right) or self._optional(
            context, f"__{mirrored}__", right, left
        ):
            if found.kind != kinds.BOOL:
                return None
            holds = found.operand
        elif op in _ORDER or not (same := super().compare(context, ast.Is, left, right)):
            return None
        else:
            holds = same.operand
        return kinds.boolean(body.invert(holds) if op is ast.NotEq else holds)

    def _compared_fields(self, context: Context, value: Value) -> Value:
        names = (each.name for each in dataclasses.fields(self.form) if each.compare)
        return kinds.group(tuple, [value.kind.attribute(context, value, name) or value for name in names])


def _may_go_first(right: Kind, left: Kind) -> bool:
    """Python asks a subclass on the right before its base on the left."""
    if not (isinstance(right, LocalObject) and isinstance(left, LocalObject)):
        return False
    return right.form is not left.form and issubclass(right.form, left.form)
