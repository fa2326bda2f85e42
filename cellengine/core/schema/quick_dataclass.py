"""A `dataclass` that takes half as long to define, for the modules that every game imports.

The standard one compiles source for each method of each class. Here the methods that compare, hash and show
an object are closures.
"""

import dataclasses
from collections.abc import Callable
from operator import attrgetter
from reprlib import recursive_repr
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
