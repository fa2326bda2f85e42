"""Keeps a person's work: tuned values in their prefabs, the level or a selection as a prefab, and saves."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cellengine.app.inspection import patch
from cellengine.app.inspection.changes import NO_PREFAB, UserChange, followed, origin_of
from cellengine.app.inspection.undo import UndoHistory
from cellengine.app.inspection.values import Plain
from cellengine.app.loop.loop import Loop
from cellengine.app.replacing import replacing
from cellengine.app.slots import slot_path
from cellengine.core.errors import CellEngineError, error
from cellengine.core.parsing.yaml_data import Data
from cellengine.core.prefab.capture import capture
from cellengine.core.prefab.origins import Origin
from cellengine.core.prefab.template import Prefab
from cellengine.core.save.kinds import has_content
from cellengine.core.save.state import NOBODY
from cellengine.tools.inspector.writing import applying, saving
from cellengine.tools.inspector.writing.entity_tree import Entity, entities_of, leave_out_placement
from cellengine.tools.inspector.writing.game_files import FileEdit, GameFiles, is_map
from cellengine.tools.inspector.writing.level import EditedLevel, current_scene
from cellengine.tools.inspector.writing.listings import ListingTracer, node_name
from cellengine.tools.inspector.writing.places import Destination, label, places
from cellengine.tools.inspector.writing.prefab_writer import PrefabWriter
from cellengine.tools.inspector.writing.unsaved import (
    Written,
    describe,
    follow_reload,
    key_of,
    unsaved_changes,
)

_MOST_NODES = 20_000
_MOST_DIFF_LINES, _MOST_ROWS = 400, 500


class Workspace:
    """Each method that writes returns a description of its files, and with `preview` writes nothing.

    A mistake raises CellEngineError before any file is changed.
    """

    def __init__(self, loop: Loop, history: UndoHistory) -> None:
        self._loop, self._world, self._history = loop, loop.world, history
        self._writes = 0
        self._listed: tuple[int, list[UserChange]] = -1, []
        self._begin(None)

    def _begin(self, old: GameFiles | None) -> None:
        self._files = GameFiles(self._world.game, old)
        self._tracer = ListingTracer(self._files.prefabs, self._files.data)
        self._written: Written = {}
        self._applied = applying.AppliedValues()
        self._levels: dict[Path, Data] = {}
        """What each level was last written as, before it was merged into its file."""
        self._elsewhere: set[Hashable] = set()
        """Values that were applied to more than their own node, and so need no place in the level."""
        self._in_levels: set[Hashable] = set()
        self._placed: dict[UserChange, str] = {}
        """The spawns that have been written as nodes of a prefab that is in the world, with their names."""
        self._places: dict[Hashable, tuple[Sequence[Destination | None], int]] = {}

    def reloaded(self) -> None:
        """The reload has spawned the nodes that were written, so remove the entities that they copy."""
        world, old, written, placed = self._world, self._files, self._written, self._placed
        self._begin(old)
        self._written = follow_reload(self._history, old, self._files, written)
        removed = [each for each in written.values() if each.kind == "despawn"]
        self._history.seal({each.entity for each in (*placed, *removed)})
        # A reload can take a new node for a removed one that was renamed, and then does not spawn it.
        mistaken = filter(
            None, (each.origin and followed(each.origin, old.cells, world.game) for each in removed)
        )
        unspawned = {node_name(each.prefab, each.node) for each in mistaken} - {""}
        for change in (each for each, name in placed.items() if name not in unspawned):
            # After a restart, the id may be another entity's.
            prefab = change.origin and change.origin.prefab.name
            if world.alive(change.entity) and origin_of(world, change.entity).prefab.name == prefab:
                # No hook runs, as it does not die in the game.
                family = world.store.hierarchy.descendants(world.slots_of(change.entity))
                self._history.apply(patch.Patch(NOBODY, world.store.allocator.ids[family], [], {}))

    @property
    def revision(self) -> int:
        """It changes whenever `listing` may."""
        return self._history.revision + self._writes

    @property
    def unsaved(self) -> list[UserChange]:
        if self._listed[0] != self.revision:
            self._listed = self.revision, unsaved_changes(self._files, self._history, self._written)
        return self._listed[1]

    def scene(self) -> Prefab:
        spawned = [change.entity for change in self._history.changes if change.kind == "spawn"]
        return current_scene(self._world, spawned)

    def made_from(self, origin: Origin) -> list[str]:
        """The prefabs that a node is part of, the outermost first."""
        try:
            listings = self._tracer.trace(origin.prefab, origin.node)
            return list(dict.fromkeys(each.prefab.name for each in listings))
        except CellEngineError:
            return [origin.prefab.name]

    def listing(self) -> Plain:
        """The unsaved changes, each with the places to which it can be applied or why it cannot be."""
        scene, rows = self.scene() if self.unsaved else NO_PREFAB, []
        spawns = [each for each in self._history.changes if each.kind == "spawn" and each.was is scene]
        placed = {each.origin for each in spawns}
        for change in self.unsaved[:_MOST_ROWS]:
            row: Plain = describe(self._files, change) | {"entity": change.entity, "places": [], "place": 0}
            try:
                found, row["place"] = self._find_places(change)
                row["places"], row["refusal"] = [label(self._files, change, place) for place in found], ""
            except CellEngineError as failure:
                row["refusal"] = str(failure)
            root = change.origin and change.origin._replace(node=0)
            in_level = root is not None and (root in placed or root.prefab is scene is not NO_PREFAB)
            row["field"] = [change.cell, change.field] if change.field else None
            row["in_level"], row["placed"] = in_level and not change.outdated, root in placed
            rows.append(row | {key: row[key][:200] for key in ("was", "now")})
        return {"revision": self.revision, "rows": rows, "count": len(self.unsaved)}

    def apply(self, revision: int, chosen: Mapping[int, int], *, preview: bool) -> Plain:
        """`chosen` gives a place for some of the rows of the listing of that revision."""
        if revision != self.revision:
            raise error("the list of changes is out of date", "Try again.")
        choices: list[applying.Choice] = []
        for row, place in sorted(chosen.items()):
            if row >= len(self.unsaved) or place >= len(found := self._find_places(self.unsaved[row])[0]):
                raise error(f"there is no change {row} with a place {place}")
            choices.append((self.unsaved[row], found[place]))
        drafts, applied = applying.plan(self._files, self._applied, choices)
        result = self._finish(drafts, [], preview)
        if not preview:
            self._applied = applied
            self._mark_written(change for change, _ in choices)
            for change, where in choices:
                if where and change.origin and (where.prefab, where.copies) != (change.origin.prefab, 1):
                    self._elsewhere.add(key_of(change))
        return result

    def write_level(self, name: str, *, preview: bool) -> Plain:
        """With no name, into the level's own file."""
        files, scene = self._files, self.scene()
        level, own = self._level(scene), None if is_map(scene) or scene is NO_PREFAB else scene
        path = files.prefab_path(name := name or ("level" if own is None else own.name))
        included = {key_of(change) for change in level.included}
        left = len(set(map(key_of, self.unsaved)) - included - self._in_levels)
        notes = [f"Unsaved changes that are not part of the level: {left}."] if left else []
        result = self._write_prefab(level.root, path, own, notes, preview=preview)
        if not preview:
            undone = [change for change in self.unsaved if key_of(change) in self._in_levels]
            self._mark_written([*undone, *level.included])
            self._in_levels |= included
            if own is not None and path == files.path(own.file):
                self._placed = {each: level.name_of(each) for each in level.included if each.kind == "spawn"}
        return result | {"name": name}

    def write_selection(self, entity: int, name: str, *, preview: bool) -> Plain:
        """The entity and all below it, as they are now."""
        world, files = self._world, self._files
        if not world.alive(entity):
            raise error(f"entity {entity} is not alive", "Choose another.")
        if len(world.store.hierarchy.descendants(world.slots_of(entity))) > _MOST_NODES:
            cause = f"it has more than {_MOST_NODES:,} entities below it"
            raise error(cause, "Write a part, or save the world.")
        live, family = capture(world.store, name, entity)
        ids, path = family.tolist(), files.prefab_path(name)
        root = entities_of(live, files.cells, [origin_of(world, each) for each in ids], ids)[0]
        own = next((each for each in self._roots_at(root.origin) if files.path(each.file) == path), None)
        nested = own is not None and own is not root.origin.prefab
        if own is not None and nested:
            leave_out_placement(root, own)
        result = self._write_prefab(root, path, own, [], preview=preview)
        if not preview and own is not None:
            inside = set(ids[1:])
            below = [each for each in self._history.changes if each.entity in inside]
            placing = ("transform", "node") if nested else ()
            own_changes = (each for each in self.unsaved if each.entity == entity and each.cell)
            written = below + [each for each in own_changes if each.cell not in placing]
            self._placed |= {each: "" for each in below if each.kind == "spawn"}
            self._elsewhere.update(map(key_of, written) if nested else ())
            self._mark_written(written)
        return result

    def save_world(self, name: str, *, preview: bool) -> Plain:
        path, short = slot_path(self._loop.saves, name.strip().removesuffix(".json")), self._files.label
        saving.require_replaceable(path)
        written = [{"path": short(path), "diff": [], "new": not has_content(path)}]
        notes = ["It replaces the save of that name, which is kept as a backup."] * has_content(path)
        backups = [] if preview else saving.save_world(self._world, path, self._history.held)
        return {"files": written, "notes": notes, "backups": list(map(short, backups))}

    def close(self) -> str:
        """Returns what has become of unsaved changes, if there are any."""
        world, lines = self._world, [_line(describe(self._files, change)) for change in self.unsaved]
        if len(self._history.held) and not world.interrupted:
            with suppress(CellEngineError), replacing(world):  # One that cannot be saved needs no slots back.
                patch.release(world.store, self._history.held)
        return saving.keep_unsaved(world, self._loop.saves, lines) if lines else ""

    def _roots_at(self, origin: Origin) -> list[Prefab]:
        """The prefabs whose root the node is."""
        listings = () if origin.prefab is NO_PREFAB else self._tracer.trace(origin.prefab, origin.node)
        return [each.prefab for each in listings if each.target == 0]

    def _mark_written(self, changes: Iterable[UserChange]) -> None:
        self._written |= {key_of(change): change for change in changes}
        self._places.clear()
        self._writes += 1

    def _level(self, scene: Prefab) -> EditedLevel:
        skipped = self._elsewhere.difference(map(key_of, self.unsaved))
        changes = [
            each for each in self._history.changes if key_of(each) not in skipped and not each.outdated
        ]
        return EditedLevel(self._files, scene, changes)

    def _find_places(self, change: UserChange) -> tuple[Sequence[Destination | None], int]:
        """Raises CellEngineError."""
        key = key_of(change), change.kind, change.value, change.outdated
        if key not in self._places:
            added = {(each.origin, each.cell) for each in self._history.changes if each.kind == "add"}
            self._places[key] = places(self._files, self._applied.tracer(self._files), change, added)
        return self._places[key]

    def _write_prefab(
        self, root: Entity, path: Path, own: Prefab | None, notes: list[str], *, preview: bool
    ) -> Plain:
        """The file starts from that of `own`, whose instance the tree is, or else from nothing."""
        files = self._files
        writer = PrefabWriter(files, root, files.name_of(path))
        data, source = writer.data(own), None if own is None else files.path(own.file)
        if own is None or source is None:
            draft = files.replaced(path, data)
        else:
            draft = files.merged(source, self._levels.get(source, files.data(own)), data)
            draft = FileEdit(path, draft.before if path == source else files.read(path), draft.after)
        notes += writer.check(draft, data)
        overwrites = draft.before is not None and path != source
        notes += ["It replaces the prefab of that name, which is kept as a backup."] * overwrites
        result = self._finish([draft], notes, preview, overwrites=overwrites)
        if path == source and not preview:
            self._levels[path] = data
        return result

    def _finish(
        self, drafts: list[FileEdit], notes: list[str], preview: bool, *, overwrites: bool = False
    ) -> Plain:
        files = self._files
        backups = files.write(drafts, overwrites=overwrites, preview=preview)
        shown = [
            {
                "path": files.label(each.path),
                "diff": each.diff()[:_MOST_DIFF_LINES],
                "new": each.before is None,
            }
            for each in drafts
            if each.after != each.before
        ]
        return {"files": shown, "notes": notes, "backups": list(map(files.label, backups))}


def _line(row: Mapping[str, str]) -> str:
    return f"  {row['who']}: {row['what']}" + (f" = {row['now']}" if row["now"] or row["was"] else "")
