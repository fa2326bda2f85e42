"""Loads everything in a game's folder that is data: game.yaml, cells, prefabs and maps."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cellengine.core.config import GAME_KEYS, GameConfig, is_nothing, read_config
from cellengine.core.errors import CellEngineError, Problem, error
from cellengine.core.parsing.discover import find_files, find_named
from cellengine.core.parsing.document import read_yaml
from cellengine.core.parsing.report import Report, without_anchor_holders
from cellengine.core.parsing.tree import MappingNode, Node, is_null
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugins
from cellengine.core.prefab.catalog import Catalog
from cellengine.core.prefab.foreign import load_all_prefabs
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.cell_files import CellFiles, load_cells
from cellengine.core.schema.option_value import read_options

_GAME_FILES = ("game.yaml", "game.yml")
_SUFFIXES = {"cells": (".json",), "prefabs": (".yaml", ".yml")}
_LOOKALIKES = (".json", ".jsonc", ".json5", ".yaml", ".yml", ".json.txt", ".yaml.txt", ".yml.txt")


@dataclass(frozen=True)
class GameData:
    """`broken_cells` names the cell files that have a problem, so that their users need add no second one."""

    folder: Path
    config: GameConfig
    cells: Mapping[str, Cell]
    prefabs: Mapping[str, Prefab]
    warnings: tuple[Problem, ...]
    broken_cells: frozenset[str]
    plugins: Plugins
    standard: Mapping[str, Cell]
    read_at: int = 0
    """When reading began, as `time.time_ns` gives it. A file that has changed since may not be in here."""


def read_data(
    folder: Path, plugins: Plugins, problems: list[Problem], drafts: Mapping[Path, Path] = {}
) -> GameData:
    """What can be read of the game in `folder`, which may also be the path of its game.yaml.

    Every problem is added to `problems`. Raises CellEngineError only if there is no game there.
    `drafts` gives, for each file that is about to be written, a file of the same name to read.
    """
    read_at = time.time_ns()
    game_file, *others = game_files(Path(folder))
    folder, name = game_file.parent, game_file.parent.absolute().name
    found = [Problem(f"{game_file.name} is here too", "Remove one of the two.", str(path)) for path in others]
    warnings: list[Problem] = []
    report = Report(str(game_file), found, warnings)
    root = read_yaml(drafts.get(game_file, game_file), report)
    sections = {key: kind for plugin in plugins for key, kind in plugin.sections.items()}
    document = without_anchor_holders(report.table(root, "name: mygame"), GAME_KEYS | sections)

    standard = plugin_cells(plugins, found, warnings)
    _, paths = _content(folder, "cells", found, warnings)
    cell_files = load_cells([drafts.get(path, path) for path in paths], standard.cells, found, warnings)

    catalog = Catalog()
    for home in (plugin.content("prefabs") for plugin in plugins):
        catalog.add(home, find_files(home, _SUFFIXES["prefabs"]), found)
    home, paths = _content(folder, "prefabs", found, warnings)
    catalog.add(home, paths + [path for path in drafts if home in path.parents and path not in paths], found)
    catalog.files = {name: drafts.get(path, path) for name, path in catalog.files.items()}

    draft = GameDraft(folder, report, document, cell_files, catalog, GameConfig(name, draw=()))
    for plugin in plugins:
        plugin.find_prefabs(draft)
    if root is not None:
        draft.config = read_config(document, name, sections, catalog, draft.cells, report)
    if isinstance(root, MappingNode) or (root is not None and is_null(root)):
        fix = "Add a line such as name: mygame."
        report.require(document, "name", GAME_KEYS | sections, "the game has no name", fix)
    plugins.settings |= _read_sections(document, sections, report)
    for plugin in plugins:
        plugin.configure(draft)
    starts = draft.config.starts
    draft.prefabs = load_all_prefabs(catalog, draft.cell_files, draft.foreign, starts, found, warnings)
    for plugin in plugins:
        plugin.finish(draft)

    found, warnings = ([_as_given(each, folder) for each in listed] for listed in (found, warnings))
    problems += sorted(found, key=lambda problem: (problem.file or "", problem.line or 0))
    parts = draft.config, draft.cells, draft.prefabs, tuple(warnings), frozenset(cell_files.broken)
    return GameData(folder, *parts, plugins, standard.cells, read_at)


def _read_sections(document: MappingNode, sections: Mapping[str, Any], report: Report) -> dict[str, Any]:
    """A section that is left out has its model's defaults. One that a plugin takes as a `Node` stays out."""
    written = {
        key: node for key, node in document.entries.items() if key in sections and not is_nothing(node)
    }
    empty = {key: MappingNode(document.line, {}, {}) for key, kind in sections.items() if kind is not Node}
    return read_options(MappingNode(document.line, empty | written, document.lines), sections, report)


def plugin_cells(plugins: Plugins, problems: list[Problem], warnings: list[Problem]) -> CellFiles:
    paths = [path for plugin in plugins for path in find_files(plugin.content("cells"), _SUFFIXES["cells"])]
    return load_cells(paths, {}, problems, warnings)


def _as_given(problem: Problem, folder: Path) -> Problem:
    """Assets are opened by their full paths, but a problem names a file the way that the game was named."""
    root = os.path.abspath(folder / "assets")
    if problem.file is None or not Path(problem.file).is_relative_to(root):
        return problem
    return replace(problem, file=str(folder / "assets" / Path(problem.file).relative_to(root)))


def game_files(path: Path) -> list[Path]:
    fix = "Give the folder that holds game.yaml."
    if os.path.isfile(path):
        if path.name.lower() not in _GAME_FILES:
            raise error("this is a file, not a game's folder", fix, file=str(path))
        return [path]
    if not os.path.isdir(path):
        raise error("there is no such folder", fix, file=str(path))
    if files := find_named(path, _GAME_FILES):
        return files
    fix = 'A game needs one, with at least a line such as "name: mygame".'
    if misnamed := find_named(path, [f"game{suffix}" for suffix in _LOOKALIKES]):
        fix = f"Rename {misnamed[0].name} to game.yaml."
    raise error("the folder has no game.yaml", fix, file=str(path))


def _content(
    game: Path, kind: str, problems: list[Problem], warnings: list[Problem]
) -> tuple[Path, list[Path]]:
    """The game's folder of this kind, and the files in it."""
    try:
        folder, *others = find_named(game, [kind]) or [game / kind]
        paths = find_files(folder, _LOOKALIKES)
    except CellEngineError as failure:
        problems += failure.problems
        return game / kind, []
    problems += [Problem(f"{folder.name} is here too", "Merge the two.", str(other)) for other in others]
    suffixes = _SUFFIXES[kind]
    for path in paths:
        if path.suffix.lower() not in suffixes:
            cause = f"the file is ignored, because {kind} are {suffixes[0]} files"
            warnings.append(Problem(cause, "Rename it, or move it out of this folder.", str(path)))
    return folder, [path for path in paths if path.suffix.lower() in suffixes]
