"""What `cellengine check` says of a game's sounds: damaged files, and names that lead to none."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from cellengine.addons.audio import CELL, EVENT, SUFFIXES
from cellengine.addons.audio.config import AudioConfig
from cellengine.addons.audio.library import read_sound
from cellengine.core.errors import CellEngineError, Problem, show, suggest
from cellengine.core.parsing.python_source import module_node, nodes_in, own_methods
from cellengine.core.plugin.check import Check
from cellengine.draw.assets import BaseAssets


def check_sounds(check: Check, assets: BaseAssets, config: AudioConfig) -> None:
    """Every sound file is decoded to its end, since any may be played by a name that is made as it runs."""
    assets.index.refresh()
    for path in assets.index.paths(SUFFIXES):
        try:
            assets.contents(path).verify()
        except CellEngineError as failure:
            check.problems += [
                replace(each, file=str(check.folder / assets.label(path))) for each in failure.problems
            ]
    for node in check.nodes(CELL):
        sound = check.values(node, CELL)
        if problem := _bad_clip(assets, sound["clip"]):
            check.error(problem.cause, problem.fix, f"{CELL}.clip", node)
        if problem := _odd_bus(config, sound["bus"]):
            check.warn(problem.cause, problem.fix, f"{CELL}.bus", node)
        if sound["loop_start"] and (seconds := _length(assets, sound["clip"])) <= sound["loop_start"]:
            cause = f"the loop starts at {sound['loop_start']:g} s, and the clip has {seconds:.2f} s"
            check.error(cause, "Give a time within the clip.", f"{CELL}.loop_start", node)
    for file, line, cell, field, name in _written_names(check):
        problem = _bad_clip(assets, name) if field == "clip" else _odd_bus(config, name)
        if problem:
            found = check.problems if field == "clip" else check.warnings
            found.append(replace(problem, file=file, line=line, field=f"{cell}.{field}"))


def _bad_clip(assets: BaseAssets, name: str) -> Problem | None:
    try:
        if name:
            assets.find(name, SUFFIXES, "sound")
    except CellEngineError as failure:
        return failure.problems[0]
    return None


def _odd_bus(config: AudioConfig, name: str) -> Problem | None:
    if name in config.buses:
        return None
    fix = f"{suggest(name, config.buses, 'buses')} A new one goes under audio.buses in game.yaml."
    return Problem(f"the bus {show(name)} is not listed, so no setting changes its volume", fix)


def _length(assets: BaseAssets, name: str) -> float:
    try:
        return read_sound(assets, name).seconds
    except CellEngineError:  # It has been reported.
        return float("inf")


def _written_names(check: Check) -> Iterator[tuple[str, int, str, str, str]]:
    """Each clip and bus that a system's file spells out, after its file, line, cell and field."""
    systems = (definition.system for definition, _ in check.game.definitions) if check.game else ()
    files = {method.__code__.co_filename for system in systems for _, method in own_methods(system)}
    for file in sorted(files):
        tree = module_node(file)
        for call in (each for each in (nodes_in(tree) if tree else ()) if isinstance(each, ast.Call)):
            for cell, field, value in _fields_of(call):
                choices = (value.body, value.orelse) if isinstance(value, ast.IfExp) else (value,)
                for choice in choices if field in ("clip", "bus") else ():
                    if isinstance(choice, ast.Constant) and isinstance(choice.value, str):
                        yield file, choice.lineno, cell, field, choice.value


def _fields_of(call: ast.Call) -> Iterator[tuple[str, str, ast.expr]]:
    """From `emit("play_sound", clip=...)`, `add(entity, "sound", clip=...)` and `spawn(sound={...})`."""
    named = [each.value for each in call.args if isinstance(each, ast.Constant)]
    method = getattr(call.func, "attr", "")
    for keyword in call.keywords:
        if (method == "emit" and EVENT in named) or (method == "add" and CELL in named):
            yield EVENT if method == "emit" else CELL, keyword.arg or "", keyword.value
        elif keyword.arg == CELL and isinstance(keyword.value, ast.Dict) and method.startswith("spawn"):
            for key, value in zip(keyword.value.keys, keyword.value.values, strict=True):
                yield CELL, str(getattr(key, "value", "")), value
