"""The assets that a game's prefabs name, so that they can be read before they are first drawn."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.prefab.template import Prefab
from cellengine.draw.assets import BaseAssets

FIELDS = (("sprite", "texture"), ("animation", "clip"), ("text", "font"), ("material", "name"))


class Mention(NamedTuple):
    """An asset's name, as the value of a cell's field."""

    cell: str
    field: str
    name: str


def mentions(prefabs: Mapping[str, Prefab]) -> dict[Mention, set[str]]:
    """Each asset that the prefabs name, with the files of the prefabs that name it."""
    found: dict[Mention, set[str]] = {}
    for prefab in prefabs.values():
        for node in prefab.nodes:
            for cell, field in FIELDS:
                if cell in node and (name := node[cell].get(field)):
                    found.setdefault(Mention(cell, field, name), set()).add(prefab.file)
    return found


def failures(assets: BaseAssets, named: Mapping[Mention, object]) -> Iterator[tuple[Mention, Problem]]:
    """Read all these assets, the pictures in parallel, and yield every problem."""
    pictures: dict[Mention, tuple[str, ...]] = {}
    for mention in named:
        try:
            if mention.cell == "text":
                assets.font(mention.name)
            elif mention.cell == "material":
                assets.material(mention.name)
            else:
                still = mention.cell == "sprite"
                pictures[mention] = (mention.name,) if still else assets.clip(mention.name).frames
        except CellEngineError as failure:
            yield from ((mention, problem) for problem in failure.problems)
    failed = assets.failures(name for names in pictures.values() for name in names)
    for mention, names in pictures.items():
        yield from ((mention, problem) for name in names for problem in failed.get(name, ()))


def preload(assets: BaseAssets, prefabs: Mapping[str, Prefab]) -> None:
    """Load every asset that the prefabs name. Raises one CellEngineError that lists all failures."""
    named = mentions(prefabs)
    problems = [
        problem
        if problem.file
        else replace(problem, file=min(named[mention]), field=f"{mention.cell}.{mention.field}")
        for mention, problem in failures(assets, named)
    ]
    if problems:
        raise CellEngineError(*dict.fromkeys(problems))
