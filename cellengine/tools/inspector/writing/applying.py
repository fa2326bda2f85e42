"""Writes tuned values into the files that they came from: prefabs, resources' files and game.yaml."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cellengine.app.inspection.changes import UserChange, element_at, references, relinked, same, with_element
from cellengine.core.errors import error, show
from cellengine.core.parsing.json_rewrite import default_of, with_default
from cellengine.core.parsing.text import as_text, edit_text
from cellengine.core.parsing.yaml_data import Bare, Data, as_dict, as_list, lookup, with_value
from cellengine.core.prefab.outline import Template
from cellengine.core.prefab.pairing import pair_nodes
from cellengine.core.prefab.template import NodeLink
from cellengine.tools.inspector.writing.game_files import FileEdit, GameFiles
from cellengine.tools.inspector.writing.listings import ListingTracer, as_data, authored, names_down
from cellengine.tools.inspector.writing.parameters import require_parameter, with_parameter
from cellengine.tools.inspector.writing.places import Destination, link_at

Choice = tuple[UserChange, Destination | None]
"""A resource and a system's parameter have no place to choose."""


@dataclass
class AppliedValues:
    """What has been applied since the game read its files."""

    data: dict[Path, Data] = field(default_factory=dict)
    """Each file's data as the game read it, with those values and nothing else changed."""
    values: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    """Each whole field's value, by its place."""
    defaults: dict[str, str] = field(default_factory=dict)
    """Each resource's field, as it was written."""

    def tracer(self, files: GameFiles) -> ListingTracer:
        return ListingTracer(
            files.prefabs, lambda prefab: self.data.get(files.path(prefab.file)) or files.data(prefab)
        )


def plan(
    files: GameFiles, before: AppliedValues, choices: Sequence[Choice]
) -> tuple[list[FileEdit], AppliedValues]:
    """The files to write, which are known to load and to give the values. Raises CellEngineError."""
    after = AppliedValues(dict(before.data), dict(before.values), dict(before.defaults))
    drafts: dict[Path, FileEdit] = {}
    revised: dict[Path, Data] = {}
    claims: dict[tuple[Any, ...], UserChange] = {}
    for change, place in choices:
        if change.kind == "attribute":
            path = files.game_file
            data = after.data.get(path) or files.data_at(path)
            revised[path] = after.data[path] = with_parameter(files.game, data, change)
            continue
        if place is None:
            _set_default(files, after, change, drafts)
            continue
        other = claims.setdefault((place.prefab, place.keys, change.cell, change.field, change.box), change)
        if not same(_element(files, other, place), _element(files, change, place)):
            cause = f"{other.name} and {change.name} give it different values in {show(place.prefab.name)}"
            raise error(cause, "Apply only one of them.", field=f"{change.cell}.{change.field}")
        path = files.path(place.prefab.file)
        revised[path] = after.data[path] = _set(files, after, change, place)
    for path, data in revised.items():
        drafts[path] = files.merged(path, before.data.get(path) or files.data_at(path), data)
    loaded = files.load({path: draft.after for path, draft in drafts.items()})
    for change, place in choices:
        if change.kind == "attribute":
            require_parameter(files.game, loaded, change)
        elif change.origin is not None and place is not None:
            prefab = loaded.prefabs.get(change.origin.prefab.name, place.prefab)
            _require_effect(files, Template(prefab, loaded.cells), change)
    return list(drafts.values()), after


def _element(files: GameFiles, change: UserChange, place: Destination) -> Any:
    if change.kind != "set":
        return change.kind
    return relinked(
        files.cells[change.cell].fields[change.field], change.value, partial(link_at, place, change)
    )


def _set(files: GameFiles, applied: AppliedValues, change: UserChange, place: Destination) -> Data:
    data, keys = applied.tracer(files).data(place.prefab), (*place.keys, change.cell)
    if change.kind == "remove":
        return with_value(data, keys, None)
    if change.kind == "add":
        return data if lookup(data, keys) is not None else with_value(data, keys, {})
    field, key = files.cells[change.cell].fields[change.field], (place.prefab, keys, change.field)
    old = applied.values.get(key, authored(place.prefab, place.node, field))
    applied.values[key] = with_element(field, old, change.box, _element(files, change, place))

    def path_to(link: NodeLink) -> str:
        if (steps := names_down(place.prefab, 0, link.node)) is None:
            raise error("it also refers to a node that no path leads to", "Name that node.", field=field.path)
        return "/" + "/".join(steps)

    new, was = (as_data(field, each, path_to) for each in (applied.values[key], old))
    return with_value(data, (*keys, field.name), _keep_spelling(lookup(data, (*keys, field.name)), was, new))


def _keep_spelling(written: Data | None, old: Data, new: Data) -> Data:
    """`new`, in which the elements that have not changed keep the spelling that the file gave them."""
    if isinstance(new, list) and len(as_list(written)) == len(as_list(old)) == len(new):
        return list(map(_keep_spelling, as_list(written), old, new))
    if isinstance(new, dict):
        return {
            key: _keep_spelling(as_dict(written).get(key), as_dict(old).get(key), new[key]) for key in new
        }
    return written if written is not None and old == new else new


def _set_default(
    files: GameFiles, applied: AppliedValues, change: UserChange, drafts: dict[Path, FileEdit]
) -> None:
    field = files.cells[change.cell].fields[change.field]
    path = files.path(files.cells[change.cell].file)
    if (before := files.read(path)) is None or path not in files.loaded:
        raise error("the file is gone", "Put it back.", file=files.label(path))
    if path not in drafts:
        files.load({})  # The file is well formed.
    current = drafts[path].after if path in drafts else before
    known = applied.defaults.get(field.path, default_of(as_text(files.loaded[path]), field.name))
    if default_of(as_text(current), field.name) != known:
        cause = "this was changed in the file too, after the game had read it"
        raise error(cause, "Undo one of the two changes.", file=files.label(path), field=field.path)
    value = with_element(field, applied.values.get((field.path,), field.default), change.box, change.value)
    literal = _json(as_data(field, value, str))
    applied.values[field.path,], applied.defaults[field.path] = value, literal
    after = edit_text(current, partial(with_default, field=field.name, literal=literal))
    drafts[path] = FileEdit(path, before, after)


def _json(data: Data) -> str:
    if isinstance(data, dict):
        return "{" + ", ".join(f"{_json(key)}: {_json(value)}" for key, value in data.items()) + "}"
    if isinstance(data, list):
        return f"[{', '.join(map(_json, data))}]"
    return data.text if isinstance(data, Bare) else json.dumps(data, ensure_ascii=False)


def _require_effect(files: GameFiles, loaded: Template, change: UserChange) -> None:
    assert change.origin is not None
    pairs = pair_nodes(Template(change.origin.prefab, files.cells), loaded)
    node = next((new for new, old in pairs.items() if old == change.origin.node), None)
    if node is None:
        raise error(f"{change.name} is no longer in {show(loaded.prefab.name)}", "Leave its values out.")
    if change.kind != "set":
        if (change.cell in loaded.prefab.nodes[node]) != (change.kind == "add"):
            cause = f"{change.name} also has {show(change.cell)} from a prefab that it is made from"
            raise error(cause, "Choose that prefab, or write the level.")
        return
    field = files.cells[change.cell].fields[change.field]
    value = element_at(field, authored(loaded.prefab, node, field), change.box)
    if not references(field, change.value) and not same(value, change.value):
        cause = f"a file has been changed, and would overrule the value for {change.name}"
        raise error(cause, "Start the game again, or use --watch.", field=field.path)
