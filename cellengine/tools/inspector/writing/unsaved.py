"""Works out which of a person's changes are in no file yet."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from cellengine.addons.input import INPUT
from cellengine.addons.states import STATE
from cellengine.app.inspection.changes import (
    NO_PREFAB,
    UserChange,
    element_at,
    followed,
    references,
    relinked,
    same,
)
from cellengine.app.inspection.undo import UndoHistory
from cellengine.core.prefab.origins import Origin
from cellengine.core.schema.json_ids import LinkedJson
from cellengine.core.schema.json_value import FrozenJson
from cellengine.tools.inspector.texts import element_text
from cellengine.tools.inspector.writing.game_files import GameFiles
from cellengine.tools.inspector.writing.listings import authored, node_name

Written = dict[Hashable, UserChange]
"""The latest change that has been written, by its key."""


def key_of(change: UserChange) -> Hashable:
    """Of two changes with one key, the later replaces the earlier."""
    kind = {"remove": "add", "despawn": "spawn"}.get(change.kind, change.kind)
    return kind, change.origin, change.cell, change.field, change.box


def unsaved_changes(files: GameFiles, history: UndoHistory, written: Written) -> list[UserChange]:
    """The latest change of each field, cell or entity, with the value that it had before the first."""
    latest: dict[Hashable, UserChange] = {}
    # A value that was written and then undone differs from the file again.
    for step in reversed(history.steps[history.position :]):
        for change in reversed(step.changes):
            if key_of(change) in written:
                latest[key_of(change)] = change.reversed()
    first: dict[Hashable, UserChange] = {}
    for change in history.changes:
        earliest = first.setdefault(key := key_of(change), change)
        latest[key] = replace(change, was=earliest.was) if change.field else change
        if change.kind == "despawn" and earliest.kind == "spawn" and key not in written:
            latest = {at: each for at, each in latest.items() if not _is_of(each, change.origin)}
        elif change.kind != earliest.kind and key not in written:
            del latest[key], first[key]
    spawned = {change.origin for change in latest.values() if change.kind == "spawn"}
    return [
        change
        for key, change in latest.items()
        if _differs(files, change, written.get(key))
        and not (change.kind == "set" and change.origin in spawned and same(change.was, change.value))
    ]


def _differs(files: GameFiles, change: UserChange, written: UserChange | None) -> bool:
    if written is not None:
        return written.kind != change.kind or (
            change.kind in ("set", "attribute") and not same(written.value, change.value)
        )
    if change.kind != "set":
        return change.kind != "attribute" or change.was != change.value
    if (origin := change.origin) is None and change.cell in (INPUT, STATE):
        return False
    spawned_with = origin is None or change.cell in origin.prefab.nodes[origin.node]
    return not same(_in_file(files, change) if spawned_with else change.was, change.value)


def _is_of(change: UserChange, root: Origin | None) -> bool:
    return change.origin is not None and change.origin._replace(node=0) == root


def follow_reload(history: UndoHistory, old: GameFiles, new: GameFiles, written: Written) -> Written:
    """Point the changes at the prefabs as they are now. Returns those that are still as written."""

    def moved(origin: Origin) -> Origin:
        if origin.prefab is NO_PREFAB:
            return origin
        return followed(origin, old.cells, new.game) or Origin(NO_PREFAB, 0, -abs(hash(origin)))

    def carried(change: UserChange) -> UserChange:
        now = replace(change, origin=change.origin and moved(change.origin))
        if change.kind == "set":
            field = old.cells[change.cell].fields[change.field]
            return replace(now, value=relinked(field, now.value, moved), was=relinked(field, now.was, moved))
        if change.kind == "spawn":
            return replace(now, was=new.prefabs.get(change.was.name, NO_PREFAB))
        return now

    kept = {
        key: carried(each)
        for key, each in written.items()
        if each.kind == "set" and _still_fits(each, old, new)
    }
    kept = {key: each for key, each in kept.items() if same(_in_file(new, each), each.value)}
    kept |= {key: each for key, each in written.items() if each.kind == "attribute"}
    for step in history.steps:
        changes, step.changes = step.changes, []
        for change in changes:
            key = key_of(change)
            if _still_fits(change, old, new) and (key in kept or key not in written):
                now = carried(change)
                edited = change.kind == "set" and key not in kept and not _refers(old, change)
                edited = edited and not same(_in_file(old, change), _in_file(new, now))
                step.changes.append(replace(now, outdated=change.outdated or edited))
    history.revision += 1
    return {key_of(change): change for change in kept.values()}


def _in_file(files: GameFiles, change: UserChange) -> Any:
    """The element that the change's entity or resource starts with."""
    field, origin = files.cells[change.cell].fields[change.field], change.origin
    if origin is None:
        return element_at(field, field.default, change.box)
    value = element_at(field, authored(origin.prefab, origin.node, field), change.box)
    return relinked(field, value, lambda link: origin._replace(node=link.node))


def _refers(files: GameFiles, change: UserChange) -> bool:
    return bool(references(files.cells[change.cell].fields[change.field], _in_file(files, change)))


def _still_fits(change: UserChange, old: GameFiles, new: GameFiles) -> bool:
    if change.kind != "set":
        return not change.cell or change.cell in new.cells
    was = old.cells[change.cell].fields[change.field]
    now = new.cells[change.cell].fields.get(change.field) if change.cell in new.cells else None
    return now is not None and (now.type, now.shape) == (was.type, was.shape)


def describe(files: GameFiles, change: UserChange) -> dict[str, str]:
    """`who`, `what`, and for a field the values `was` and `now`."""
    if change.kind == "attribute":
        name = change.field.rpartition(".")[2]
        return {"who": change.name, "what": name, "was": change.was, "now": change.value}
    if change.kind != "set":
        verb = {"add": "added", "remove": "removed", "spawn": "spawned", "despawn": "despawned"}[change.kind]
        return {"who": change.name, "what": f"{change.cell} {verb}".strip(), "was": "", "now": ""}
    field = files.cells[change.cell].fields[change.field]
    was, now = (_text(field.element.type, value) for value in (change.was, change.value))
    what = field.path + (f"[{change.box}]" if field.shape else "")
    return {"who": change.name or "Resource", "what": what, "was": was, "now": now}


def _text(kind: str, value: Any) -> str:
    if type(value) is tuple:
        return f"[{', '.join(_text(kind, each) for each in value)}]"
    if isinstance(value, Origin):
        return node_name(value.prefab, value.node) or value.prefab.name or "an entity"
    if isinstance(value, LinkedJson):
        return f"JSON that names {', '.join(_text(kind, each) for each in value.links)}"
    if isinstance(value, FrozenJson):
        return value.text.decode()
    return "none" if kind == "entity" else element_text(kind, value)
