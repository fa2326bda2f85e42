"""Answers a page's requests and carries out its commands. All of it runs on the game's thread."""

from collections.abc import Callable
from typing import Any

from cellengine.app.inspection import browse, figures
from cellengine.app.inspection.changes import NO_PREFAB, name_of, origin_of
from cellengine.app.inspection.editor import Editor
from cellengine.app.inspection.overlays import COLORS
from cellengine.app.inspection.system_state import shown_state
from cellengine.app.inspection.tree import living, locate, window
from cellengine.app.inspection.values import Plain
from cellengine.app.loop.loop import Loop
from cellengine.core.errors import error, show, suggest
from cellengine.core.prefab.spawn import find_prefab
from cellengine.tools.inspector.dragging import Drag
from cellengine.tools.inspector.requests import (
    Attribute,
    DragStep,
    Edit,
    FieldName,
    LookRequest,
    PageCommand,
    PictureRequest,
    TreeRequest,
    WriteRequest,
)
from cellengine.tools.inspector.texts import Spec, as_texts, edited, element_text, is_one_text
from cellengine.tools.inspector.timeline import Timeline
from cellengine.tools.inspector.viewer import Viewer
from cellengine.tools.inspector.writing.workspace import Workspace

_MOST_ANCESTORS = 8


class Controller:
    """Each public method answers one kind of request."""

    def __init__(self, loop: Loop) -> None:
        self._loop, self._world = loop, loop.world
        self.timeline = Timeline(loop)
        self.editor = Editor(loop.world)
        self.workspace = Workspace(loop, self.editor.history)
        self.reloads = 0
        """Counts the hot reloads."""
        self._layout = loop.world.game.save_schema.layout
        self._schema = self._read_schema()
        self._drag: Drag | None = None

    def reloaded(self) -> None:
        self.reloads += 1
        self._schema = self._read_schema()
        self.end_drag()
        self.workspace.reloaded()
        if self._layout != (layout := self._world.game.save_schema.layout):
            self._layout = layout
            self.editor.history.freeze()

    def _read_schema(self) -> Plain:
        schema = browse.schema(self._world)
        for cell in schema.values():
            for spec in cell["fields"].values():
                spec["one_text"] = is_one_text(spec)
        return schema

    def look(self, look: LookRequest) -> Plain:
        """Everything that the page shows, read at one moment."""
        world, timeline = self._world, self.timeline
        detail = browse.detail(world, look.selected) if look.selected else None
        expanded = living(world, look.tree.expanded)
        if detail is not None and look.tree.reveal:
            expanded = list({*expanded, *detail["ancestors"]})
        valid = look.valid_from == (status := self._status())["valid_from"]
        panels: dict[str, Callable[[], Any]] = {
            "entity": lambda: detail and self._entity(detail),
            "resources": lambda: self._texts(browse.resources(world)),
            "systems": lambda: {
                "rows": figures.systems(world, timeline.means()),
                **timeline.times(look.times_since * valid),
            },
            "events": lambda: timeline.events(look.events_since * valid),
            "pools": lambda: figures.pools(world),
            "memory": lambda: figures.memory(world),
        }
        return {
            "catalogue": None if look.reloads == self.reloads else self._catalogue(),
            "status": status,
            "changes": None if look.revision == self.workspace.revision else self.workspace.listing(),
            "selected": look.selected if detail else 0,
            "expanded": expanded,
            "tree": self._tree(look.tree, expanded, look.selected if look.tree.reveal else 0),
            "writes": self._writes(look.watched),
            "attributes": shown_state(world) if "resources" in look.panels else None,
            **{name: panels[name]() for name in look.panels},
        }

    def edit(self, edit: Edit) -> Plain:
        """Write one box of one field."""
        spec, world = self._spec(edit), self._world
        self._finish_drag_and_tick()
        if edit.entity:
            cells = (browse.detail(world, edit.entity) or {"cells": {}})["cells"]
        else:
            cells = browse.resources(world)
        if edit.cell not in cells:
            raise error(f"entity {edit.entity} is dead, or no longer has the cell {show(edit.cell)}")
        value = edited(spec, f"{edit.cell}.{edit.field}", cells[edit.cell][edit.field], edit.box, edit.text)
        self.editor.set_fields(edit.entity, edit.cell, {edit.field: value}, box=edit.box, join=edit.join)
        return {}

    def set_attribute(self, attribute: Attribute) -> Plain:
        self._finish_drag_and_tick()
        self.editor.set_attribute(attribute.system, attribute.name, attribute.text)
        return {}

    def command(self, command: PageCommand) -> Plain:
        """The result's `entity` is one to select, if any."""
        timeline, editor, entity, name = self.timeline, self.editor, command.entity, command.name
        moves: dict[str, Callable[[], Any]] = {
            "pause": lambda: setattr(self._loop, "paused", True),
            "resume": lambda: setattr(self._loop, "paused", False),
            "step": timeline.step,
            "step_system": timeline.step_system,
            "scrub": lambda: self._scrub(command.tick),
            "speed": lambda: setattr(self._loop, "time_scale", command.speed),
        }
        changes: dict[str, Callable[[], Any]] = {
            "add": lambda: editor.add_cell(entity, name or ""),
            "remove": lambda: editor.remove_cell(entity, name or ""),
            "despawn": lambda: editor.despawn(entity),
            "spawn": lambda: editor.spawn(name, self._ground(command), self.workspace.scene()),
            "scene": lambda: editor.switch_scene(name),
            "undo": lambda: editor.history.undo().entity,
            "redo": lambda: editor.history.redo().entity,
        }
        if command.do not in (verbs := moves | changes):
            raise error(f"{show(command.do)} is not a command", suggest(command.do, verbs, "commands"))
        self.end_drag()
        if command.do in changes:
            self._finish_drag_and_tick()
        made = verbs[command.do]() or 0
        return {"entity": made if self._world.alive(made) else 0, "status": self._status()}

    def move(self, move: DragStep) -> Plain:
        """One step of a drag."""
        if move.phase == "cancel":
            self.end_drag()
            return {}
        if self._drag is None or self._drag.entity != move.shot.selected:
            self._finish_drag_and_tick()
            self._drag = Drag(self._loop, move.shot)
        place = self._drag.place(move.dx, move.dy, snap=move.snap)
        if move.phase == "move":
            self._drag.show(**place)
        else:
            self.end_drag()
            self.editor.set_fields(move.shot.selected, "transform", place)
        return {}

    def end_drag(self) -> None:
        if (drag := self._drag) is not None:
            self._drag = None
            drag.end()

    def write(self, write: WriteRequest) -> Plain:
        workspace, preview = self.workspace, write.preview
        self._finish_drag_and_tick()
        if write.what == "values":
            chosen = dict(zip(write.rows, write.places, strict=False))
            return workspace.apply(write.revision, chosen, preview=preview)
        if write.what == "selection":
            return workspace.write_selection(write.entity, write.name, preview=preview)
        work = workspace.write_level if write.what == "level" else workspace.save_world
        return work(write.name, preview=preview)

    def viewer(self, shot: PictureRequest) -> Viewer:
        return Viewer(self._world, shot, None if self._drag is None else self._drag.cameras)

    def _finish_drag_and_tick(self) -> None:
        """Bring the world to a state that can be edited or saved."""
        self.end_drag()
        self.timeline.finish_tick()

    def _scrub(self, tick: int) -> None:
        self.timeline.scrub(tick)
        self.editor.history.scrubbed()

    def _ground(self, command: PageCommand) -> tuple[float, float] | None:
        """The middle of the picture, if what is spawned stands in the world."""
        root = find_prefab(self._world.game.prefabs, command.name).nodes[0]
        if command.eye is None or "hud" in root or (command.name is not None and "transform" not in root):
            return None
        x, y = self._world.game.view.unproject(command.eye.x, command.eye.y)
        return round(float(x), 2), round(float(y), 2)

    def _catalogue(self) -> Plain:
        game = self._world.game
        return {
            "reloads": self.reloads,
            "game": game.name,
            "axes": game.view.axes,
            "systems": [system.name for system in self._world.systems],
            "schema": self._schema,
            "start": game.config.start,
            "scenes": browse.scenes(self._world),
            "overlays": COLORS,
        }

    def _status(self) -> Plain:
        loop, metrics, history = self._loop, self._loop.metrics, self.editor.history
        return {
            **self.timeline.status(),
            "undo": history.undoable and history.undoable.label,
            "redo": history.redoable and history.redoable.label,
            "speed": loop.time_scale,
            "notice": loop.notice.encode("utf-8", "replace").decode(),
            "entities": len(self._world),
            "fps": metrics.fps,
            "tick_seconds": metrics.tick_seconds,
        }

    def _tree(self, tree: TreeRequest, expanded: list[int], reveal: int) -> Plain:
        # A reload may have taken the cell away, and the page hears of that in this same reply.
        cell = tree.cell if tree.cell in self._schema else ""
        start, count = tree.start, tree.count
        place = locate(self._world, reveal, expanded) if reveal and not (tree.name or cell) else None
        if place is not None and not start <= place["index"] < start + count:
            start = max(place["index"] - count // 2, 0)
        found = window(self._world, expanded, start, count, name=tree.name, cell=cell)
        if start >= found["total"] > 0:
            start = max(found["total"] - count, 0)
            found = window(self._world, expanded, start, count, name=tree.name, cell=cell)
        return {**found, "start": start}

    def _entity(self, detail: Plain) -> Plain:
        place, above = detail["world"], detail["ancestors"][-_MOST_ANCESTORS:]
        names = self._world.gather(above, "node", "name", "") if above else []
        place = {**place, "scale_x": place["scale"][0], "scale_y": place["scale"][1]}
        origin = origin_of(self._world, detail["id"])
        return {
            "id": detail["id"],
            "name": name_of(self._world, detail["id"]),
            "made_from": self.workspace.made_from(origin) if origin.prefab is not NO_PREFAB else [],
            "ancestors": [{"id": each, "name": str(name)} for each, name in zip(above, names, strict=True)],
            "cells": self._texts(detail["cells"]),
            "world": {name: element_text("f32", value) for name, value in place.items() if name != "scale"},
            "systems": detail["systems"],
        }

    def _texts(self, cells: Plain) -> Plain:
        return {
            cell: {name: as_texts(spec, values[name]) for name, spec in self._schema[cell]["fields"].items()}
            for cell, values in cells.items()
        }

    def _writes(self, watched: FieldName | None) -> Plain | None:
        spec = watched and self._schema.get(watched.cell, {"fields": {}})["fields"].get(watched.field)
        if watched is None or not spec or (watched.entity and not self._world.alive(watched.entity)):
            self.timeline.unwatch()
            return None

        def text(value: Any) -> str:
            absent = value is None and spec["type"] != "json"
            return "(absent)" if absent else ", ".join(as_texts(spec, value)["texts"])[:200]

        found = self.timeline.writes(watched.entity, watched.cell, watched.field)
        writes = [{**each, "from": text(each["from"]), "to": text(each["to"])} for each in found["writes"]]
        return {**found, "writes": writes}

    def _spec(self, name: FieldName) -> Spec:
        fields = self._schema.get(name.cell, {"fields": {}})["fields"]
        if name.field not in fields:
            raise error(f"the cell {show(name.cell)} has no field {show(name.field)}")
        spec: Spec = fields[name.field]
        return spec
