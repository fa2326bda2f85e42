"""Turns names into the files of an assets folder, and says what is near when there is none."""

import unicodedata
from collections.abc import Collection
from pathlib import Path

from cellengine.core.errors import CellEngineError, error, show, suggest
from cellengine.core.parsing.discover import find_files


def tidy(name: str) -> str:
    """One spelling for the names that platforms and tools write in several."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


class Listing:
    """Names are looked up here and never opened as paths, so none can lead out of the folder."""

    def __init__(self, root: Path, suffixes: Collection[str]) -> None:
        self._root, self._suffixes = root, suffixes
        self._paths: dict[str, list[Path]] = {}

    def refresh(self) -> None:
        paths: dict[str, list[Path]] = {}
        for path in find_files(self._root, self._suffixes):
            stem = path.relative_to(self._root).with_suffix("").as_posix()
            paths.setdefault(unicodedata.normalize("NFC", stem), []).append(path)
        self._paths = paths

    def matches(self, name: str, suffixes: Collection[str]) -> list[Path]:
        """The files of these kinds that `name` means, with or without their suffix, as last listed."""
        name = tidy(name)
        stem, dot, ending = name.rpartition(".")
        if (suffix := dot + ending.lower()) in suffixes and (found := self._of(stem, [suffix])):
            return found
        return self._of(name, suffixes)

    def stems(self, suffixes: Collection[str]) -> list[str]:
        return [stem for stem in self._paths if self._of(stem, suffixes)]

    def paths(self, suffixes: Collection[str]) -> list[Path]:
        return [path for stem in self._paths for path in self._of(stem, suffixes)]

    def _of(self, stem: str, suffixes: Collection[str]) -> list[Path]:
        return [path for path in self._paths.get(stem, ()) if path.suffix.lower() in suffixes]

    def missing(self, name: str, suffixes: Collection[str], noun: str, advice: str = "") -> CellEngineError:
        stem, dot, ending = tidy(name).rpartition(".")
        twins = self._of(stem, suffixes) if dot + ending.lower() in suffixes else []
        if dot + ending.lower() in suffixes:
            suffixes = [dot + ending.lower()]
        else:
            stem = tidy(name)
        first, *others = suffixes
        wanted = show(stem + first) + "".join(f" or {suffix}" for suffix in others)
        cause = f"{noun} {show(name)} was not found: looked for {wanted} in {self._root}"
        if not self._root.is_dir():
            return error(cause, "That folder does not exist: create it, and put the file there.")
        known, leaf = self.stems(suffixes), stem.rpartition("/")[2].casefold()
        elsewhere = [other for other in known if other.rpartition("/")[2].casefold() == leaf]
        elsewhere = [stem + twin.suffix for twin in twins] or elsewhere
        plural = "es" if noun.endswith("s") else "s"
        near = f'Did you mean "{elsewhere[0]}"?' if elsewhere else suggest(stem, known, noun + plural)
        return error(cause, advice or near)
