"""Applies a prefab's inheritance, nesting, repeats, overrides and paths, to give a flat list of nodes."""

import functools
from collections.abc import Mapping
from dataclasses import field
from typing import Any

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, show
from cellengine.core.parsing.report import Report
from cellengine.core.prefab.budget import Budget
from cellengine.core.prefab.catalog import stem
from cellengine.core.prefab.paths import LinkOffsets, NodeFinder, NodePath, Paths
from cellengine.core.prefab.source import Cells, RepeatStep, SourceNode, WrittenCells
from cellengine.core.prefab.template import NodeLink, Places
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(slots=True)
class FlatTree:
    """A prefab's nodes in depth-first order, as parallel lists.

    `ups` is the distance back to each node's parent, and `sizes` the size of its subtree. Nothing depends on
    a node's index and cells are never changed in place, so one tree is copied into another by extending the
    lists. `names[0]` is empty unless a file gave the root a name.
    """

    cells: list[Cells]
    names: list[str]
    ups: list[int]
    sizes: list[int]
    partial: list[bool]
    """Whether an earlier error may have hidden children of each node. A path that fails there is not reported
    again.
    """
    copies: list[int]
    """Which copy of a repeated child a node is."""
    places: list[Places]
    values: int = 0

    @classmethod
    def of_one_node(cls) -> "FlatTree":
        return cls([{}], [""], [0], [1], [False], [0], [{}])

    def copy(self) -> "FlatTree":
        return FlatTree(
            self.cells[:],
            self.names[:],
            self.ups[:],
            self.sizes[:],
            self.partial[:],
            self.copies[:],
            self.places[:],
            self.values,
        )

    def merge(self, node: int, changes: Cells) -> None:
        before = self.cells[node]
        self.cells[node] = {**before, **{name: {**before.get(name, {}), **changes[name]} for name in changes}}
        if isinstance(changes, WrittenCells):
            self.places[node] = {**self.places[node], **changes.places}
        elif self.places[node]:  # A map, say, changes what a YAML file gave.
            changed = {part for name in changes for key in changes[name] for part in (name, f"{name}.{key}")}
            self.places[node] = {key: at for key, at in self.places[node].items() if key not in changed}
        for name in changes:
            self.values += _weight(self.cells[node][name]) - (_weight(before[name]) if name in before else 0)

    def adopt(self, child: "FlatTree", count: int) -> range:
        """Add copies of `child` under the root, and return where they start."""
        starts = range(len(self.cells), len(self.cells) + count * len(child.cells), len(child.cells))
        self.cells += child.cells * count
        self.names += child.names * count
        self.ups += child.ups * count
        self.sizes += child.sizes * count
        self.ups[starts.start :: starts.step] = starts
        self.sizes[0] = len(self.cells)
        self.values += child.values * count
        self.partial += child.partial * count
        self.places += child.places * count
        self.copies += child.copies * count
        self.copies[starts.start :: starts.step] = range(count)
        return starts


def _weight(fields: Mapping[str, Any]) -> int:
    """The cost of one node's cell, as counted against the budget of values."""
    weight = 1 + len(fields)
    for value in fields.values():
        if isinstance(value, Paths):
            weight += value.elements + value.levels + sum(len(path.steps) for path in value.paths)
        elif isinstance(value, LinkOffsets):
            weight += value.elements
    return weight


@dataclass
class Flattener:
    """Flattens one prefab file. `trees` holds the flattened prefabs that it uses, except any that could not
    be read.
    """

    trees: Mapping[str, FlatTree]
    budget: Budget
    report: Report
    _failed: set[NodePath] = field(default_factory=set)

    def flatten(self, name: str, source: SourceNode) -> FlatTree:
        """Flatten a prefab and resolve its paths. Raises TooLargeError."""
        tree = self._build(source, 1, 0, 0)
        self.budget.spend(len(tree.cells), tree.values, source.line)
        self._resolve(tree, tree.names[0] or stem(name))
        return tree

    def _build(self, source: SourceNode, copies: int, nodes: int, values: int) -> FlatTree:
        """Flatten one node and its children. The other arguments are for the size limits: the file will hold
        `copies` of this tree, on top of the `nodes` and `values` that it already has.
        """
        base = self.trees.get(source.base) if source.base else None
        tree = base.copy() if base else FlatTree.of_one_node()
        tree.partial[0] |= source.partial or (source.base is not None and base is None)
        if source.name is not None:
            tree.names[0] = source.name
        if source.cells:
            tree.merge(0, source.cells)
        self.budget.check(nodes + copies * len(tree.cells), values + copies * tree.values, source.line)
        inherited = self._finder(tree).children(0) if source.children else {}
        for child in source.children:
            if child.count is None and child.name in inherited:
                self.report.add(
                    child.line,
                    f"prefab {show(source.base)} already has a child called {show(child.name)}",
                    'To change that child, list it under "overrides". To add another, give it another name.',
                )
                continue
            self._add_child(tree, child, copies, nodes, values)
        if source.overrides:
            self._override(tree, source.overrides)
        return tree

    def _add_child(self, tree: FlatTree, source: SourceNode, copies: int, nodes: int, values: int) -> None:
        count = 1 if source.count is None else source.count
        nodes, values = nodes + copies * len(tree.cells), values + copies * tree.values
        self.budget.check(nodes + copies * count, values, source.count_line or source.line)
        child = self._build(source, copies * max(count, 1), nodes, values)
        tree.partial[0] |= source.name_unknown or (source.name is None and child.partial[0])
        if source.name is None and source.base:
            child.names[0] = child.names[0] or stem(source.base)
        for step in source.offset:
            first = child.cells[0].get(step.field.cell, {}).get(step.field.name, step.field.default)
            child.merge(0, {step.field.cell: {step.field.name: first}})
            written = dict.fromkeys((step.field.cell, step.field.path), (self.report.file, step.line))
            child.places[0] = {**child.places[0], **written}
        self.budget.check(nodes, values + copies * count * child.values, source.count_line or source.line)
        if not count:
            # With `count: 0` nothing is kept, but the one copy built for checking still counts against the
            # budget.
            self.budget.spend(len(child.cells), 0, source.count_line)
        starts = tree.adopt(child, count)
        if source.count is not None and (name := child.names[0]):
            tree.names[starts.start :: starts.step] = [f"{name}_{index}" for index in range(count)]
        if source.offset:
            self._offset(tree, starts, child.cells[0], source.offset)

    def _offset(self, tree: FlatTree, starts: range, first: Cells, steps: list[RepeatStep]) -> None:
        stepped = {step.field.cell for step in steps}
        for index, start in enumerate(starts):
            own = {name: dict(first[name]) for name in stepped}
            for step in steps:
                fields, target = own[step.field.cell], step.field
                try:
                    fields[target.name] = target.check_element(fields[target.name] + index * step.amount)
                except CellEngineError as failure:
                    cause = f"in copy {index}, {failure.problems[0].cause}"
                    self.report.add(step.line, cause, "Change the count or the offset.", target.path)
                    return
            tree.cells[start] = {**first, **own}

    def _override(self, tree: FlatTree, overrides: list[tuple[NodePath, Cells]]) -> None:
        finder, renamed = self._finder(tree), {}
        for path, changes in overrides:
            if self._given_up(path):
                continue
            try:
                node = finder.descendant(path)
            except CellEngineError as failure:
                self._fail(path, failure)
                continue
            tree.merge(node, changes)
            if "name" in changes.get("node", ()):
                renamed[node] = changes["node"]["name"]
        # Rename last, so that all the paths in one list of overrides use the old names.
        for node, name in renamed.items():
            tree.names[node] = name

    def _resolve(self, tree: FlatTree, root_name: str) -> None:
        """Resolve the paths written in this file. Those in the prefabs that it uses are already resolved."""
        finder = self._finder(tree)
        for node, places in _nodes_holding(tree, Paths):
            cells = dict(tree.cells[node])
            for cell, name in places:
                written = cells[cell][name]
                distances = tuple(
                    self._follow(finder, path, node, written.levels, root_name) - node
                    for path in written.paths
                )
                cells[cell] = {**cells[cell], name: LinkOffsets(written.layout, distances, written.elements)}
            tree.cells[node] = cells

    def _follow(self, finder: NodeFinder, path: NodePath, node: int, levels: int, root_name: str) -> int:
        if not self._given_up(path):
            try:
                return finder.target(path, node, levels, root_name)
            except CellEngineError as failure:
                self._fail(path, failure)
        return node

    def _given_up(self, path: NodePath) -> bool:
        return path in self._failed or len(self._failed) > limits.FILE_PROBLEMS

    def _fail(self, path: NodePath, failure: CellEngineError) -> None:
        self._failed.add(path)
        self.report.absorb(failure, path.line, path.field)

    def _finder(self, tree: FlatTree) -> NodeFinder:
        return NodeFinder(tree.names, tree.ups, tree.sizes, tree.partial, self.report)


def _nodes_holding(tree: FlatTree, kind: type) -> list[tuple[int, list[tuple[str, str]]]]:
    """Each node that has values of this class, with their cells and fields."""
    owners, previous, places = [], None, []
    for node, cells in enumerate(tree.cells):
        if cells is not previous:
            previous = cells
            places = [
                (cell, name) for cell in cells for name in cells[cell] if type(cells[cell][name]) is kind
            ]
        if places:
            owners.append((node, places))
    return owners


def finish(name: str, tree: FlatTree) -> tuple[Cells, ...]:
    """The nodes as `Prefab` holds them: names and parents in the `node` cell, and paths as Links."""
    link = functools.cache(NodeLink)
    nodes = list(tree.cells)
    for node, places in _nodes_holding(tree, LinkOffsets):
        cells = nodes[node] = dict(nodes[node])
        for cell, key in places:
            cells[cell] = {**cells[cell], key: cells[cell][key].fill(node, link)}
    if root_name := tree.names[0] or (stem(name) if len(nodes) > 1 else ""):
        nodes[0] = {**nodes[0], "node": {**nodes[0].get("node", {}), "name": root_name}}
    for node in range(1, len(nodes)):
        place = {**nodes[node].get("node", {}), "parent": link(node - tree.ups[node])}
        if tree.names[node]:
            place["name"] = tree.names[node]
        nodes[node] = {**nodes[node], "node": place}
    return tuple(nodes)
