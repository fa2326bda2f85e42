"""Loads everything in a game's folder that is data: game.yaml, cells, prefabs and maps."""

import importlib
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cellengine.addons.networking.cells import MarkedPrefabs
from cellengine.addons.networking.config import read_net
from cellengine.addons.tilemap.discover import add_maps
from cellengine.addons.tilemap.unnamed import load_with_maps
from cellengine.core.errors import CellEngineError, Problem, error
from cellengine.core.game.config import GameConfig, read_config
from cellengine.core.game.resources import with_net_cells, with_resources
from cellengine.core.parsing.discover import find_files, find_named
from cellengine.core.parsing.document import read_yaml
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.prefab.catalog import Catalog
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import INPUT, Cell
from cellengine.core.schema.cell_files import CellFiles, load_cells
from cellengine.draw.assets import Assets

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
    assets: Assets
    standard: Mapping[str, Cell]
    read_at: int = 0
    """When reading began, as `time.time_ns` gives it. A file that has changed since may not be in here."""


def load_data(folder: Path, problems: list[Problem], drafts: Mapping[Path, Path] = {}) -> GameData:
    """What can be read of the game in `folder`, which may also be the path of its game.yaml.

    Every problem is added to `problems`. Raises CellEngineError only if there is no game there.
    `drafts` gives, for each file that is about to be written, a file of the same name to read.
    """
    read_at = time.time_ns()
    game_file, *others = game_files(Path(folder))
    folder = game_file.parent
    found = [Problem(f"{game_file.name} is here too", "Remove one of the two.", str(path)) for path in others]
    warnings: list[Problem] = []

    standard = standard_cells(found, warnings)
    _, paths = _content(folder, "cells", found, warnings)
    cell_files = load_cells([drafts.get(path, path) for path in paths], standard.cells, found, warnings)

    catalog = Catalog()
    catalog.add(_standard("prefabs"), find_files(_standard("prefabs"), _SUFFIXES["prefabs"]), found)
    home, paths = _content(folder, "prefabs", found, warnings)
    catalog.add(home, paths + [path for path in drafts if home in path.parents and path not in paths], found)
    catalog.files = {name: drafts.get(path, path) for name, path in catalog.files.items()}
    assets = Assets(folder / "assets")
    map_names = add_maps(catalog, assets, found)

    report = Report(str(game_file), found, warnings)
    root = read_yaml(drafts.get(game_file, game_file), report)
    config = read_config(root, folder.absolute().name, catalog, cell_files.cells, report)

    if config.input is not None and INPUT not in cell_files.cells:
        cells = {**cell_files.cells, INPUT: config.input.cell(str(game_file))}
        cell_files = replace(cell_files, cells=dict(sorted(cells.items())))
    if config.net is not None or config.instances:
        cell_files = replace(cell_files, cells=with_net_cells(cell_files.cells, config, found))

    starts = [each for each in (config.start, *(each.start for each in config.instances.values())) if each]
    prefabs = load_with_maps(map_names, catalog, cell_files, assets, config.view, starts, found, warnings)
    cells = with_resources(cell_files.cells, config, prefabs, found)
    if config.net is not None and isinstance(root, MappingNode):
        net = read_net(root.entries["net"], cells, cell_files.broken, catalog.names, report)
        config, prefabs = replace(config, net=net), MarkedPrefabs(prefabs, net.from_prefab, starts)

    found, warnings = ([_as_given(each, assets) for each in listed] for listed in (found, warnings))
    problems += sorted(found, key=lambda problem: (problem.file or "", problem.line or 0))
    broken = frozenset(cell_files.broken)
    return GameData(folder, config, cells, prefabs, tuple(warnings), broken, assets, standard.cells, read_at)


def standard_cells(problems: list[Problem], warnings: list[Problem]) -> CellFiles:
    return load_cells(find_files(_standard("cells"), _SUFFIXES["cells"]), {}, problems, warnings)


def _as_given(problem: Problem, assets: Assets) -> Problem:
    """Assets are opened by their full paths, but a problem names a file the way that the game was named."""
    if problem.file is None or not Path(problem.file).is_relative_to(assets._root):
        return problem
    return replace(problem, file=str(assets.folder / Path(problem.file).relative_to(assets._root)))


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


def _standard(kind: str) -> Path:
    """The folder of a content package. An editable install keeps it outside the engine's own."""
    return Path(next(iter(importlib.import_module(f"cellengine.{kind}").__path__)))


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
