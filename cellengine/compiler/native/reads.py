"""What a native function takes from Python as it is compiled: globals, their attributes, and callees.

Each is noted as a step from an earlier one. Taking the same steps again tells, without any source, whether
the code that was made then is right now.
"""

import hashlib
import linecache
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from cellengine.compiler.native.definition import Checks, NativeDefinition, function_digest
from cellengine.compiler.native.hints import hint_text, is_record
from cellengine.compiler.native.registry import Intrinsic, registered

Step = tuple[str, int, Any]
"""A kind of step, the number of the object that it starts from, and a name or a key."""
_NEVER_CHANGED = ("math", "numpy", "cellengine.math")


def _function(owner: Any) -> Any:
    return owner.function if isinstance(owner, NativeDefinition) else owner


def _holder(function: Any, name: str) -> tuple[Any, str]:
    """The dict or the object from which a function gets a name that is not its own, and the key there."""
    if name in function.__code__.co_freevars:
        return (function.__closure__ or ())[function.__code__.co_freevars.index(name)], "cell_contents"
    return function.__globals__ if name in function.__globals__ else function.__builtins__, name


def follow(kind: str, start: Any, key: Any) -> Any:
    """Take one step. Raises AttributeError, LookupError or ValueError if nothing is there."""
    match kind:
        case "global":
            holder, key = _holder(_function(start), key)
            return holder[key] if isinstance(holder, dict) else getattr(holder, key)
        case "attribute":
            return getattr(start, key)
        case "item":
            return start[key]
        case "default":
            function = _function(start)
            names = function.__code__.co_varnames[: function.__code__.co_argcount]
            defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False))
            return (defaults | (function.__kwdefaults__ or {}))[key]
        case "class":
            return type(start)
        case "contents":
            return start.tobytes()
        case "registered":
            return registered(start)
    return key


def fingerprint(value: Any) -> str:
    """All about an object that code may depend on without taking a further step."""
    if isinstance(value, NativeDefinition):
        options = value.checks.resolved().name, value.inline, value.thorough
        return f"{value.digest} {function_digest(value.function)} {options}"
    if isinstance(value, FunctionType):
        return function_digest(value)
    if isinstance(value, Intrinsic):
        source = "".join(linecache.getlines(value.emit.__code__.co_filename))
        return f"{value.emit.__qualname__} {fingerprint(source.encode())}"
    if value is None or isinstance(value, int | float | str | np.generic | np.dtype | range):
        return f"{type(value).__name__} {int(value) if isinstance(value, int) else value!r}"
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, tuple | list):
        return f"{type(value).__name__}({', '.join(map(fingerprint, value))})"
    if isinstance(value, np.ndarray):
        return f"array {value.dtype!r} {value.shape} {value.strides}"
    if is_record(value):
        return f"{hint_text(value)} {fingerprint(list(value._field_defaults.items()))}"
    if isinstance(value, ModuleType):
        return "module"
    named = value if hasattr(value, "__name__") else type(value)
    return f"{getattr(named, '__module__', '')}.{named.__name__}"


def _snapshot(value: Any) -> Any:
    """A copy of the lists in a value, which may change in place."""
    if type(value) in (list, tuple):
        items = list(map(_snapshot, value))
        if isinstance(value, list) or any(a is not b for a, b in zip(items, value, strict=True)):
            return type(value)(items)
    return value


class OutsideReads:
    """`objects` are the roots, and then the result of each of the `steps`."""

    def __init__(self, roots: Iterable[object], steps: Iterable[Step] = ()) -> None:
        """Takes the steps, and raises as `follow` does."""
        self.objects: list[Any] = list(roots)
        self.steps: dict[Step, int] = {}
        self._numbers = {id(root): number for number, root in enumerate(self.objects)}
        self._prints = list(map(fingerprint, self.objects))
        for step in steps:
            self._take(step)

    def _take(self, step: Step) -> Any:
        if step not in self.steps:
            found = follow(step[0], self.objects[step[1]], step[2])
            # Which objects are the same one matters too, since later steps start from only the first.
            first = self._numbers.get(id(found)) if not isinstance(found, int | float | str) else None
            self._prints.append(fingerprint(found) if first is None else f"as {first}")
            self.steps[step] = len(self.objects)
            self._numbers.setdefault(id(found), len(self.objects))
            self.objects.append(found)
        return self.objects[self.steps[step]]

    def read(self, kind: str, start: object, key: Any = None) -> Any:
        """Take a step. It is noted unless it starts from something of the compiler's own."""
        number = self.number_of(start)
        return follow(kind, start, key) if number is None else self._take((kind, number, key))

    def include(self, builtin: object) -> None:
        """Let steps start from a built-in function that the code uses without naming it."""
        if self.number_of(builtin) is None:
            self._take(("builtin", 0, builtin))

    def number_of(self, value: object) -> int | None:
        return self._numbers.get(id(value))

    def digest(self) -> str:
        return hashlib.sha256(repr((list(self.steps), self._prints)).encode()).hexdigest()

    def guards(self) -> Iterator[tuple[Any, Any, Any, bool]]:
        """What a program may assign: its dict or object, its key, its value, and whether an equal will do."""
        for (kind, number, key), result in self.steps.items():
            holder, value = self.objects[number], self.objects[result]
            if (
                kind == "global"
                and isinstance(holder, NativeDefinition)
                and holder.checks is not Checks.PYTHON
            ):
                continue
            if isinstance(value, np.ndarray):  # It can be reshaped or resized in place.
                yield value, "shape", value.shape, True
            if kind == "global":
                function = _function(holder)
                holder, key = _holder(function, key)
                if holder is function.__builtins__:
                    continue
            elif kind == "attribute":
                if isinstance(holder, ModuleType) and holder.__name__ in _NEVER_CHANGED:
                    continue
            elif kind != "item" or type(holder) is not dict:
                continue
            yield holder, key, _snapshot(value), isinstance(value, int | float | np.number | tuple | list)
