"""The `random` and `numpy.random` that a game's systems import, which draw from the running system's stream.

They get the engine's `math`, `pow` and maths of numpy in the same way.

The real modules are never changed, as other threads use them. They answer wherever no tick system is running.
"""

import builtins
import math
import random
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

import cellengine.math
from cellengine.core.parsing.powers import DOT_METHOD, MATRIX_PRODUCT, POWER, POWER_IN_PLACE
from cellengine.core.schedule.random_source import current_source, numpy_generator_class
from cellengine.math.distributions import PortableRandom
from cellengine.math.from_python import power, power_in_place

_NUMPY_ALIASES = {"ranf": "random_sample", "sample": "random_sample"}
_STATEFUL = ("getstate", "setstate", "get_state", "set_state")
_SEED_NAMES = ("a", "x", "seed", "entropy", "key")


class RandomFunction:
    """Stands for a function of one of the two modules. Like the real one, it is not bound by a class."""

    def __init__(self, module: ModuleType, name: str) -> None:
        self.real: Callable[..., Any] = getattr(module, name)
        self.__name__, self.__doc__, self._library = name, self.real.__doc__, module.__name__
        self._method = name if module is random else _NUMPY_ALIASES.get(name, name)
        self.compiles_as = f"random.{name}" if module is random else f"random.numpy.{self._method}"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if (source := current_source.get()) is None:
            return self.real(*args, **kwargs)
        return getattr(source.generator(self._library), self._method)(*args, **kwargs)

    def __deepcopy__(self, memo: object) -> "RandomFunction":
        return self

    def __repr__(self) -> str:
        return f"<function {self._library}.{self.__name__}>"


class _StateFunction(RandomFunction):
    """Reads or sets the state of a generator that lasts as long as the system's call."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if (source := current_source.get()) is None:
            return self.real(*args, **kwargs)
        if self._method == "seed":
            args, kwargs = _with_seed(self._library, args, kwargs)
        generator = source.seedable(self._library, None if self._method.startswith("get") else 0)
        return getattr(generator, self._method)(*args, **kwargs)


class _GeneratorFunction(RandomFunction):
    """Makes a generator."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = _with_seed(self._library, args, kwargs)
        return self.real(*args, **kwargs)


def _with_seed(library: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """The arguments, with a seed from the stream where they would have the operating system give one."""
    source = current_source.get()
    if source is None or any(seed is not None for seed in (*args[:1], *map(kwargs.get, _SEED_NAMES))):
        return args, kwargs
    others = {name: value for name, value in kwargs.items() if name not in _SEED_NAMES}
    return (source.new_seed(library), *args[1:]), others


def _generator_class(real: type[Any], library: str) -> type:
    """Stands for a class in calls, in `isinstance` and as a base. Calling it gives one of the real class."""
    made = real
    if real is random.Random:
        made = PortableRandom
    elif real is np.random.RandomState:
        made = numpy_generator_class()

    class StandsFor(type):
        def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
            if cls is not stand_in:
                return super().__call__(*args, **kwargs)
            args, kwargs = _with_seed(library, args, kwargs)
            return made(*args, **kwargs)

        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, real) if cls is stand_in else super().__instancecheck__(value)

        def __subclasscheck__(cls, other: type) -> bool:
            return issubclass(other, real) if cls is stand_in else super().__subclasscheck__(other)

    def initialise(self: Any, /, *args: Any, **kwargs: Any) -> None:
        args, kwargs = _with_seed(library, args, kwargs)
        real.__init__(self, *args, **kwargs)

    members = {"__init__": initialise, "__module__": library, "__doc__": real.__doc__}
    stand_in: type = StandsFor(real.__name__, (made,), members)
    return stand_in


def _copy_of(module: ModuleType, replaced: dict[str, Any]) -> ModuleType:
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module), __getattr__=lambda name: getattr(module, name), **replaced)
    return copy


@cache
def _for_numpy() -> Any:
    from cellengine.math import for_numpy  # Most games do not need it.

    return for_numpy


@cache
def _stand_in(module: ModuleType) -> ModuleType:
    if module is math:
        return _copy_of(math, {name: getattr(cellengine.math, name) for name in cellengine.math.__all__})
    if module is np:
        inner = {"random": _stand_in(np.random), "linalg": _stand_in(np.linalg)}
        return _copy_of(np, inner | _for_numpy().FUNCTIONS)
    if module is np.linalg:
        return _copy_of(np.linalg, {"norm": _for_numpy().NORM})
    generator = random.Random if module is random else np.random.RandomState
    seeded = (
        random.Random if module is random else (generator, np.random.SeedSequence, np.random.BitGenerator)
    )
    replaced: dict[str, Any] = {}
    for name in module.__all__:
        value = getattr(module, name)
        if isinstance(value, type):
            if issubclass(value, seeded) and name not in ("SystemRandom", "BitGenerator"):
                replaced[name] = _generator_class(value, module.__name__)
        elif name == "default_rng":
            replaced[name] = _GeneratorFunction(module, name)
        elif name == "seed" or name in _STATEFUL:
            replaced[name] = _StateFunction(module, name)
        elif hasattr(generator, name) or name in _NUMPY_ALIASES:
            replaced[name] = RandomFunction(module, name)
    return _copy_of(module, replaced)


def _import(name: str, /, *args: Any, **kwargs: Any) -> ModuleType:
    module = builtins.__import__(name, *args, **kwargs)
    has_stand_in = getattr(module, "__name__", "") in (
        "math",
        "random",
        "numpy",
        "numpy.linalg",
        "numpy.random",
    )
    return _stand_in(module) if has_stand_in else module


def replayable_builtins() -> dict[str, Any]:
    """The `__builtins__` of a module in which every form of `import` gives the stand-ins."""
    return {
        **vars(builtins),
        "__import__": _import,
        "pow": power,
        DOT_METHOD: lambda owner: _for_numpy().dot_method(owner),
        MATRIX_PRODUCT: lambda a, b: _for_numpy().matrix_product(a, b),
        POWER: power,
        POWER_IN_PLACE: power_in_place,
    }
