"""Finds colliders and bodies that will not do what their prefabs ask."""

from collections.abc import Iterator

from cellengine.core.errors import Problem
from cellengine.core.game.data import GameData


def idle_colliders(data: GameData) -> Iterator[Problem]:
    listed = {entry.system for entry in data.config.every_system}
    for prefab in data.prefabs.values():
        for node in prefab.nodes:
            doubts: list[tuple[str, str, str]] = []
            if "collider" in node:
                given = node["collider"]
                collider = {
                    name: field.default for name, field in data.cells["collider"].fields.items()
                } | dict(given)
                if "transform" not in node:
                    doubts.append(
                        ("collider", "it meets nothing without a transform", 'Add "transform: {}".')
                    )
                if (
                    collider["shape"] != "box"
                    and given.keys() & {"width", "height"}
                    and "radius" not in given
                ):
                    doubts.append(("collider", "a circle has no width or height", 'Add "shape: box".'))
                if "Collide" not in listed and (collider["response"] != "trigger" or collider["swept"]):
                    cause = "it will be neither solid nor swept, because the game does not run Collide"
                    doubts.append(
                        ("collider", cause, 'Add Collide to "systems" in game.yaml, after Movement.')
                    )
            if "rigid_body" in node and "Forces" not in listed:
                fields, forces = (
                    data.cells["rigid_body"].fields,
                    ("drag", "gravity_x", "gravity_y", "gravity_z"),
                )
                if any(node["rigid_body"].get(name, fields[name].default) for name in forces):
                    cause = "gravity and drag will not act, because the game does not run Forces"
                    doubts.append(
                        ("rigid_body", cause, 'Add Forces to "systems" in game.yaml, before Movement.')
                    )
            yield from (Problem(cause, fix, prefab.file, field=cell) for cell, cause, fix in doubts)
