"""The custom properties of a map or of any part of it."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellengine.addons.tilemap.tiled.element import Element, beside
from cellengine.core.schema.quick_dataclass import dataclass

_TYPES = ("string", "int", "float", "bool", "color", "file", "object", "class", "list")


@dataclass(frozen=True, slots=True)
class Property:
    """One custom property. `value` is Properties for a class, a tuple of Property for a list, and
    "#rrggbb[aa]" for a colour.
    """

    type: str
    value: Any
    file: Path
    line: int

    def plain(self, folder: Path) -> Any:
        """As JSON data. A file's path is made relative to `folder`, so that it can name an asset."""
        if self.type == "class":
            return plain(self.value, folder)
        if self.type == "list":
            return [item.plain(folder) for item in self.value]
        if self.type == "file" and self.value and ":" not in self.value and self.value[0] not in "/\\":
            return Path(os.path.relpath(beside(self.file, self.value.replace("\0", "")), folder)).as_posix()
        return self.value


Properties = Mapping[str, Property]


def plain(properties: Properties, folder: Path) -> dict[str, Any]:
    return {name: each.plain(folder) for name, each in properties.items()}


def weight(properties: Properties) -> int:
    """Roughly the bytes that they take."""
    return sum(len(name) + _weight(each) for name, each in properties.items())


def _weight(each: Property) -> int:
    if each.type in ("class", "list"):
        return 64 + (weight(each.value) if each.type == "class" else sum(map(_weight, each.value)))
    return 64 + (len(each.value) if isinstance(each.value, str) else 0)


def merged(inherited: Properties, own: Properties) -> Properties:
    """`own` over `inherited`. A class holds only the members that were changed, so those merge too."""
    result = {**inherited, **own}
    for name in inherited.keys() & own.keys():
        if inherited[name].type == own[name].type == "class":
            result[name] = replace(own[name], value=merged(inherited[name].value, own[name].value))
    return result


def read_properties(owner: Element) -> Properties:
    """Read an element's custom properties. Raises CellEngineError."""
    return {
        each.get("name"): _read(each) for group in owner.all("properties") for each in group.all("property")
    }


def _read(element: Element) -> Property:
    kind = element.choice("type", _TYPES, "property type")
    # Text of several lines is the element's content.
    value: Any = element.attributes.setdefault("value", element.text)
    if kind == "class":
        value = read_properties(element)
    elif kind == "list":
        value = tuple(map(_read, element.all("item")))
    elif kind == "color":
        value = str(element.color("value") or "")
    elif kind == "bool":
        value = bool(value) and element.flag("value")
    elif kind == "float":
        value = element.number("value", None, -sys.float_info.max, sys.float_info.max) if value else 0.0
    elif kind in ("int", "object"):
        value = element.whole("value", None, 1 - 2**53, 2**53 - 1) if value else 0
    return Property(kind, value, element.file, element.line)
