"""Notes what a translation looked at, so that a later process can tell whether it would see the same."""

from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.reads import OutsideReads
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.subject import Subject
from cellengine.compiler.systems import sources
from cellengine.compiler.systems.fingerprints import replacement
from cellengine.compiler.systems.sources import Reader

_Definition = TypeVar("_Definition")
NOT_THERE: Any = object()
KIND, VALUE, NATIVE = range(3)
"""What a translation may depend on: an object's kind, its value too, or all that a native function may."""


def read_or_not(read: Reader, system: object) -> Any:
    try:
        return read(system)
    except (AttributeError, LookupError, ValueError):
        return NOT_THERE


def is_the_compilers(value: Any) -> bool:
    if isinstance(value, NativeDefinition | Intrinsic):
        value = value.emit if isinstance(value, Intrinsic) else value.function
    return str(getattr(value, "__module__", "")).startswith("cellengine.compiler.")


class UsedNames(Mapping[str, _Definition]):
    """Cells or prefabs. It notes the names that are asked for, and whether all were `listed`."""

    def __init__(self, definitions: Mapping[str, _Definition]) -> None:
        self._definitions, self.asked, self.listed = definitions, set[str](), False

    def __getitem__(self, name: str) -> _Definition:
        self.asked.add(name)
        return self._definitions[name]

    def __iter__(self) -> Iterator[str]:
        self.listed = True
        return iter(self._definitions)

    def __len__(self) -> int:
        self.listed = True
        return len(self._definitions)


class Observations:
    """Of all the passes over one system. The translator gets `subject`, and reads Python through `read`."""

    def __init__(self, subject: Subject, system: object) -> None:
        self.cells, self.prefabs = UsedNames(subject.cells), UsedNames(subject.prefabs)
        self.subject, self.system = subject._replace(cells=self.cells, prefabs=self.prefabs), system
        self.reads: dict[Hashable, tuple[Reader, int, Any]] = {}
        """Each reader, with what matters about its result, and that result."""

    def read(self, key: Hashable, read: Reader, matters: int = KIND) -> Any:
        """The present value, or NOT_THERE."""
        value = read_or_not(read, self.system)
        self.reads.setdefault((key, matters), (read, matters, value))
        return value

    def add_native(self, reads: OutsideReads) -> None:
        """Note what native functions read, except for the compiler's own."""
        followed = set()
        for (kind, number, key), result in reads.steps.items():
            start = reads.objects[number]
            if kind == "registered" and not replacement(start):
                continue
            if not is_the_compilers(key) if kind == "builtin" else number in followed:
                if not is_the_compilers(reads.objects[result]):
                    followed.add(result)
                self.read((kind, id(start), key), partial(sources.native_step, kind, start, key), NATIVE)
