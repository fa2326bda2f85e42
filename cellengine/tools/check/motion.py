"""Finds what is wrong with the tweens, paths, timers and emitters of prefabs, before a tick meets it."""

import functools
import importlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.game.data import GameData
from cellengine.core.parsing.document import read_yaml
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node
from cellengine.core.prefab.template import NodeLink
from cellengine.core.schema.field_value import read_value

NEEDS = {
    "tween": ("Tween",),
    "waypoint_path": ("FollowPaths",),
    "event_timer": ("RunTimers",),
    "particle_emitter": ("EmitParticles", "AgeParticles", "Movement"),
    "particle_life": ("AgeParticles",),
}
_Cells = Mapping[str, Mapping[str, Any]]


def examine_motion(data: GameData, problems: list[Problem], warnings: list[Problem]) -> None:
    """Adds each finding at the line that it stems from."""
    rules, lines = _MotionRules(data, sound=not problems), _LineFinder(data)
    listed, missed = {entry.system for entry in data.config.every_system}, set[str]()
    for prefab in data.prefabs.values():
        for node in prefab.nodes:
            for cell in (cell for cell in NEEDS if cell in node and cell not in data.broken_cells):
                try:
                    rules.check(cell, node, prefab.nodes)
                except CellEngineError as failure:
                    problems += [lines.place(each, node[cell], prefab.file) for each in failure.problems]
                for system in (name for name in NEEDS[cell] if name not in listed | missed):
                    missed.add(system)
                    cause = f"it will not work, because the game does not run {system}"
                    doubt = Problem(cause, f'Add {system} to "systems" in game.yaml.', field=cell)
                    warnings.append(lines.place(doubt, node[cell], prefab.file))


class _MotionRules:
    """Leaves alone what is not written, since whoever spawns the prefab may give it."""

    def __init__(self, data: GameData, *, sound: bool) -> None:
        self._data, self._sound = data, sound
        self._motion = importlib.import_module("cellengine.systems._motion")

    def check(self, cell: str, node: _Cells, nodes: Sequence[_Cells]) -> None:
        fields = node[cell]
        if cell == "tween":
            self._tween(fields, nodes)
        elif cell == "waypoint_path":
            if fields.get("points"):
                self._motion.read_points(fields["points"])
            if "transform" not in node:
                raise error("there is no transform to move", 'Add "transform: {}".', field=cell)
            route = fields.get("route")
            if isinstance(route, NodeLink) and "points" not in nodes[route.node].get("map_object", {}):
                fix = 'Name a node whose "map_object" has points.'
                raise error("it is not a polyline or a polygon", fix, field="waypoint_path.route")
            if isinstance(route, NodeLink):
                self._motion.check_route(nodes[route.node]["map_object"]["points"])
        # A prefab that has a problem of its own is missing from the list.
        elif cell == "particle_emitter" and fields.get("prefab") and self._sound:
            self._motion.find_particle(fields["prefab"], self._data.prefabs)

    def _tween(self, tween: Mapping[str, Any], nodes: Sequence[_Cells]) -> None:
        for key in ("after", "again_after"):
            if isinstance(step := tween.get(key), NodeLink) and "tween" not in nodes[step.node]:
                raise error("that node has no tween", "Name a step of the sequence.", field=f"tween.{key}")
        earlier, seen = tween, set()
        while isinstance(step := earlier.get("after"), NodeLink) and step.node not in seen:
            seen.add(step.node)
            if (earlier := nodes[step.node].get("tween", {})) is tween:
                fix = 'To loop a sequence, give its first step "again_after" instead.'
                raise error("the steps wait for each other, so none starts", fix, field="tween.after")
        text = tween.get("field", "")
        if not text or text.partition(".")[0] in self._data.broken_cells:
            return
        place = self._motion.find_place(text, self._data.cells)
        right, wrong = ("to_color", "to") if place.is_color else ("to", "to_color")
        if wrong in tween and right not in tween:
            cause = f"{show(text)} is a {'colour' if place.is_color else 'number'}"
            raise error(cause, f'Write "{right}".', field=f"tween.{wrong}")
        if "to" in tween and not place.is_color:
            place.check(np.array([tween["to"]]), tween.get("relative", False))
        target = tween.get("target")
        below_root = isinstance(target, NodeLink) and target.node  # A spawn may add cells to the root.
        if below_root and not place.is_resource and place.cell not in nodes[below_root]:
            raise error(f'that node has no "{place.cell}"', "Give it that cell.", field="tween.target")


class _LineFinder:
    """Flattened prefabs keep no lines, so this finds the written cell that agrees best with a flat one."""

    def __init__(self, data: GameData) -> None:
        self._data = data

    @functools.cached_property
    def _written(self) -> list[tuple[str, str, int, MappingNode]]:
        files = sorted({prefab.file for prefab in self._data.prefabs.values()})
        return [
            (file, *found)
            for file in files
            if Path(file).suffix.lower() in (".yaml", ".yml")
            for found in _cells(read_yaml(Path(file), Report(file, [])))
        ]

    def place(self, problem: Problem, fields: Mapping[str, Any], file: str) -> Problem:
        cell, _, key = (problem.field or "").partition(".")
        options = []
        for other, name, line, table in self._written:
            if name == cell and (not key or key in table.entries):
                same = {each: self._agrees(cell, each, node, fields) for each, node in table.entries.items()}
                if same.get(key, True):
                    rank = (not all(same.values()), -sum(same.values()), other != file)
                    options.append((rank, other, table.lines.get(key, line)))
        _, found, at = min(options, default=(None, file, None))
        return replace(problem, file=found, line=at)

    def _agrees(self, cell: str, key: str, node: Node, fields: Mapping[str, Any]) -> bool:
        with suppress(CellEngineError, KeyError):
            field, flat = self._data.cells[cell].fields[key], fields[key]
            return field.type == "entity" or repr(read_value(node, field)) == repr(flat)
        return False


def _cells(node: Node | None) -> Iterator[tuple[str, int, MappingNode]]:
    if isinstance(node, Items):
        for item in node.items:
            yield from _cells(item)
    elif isinstance(node, MappingNode):
        for key, value in node.entries.items():
            if key in NEEDS:
                yield (
                    key,
                    node.lines[key],
                    value if isinstance(value, MappingNode) else MappingNode(value.line, {}, {}),
                )
            yield from _cells(value)
