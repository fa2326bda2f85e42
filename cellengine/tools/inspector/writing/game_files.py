"""Reads and safely rewrites a running game's prefabs, cell files and game.yaml."""

import difflib
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.game.data import GameData, game_files
from cellengine.core.parsing.discover import find_named
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.text import as_text, edit_text, read_file_bytes
from cellengine.core.parsing.yaml_data import Data, as_dict, merge
from cellengine.core.parsing.yaml_reader import parse_yaml
from cellengine.core.parsing.yaml_rewrite import read_data, rewrite
from cellengine.core.plugin.code import forget_packages, importing_afresh
from cellengine.core.plugin.plugin import OVERRIDES
from cellengine.core.prefab.template import Prefab
from cellengine.core.save.backup import back_up
from cellengine.core.save.disk import replaceable, write_whole
from cellengine.standard.api import Game
from cellengine.standard.plugins import load_data

_PLUGIN_FOLDERS = ("cells", "prefabs", OVERRIDES)
_NAME = re.compile(r"\w[\w -]{0,59}(?<! )(/\w[\w -]{0,59}(?<! )){0,5}")


@dataclass(frozen=True)
class FileEdit:
    """A file's content now, or None if there is no such file, and what is to replace it."""

    path: Path
    before: bytes | None
    after: bytes

    def diff(self) -> list[str]:
        old, new = (as_text(each or b"").splitlines() for each in (self.before, self.after))
        return list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]


def is_map(prefab: Prefab) -> bool:
    return bool(prefab.file) and Path(prefab.file).suffix.lower() not in (".yaml", ".yml")


class GameFiles:
    """The files of one load of a game. After a reload, make a new one and pass it the `old`."""

    def __init__(self, game: Game, old: "GameFiles | None" = None) -> None:
        self.game, self.prefabs, self.cells = game, game.prefabs, game.cells
        self._cwd, self.folder = Path.cwd(), game.folder.absolute()
        names = [prefab.file for prefab in game.prefabs.values() if not is_map(prefab)]
        names += [cell.file for cell in game.cells.values() if cell.kind == "resource" and cell.file]
        self.game_file = game_files(self.folder)[0]
        self.loaded: dict[Path, bytes] = {}
        for path in (self.game_file, *map(self.path, names)):
            with suppress(CellEngineError):
                self.loaded[path] = read_file_bytes(path)
        self._ours = dict(self.loaded)
        """What each file should hold, if nobody else has written it."""
        self._edited_elsewhere: set[Path] = set()
        self.backed_up: dict[Path, bytes] = dict(old.backed_up) if old else {}
        """What was last written to each file that has a backup. While it holds that, it needs no other."""
        self._data: dict[Path, Data] = {}

    def path(self, file: str) -> Path:
        return self._cwd / file

    def label(self, path: Path) -> str:
        return (path.relative_to(self.folder) if path.is_relative_to(self.folder) else path).as_posix()

    def plugin_of(self, path: Path) -> str:
        """The listed plugin that a cell or prefab file belongs to, or "". It may lie within the game."""
        for plugin in self.game.plugins.listed:
            if any(path.resolve().is_relative_to(plugin.content(kind).resolve()) for kind in _PLUGIN_FOLDERS):
                return plugin.name
        return ""

    def refusal(self, path: Path) -> str:
        """Why the inspector may not write this file, as the end of "the file is ...". Empty if it may."""
        if plugin := self.plugin_of(path):
            return f"part of the plugin {show(plugin)}, which other games may share and an upgrade replaces"
        return "" if path.resolve().is_relative_to(self.folder.resolve()) else "outside the game's folder"

    def data(self, prefab: Prefab) -> Data:
        """What the prefab's file held when the game read it."""
        return self.data_at(self.path(prefab.file))

    def data_at(self, path: Path) -> Data:
        if path not in self._data:
            if path not in self.loaded:
                raise error("the file is gone", "Put it back.", file=self.label(path))
            self._data[path] = self._parse(path, self.loaded[path])
        return self._data[path]

    def name_of(self, path: Path) -> str:
        """The name of the prefab in this file, or the name that a new one there would get."""
        return next((name for name, each in self.prefabs.items() if self.path(each.file) == path), path.stem)

    def prefab_path(self, name: str) -> Path:
        """The file of the prefab with this name, or where a new one would go. Raises CellEngineError."""
        name = normal(name.strip().removesuffix(".yaml"))
        if name in self.prefabs:
            if is_map(self.prefabs[name]):
                raise error(f"{show(name)} is a map, which only Tiled writes", "Choose another name.")
            return self.path(self.prefabs[name].file)
        if not _NAME.fullmatch(name):
            fix = "Use letters, digits, dashes and underscores, with / after a folder."
            raise error(f"{show(name)} cannot name a prefab", fix)
        home = next(iter(find_named(self.folder, ["prefabs"])), self.folder / "prefabs")
        return home / f"{name}.yaml"

    def read(self, path: Path) -> bytes | None:
        """None if there is no such file. Raises CellEngineError for one that the inspector may not write."""
        if refusal := self.refusal(path):
            raise error(
                f"the file is {refusal}", "Copy it into the game's folder first.", file=self.label(path)
            )
        try:
            content = read_file_bytes(path) if path.exists() or path.is_symlink() else None
        except CellEngineError as failure:
            raise self._in(path, failure) from None
        if content != self._ours.get(path):
            self._edited_elsewhere.add(path)
        return content

    def changed_since_loading(self) -> dict[Path, bytes]:
        """What each file that differs now held when the game read it."""
        own = {path: old for path, old in self.loaded.items() if not self.refusal(path)}
        return {path: old for path, old in own.items() if self.read(path) != old}

    def merged(self, path: Path, base: Data, ours: Data) -> FileEdit:
        """The change from `base` to `ours`, made in the file as it is now."""
        if (before := self.read(path)) is None:
            raise error("the file is gone", "Put it back.", file=self.label(path))
        theirs = self._parse(path, before)
        try:
            data = merge(base, ours, theirs, ours_wins=path not in self._edited_elsewhere)
            return FileEdit(path, before, edit_text(before, lambda text: rewrite(text, data)))
        except CellEngineError as failure:
            raise self._in(path, failure) from None

    def replaced(self, path: Path, data: Data) -> FileEdit:
        """A file with this data, and nothing of what is there."""
        return FileEdit(path, self.read(path), rewrite("", data).encode())

    def load(self, contents: Mapping[Path, bytes]) -> GameData:
        """The game's data if these files had this content. Raises CellEngineError if it would not load."""
        problems: list[Problem] = []
        with tempfile.TemporaryDirectory() as scratch, importing_afresh() as packages:
            drafts = {path: Path(scratch, str(at), path.name) for at, path in enumerate(contents)}
            for path, draft in drafts.items():
                draft.parent.mkdir()
                draft.write_bytes(contents[path])
            data = load_data(self.folder, problems, drafts)
        forget_packages(packages)
        real = {draft: path for path, draft in drafts.items()}
        if problems:
            named = [
                replace(each, file=each.file and self.label(real.get(Path(each.file), Path(each.file))))
                for each in problems
            ]
            raise CellEngineError(Problem("nothing was written, as the game would not load"), *named)
        prefabs = {
            name: replace(each, file=str(real.get(Path(each.file), each.file)))
            for name, each in data.prefabs.items()
        }
        return replace(data, prefabs=prefabs)

    def write(self, drafts: Sequence[FileEdit], *, overwrites: bool, preview: bool) -> list[Path]:
        """Returns the backups. All files are checked first, so that a refusal leaves no change half made."""
        backups: list[Path] = []

        def require_unchanged(draft: FileEdit) -> None:
            if self.read(draft.path) != draft.before:
                raise error("the file has just been changed", "Try again.", file=self.label(draft.path))

        def before_replace(draft: FileEdit) -> None:
            require_unchanged(draft)
            if draft.before is not None and (overwrites or self.backed_up.get(draft.path) != draft.before):
                backups.append(back_up(draft.path))

        for draft in drafts:
            if draft.before not in (None, draft.after):
                replaceable(draft.path, Path(self.label(draft.path)))
            require_unchanged(draft)
        for draft in drafts:
            if draft.after != draft.before and not preview:
                write_whole(draft.path, [draft.after], partial(before_replace, draft))
                self._ours[draft.path] = self.backed_up[draft.path] = draft.after
        return backups

    def _parse(self, path: Path, content: bytes) -> Data:
        problems: list[Problem] = []
        try:
            parse_yaml(text := as_text(content), Report(str(path), problems, []))
            if problems:
                raise CellEngineError(*problems)
        except CellEngineError as failure:
            raise self._in(path, failure) from None
        return as_dict(read_data(text))

    def _in(self, path: Path, failure: CellEngineError) -> CellEngineError:
        return CellEngineError(*(replace(each, file=self.label(path)) for each in failure.problems))
