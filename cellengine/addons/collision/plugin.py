"""Attaches collision: `world.spatial`, and the resource in which Collide remembers contacts."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from cellengine.compiler.native.function import warm_up
from cellengine.compiler.systems.registry import SystemIntrinsic, call_checked
from cellengine.core.game.data import GameData
from cellengine.core.parsing.tree import Node
from cellengine.core.plugin.check import Check, PrefabNode
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.save.state import State
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.services import Factory
from cellengine.core.store.wrapping import wrap_of, wraps
from cellengine.core.world.world import BaseWorld

_FORCES = ("drag", "gravity_x", "gravity_y", "gravity_z")
_COMPILED = ("within", "in_rectangle", "nearest", "ray", "pairs", "seen_by", "offset", "distance", "wrap")
_QUERIES = {"index": ("within", "in_rectangle", "nearest", "ray"), "distances": ("spatial",)}
"""The modules that only these names lead to."""
_CONTACTS = Cell(
    "contact_memory",
    {
        "pairs": Field("contact_memory", "pairs", "json"),
        **{name: Field("contact_memory", name, "json", since="0.2.0") for name in ("solids", "impulses")},
    },
    "resource",
    doc="What touched when Collide last ran, and how it left the solids.",
)


class Collision(Plugin):
    """The plugin behind `world.spatial` and the Collide and Forces systems."""

    requires = ["draw"]
    sections = {"wrap": Node}

    def configure(self, draft: GameDraft) -> None:
        if "wrap" in self.settings:
            from cellengine.addons.collision.wrap_setting import add_resource

            add_resource(draft, self.settings["wrap"])

    def schemas(self, game: GameData) -> Mapping[str, dict[str, Any]]:
        from cellengine.addons.collision.wrap_setting import WRAP_KEYS
        from cellengine.core.plugin.json_schema import options

        return {"wrap": options(WRAP_KEYS)}

    def finish(self, draft: GameDraft) -> None:
        if "wrap" in self.settings:
            from cellengine.addons.collision.wrap_setting import add_system

            add_system(draft)
        if any(entry.system == "Collide" for entry in draft.config.every_system):
            draft.add_cells([_CONTACTS], "Collide")

    def attach(self, world: BaseWorld) -> None:
        if wraps(world.store.cells):
            world.services["draw_list"].space = partial(wrap_of, world.store)

    def before_migrate(self, game: GameData, state: State) -> None:
        """The contacts go when Collide does. A game's own fields beside them stay."""
        if "pairs" not in getattr(game.cells.get(_CONTACTS.name), "fields", ()):
            state.discard_fields(_CONTACTS.name, list(_CONTACTS.fields))

    def check(self, check: Check) -> None:
        placed = {
            node.cells["map_object"].get("kind", "").rpartition("/")[2] for node in check.nodes("map_object")
        }
        for node in check.nodes("collider"):
            own, is_root = node.cells["collider"], node.cells is node.prefab.nodes[0]
            blank = own.get("shape") == "polygon" and not own.get("points")
            if blank and is_root and node.prefab.name.rpartition("/")[2] in placed:
                continue  # A map's object gives it its outline, and is checked itself.
            given, collider = node.cells["collider"].keys(), check.values(node, "collider")
            if "transform" not in node.cells:
                check.warn("it meets nothing without a transform", 'Add "transform: {}".', "collider", node)
            shape = collider["shape"]
            if shape == "circle" and given & {"width", "height"} and "radius" not in given:
                check.warn("a circle has no width or height", 'Add "shape: box".', "collider", node)
            if shape == "capsule" and "width" in given:
                fix = "Give its radius, and its height from end to end. To lay it down, rotate the entity."
                check.warn("a capsule has no width", fix, "collider", node)
            if shape == "polygon" and not collider["points"]:
                check.warn(
                    "the polygon has no points", "Add points: [[0, 0], [8, 0], [0, 8]].", "collider", node
                )
            if shape != "polygon" and "points" in given and check.cells["collider"].fields["points"].polygon:
                check.warn(f"a {shape} has no points", 'Add "shape: polygon".', "collider", node)
            if collider["response"] != "trigger" or collider["swept"]:
                check.needs(
                    "Collide", "it will be neither solid nor swept", "collider", node, "after Movement"
                )
        for node in check.nodes("character_mover"):
            _check_character(check, node)
        for node in check.nodes("rigid_body"):
            if any(map(check.values(node, "rigid_body").get, _FORCES)):
                check.needs("Forces", "gravity and drag will not act", "rigid_body", node, "before Movement")

    def warm_up(self, game: GameData) -> None:
        warm_up("cellengine.addons.collision.systems")
        nodes = [node for prefab in game.prefabs.values() for node in prefab.nodes]
        if _CONTACTS.name in game.cells or any("collider" in node for node in nodes):
            from cellengine.addons.collision import spatial  # noqa: F401 - it imports all the kernels
            from cellengine.addons.collision.index.index import load_kernels
            from cellengine.core.game.mentions import unmentioned

            if _CONTACTS.name in game.cells:
                from cellengine.addons.collision.solver import step  # noqa: F401

                if any("character_mover" in node for node in nodes):
                    from cellengine.addons.collision.character import steering  # noqa: F401
            unused = unmentioned(game, _QUERIES)
            warm_up("cellengine.addons.collision", but=unused + ["seam"] * (not wraps(game.cells)))
            if "index" not in unused:
                load_kernels(game.cells)

    def services(self) -> Mapping[str, Factory]:
        return {"spatial": _new_spatial}

    def calls(self) -> Mapping[Any, Any]:
        return {f"cellengine.addons.collision.spatial.Spatial.{name}": _compiled(name) for name in _COMPILED}


def _check_character(check: Check, node: PrefabNode) -> None:
    cell = "character_mover"
    check.needs("Collide", "the character will not move", cell, node)
    for needed in "transform", "velocity", "collider":
        # Its colliders may be on its children.
        if not any(needed in each for each in (node.prefab.nodes if needed == "collider" else [node.cells])):
            check.warn(f"it will not move without a {needed}", f'Add "{needed}: {{}}".', cell, node)
    if node.cells.get("collider") and check.values(node, "collider")["response"] == "fixed":
        check.warn("it will not move, since its collider is fixed", 'Remove "response: fixed".', cell, node)
    if "grid_mover" in node.cells:
        check.warn("it will move twice", "Remove grid_mover: a character meets tiles by itself.", cell, node)


def _compiled(name: str) -> SystemIntrinsic:
    def emit(*arguments: Any, **keywords: Any) -> Any:
        from cellengine.addons.collision import compiled_calls  # Most games never need it.

        return call_checked(getattr(compiled_calls, name), *arguments, **keywords)

    return SystemIntrinsic(emit)


def _new_spatial(world: BaseWorld) -> object:
    from cellengine.addons.collision.spatial import Spatial

    spatial = Spatial(world.store)
    spatial.contacts.tiles, spatial.contacts.replica = partial(_solid_tiles, world), world.is_replica
    return spatial


def _solid_tiles(world: BaseWorld) -> Any:
    has_grid = world.store.table("tile_grid").holders().count > 0
    return world.services.own("grid").tiles_for_bodies() if has_grid else None
