"""A `dataclass` that takes a fraction of the time to define, for the modules that every game imports.

The standard one compiles source for each method of each class. Here the methods that compare, hash and show
an object are closures, and plain frozen classes with as many fields share the compiling of `__init__`.
"""

import dataclasses
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from reprlib import recursive_repr
from types import CodeType, FunctionType
from typing import Any, TypeVar, dataclass_transform, overload

_Class = TypeVar("_Class", bound=type)


@overload
def dataclass(cls: _Class, /) -> _Class: ...
@overload
def dataclass(
    *, frozen: bool = False, eq: bool = True, repr: bool = True, slots: bool = False, kw_only: bool = False
) -> Callable[[_Class], _Class]: ...
@dataclass_transform(field_specifiers=(dataclasses.field,))
def dataclass(cls: Any = None, /, *, eq: bool = True, repr: bool = True, **options: bool) -> Any:
    """As `dataclasses.dataclass`."""

    def define(cls: Any) -> Any:
        own = dict(vars(cls))
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or else it would be given its signature, which is slow.
        if options == {"frozen": True} and _is_plain(cls):
            _freeze(cls := dataclasses.dataclass(cls, init=False, eq=False, repr=False))
        else:
            cls = dataclasses.dataclass(cls, eq=False, repr=False, **options)
        fields, methods = dataclasses.fields(cls), dict[str, Any]()
        if repr:
            methods["__repr__"] = _shows([each.name for each in fields if each.repr])
        if eq:
            methods["__eq__"], hashes = _compares([each.name for each in fields if each.compare])
            methods["__hash__"] = hashes if options.get("frozen") else None
        for name, method in methods.items():
            if own.get(name) is None:
                setattr(cls, name, method)
        return cls

    return define if cls is None else define(cls)


def _is_plain(cls: type) -> bool:
    """Whether its constructor only stores its arguments."""
    return not (
        any(hasattr(cls, name) for name in ("__dataclass_fields__", "__post_init__"))
        or vars(cls).keys() & {"__init__", "__setattr__", "__delattr__"}
        or any(isinstance(each, dataclasses.Field) for each in vars(cls).values())
        or any(
            isinstance(each, dataclasses.InitVar) or each is dataclasses.KW_ONLY
            for each in cls.__annotations__.values()
        )
    )


@cache
def _constructor(count: int) -> CodeType:
    """Of a function that stores so many fields, which are named by their numbers."""
    stores = "".join(f"store(self, '_{number}', _{number});" for number in range(count))
    source = f"def __init__(self, {''.join(f'_{number},' for number in range(count))}): {stores}pass"
    return next(each for each in compile(source, "<string>", "exec").co_consts if isinstance(each, CodeType))


def _freeze(cls: Any) -> None:
    """Add what `init=True` and `frozen=True` would have."""
    fields = dataclasses.fields(cls)
    names = {f"_{number}": each.name for number, each in enumerate(fields)}
    code = _constructor(len(fields))
    code = code.replace(
        co_varnames=("self", *names.values()),
        co_consts=tuple(names.get(each, each) for each in code.co_consts),
    )
    defaults = tuple(each.default for each in fields if each.default is not dataclasses.MISSING)
    construct = FunctionType(code, {"store": object.__setattr__, "__name__": cls.__module__}, None, defaults)
    construct.__qualname__ = f"{cls.__qualname__}.__init__"
    construct.__annotations__ = {each.name: each.type for each in fields} | {"return": None}

    def refusing(verb: str, method: str) -> Callable[..., None]:
        def refuse(self: Any, name: str, *value: Any) -> None:
            if type(self) is cls or name in names.values():
                raise dataclasses.FrozenInstanceError(f"cannot {verb} field {name!r}")
            getattr(super(cls, self), method)(name, *value)

        return refuse

    methods = {
        name: refusing(verb, name) for name, verb in (("__setattr__", "assign to"), ("__delattr__", "delete"))
    }
    for name, method in {"__init__": construct, **methods}.items():
        setattr(cls, name, method)
    cls.__dataclass_params__.init = cls.__dataclass_params__.frozen = True


def _shows(names: list[str]) -> Callable[[Any], str]:
    @recursive_repr()
    def show(self: Any) -> str:
        return f"{type(self).__qualname__}({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    return show


def _compares(names: list[str]) -> tuple[Callable[[Any, Any], Any], Callable[[Any], int]]:
    values = attrgetter(*names) if len(names) > 1 else lambda self: (getattr(self, *names),) if names else ()

    def equal(self: Any, other: Any) -> Any:
        return values(self) == values(other) if other.__class__ is self.__class__ else NotImplemented

    return equal, lambda self: hash(values(self))
