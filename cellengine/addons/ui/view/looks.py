"""How each kind of widget is painted."""

from collections.abc import Callable, Mapping
from typing import Any

from cellengine.addons.ui.model.reading import plain_text
from cellengine.addons.ui.model.templates import quoted
from cellengine.addons.ui.view.brush import WHITE, Brush, Rgba
from cellengine.addons.ui.view.editing import LineEditor
from cellengine.addons.ui.view.metrics import WidgetMetrics
from cellengine.addons.ui.view.widget import Widget

_ACROSS = {"left": 0, "center": 1, "right": 2}
_BOX_COLORED = ("panel", "row", "column", "dialog", "list", "grid", "button", "slot")
"""The kinds whose `color` is their background's. That of a bar or a setting is its accent."""


def fraction(widget: Widget) -> float:
    low, high = widget.ends
    return float(min(max((widget.value - low) / (high - low), 0), 1)) if high > low else 0.0


class WidgetPainter:
    """Paints one widget in one look. Positions are from the widget's own corner."""

    def __init__(self, metrics: WidgetMetrics, widget: Widget, look: Mapping[str, Any]) -> None:
        self._metrics, self._widget, self._look = metrics, widget, look
        self._brush = Brush(metrics, look)
        self._own: Rgba | None = metrics.theme.color(widget.color) if widget.color else None
        self._accent: Rgba | None = self._own or look.get("accent")
        self._ink: Rgba | None = look.get("color")

    def paint(self, editor: LineEditor | None, caret: bool) -> tuple[bytes, bytes]:
        """`editor` is given if it is the text field that has the focus."""
        widget, brush = self._widget, self._brush
        brush.box((0, 0, widget.width, widget.height), self._own if widget.kind in _BOX_COLORED else None)
        if widget.kind == "text_field":
            frame = brush.take()
            self._text_field(editor, caret)
            return frame, brush.take()
        if widget.kind in _PARTS:
            _PARTS[widget.kind](self)
        return brush.take(), b""

    def _write(
        self, markup: str, area: tuple[int, ...], align: str, color: Rgba | None, wrap: bool = False
    ) -> None:
        if markup:
            x, y, width, height = area
            text = self._metrics.text(self._widget, markup, width if wrap else 1e9, align)
            if self._widget.revealed < 1:
                seen = text.order <= self._widget.revealed
                text = text._replace(
                    sprites=text.sprites[seen], colored=None if text.colored is None else text.colored[seen]
                )
            self._brush.text(x + width * _ACROSS[align] // 2, y + (height - text.height) // 2, text, color)

    def label(self) -> None:
        area, align = self._metrics.inner(self._widget), self._look.get("text_align", "left")
        self._write(self._widget.text, area, align, self._own or self._ink, wrap=True)

    def image(self) -> None:
        if self._widget.texture:
            self._brush.picture(
                self._metrics.inner(self._widget), self._widget.texture, self._own or self._ink or WHITE
            )

    def button(self) -> None:
        widget, metrics, align = self._widget, self._metrics, self._look.get("text_align", "center")
        x, y, width, height = metrics.inner(widget)
        if widget.texture and not widget.text:
            self._brush.picture((x, y, width, height), widget.texture)
        elif widget.texture:
            icon, x = metrics.picture_size(widget)[0], x + (width - widget.content[0]) * _ACROSS[align] // 2
            self._brush.picture((x, y, icon, height), widget.texture)
            x, align = x + icon + metrics.gap(widget), "left"
        self._write(widget.text, (x, y, width, height), align, self._ink)

    def slot(self) -> None:
        widget = self._widget
        x, y, width, height = self._metrics.inner(widget)
        if widget.texture:
            self._brush.picture((x, y, width, height), widget.texture)
            line = self._metrics.line_height(widget)
            self._write(widget.text, (x, y + height - line, width, line), self._look["text_align"], self._ink)
        else:
            self._write(widget.text, (x, y, width, height), "center", self._ink)

    def bar(self) -> None:
        x, y, width, height = area = self._metrics.inner(self._widget)
        radius = max(self._metrics.pixels(self._look.get("radius", 0)) - x, 0)
        share = fraction(self._widget)
        self._fill((x, y, max(round(width * share), share > 0), height), radius)
        self._write(self._widget.text, area, "center", self._ink)

    def _fill(self, area: tuple[int, int, int, int], radius: int) -> None:
        if skin := self._look.get("fill_skin"):
            self._brush.skin(area, skin, self._own or WHITE)
        else:
            self._brush.rounded(area, self._accent, radius)

    def _knob(self, x: int, y: int, size: int) -> None:
        if skin := self._look.get("knob_skin"):
            self._brush.picture((x, y, size, size), skin)
        else:
            self._brush.rounded((x, y, size, size), self._ink, self._rounding(size))

    def _rounding(self, size: int) -> int:
        """A square theme has square controls."""
        return size // 2 if self._look.get("radius") else 0

    def _setting(self) -> tuple[int, int, int, int]:
        self._write(self._widget.text, self._metrics.inner(self._widget), "left", self._ink)
        return self._metrics.control(self._widget)

    def toggle(self) -> None:
        x, y, width, height = self._setting()
        inset, knob = self._metrics.detail(2), self._metrics.knob(self._widget)
        high = knob + 2 * inset
        track = x, y + (height - high) // 2, width, high
        if self._widget.value:
            self._fill(track, self._rounding(high))
        else:
            self._track(track)
        self._knob(x + (width - knob - inset if self._widget.value else inset), track[1] + inset, knob)

    def _track(self, area: tuple[int, int, int, int]) -> None:
        radius = self._rounding(area[3])
        self._brush.rounded(area, self._look.get("track"), radius)
        self._brush.rounded(area, self._metrics.theme.color("line"), radius, self._metrics.detail(1))

    def slider(self) -> None:
        x, y, width, height = self._setting()
        knob, high = self._metrics.knob(self._widget), 2 * self._metrics.detail(3)
        at, top = round((width - knob) * fraction(self._widget)), y + (height - high) // 2
        self._track((x, top, width, high))
        self._fill((x, top, at + knob // 2, high), self._rounding(high))
        self._knob(x + at, y + (height - knob) // 2, knob)

    def choice(self) -> None:
        x, y, width, height = area = self._setting()
        widget, half = self._widget, max(self._metrics.knob(self._widget) * 3 // 8, 2)
        texts = (text for value, text in widget.options if value == widget.value)
        self._write(next(texts, quoted(plain_text(widget.value))), area, "center", self._ink)
        self._brush.arrow(x + half, y + height // 2, half, self._accent, right=False)
        self._brush.arrow(x + width - half, y + height // 2, half, self._accent, right=True)

    def scrollbar(self) -> None:
        widget = self._widget
        if widget.scroll_range:
            room, top, length = self._metrics.scrollbar(widget)
            thick = max(room * 3 // 5, 1)
            for start, reach, color in (0, widget.length, "track"), (top, length, "accent"):
                down = widget.width - thick, start, thick, reach
                area = down if widget.axis else (start, widget.height - thick, reach, thick)
                self._brush.rounded(area, self._look.get(color), self._rounding(thick))

    def _text_field(self, editor: LineEditor | None, caret: bool) -> None:
        widget, metrics = self._widget, self._metrics
        x, y, width, height = metrics.inner(widget)
        if not widget.value:
            self._write(widget.text, (x, y, width, height), "left", metrics.theme.color("muted"))
        if editor is not None:
            thick, carets = metrics.detail(1.4), editor.carets
            editor.keep_in_view(width - thick)
            x -= editor.scroll
            for left, right in editor.selected_spans():
                self._brush.sprite((x + left, y, right - left, height), (*(self._accent or WHITE)[:3], 110))
            if caret:
                self._brush.sprite((x + carets[editor.caret], y, thick, height), self._ink)
        self._write(quoted(widget.value), (x, y, width, height), "left", self._own or self._ink)


_PARTS: Mapping[str, Callable[[WidgetPainter], None]] = {
    "label": WidgetPainter.label,
    "image": WidgetPainter.image,
    "button": WidgetPainter.button,
    "slot": WidgetPainter.slot,
    "bar": WidgetPainter.bar,
    "toggle": WidgetPainter.toggle,
    "slider": WidgetPainter.slider,
    "choice": WidgetPainter.choice,
    "list": WidgetPainter.scrollbar,
    "grid": WidgetPainter.scrollbar,
}
