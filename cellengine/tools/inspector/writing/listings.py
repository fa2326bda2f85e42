"""Traces a node of a flattened prefab to where files list it, through inheritance, nesting and repeats."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson

from cellengine.core.errors import error
from cellengine.core.parsing.scalars import read_whole
from cellengine.core.parsing.tree import Scalar
from cellengine.core.parsing.yaml_data import Bare, Data, as_dict, as_list, text_of
from cellengine.core.prefab.paths import NodePath
from cellengine.core.prefab.template import Prefab, parent_of
from cellengine.core.schema.field import Field
from cellengine.core.schema.json_ids import LinkedJson, convert_ids, is_id
from cellengine.core.schema.json_value import FrozenJson
from cellengine.tools.inspector.texts import element_text
from cellengine.tools.inspector.writing.game_files import is_map

Keys = tuple[str | int, ...]
"""The keys and indices that lead to a value in a file's data."""


@dataclass(frozen=True)
class ListedNode:
    """A node as `prefab`'s file lists it, at `keys`. The traced node is `target`: that node, or one below it.

    `node` and `target` are indices into `prefab.nodes`. The listing makes `copies` of the node.
    """

    prefab: Prefab
    keys: Keys
    node: int
    target: int
    copies: int = 1


class ListingTracer:
    """`data` gives the content of a prefab's file."""

    def __init__(self, prefabs: Mapping[str, Prefab], data: Callable[[Prefab], Data]) -> None:
        self._prefabs, self.data = prefabs, data

    def base(self, listed: Data) -> Prefab | None:
        name = as_dict(listed).get("prefab")
        if name is None or (isinstance(name, Bare) and Scalar(0, name.text).null):
            return None
        return self._prefabs[text_of(name)]

    def base_size(self, listed: Data) -> int:
        """How many nodes it has before its own children."""
        return 1 if (base := self.base(listed)) is None else len(base.nodes)

    def children(self, listed: Data) -> Iterator[tuple[Data, int, int | None]]:
        """Each child, the number of nodes in one copy of it, and its `count` if it has one."""
        for child in as_list(as_dict(listed).get("children")):
            size = sum(size * copies(count) for _, size, count in self.children(child))
            count = as_dict(child).get("count")
            scalar = Scalar(0, "" if count is None else text_of(count))
            number = None if count is None or scalar.null else read_whole(scalar)
            yield child, self.base_size(child) + size, number

    def trace(self, prefab: Prefab, target: int) -> Iterator[ListedNode]:
        """A node's listings, outermost and so strongest first. A map is one listing, at its root."""
        inner: tuple[Prefab | None, int] = prefab, target
        while (outer := inner[0]) is not None:
            listing = ListedNode(outer, (), 0, inner[1])
            yield listing
            if is_map(outer):
                inner = self._object_prefab(outer, listing.target)
                continue
            listed = self.data(outer)
            while listing.target >= listing.node + self.base_size(listed):
                listed, listing = self._descend(listed, listing)
                yield listing
            inner = self.base(listed), listing.target - listing.node

    def uses(self, prefab: Prefab) -> set[str]:
        """Its name, and those of all the prefabs that it is made from."""
        found, waiting = set[str](), [prefab]
        while waiting:
            if (each := waiting.pop()).name in found:
                continue
            found.add(each.name)
            if is_map(each):
                waiting += filter(None, map(self._class_of, each.nodes))
                continue
            listed = [self.data(each)]
            while listed:
                waiting += filter(None, [self.base(node := listed.pop())])
                listed += as_list(as_dict(node).get("children"))
        return found

    def _descend(self, listed: Data, above: ListedNode) -> tuple[Data, ListedNode]:
        start = above.node + self.base_size(listed)
        for at, (child, size, count) in enumerate(self.children(listed)):
            if above.target < start + size * copies(count):
                node = above.target - (above.target - start) % size
                keys = (*above.keys, "children", at)
                return child, ListedNode(above.prefab, keys, node, above.target, above.copies * copies(count))
            start += size * copies(count)
        raise error("the file changed as the game read it", "Start the game again.", file=above.prefab.file)

    def _class_of(self, node: Mapping[str, Any]) -> Prefab | None:
        kind = node.get("map_object", {}).get("kind", "")
        return self._prefabs[kind] if kind in self._prefabs and not is_map(self._prefabs[kind]) else None

    def _object_prefab(self, tiled: Prefab, target: int) -> tuple[Prefab | None, int]:
        """The prefab that a map's object was made from, and the node in it."""
        node = target
        while node and "map_object" not in tiled.nodes[node]:
            node = parent_in(tiled, node)
        base = self._class_of(tiled.nodes[node])
        return (base if base and target - node < len(base.nodes) else None), target - node


def copies(count: int | None) -> int:
    return 1 if count is None else count


def parent_in(prefab: Prefab, node: int) -> int:
    return parent_of(prefab.nodes[node]) or 0


def node_name(prefab: Prefab, node: int) -> str:
    return str(prefab.nodes[node].get("node", {}).get("name", ""))


def names_down(prefab: Prefab, above: int, node: int) -> tuple[str, ...] | None:
    """The path from a node to one below it, or None unless each on the way has a name of its own."""
    names = _unique_names(prefab)
    steps = []
    while node != above:
        if node not in names:
            return None
        steps.append(names[node])
        node = parent_in(prefab, node)
    return tuple(reversed(steps))


@lru_cache(maxsize=16)
def _unique_names(prefab: Prefab) -> dict[int, str]:
    places = {
        node: (parent_in(prefab, node), node_name(prefab, node)) for node in range(1, len(prefab.nodes))
    }
    counts = Counter(places.values())
    return {node: name for node, (parent, name) in places.items() if name and counts[parent, name] == 1}


def override_key(listed: Data, steps: tuple[str, ...]) -> str:
    """The path as the node's `overrides` spell it, if they have it. Of several spellings, the last wins."""
    written = reversed(as_dict(as_dict(listed).get("overrides")))
    return next((key for key in written if NodePath.parse(key, 0, "").steps == steps), "/".join(steps))


def authored(prefab: Prefab, node: int, field: Field) -> Any:
    """The value that the node is spawned with."""
    return prefab.nodes[node].get(field.cell, {}).get(field.name, field.default)


def as_data(field: Field, value: Any, path_to: Callable[[Any], str]) -> Data:
    """A checked value as a file holds it. `path_to` spells a reference to another node."""
    if type(value) is tuple:
        return [as_data(field.element, each, path_to) for each in value]
    if isinstance(value, LinkedJson):
        paths = [path_to(link) for link in value.links]
        layout = orjson.loads(value.layout)
        return json_data(convert_ids(layout, field.ids, lambda n: paths[n - 1] if is_id(n) else n))
    if isinstance(value, FrozenJson):
        return json_data(orjson.loads(value.text))
    if field.type == "entity":
        return Bare("null") if isinstance(value, int) else path_to(value)
    return str(value) if field.type in ("str", "enum", "color") else Bare(element_text(field.type, value))


def json_data(value: Any) -> Data:
    if isinstance(value, dict):
        return {key: json_data(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(json_data, value))
    return value if isinstance(value, str) else Bare(orjson.dumps(value).decode())
