"""Reads a loop's inputs again before it runs, and puts those that it is passed into its block."""

from collections.abc import Callable
from operator import attrgetter, is_
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.systems import sources
from cellengine.compiler.systems.layout import PartOf
from cellengine.compiler.systems.sources import array_words
from cellengine.compiler.systems.translation import Translation
from cellengine.core.store.store import Store

_UNSEEN = object()


def _is_plain(container: Any) -> bool:
    return (
        type(container) in (list, dict) or getattr(type(container), "__getitem__", None) is tuple.__getitem__
    )


def _contents(container: Any) -> tuple[Any, ...]:
    return (*container, *container.values()) if type(container) is dict else tuple(container)


def _has(container: Any, items: tuple[Any, ...]) -> bool:
    now = container if type(container) is list else _contents(container)
    return len(now) == len(items) and all(map(is_, now, items))


def _method_reader(read_function: Any) -> Callable[[Any], Any] | None:
    """What reads a method, given what reads its function. Equal methods have one receiver and function."""
    if type(read_function) is not attrgetter:
        return None
    path: str = read_function.__reduce__()[1][0]
    return attrgetter(path.removesuffix(".__func__")) if path.endswith(".__func__") else None


class InputCheck:
    """The inputs of one loop. `stale` names the one that `holds` last refused."""

    def __init__(
        self, translation: Translation, block: NDArray[np.int64], store: Store, system: object
    ) -> None:
        self.stale = ""
        self._inputs, self._layout = translation.inputs, translation.layout
        self._store, self._system = store, system
        self._words: Any = block.data
        self._views: dict[type, Any] = {float: block.view(np.float64).data, int: block.data, bool: block.data}
        self._readers = self._all = [(index, given.source.read) for index, given in enumerate(self._inputs)]
        self._last: list[Any] = [_UNSEEN] * len(self._all)
        self._functions: list[tuple[Callable[[Any], Any], Any, FunctionType, Any]] = []
        self._containers: list[tuple[Callable[[Any], Any], Any, tuple[Any, ...]]] = []
        """Containers whose items are inputs too: how to read each, what that gave, and what it held."""
        self._delay = self._waited = 0
        """After each change, more checks pass before the quick ones are set up again."""
        self._arrays: dict[int, NDArray[Any]] = {}
        self._first_words: dict[int, int] = {}

    def holds(self) -> bool:
        """False if an input is no longer what the code was made for."""
        last, system, index = self._last, self._system, 0
        try:
            for read, seen, function, code in self._functions:
                if read(system) != seen or function.__code__ is not code:
                    self._check_all()
                    break
            if self._containers:
                for read, seen, items in self._containers:
                    if read(system) is not seen or (items and not _has(seen, items)):
                        self._check_all()
                        break
            for index, read in self._readers:
                value = read(system)
                if value is not last[index] and not self._accept(index, value):
                    break
            else:
                if self._readers is self._all:
                    self._waited += 1
                    if self._waited > self._delay:
                        self._set_up_quick_checks()
                return True
        except (AttributeError, LookupError, TypeError, ValueError):
            self._check_all()
        self.stale = self._inputs[index].source.label
        return False

    @property
    def is_simple(self) -> bool:
        """Whether the inputs hold if each of `functions` and of `values` is unchanged."""
        return not self._containers and not any(self._inputs[index].mutable for index, _ in self._readers)

    def functions(self) -> list[tuple[Callable[[Any], Any], Any, FunctionType, Any]]:
        """How to read each function or method, what that gave, and its function and code."""
        return self._functions

    def values(self) -> list[tuple[Callable[[Any], Any], list[Any], int]]:
        """How to read each other input, and the list and index of the value that was last accepted."""
        return [(read, self._last, index) for index, read in self._readers]

    def _check_all(self) -> None:
        self._functions, self._containers, self._readers = [], [], self._all
        self._delay, self._waited = min(2 * self._delay + 1, 256), 0

    def _set_up_quick_checks(self) -> None:
        """Most inputs are functions, or items of containers. A method of the system is two inputs."""
        numbers: dict[Any, int] = {given.source.key: index for index, given in enumerate(self._inputs)}
        values = [read(self._system) for _, read in self._all]
        covered: set[int] = set()
        parents: dict[int, None] = {}
        for key, index in numbers.items():
            given, value = self._inputs[index], values[index]
            if given.mutable and type(value) is FunctionType:
                read = given.source.read
                covered.add(index)
                match key:
                    case ((sources.SELF_KEY, str(name)) as method, "function") if (method, "mine") in numbers:
                        covered.add(numbers[method, "mine"])
                        read = attrgetter(name)
                    case (method, "function") if (method, "receiver") in numbers and (
                        whole := _method_reader(read)
                    ):
                        if not self._inputs[receiver := numbers[method, "receiver"]].mutable:
                            covered.add(receiver)
                            read = whole
                if (key, "same") in numbers and values[numbers[key, "same"]] is value:
                    covered.add(numbers[key, "same"])
                self._functions.append((read, read(self._system), value, value.__code__))
            match key:
                case (parent, ("item", _)) if parent in numbers and _is_plain(values[numbers[parent]]):
                    parents[numbers[parent]] = None
                    if not given.mutable:
                        covered.add(index)
        for index in parents:
            value = values[index]
            if not isinstance(value, tuple):
                self._containers.append((self._all[index][1], value, _contents(value)))
            elif index not in covered:
                self._containers.append((self._all[index][1], value, ()))
        self._readers = [each for each in self._all if each[0] not in covered and each[0] not in parents]

    def _accept(self, index: int, value: Any) -> bool:
        given = self._inputs[index]
        if not given.accepts(value, self._store):
            return False
        if given.passed is np.ndarray:
            self._arrays[index] = value  # Keeps it alive.
            if index not in self._first_words:
                self._first_words[index] = self._layout.word(PartOf(given.source, 0))
            for word, part in enumerate(array_words(value), self._first_words[index]):
                self._words[word] = part
        elif given.passed is str:
            self._words[self._layout.word(given.source)] = self._store.strings.code(value)
        elif given.passed:
            self._views[given.passed][self._layout.word(given.source)] = value
        if not given.mutable:
            self._last[index] = value
        return True
