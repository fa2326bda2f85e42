"""What is learnt from the syntax trees of a game's systems, kept so that a warm start parses none."""

from collections.abc import Callable, Collection, Hashable
from functools import cached_property
from types import FunctionType
from typing import TypeVar

from cellengine.compiler.native.definition import code_digest
from cellengine.compiler.runtime.answers import digest, recall, source_digest
from cellengine.core.attributes.usage import Reach, Usage
from cellengine.core.parsing import python_source

_Answer = TypeVar("_Answer")


def class_digest(cls: type) -> str:
    """Changes with the names of a class's members, and with the code and the files of its methods."""
    parts: list[object] = []
    files: dict[str, None] = {}
    for base in python_source.own_classes(cls):
        parts.append(base.__qualname__)
        for name, member in vars(base).items():
            if isinstance(member, FunctionType):
                code = member.__code__
                parts += name, member.__qualname__, code.co_firstlineno, code_digest(code)
                files[code.co_filename] = None
            elif not name.startswith("__"):
                parts.append(name)
    return digest(repr((parts, list(map(source_digest, files)))))


def about_class(cls: type, question: Hashable, work_out: Callable[[], _Answer]) -> _Answer:
    """`recall`, for what follows from the source of a class's methods."""
    return recall("classes", (class_digest(cls), question), work_out)


def attributes_used(cls: type, method: str) -> dict[str, bool]:
    """As `python_source.attributes_used`."""
    if not hasattr(cls, method) or getattr(cls, method) is object.__init__:
        return {}
    return about_class(cls, method, lambda: python_source.attributes_used(cls, method))


def names_read(cls: type) -> list[str]:
    """As `python_source.names_read`."""
    return about_class(cls, ("names read",), lambda: python_source.names_read(cls))


class RememberedUsage:
    """Answers as the `Usage` of these files would. It makes that only for a question that is new."""

    def __init__(self, files: Collection[str], systems: Collection[str]) -> None:
        self._files, self._systems = files, systems
        self._topic = digest(repr(("usage", sorted(map(source_digest, files)), sorted(systems))))
        self._known: dict[Hashable, object] = {}
        self.named, self.open_classes, self.makes_sets, self.nests_sets = self._ask(
            "whole", lambda usage: (usage.named, usage.open_classes, usage.makes_sets, usage.nests_sets)
        )

    @cached_property
    def _usage(self) -> Usage:
        trees = list(map(python_source.module_node, self._files))
        return Usage(filter(None, trees), self._systems, complete=all(trees))

    def _ask(self, question: Hashable, get: Callable[[Usage], _Answer]) -> _Answer:
        if question not in self._known:
            self._known[question] = recall(self._topic, question, lambda: get(self._usage))
        return self._known[question]  # type: ignore[return-value]

    def _about(self, name: str, question: Hashable, get: Callable[[Usage], _Answer]) -> _Answer:
        """All the names that the code never uses have the same answers."""
        return self._ask((name if name in self.named else None, question), get)

    def reach(self, name: str, *, after_start: bool = True) -> Reach:
        return self._about(name, ("reach", after_start), lambda it: it.reach(name, after_start=after_start))

    def is_read(self, name: str, *, after_start: bool = True) -> bool:
        return self._about(name, ("read", after_start), lambda it: it.is_read(name, after_start=after_start))

    def assignments(self, name: str) -> int:
        return self._about(name, "assignments", lambda it: it.assignments(name))

    def is_reached_through_its_class(self, name: str) -> bool:
        return self._about(name, "class", lambda it: it.is_reached_through_its_class(name))
