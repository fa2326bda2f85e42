"""Gives each widget its place: flexbox first, then anchors and scrolling."""

from cellengine.addons.ui.model.cells import ANCHORS
from cellengine.addons.ui.model.theme import Theme
from cellengine.addons.ui.view.tree import WHOLE_LIST, WidgetTree
from cellengine.addons.ui.view.widget import LISTS, Widget

_MOST_PASSES = 5
"""A list may need its scroll bar's room, and then other rows, each of which takes another pass."""
_ROOM, _SHRINK_STEPS = 480, 16
"""The default theme shrinks on a screen with a side below this, in steps that keep its text size whole."""


class ScreenLayout:
    def __init__(self, tree: WidgetTree) -> None:
        self._tree, self._flex, self._metrics = tree, tree.flex, tree.metrics
        self._screen = self._flex.add({})
        self.size = (0, 0)
        """The screen's, in real pixels."""
        self.floating: list[Widget] = []
        """Widgets over all layers that are no part of the tree, such as a tooltip."""

    def resize(self, size: tuple[int, int], scale: float) -> None:
        if (size, scale) == (self.size, self._metrics.scale):
            return
        self._flex.restyle(self._screen, {"width": size[0], "height": size[1]})
        rescaled, self.size, self._metrics.scale = scale != self._metrics.scale, size, scale
        shrink = min(max(round(min(size) / scale / _ROOM * _SHRINK_STEPS), 1) / _SHRINK_STEPS, 1)
        if shrink != (theme := self._metrics.theme).shrink:
            rescaled, self._metrics.theme = True, Theme(*theme.files, shrink=shrink)
        self._tree.needs_layout = self._tree.needs_painting = True
        for root in (*self._tree.roots, *self.floating) if rescaled else ():
            self._tree.restyle(root, deep=True)
            self._tree.refresh(root, deep=True)

    def settle(self) -> None:
        tree = self._tree
        for _ in range(_MOST_PASSES):
            if tree.needs_survey:
                tree.survey()
            if not tree.needs_layout:
                return
            tree.needs_layout = False
            layers = [*tree.layers, *self.floating]
            self._flex.set_children(self._screen, [layer.node for layer in layers])
            self._flex.compute(self._screen, *self.size)
            for layer in layers:
                self._place(layer, *self.size)

    def _place(self, widget: Widget, outer_width: int, outer_height: int) -> None:
        x, y, width, height = self._flex.rectangle(widget.node)
        width, height = round(x + width) - round(x), round(y + height) - round(y)
        anchor = widget.anchor
        if widget.spots is not None:
            outer_width = outer_height = 0
            anchor = anchor if widget.spec.values["anchor"] in ANCHORS else "center"
        if anchor in ANCHORS:
            (across, down), (top, right, bottom, left) = ANCHORS[anchor], widget.margin
            x = left + across * (outer_width - width - left - right)
            y = top + down * (outer_height - height - top - bottom)
        values, scale = widget.spec.values, self._metrics.scale
        place = round(x + values["x"] * scale), round(y + values["y"] * scale), width, height
        if place != (widget.x, widget.y, widget.width, widget.height):
            widget.x, widget.y, self._tree.needs_painting = *place[:2], True
        if width != widget.width or height != widget.height:
            widget.width, widget.height, widget.picture, widget.unsettled = width, height, None, True
        if widget.unsettled:
            widget.unsettled = False
            rows = [child for child in widget.children if child.shown and child.kind != "dialog"]
            # A row that was there before stays where it was, though the rows above it come and go.
            kept = next((row for row in rows if row.height), None) if len(widget.items) > WHOLE_LIST else None
            before = _start(kept, widget.axis) + widget.skipped if kept else 0
            for child in rows:
                self._place(child, width, height)
            if widget.kind in LISTS:
                self._fit_scrolling(widget, rows, kept, before)

    def _fit_scrolling(self, widget: Widget, rows: list[Widget], kept: Widget | None, before: int) -> None:
        axis, (top, bottom) = widget.axis, _ends(widget.padding, widget.axis)
        if (
            above := top - min((_start(row, axis) - _ends(row.margin, axis)[0] for row in rows), default=top)
        ) > 0:
            for row in rows:  # `justify` has pushed them past the start, where no scrolling reaches.
                row.x, row.y = (row.x, row.y + above) if axis else (row.x + above, row.y)
        ends = (
            _start(row, axis) + (row.width, row.height)[axis] + _ends(row.margin, axis)[1] for row in rows
        )
        end = max(ends, default=top)
        columns, after = widget.spec.values.get("columns", 1), 0
        if is_long := len(widget.items) > WHOLE_LIST and bool(widget.children):
            lines = -(-len(widget.children) // columns)
            widget.pitch = widget.pitch or max((end - top + self._metrics.gap(widget)) // lines, 1)
            after = (-(-len(widget.items) // columns) - widget.first // columns - lines) * widget.pitch
        widget.skipped = widget.first // columns * widget.pitch
        had_bar, self._tree.needs_painting = widget.scroll_range > 0, True
        widget.scroll_range, widget.picture = (
            max(widget.skipped + end + after + bottom - widget.length, 0),
            None,
        )
        scroll = widget.scroll + (
            _start(kept, axis) + widget.skipped - before if kept and widget.scroll else 0
        )
        widget.scroll = widget.scroll_range if widget.following else min(max(scroll, 0), widget.scroll_range)
        if had_bar != (widget.scroll_range > 0):
            self._tree.reshaped = True
            self._tree.restyle(widget)
        if is_long:
            self._renew_rows(widget)

    def _renew_rows(self, widget: Widget) -> None:
        if self._tree.wanted_rows(widget) != range(widget.first, widget.first + len(widget.children)):
            self._tree.fill_rows(widget)

    def scroll_to(self, widget: Widget, scroll: float) -> bool:
        """Returns whether the list has moved."""
        before, widget.scroll = widget.scroll, min(max(round(scroll), 0), widget.scroll_range)
        widget.following = widget.spec.values["follow"] and widget.scroll == widget.scroll_range
        widget.picture, self._tree.needs_painting = None, True
        if len(widget.items) > WHOLE_LIST:
            self._renew_rows(widget)
            self.settle()
        return widget.scroll != before

    def reveal(self, widget: Widget) -> None:
        """Scroll the lists around a widget until it is in view."""
        for outer in widget.line():
            if outer is not widget and outer.scroll_range:
                (start, end), (least, most) = widget.box[outer.axis :: 2], outer.box[outer.axis :: 2]
                before, after = _ends(outer.padding, outer.axis)
                if shift := min(start - least - before, 0) or max(end - most + after, 0):
                    self.scroll_to(outer, outer.scroll + shift)
            if outer.kind == "dialog":
                return


def _start(widget: Widget, axis: int) -> int:
    return widget.y if axis else widget.x


def _ends(sides: tuple[int, ...], axis: int) -> tuple[int, int]:
    """The two sides of a padding or a margin that are along an axis."""
    top, right, bottom, left = sides
    return (top, bottom) if axis else (left, right)
