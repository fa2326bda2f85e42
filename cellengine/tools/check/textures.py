"""Finds what is wrong with the assets that prefabs name, which a run would meet only on drawing."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellengine.addons.tilemap import MAPS
from cellengine.addons.tilemap.tiled.pictures import find_map
from cellengine.core.errors import CellEngineError, Problem, show
from cellengine.core.game.data import GameData
from cellengine.core.parsing.document import read_yaml
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar
from cellengine.draw.assets import BaseAssets
from cellengine.draw.assets.atlas import Atlas
from cellengine.draw.assets.mentions import Mention, failures, mentions
from cellengine.draw.plugin import assets_of

_PIVOT_TOLERANCE = 0.01
_Findings = list[tuple[Mention, set[str], Problem]]


def examine_assets(data: GameData) -> tuple[list[Problem], list[Problem]]:
    """Problems and warnings: a wrong name at each line that has it, and a damaged file once, as itself."""
    assets, named = assets_of(data), mentions(data.prefabs)
    problems = [(mention, named[mention], problem) for mention, problem in failures(assets, named)]
    warnings: _Findings = []
    for prefab in data.prefabs.values():
        for node in prefab.nodes:
            # What does not load is among the problems already.
            with suppress(CellEngineError):
                for mention, doubt in _doubts(node, data, assets):
                    warnings.append((mention, {prefab.file}, doubt))
    for mention in named:
        if mention.cell == "material":
            try:
                assets.material(mention.name).sources(data.cells)
            except CellEngineError as failure:
                problems += [(mention, named[mention], problem) for problem in failure.problems]
        with suppress(CellEngineError):
            if mention.cell in ("sprite", "animation") and (found := _frame(assets, mention)):
                warnings += [(mention, set(), doubt) for doubt in found[0].doubts()]
    return _placed(problems, data) + _map_problems(data), _placed(warnings, data)


def _map_problems(data: GameData) -> list[Problem]:
    maps = [name for name, prefab in data.prefabs.items() if Path(prefab.file).suffix.lower() in MAPS]
    found = (problem for name in maps for problem in find_map(assets_of(data), name).problems())
    return list(dict.fromkeys(replace(each, file=str(data.folder / (each.file or ""))) for each in found))


def _doubts(
    node: Mapping[str, Mapping[str, Any]], data: GameData, assets: BaseAssets
) -> Iterator[tuple[Mention, Problem]]:
    picture = Mention("sprite", "texture", node.get("sprite", {}).get("texture", ""))
    if "animation" in node:
        clip = Mention("animation", "clip", node["animation"].get("clip", ""))
        picture = clip if clip.name else picture
        if all(entry.system != "Animate" for entry in data.config.every_system):
            fix = 'Add Animate to the end of "systems" in game.yaml.'
            yield clip, Problem("the animation will not play, because the game does not run Animate", fix)
        if "sprite" not in node:
            yield clip, Problem("the animation has no sprite to play on", 'Add "sprite: {}".')
    text = node.get("text", {})
    if (value := text.get("value")) and (lacking := assets.typesetter.borrowed(value, text.get("font", ""))):
        cause = f"no font of the game has {show(lacking)}, so how it looks depends on the player's machine"
        yield Mention("text", "value", value), Problem(cause, "Put a font that has it in assets/.")
    anchored = not {"anchor_x", "anchor_y"}.isdisjoint(node.get("sprite", {}))
    if not anchored and (found := _frame(assets, picture)):
        x, y = found[0].frame(found[1]).pivot or (0.5, 0.5)
        if max(abs(x - 0.5), abs(y - 0.5)) > _PIVOT_TOLERANCE:
            fix = f'To use it, give the sprite "anchor_x: {x:g}" and "anchor_y: {y:g}".'
            yield picture, Problem(f"the pivot of {show(picture.name)} is not applied", fix)


def _frame(assets: BaseAssets, mention: Mention) -> tuple[Atlas, str] | None:
    """The atlas and the frame of a texture, or of a clip's start."""
    name = assets.clip(mention.name).frames[0] if mention.cell == "animation" else mention.name
    file, part = assets.split(name) or (None, "")
    return (file, part) if isinstance(file, Atlas) else None


def _placed(findings: _Findings, data: GameData) -> list[Problem]:
    # Flattened prefabs keep no lines, and one that only inherits a name is not where to correct it.
    files = {file for _, users, problem in findings if problem.file is None for file in users}
    places: dict[Mention, list[tuple[str, int | None]]] = {}
    for file in sorted(files):
        if Path(file).suffix.lower() in (".yaml", ".yml"):
            for mention, at in _written(read_yaml(Path(file), Report(file, []))):
                places.setdefault(mention, []).append((file, at))
    placed: list[Problem] = []
    for mention, users, problem in findings:
        if problem.file is not None:
            placed.append(replace(problem, file=str(data.folder / problem.file)))
            continue
        written = places.get(mention, [])
        own = [(file, line) for file, line in written if file in users]
        for file, line in own or written or [(min(users), None)]:
            placed.append(replace(problem, file=file, line=line, field=f"{mention.cell}.{mention.field}"))
    return list(dict.fromkeys(placed))


def _written(node: Node | None) -> Iterator[tuple[Mention, int]]:
    if isinstance(node, Items):
        for item in node.items:
            yield from _written(item)
    elif isinstance(node, MappingNode):
        for cell, fields in node.entries.items():
            if isinstance(fields, MappingNode):
                for field, value in fields.entries.items():
                    if isinstance(value, Scalar):
                        yield Mention(cell, field, value.text), value.line
            yield from _written(fields)
