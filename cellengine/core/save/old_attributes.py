"""The saved attributes of systems, as a migration step reads and changes them."""

import dataclasses
from collections import namedtuple
from typing import Any

from cellengine.core.attributes.freezing import freeze_one, freeze_together
from cellengine.core.attributes.frozen import Attributes, Key
from cellengine.core.attributes.thawing import thaw
from cellengine.core.errors import error, show, suggest
from cellengine.core.save.schema import SaveSchema
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True, eq=False)
class SavedReference:
    """Stands for something that only a running world has, such as a query. A step can move or discard it."""

    tree: Any


class SavedObject:
    """Has the attributes of an instance of one of the game's classes, and none of its methods."""

    def __repr__(self) -> str:
        return f"<saved {type(self).__name__} {vars(self)}>"


class OldAttributes:
    """Turns saved attributes into plain values for a step, and back again afterwards."""

    def __init__(self, saved: Attributes, schema: SaveSchema) -> None:
        self._saved, self._schema = saved, schema
        self._systems: dict[str, dict[str, Any]] | None = None
        self._classes: dict[str, type] = {}
        self._names: dict[type, str] = {}

    def system(self, name: str) -> dict[str, Any]:
        today = self._schema.systems
        if self._systems is None:
            self._systems = {key: {} for key in (*self._saved.systems, *today)}
            for group in self._saved.groups:
                for (system, attribute), value in thaw(group, group.trees, self).items():
                    self._systems[system][attribute] = value
        if name not in self._systems:
            name = next((key for key in today if name in today[key].was), name)
        if name not in self._systems:
            raise error(
                f"neither the save nor the game has a system {show(name)}", suggest(name, today, "systems")
            )
        return self._systems[name]

    def closed(self) -> Attributes:
        """The saved attributes, with the step's changes."""
        saved = self._saved
        if self._systems is None:
            return saved
        values = {(key, name): value for key, held in self._systems.items() for name, value in held.items()}
        shapes = [freeze_one(key, value, self)[1] for key, value in values.items()]
        group = freeze_together(values, shapes, self)
        before = {key: each for each in saved.groups for key in each.trees}
        same = {key for key in values if key in before and before[key].digest(key) == group.digest(key)}
        systems = saved.systems | {system for system, _ in values}
        initial = saved.initial - (values.keys() - same)
        return dataclasses.replace(saved, groups=(group,), initial=initial, systems=systems)

    # The methods below are the callbacks that freezing and thawing use.

    def resolve(self, tag: str, payload: Any) -> Any:
        return SavedReference({tag: payload})

    def method(self, receiver: Any, name: str) -> Any:
        return _SavedMethod(receiver, name)

    def class_named(self, name: str, fields: tuple[str, ...] | None = None, base: type = object) -> type:
        if name not in self._classes:
            short = name.rpartition(":")[2].rpartition(".")[2]
            bases = (SavedObject,) if base is object else (base, SavedObject)
            kind = type(short, bases, {}) if fields is None else namedtuple(short, fields, rename=True)
            self._classes[name], self._names[kind] = kind, name
        return self._classes[name]

    def class_name(self, kind: type) -> str | None:
        return self._names.get(kind)

    def named(self, value: Any) -> Any:
        return value.tree if isinstance(value, SavedReference) else None

    def method_parts(self, value: Any) -> tuple[Any, str] | None:
        return (value.receiver, value.name) if isinstance(value, _SavedMethod) else None

    def tree_for(self, value: Any, key: Key) -> Any:
        cause = f"a step gave it a {type(value).__name__}"
        raise error(
            cause, "Use numbers, text, arrays, and lists, dicts and sets of those.", field=".".join(key)
        )

    def changes_when_read(self, kind: type) -> bool:
        return False

    def is_settled(self, value: Any) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class _SavedMethod:
    receiver: Any
    name: str
