"""Turns names into the files of a game's assets folders, and suggests a name when there is no such file."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.discover import find_files
from cellengine.core.parsing.names import normal


def _tidy(name: str) -> str:
    """Normalise a name's Unicode form and slashes, which platforms and tools write differently."""
    return normal(name).replace("\\", "/").removeprefix("./")


class FileIndex:
    """An index of the files under `roots`. The first root is the game's, and its files hide others of the
    same name.

    Files in the roots that are `overrides` hide even the game's. Names are looked up here and never opened as
    paths, so none can lead out of the folders.
    """

    def __init__(
        self, roots: Sequence[Path], suffixes: Collection[str], overrides: Collection[Path] = ()
    ) -> None:
        self._roots, self._suffixes, self._overrides = roots, suffixes, overrides
        self._files: dict[str, list[tuple[Path, Path]]] = {}
        """The root and the path of each file, by its name without the suffix."""

    def refresh(self) -> None:
        """List the folders again."""
        files: dict[str, list[tuple[Path, Path]]] = {}
        for root in self._roots:
            for path in find_files(root, self._suffixes):
                stem = path.relative_to(root).with_suffix("").as_posix()
                files.setdefault(normal(stem), []).append((root, path))
        self._files = files

    def matches(self, name: str, suffixes: Collection[str]) -> list[Path]:
        """The files of these kinds that `name` means, with or without their suffix, as last listed."""
        name = _tidy(name)
        stem, dot, ending = name.rpartition(".")
        if (suffix := dot + ending.lower()) in suffixes and (found := self._of(stem, [suffix])):
            return found
        return self._of(name, suffixes)

    def search(self, name: str, suffixes: Collection[str]) -> list[Path]:
        """Like `matches`, but lists the folders again before it gives up."""
        if not self.matches(name, suffixes):
            self.refresh()
        return self.matches(name, suffixes)

    def paths(self, suffixes: Collection[str]) -> list[Path]:
        """All files of these kinds that are not hidden."""
        return [path for stem in self._files for path in self._of(stem, suffixes)]

    def clashes(self) -> Iterator[Problem]:
        """A problem for each file name that two plugins have, and the game does not."""
        for stem, files in self._files.items():
            for suffix in sorted({path.suffix.lower() for _, path in files}):
                owners = {root: path for root, path in files if path.suffix.lower() == suffix}
                shown = self._of(stem, [suffix])
                if len(rivals := [path for path in owners.values() if path in shown]) > 1:
                    first, second, *_ = rivals
                    cause = f"two plugins have the asset {show(stem + suffix)}: the other is {first}"
                    fix = "Rename one, or put the one that you want in the game's assets folder."
                    yield Problem(cause, fix, str(second))

    def missing(self, name: str, suffixes: Collection[str], noun: str, advice: str = "") -> CellEngineError:
        """The error for a name that matches no file."""
        stem, dot, ending = _tidy(name).rpartition(".")
        if dot + ending.lower() in suffixes:
            other_formats, suffixes = self._of(stem, suffixes), [dot + ending.lower()]
        else:
            other_formats, stem = [], _tidy(name)
        first, *others = suffixes
        wanted = show(stem + first) + "".join(f" or {suffix}" for suffix in others)
        folders = " and ".join(map(str, self._roots))
        cause = f"{noun} {show(name)} was not found: looked for {wanted} in {folders}"
        if not any(root.is_dir() for root in self._roots):
            return error(cause, "That folder does not exist: create it, and put the file there.")
        known, leaf = [each for each in self._files if self._of(each, suffixes)], stem.rpartition("/")[2]
        near = [stem + path.suffix for path in other_formats]
        near += [other for other in known if other.rpartition("/")[2].casefold() == leaf.casefold()]
        plural = noun + ("es" if noun.endswith("s") else "s")
        return error(
            cause, advice or (f'Did you mean "{near[0]}"?' if near else suggest(stem, known, plural))
        )

    def _of(self, stem: str, suffixes: Collection[str]) -> list[Path]:
        files = [(root, path) for root, path in self._files.get(stem, ()) if path.suffix.lower() in suffixes]
        if self._overrides and (winners := [path for root, path in files if root in self._overrides]):
            return winners
        return [path for root, path in files if root is self._roots[0]] or [path for _, path in files]
