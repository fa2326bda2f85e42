"""The names of a game's prefabs, and lookup by name."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.prefab.template import Node, Prefab
from cellengine.core.schema.json_value import is_text
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True)
class PrefabKey:
    """A key that a plugin adds to the root of prefab files. Its checked value goes in `Prefab.options`."""

    fields: Mapping[str, Any]
    """The annotation of each key of the mapping that it takes."""
    example: str
    """A valid value in YAML, which errors show."""
    required: tuple[str, ...] = ()
    """Those of `fields` that must be given."""
    cells: Callable[[str], Node] = lambda prefab: {}
    """Takes the prefab's name, and returns cells for its root. These are inherited like any others."""


class Catalog:
    """Maps prefab names to files. A name is the file's stem, or its path in the folder if two share a stem.

    The path always works as a name too, so adding a file never breaks a reference by path.
    """

    def __init__(self) -> None:
        self.keys: Mapping[str, PrefabKey] = {}
        """The keys that plugins add to prefab files."""
        self.files: dict[str, Path] = {}
        self.names: dict[str, str] = {}
        """The prefab's name, for each way of referring to it."""
        self.unlisted: dict[str, Path] = {}
        """The standard prefabs. They are found only by their whole names, and are not among a game's own."""

    def add(self, folder: Path, paths: Iterable[Path], problems: list[Problem]) -> None:
        """Add a folder's files. They replace prefabs of the same name from an earlier folder."""
        files: dict[str, Path] = {}
        for path in paths:
            place = normal(path.relative_to(folder).with_suffix("").as_posix())
            if not is_text(place):
                problems.append(Problem("the file's name is not valid UTF-8", "Rename it.", str(path)))
            elif files.setdefault(place, path) != path:
                cause = f"prefab {show(place)} is already defined in {files[place]}"
                problems.append(Problem(cause, "Rename or remove one of the two.", str(path)))
        stems = Counter(map(stem, files))
        for place, path in files.items():
            name = stem(place) if stems[stem(place)] == 1 else place
            self.files[name] = path
            self.names[name] = self.names[place] = name

    def find(self, written: str, report: Report) -> str:
        """The name of the prefab that a file refers to. Raises CellEngineError."""
        written = normal(written)
        if written in self.names:
            return self.names[written]
        if written in self.unlisted:
            return written
        if written.startswith("standard/"):
            raise error(
                f"prefab {show(written)} is unknown", report.suggest(written, self.unlisted, "prefabs")
            )
        same_stem = [] if report.full else [name for name in self.files if name.endswith("/" + written)]
        if same_stem:
            choices = " or ".join(map(show, same_stem[:10]))
            raise error(f"prefab {show(written)} is ambiguous: several folders have one", f"Write {choices}.")
        bare = written.removeprefix("prefabs/").removesuffix(".yaml").removesuffix(".yml")
        raise error(f"prefab {show(written)} is unknown", report.suggest(bare, self.names, "prefabs"))


class Prefabs(Mapping[str, Prefab]):
    """The flattened prefabs. It lists them by name, and also finds them by path or former name.

    A `broken` prefab is not listed, but is `in` the mapping, and looking it up raises its problems.
    """

    def __init__(
        self,
        prefabs: Mapping[str, Prefab],
        names: Mapping[str, str],
        unlisted: Iterable[str],
        broken: Mapping[str, list[Problem]],
    ) -> None:
        self._listed = sorted(prefabs.keys() - set(unlisted))
        self._found: dict[str, Prefab | list[Problem]] = {
            way: found for way, name in names.items() if (found := prefabs.get(name) or broken.get(name))
        }

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (name in self._found or normal(name) in self._found)

    def __getitem__(self, name: str) -> Prefab:
        found = self._found[normal(name) if isinstance(name, str) and name not in self._found else name]
        if isinstance(found, list):
            raise CellEngineError(*found)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __repr__(self) -> str:
        return f"<prefabs: {', '.join(self._listed) or 'none'}>"


def stem(name: str) -> str:
    """A prefab's name without its folders."""
    return name.rpartition("/")[2]
