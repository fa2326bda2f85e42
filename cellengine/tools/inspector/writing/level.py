"""The level as its file describes it, with a person's changes and none of the game's."""

import math
from collections.abc import Iterable
from typing import Any

from cellengine.app.inspection import browse
from cellengine.app.inspection.changes import NO_PREFAB, UserChange, relinked, with_element
from cellengine.app.inspection.recognise import origins_of
from cellengine.core.prefab.catalog import stem
from cellengine.core.prefab.origins import Origin
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.hierarchy import TRANSFORM_FIELDS
from cellengine.standard.api import World
from cellengine.tools.inspector.writing.entity_tree import Entity, entities_of
from cellengine.tools.inspector.writing.game_files import GameFiles
from cellengine.tools.inspector.writing.prefab_writer import give_unique_name


def current_scene(world: World, spawned: Iterable[int]) -> Prefab:
    """The prefab that the world is most likely playing, or NO_PREFAB. `spawned` are the person's own."""
    kinds, own = {each["name"]: each["kind"] for each in browse.scenes(world)}, set(spawned)
    found = [
        prefab
        for each in origins_of(world).instances()
        if (prefab := each.template.prefab).name in kinds
        and (kinds[prefab.name] != "prefab" or (len(prefab.nodes) > 1 and len(each.roots) == 1))
        and any(
            root not in own and not world.gather([root], "node", "parent", 0)[0]
            for root in each.roots.tolist()
        )
    ]
    best = max(found, key=lambda prefab: (kinds[prefab.name] != "prefab", len(prefab.nodes)), default=None)
    return NO_PREFAB if best is None else world.game.prefabs[best.name]


class EditedLevel:
    """What systems spawned is left out, since they will spawn it again. `included` are the changes made."""

    def __init__(self, files: GameFiles, scene: Prefab, changes: Iterable[UserChange]) -> None:
        self._cells, self._scene = files.cells, scene
        self._entities: dict[Origin, Entity] = {}
        self._outside: set[Entity] = set()
        """Those that have no parent in the world. In the file they hang from the root."""
        self.root = self._add(scene, NO_ENTITY)
        self.included = [change for change in changes if self._make(change)]
        for entity in self._outside:
            self._keep_in_place(entity)

    def name_of(self, change: UserChange) -> str:
        """What the file calls the entity of an included change."""
        entity = self._find(change.origin)
        return "" if entity is None else entity.name

    def _add(self, prefab: Prefab, root: int) -> Entity:
        entities = entities_of(
            prefab, self._cells, [Origin(prefab, node, root) for node in range(len(prefab.nodes))]
        )
        self._entities |= {entity.origin: entity for entity in entities}
        return entities[0]

    def _find(self, origin: Any) -> Entity | None:
        """The scene's nodes are the same ones however often it has been spawned."""
        if not isinstance(origin, Origin):
            return None
        in_scene = origin.prefab is self._scene and self._scene is not NO_PREFAB
        return self._entities.get(origin._replace(root=NO_ENTITY) if in_scene else origin)

    def _make(self, change: UserChange) -> bool:
        if change.kind == "spawn":
            return self._spawn(change)
        if (entity := self._find(change.origin)) is None:
            return False
        if change.kind == "despawn":
            entity.move_under(None)
        elif change.cell == "node":
            return self._set_node(entity, change)
        elif change.kind == "add":
            entity.cells.setdefault(change.cell, {})
        elif change.kind == "remove":
            entity.cells.pop(change.cell, None)
        elif change.cell in entity.cells:
            field, values = self._cells[change.cell].fields[change.field], entity.cells[change.cell]
            element = relinked(field, change.value, self._find)
            values[field.name] = with_element(
                field, values.get(field.name, field.default), change.box, element
            )
        else:
            return False
        return True

    def _spawn(self, change: UserChange) -> bool:
        assert change.origin is not None
        if (prefab := change.origin.prefab) is self._scene is not NO_PREFAB or change.was is not self._scene:
            return False
        entity = self._add(prefab, change.origin.root)
        if prefab is NO_PREFAB or change.value is not None:
            place = zip("xy", change.value or (), strict=False)
            fields = self._cells["transform"].fields
            entity.cells.setdefault("transform", {}).update(
                {axis: fields[axis].check(at) for axis, at in place}
            )
        entity.move_under(self.root)
        if prefab is not NO_PREFAB:
            give_unique_name(entity, entity.name or stem(prefab.name))
        self._outside.add(entity)
        return True

    def _set_node(self, entity: Entity, change: UserChange) -> bool:
        if change.field == "name" or change.kind == "remove":
            entity.name = change.value or ""
        if (change.field == "parent" or change.kind == "remove") and entity is not self.root:
            parent = self._find(change.value)
            if change.value if parent is None else parent in entity.walk():
                return False
            entity.move_under(parent or self.root)
            self._outside = self._outside - {entity} if parent else self._outside | {entity}
        return True

    def _keep_in_place(self, entity: Entity) -> None:
        """Take the root's transform out of the entity's. A shear cannot be taken out."""
        fields, own = self._cells["transform"].fields, entity.cells.get("transform")
        if own is None:
            return
        (x, y, z, turn, wide, tall), (dx, dy, dz, angle, across, down) = (
            [values.get(name, fields[name].default) for name in TRANSFORM_FIELDS]
            for values in (own, self.root.cells.get("transform", {}))
        )
        if across and down:
            cos, sin, x, y = math.cos(angle), math.sin(angle), x - dx, y - dy
            turn = (turn - angle) * math.copysign(1, across * down)
            local = (
                (cos * x + sin * y) / across,
                (cos * y - sin * x) / down,
                z - dz,
                turn,
                wide / across,
                tall / down,
            )
            own |= {
                name: fields[name].check(value) for name, value in zip(TRANSFORM_FIELDS, local, strict=True)
            }
