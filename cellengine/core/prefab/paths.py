"""Paths from one node of a prefab to another: how they are written, and what they lead to."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.schema.json_ids import LinkedJson
from cellengine.core.schema.quick_dataclass import dataclass

_SUGGESTED = 5000


@dataclass(frozen=True, slots=True, eq=False)
class NodePath:
    """A path as written, and where."""

    text: str
    steps: tuple[str, ...]
    line: int
    field: str

    @classmethod
    def parse(cls, text: str, line: int, field: str) -> Self:
        return cls(
            text, tuple(step for step in normal(text).split("/") if step not in ("", ".")), line, field
        )


@dataclass(frozen=True, slots=True)
class Paths:
    """An entity field's value with its paths not yet resolved.

    `layout` has the field's shape, and holds n for `paths[n - 1]`. If an override wrote it, `levels` is how
    far above the node that override is.
    """

    layout: Any
    paths: tuple[NodePath, ...]
    elements: int
    levels: int


@dataclass(frozen=True, slots=True)
class LinkOffsets:
    """An entity field's value once flattened. Targets are offsets from its own node, so they survive copying
    the tree.
    """

    layout: Any
    distances: tuple[int, ...]
    elements: int

    def fill(self, owner: int, link: Callable[[int], Any]) -> Any:
        """The value in the field's shape, with `link(node)` for each path."""
        if isinstance(self.layout, LinkedJson):
            return dataclasses.replace(
                self.layout, links=tuple(link(owner + each) for each in self.distances)
            )

        def nested(layout: Any) -> Any:
            if isinstance(layout, tuple):
                return tuple(map(nested, layout))
            return link(owner + self.distances[layout - 1]) if layout else NO_ENTITY

        return nested(self.layout)


@dataclass
class NodeFinder:
    """Follows paths through the columns of a `FlatTree`."""

    names: Sequence[str]
    ups: Sequence[int]
    sizes: Sequence[int]
    partial: Sequence[bool]
    report: Report
    _children: dict[int, dict[str, list[int]]] = dataclasses.field(default_factory=dict)

    def children(self, node: int) -> dict[str, list[int]]:
        """The named children of a node."""
        if self.sizes[node] == 1:
            return {}
        if node not in self._children:
            named = self._children[node] = {}
            child = node + 1
            while child < node + self.sizes[node]:
                if self.names[child]:
                    named.setdefault(self.names[child], []).append(child)
                child += self.sizes[child]
        return self._children[node]

    def descendant(self, path: NodePath) -> int:
        """The node that an override's path leads to from the root. Raises CellEngineError."""
        if not path.steps or ".." in path.steps or path.text.startswith("/"):
            raise error(
                f"the path {show(path.text)} does not lead down to a child",
                "An override's path starts with the name of one of this node's children.",
            )
        return self._only(path, [0], root_name="")

    def target(self, path: NodePath, owner: int, levels: int, root_name: str) -> int:
        """The node that a path in an entity field of `owner` names. Raises CellEngineError."""
        if not path.text:
            raise error("the path is empty", "Write null for no entity.")
        if path.text.startswith("/"):
            return self._only(path, [0], root_name)
        if path.text.partition("/")[0] in (".", ".."):
            return self._only(path, [owner], root_name="")
        writer = owner
        for _ in range(levels):
            writer -= self.ups[writer]
        return self._only(path, [owner, owner - self.ups[owner], writer, 0], root_name)

    def _only(self, path: NodePath, starts: list[int], root_name: str) -> int:
        ends = [self._walk(start, path.steps) for start in dict.fromkeys(starts)]
        found = {node for node, rest in ends if not rest}
        if not found and path.steps[0] == root_name:
            ends.append(self._walk(0, path.steps[1:]))
            found = {node for node, rest in ends if not rest}
        ambiguous = [(node, step) for node, rest in ends for step in rest[:1] if step in self.children(node)]
        if ambiguous:
            node, name = ambiguous[0]
            raise error(
                f"the path {show(path.text)} is ambiguous: {self._spell(node)} has "
                f"{len(self.children(node)[name])} children called {show(name)}",
                "Give each a name of its own.",
            )
        if len(found) > 1:
            fits = " and ".join(map(self._spell, sorted(found)))
            raise error(
                f"the path {show(path.text)} is ambiguous: it fits {fits}",
                "Start it with ./ for a child, ../ for a sibling or / for the root.",
            )
        if not found:
            raise self._unmatched(path, ends)
        return found.pop()

    def _walk(self, node: int, steps: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
        """Follow steps from a node while each has exactly one match. Returns the node reached and the steps
        left.
        """
        for index, step in enumerate(steps):
            if step == ".." and node:
                node -= self.ups[node]
            elif len(matches := self.children(node).get(step, [])) == 1:
                node = matches[0]
            else:
                return node, steps[index:]
        return node, ()

    def _unmatched(self, path: NodePath, ends: list[tuple[int, tuple[str, ...]]]) -> CellEngineError:
        """The error for a path that matches no node. It is empty if an earlier error may be the cause."""
        if any(self.partial[node] for node, _ in ends):
            return CellEngineError()
        cause = f"the path {show(path.text)} matches no node"
        rest = min((left for _, left in ends), key=len)
        if rest[0] == "..":
            return error(
                f"{cause}: it goes above the root", "Set the field in the prefab that holds both nodes."
            )
        named = [self.children(node) for node, left in ends if len(left) == len(rest)]
        if any(f"{rest[0]}_0" in names for names in named):
            return error(cause, f'Copies are numbered: did you mean "{rest[0]}_0"?')
        if path.field != "overrides" and path.steps[-1] in self.names:
            return error(cause, f"Did you mean {self._spell(self.names.index(path.steps[-1]))}?")
        nearby = dict.fromkeys(name for names in named for name in itertools.islice(names, _SUGGESTED))
        fix = self.report.suggest(rest[0], nearby, "named nodes there")
        return error(f"{cause}: there is no {show(rest[0])}" if len(path.steps) > 1 else cause, fix)

    def _spell(self, node: int) -> str:
        return show("/" + "/".join(reversed(list(self._ancestry(node))))) if node else "the root"

    def _ancestry(self, node: int) -> Iterator[str]:
        while node:
            yield self.names[node] or "(unnamed)"
            node -= self.ups[node]
