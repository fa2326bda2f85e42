"""Flexbox layout, by Taffy as the package stretchable builds it."""

import importlib.machinery
import importlib.util
import math
import sys
import weakref
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from cellengine.core.errors import error

_AUTO = {"dim": 0, "value": 0.0}
_SIDES = ("top", "right", "bottom", "left")
_ALIGN = {"start": 2, "end": 3, "center": 4, "stretch": 6}
_JUSTIFY = {"start": 2, "end": 3, "center": 4, "space_between": 6, "space_evenly": 7, "space_around": 8}
_POINTS, _PERCENT, _MIN_CONTENT, _FRACTION = 1, 2, 3, 7
_SINGLE_TRACK = -2
_ANYWHERE = {end: {"kind": 0, "value": 0} for end in ("start", "end")}
_AUTO_TRACK = {"min_size": _AUTO, "max_size": _AUTO}
_COLUMN = {
    "repetition": _SINGLE_TRACK,
    "single": {"min_size": _AUTO, "max_size": {"dim": _FRACTION, "value": 1.0}},
    "repeat": [],
}
Measure = Callable[[float], tuple[float, float]]
"""The size of a leaf's content in so much width: infinite if there is no limit, and 0 for the least."""


@cache
def _taffy() -> Any:
    """The package's native module alone. Its Python half never frees a node, is ten times slower, takes
    90 ms to import, and configures the root logger.
    """
    name, package = "stretchable.taffylib", importlib.util.find_spec("stretchable")
    if name in sys.modules:
        return sys.modules[name]
    found = package and importlib.machinery.PathFinder.find_spec(name, package.submodule_search_locations)
    if not (found and found.loader):
        raise error(
            "the interface needs stretchable, which is not installed", "Run `pip install stretchable`."
        )
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


def _length(value: Any) -> Mapping[str, float]:
    if value is None or value == "auto":
        return _AUTO
    if isinstance(value, str):
        return {"dim": _PERCENT, "value": float(value[:-1]) / 100}
    return {"dim": _POINTS, "value": float(value)}


def _native_style(box: Mapping[str, Any]) -> dict[str, Any]:
    def four(values: Any) -> dict[str, Any]:
        return dict(zip(_SIDES, map(_length, values), strict=True))

    def size(prefix: str) -> dict[str, Any]:
        return {side: _length(box.get(prefix + side)) for side in ("width", "height")}

    columns, zeros = box.get("columns", 0), (0, 0, 0, 0)
    return {
        "display": 0 if box.get("hidden") else 2 if columns else 1,
        "box_sizing": 0,
        "overflow_x": 1 if box.get("scrolls") == 0 else 0,
        "overflow_y": 1 if box.get("scrolls") == 1 else 0,
        "scrollbar_width": 0.0,
        "position": 1 if "inset" in box else 0,
        "inset": four(box.get("inset", (None,) * 4)),
        "gap": dict.fromkeys(("width", "height"), _length(box.get("gap", 0))),
        "margin": four(box.get("margin", zeros)),
        "border": four(zeros),
        "padding": four(box.get("padding", zeros)),
        "size": size(""),
        "min_size": size("min_"),
        "max_size": size("max_"),
        "flex_wrap": 1 if box.get("wrap") else 0,
        "flex_direction": 0 if box.get("direction") == "row" else 1,
        "flex_grow": float(box.get("grow", 0)),
        "flex_shrink": float(box.get("shrink", 0)),
        "flex_basis": _AUTO,
        "grid_template_rows": [],
        "grid_template_columns": [_COLUMN] * columns,
        "grid_auto_rows": [_AUTO_TRACK],
        "grid_auto_columns": [_AUTO_TRACK],
        "grid_auto_flow": 0,
        "grid_row": _ANYWHERE,
        "grid_column": _ANYWHERE,
        "aspect_ratio": None,
        "align_items": _ALIGN.get(box.get("align", "")),
        "justify_items": None,
        "align_self": None,
        "justify_self": None,
        "align_content": 0 if columns or box.get("wrap") else None,
        "justify_content": _JUSTIFY.get(box.get("justify", "")),
    }


class FlexTree:
    """A tree of boxes, each known by a number. Only what has changed is laid out again."""

    def __init__(self) -> None:
        self._lib = lib = _taffy()
        self._tree = lib.init()
        weakref.finalize(self, lib.free, self._tree)
        lib.disable_rounding(self._tree)
        self._result = lib.PyLayout()
        self._measures: dict[int, Measure] = {}
        self._children: dict[int, list[int]] = {}
        self._parents: dict[int, int] = {}
        self._failure: Exception | None = None

    def add(self, box: Mapping[str, Any]) -> int:
        return int(self._lib.node_create(self._tree, _native_style(box)))

    def remove(self, node: int) -> None:
        self.set_children(node, [])
        if (parent := self._parents.get(node)) is not None:
            self._lib.node_remove_child(self._tree, parent, node)
            self._children[parent].remove(node)
            del self._parents[node]
        self._measures.pop(node, None)
        self._children.pop(node, None)
        self._lib.node_drop(self._tree, node)

    def restyle(self, node: int, box: Mapping[str, Any]) -> None:
        self._lib.node_set_style(self._tree, node, _native_style(box))

    def set_measure(self, node: int, measure: Measure) -> None:
        """Also call it when the result may have changed."""
        if node not in self._measures:
            self._lib.node_set_measure(self._tree, node, True)
        self._measures[node] = measure
        self._lib.node_mark_dirty(self._tree, node)

    def set_children(self, node: int, children: list[int]) -> None:
        old = self._children.get(node, [])
        same = next(
            (at for at, pair in enumerate(zip(old, children, strict=False)) if pair[0] != pair[1]), None
        )
        same = min(len(old), len(children)) if same is None else same
        for at in reversed(range(same, len(old))):
            self._lib.node_remove_child_at_index(self._tree, node, at)
            del self._parents[old[at]]
        for child in children[same:]:
            self._lib.node_add_child(self._tree, node, child)
            self._parents[child] = node
        self._children[node] = children

    def compute(self, root: int, width: int, height: int) -> None:
        """Raises what a measure did."""
        room = {"width": _length(width), "height": _length(height)}
        self._lib.node_compute_layout_with_measure(self._tree, root, room, self._measured)
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _measured(
        self, width: float, height: float, across: Any, down: Any, node: int
    ) -> tuple[float, float]:
        if node not in self._measures:
            return 0.0, 0.0
        room = {_POINTS: max(across["value"], 1), _MIN_CONTENT: 0}.get(across["dim"], math.inf)
        try:
            return self._measures[node](room)
        except Exception as failure:  # It must not pass through native code.
            self._failure = failure
            return 0.0, 0.0

    def rectangle(self, node: int) -> tuple[float, float, float, float]:
        """Its left and top within its parent, and its width and height."""
        self._lib.node_get_layout(self._tree, node, found := self._result)
        return found.x, found.y, found.width, found.height
