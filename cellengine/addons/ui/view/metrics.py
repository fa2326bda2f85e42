"""The sizes of widgets, in real pixels: what flexbox is told of each, and where its parts go."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cellengine.addons.ui.model.reading import plain_text
from cellengine.addons.ui.model.theme import MEASURES, Theme
from cellengine.addons.ui.view.lettering import LaidOut, Lettering
from cellengine.addons.ui.view.widget import LISTS, Widget
from cellengine.draw.text.style import Style

_LENGTHS = ("width", "height", "min_width", "min_height", "max_width", "max_height", "gap")
_SETTINGS = ("toggle", "slider", "choice")
_SCROLLBAR, _LEAST_EMS = 10, 6
_NO_SIDES = (0, 0, 0, 0)


class WidgetMetrics:
    """`scale` is the real pixels for each of the game's. All is drawn at its real size, to be crisp."""

    def __init__(self, theme: Theme, lettering: Lettering) -> None:
        self.theme, self.lettering, self.scale = theme, lettering, 1.0

    def pixels(self, length: float) -> int:
        """What is not 0 stays at least a pixel."""
        return round(length * self.scale) or int(length > 0)

    def detail(self, length: float) -> int:
        """Like `pixels`, for a length that no theme gives. It shrinks with the default theme's."""
        return self.pixels(length * self.theme.shrink)

    def style_of(self, widget: Widget) -> Mapping[str, Any]:
        """The theme's styles for a widget, with its own fields over them."""
        values = widget.spec.values
        own = {key: values[key] for key in ("direction", "justify") if values.get(key, "auto") != "auto"}
        if values.get("align", "auto") != "auto":
            own["text_align" if widget.kind == "label" else "align"] = values["align"]
        if values.get("size"):
            own["size"] = values["size"]
        for key, checked in MEASURES.items():
            if values.get(key) is not None:
                with suppress(ValueError):  # A prefab's is refused as the game loads.
                    own[key] = checked(values[key])
        style = self.theme.style(widget.kind, *values["style"].split())
        # A size that is asked for wins over the theme's limits.
        freed = {
            f"{end}_{side}": None for end in ("min", "max") for side in ("width", "height") if side in own
        }
        return {**style, **freed, **own} if own else style

    def flex_box(self, widget: Widget) -> dict[str, Any]:
        """Also gives the widget its padding, margin and anchor."""
        style, values, parent = widget.style, widget.spec.values, widget.parent
        box = {key: style.get(key) for key in ("direction", "align", "justify")}
        for key in _LENGTHS:
            if (length := style.get(key)) is not None:
                box[key] = length if isinstance(length, str) else self.pixels(length)
        top, right, bottom, left = map(self.pixels, style.get("padding", _NO_SIDES))
        is_bounded = box.keys() & {"width", "max_width"}
        widget.axis = 0 if widget.kind == "list" and box["direction"] == "row" and is_bounded else 1
        if widget.kind in LISTS and widget.scroll_range:
            bar = self.detail(_SCROLLBAR)
            right, bottom = (right + bar, bottom) if widget.axis else (right, bottom + bar)
        widget.padding = box["padding"] = top, right, bottom, left
        widget.margin = box["margin"] = tuple(map(self.pixels, style.get("margin", _NO_SIDES)))
        is_layer = parent is None or widget.kind == "dialog"
        widget.anchor = values["anchor"]
        if is_layer and widget.anchor == "auto":
            widget.anchor = "center" if widget.kind == "dialog" else "top_left"
        if widget.anchor != "auto":
            box["inset"] = (0, 0, 0, 0) if widget.anchor == "fill" else (0, None, None, 0)
            for key in ("max_width", "max_height") if is_layer else ():
                box.setdefault(key, "100%")
        along = "width" if parent and parent.style.get("direction") == "row" else "height"
        fixed = isinstance(box.get(along), int) or (parent is not None and parent.kind in LISTS)
        box["shrink"] = int(not fixed or (widget.kind in LISTS and along == "height"))
        if any(each.kind in LISTS for each in widget.spec.tree()):
            box.setdefault("min_height", 0)  # So that a list scrolls before its dialog outgrows the screen.
        box |= {"grow": values["grow"], "wrap": values.get("wrap"), "columns": values.get("columns", 0)}
        return box | {"hidden": not widget.shown, "scrolls": widget.axis if widget.kind in LISTS else None}

    def font(self, widget: Widget, wrap: int = 0, align: str = "left") -> Style:
        size = max(round(widget.style["size"]), 1)
        return Style(widget.style.get("font", ""), size, align, "top", wrap, True, self.scale)

    def text(self, widget: Widget, markup: str, room: float = math.inf, align: str = "left") -> LaidOut:
        """A text in the widget's font, wrapped if it is wider than `room`."""
        whole = self.lettering.lay_out(markup, self.font(widget, 0, align))
        if whole.width <= room + 1:
            return whole
        return self.lettering.lay_out(markup, self.font(widget, max(int(room / self.scale + 1e-6), 1), align))

    def line_height(self, widget: Widget) -> int:
        return self.text(widget, " ").height

    def texture(self, value: Any) -> str:
        """The texture for a binding's value: a name, or the path of a file that a plugin's source gives."""
        return self.theme.files[0].outside(value) if isinstance(value, Path) else plain_text(value)

    def picture_size(self, widget: Widget) -> tuple[int, int]:
        width, height = self.lettering.assets.size(widget.texture) if widget.texture else (0, 0)
        return self.pixels(width), self.pixels(height)

    def gap(self, widget: Widget) -> int:
        return self.pixels(widget.style.get("gap", 0))

    def content(self, widget: Widget, room: float = math.inf) -> tuple[int, int]:
        """The size of what a widget itself shows, in so much width."""
        kind = widget.kind
        if kind == "label":
            room = room or _LEAST_EMS * self.pixels(widget.style["size"])
            text = self.text(widget, widget.text or " ", room)
            return text.width if widget.text else 0, text.height
        if kind == "image":
            (width, height), given = self.picture_size(widget), widget.style
            if width and isinstance(across := given.get("width"), int | float):
                return self.pixels(across), round(self.pixels(across) * height / width)
            if height and isinstance(down := given.get("height"), int | float):
                return round(self.pixels(down) * width / height), self.pixels(down)
            return width, height
        text_width, text_height = self.text(widget, widget.text)[2:4] if widget.text else (0, 0)
        if kind == "button":
            width, height = self.picture_size(widget)
            return width + text_width + (self.gap(widget) if width and text_width else 0), max(
                height, text_height
            )
        # A control gives way to a width that its widget is given.
        control = self.control_width(widget) if room and "width" not in widget.style else 0
        if kind in _SETTINGS:
            return text_width + (text_width and self.gap(widget)) + control, self.line_height(widget)
        if kind == "text_field":
            return control, self.line_height(widget)
        return (max(control, text_width), text_height) if kind == "bar" else (0, 0)

    def control_width(self, widget: Widget) -> int:
        least = self.pixels(widget.style.get("control_width", 0))
        if widget.kind != "choice":
            return least
        widest = max((self.text(widget, text).width for _, text in widget.options[:100]), default=0)
        return max(least, widest + 2 * self.line_height(widget))

    def inner(self, widget: Widget) -> tuple[int, int, int, int]:
        """The x, y, width and height of what is inside its padding, from its own corner."""
        top, right, bottom, left = widget.padding
        return left, top, max(widget.width - left - right, 0), max(widget.height - top - bottom, 0)

    def control(self, widget: Widget) -> tuple[int, int, int, int]:
        """Like `inner`, for the part of a toggle, a slider or a choice that is to the right of its text."""
        x, y, width, height = self.inner(widget)
        wanted = self.control_width(widget)
        if widget.text:
            wanted = max(min(wanted, width - self.text(widget, widget.text).width - self.detail(4)), 0)
            return x + width - wanted, y, wanted, height
        return x, y, wanted if widget.kind == "toggle" else width, height

    def knob(self, widget: Widget) -> int:
        """The width and height of a slider's handle."""
        return max(self.pixels(widget.style["size"]) // 2 * 2, 2)

    def scrollbar(self, widget: Widget) -> tuple[int, int, int]:
        """The thickness of a list's scroll bar, and the start and the length of its handle."""
        length = round(widget.length**2 / max(widget.length + widget.scroll_range, 1))
        length = min(max(length, self.detail(20)), widget.length)
        top = round((widget.length - length) * widget.scroll / max(widget.scroll_range, 1))
        return self.detail(_SCROLLBAR), top, length
