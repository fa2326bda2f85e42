"""The widgets on a player's screen, kept in step with their bindings.

Only a widget whose bindings have changed is looked at again, so a still screen costs no layout or painting.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from cellengine.addons.ui.model.reading import BindingScope, plain_text
from cellengine.addons.ui.model.spec import WidgetSpec, is_number
from cellengine.addons.ui.model.templates import quoted
from cellengine.addons.ui.view.flex import FlexTree
from cellengine.addons.ui.view.metrics import WidgetMetrics
from cellengine.addons.ui.view.watch import BindingWatch, Watched
from cellengine.addons.ui.view.widget import LISTS, OpenScreen, Widget

_MEASURED = ("label", "image", "bar", "button", "toggle", "slider", "choice", "text_field")
WHOLE_LIST = 120
"""A longer list has only the rows near those that it shows."""


class WidgetTree:
    """`plain` makes the spec of a widget that no prefab has, from its kind and fields."""

    def __init__(
        self,
        metrics: WidgetMetrics,
        plain: Callable[..., WidgetSpec],
        make_watch: Callable[[list[Watched]], BindingWatch],
    ) -> None:
        self._make_watch = make_watch
        self.metrics, self._plain, self.flex = metrics, plain, FlexTree()
        self.roots: list[Widget] = []
        self.layers: list[Widget] = []
        """The roots and dialogs that are shown, from back to front."""
        self.dialogs: list[Widget] = []
        self.shortcuts: list[Widget] = []
        self.appeared: list[Widget] = []
        """The widgets with `focus` that have come into view, for whoever keeps the focus to take."""
        self.needs_survey = self.needs_layout = self.needs_painting = False
        """`needs_painting` says that something has moved, so that the picture must be put together anew."""
        self.repainted: list[Widget] = []
        """The widgets that look different where they are."""
        self.reshaped = False
        """Whether the widgets that can have the focus may have changed, for whoever keeps it to clear."""
        self.revealing: set[Widget] = set()
        """The labels whose letters are still appearing."""
        self._watch = make_watch([])
        self._owners: list[Widget] = []

    def add_root(self, spec: WidgetSpec, scope: BindingScope, screen: OpenScreen | None) -> Widget:
        root = self.make(spec, None, scope)
        root.screen = screen
        self.roots.append(root)
        self.refresh(root, deep=True)
        return root

    def remove_root(self, root: Widget) -> None:
        self.roots.remove(root)
        self.discard(root)

    def make(self, spec: WidgetSpec, parent: Widget | None, scope: BindingScope) -> Widget:
        widget = Widget(spec, parent, scope, 0)
        widget.style = self.metrics.style_of(widget)
        widget.node = self.flex.add(self.metrics.flex_box(widget))
        self.needs_survey = True
        return widget

    def discard(self, widget: Widget) -> None:
        widget.alive, self.needs_survey = False, True
        for child in widget.children:
            self.discard(child)
        self.flex.remove(widget.node)

    def restyle(self, widget: Widget, *, deep: bool = False) -> None:
        """Its spec, the scale or whether it is shown has changed."""
        widget.style, widget.picture, self.needs_painting = self.metrics.style_of(widget), None, True
        widget.placing = _placing(widget)
        self.flex.restyle(widget.node, self.metrics.flex_box(widget))
        self.unsettle(widget)
        if deep:
            widget.content, widget.pitch = (-1, -1), 0
            for child in widget.children:
                self.restyle(child, deep=True)

    def renew(self, widget: Widget) -> None:
        """Its spec has been given new values."""
        watched = widget.spec.polled + [each for each in (widget.spec.bindings.get("shown"),) if each]
        if widget.watched != watched:
            self.needs_survey = True
        if (self.metrics.style_of(widget), _placing(widget)) != (widget.style, widget.placing):
            widget.content = (-1, -1)
            self.restyle(widget)
        self.refresh(widget)

    def unsettle(self, widget: Widget) -> None:
        self.needs_layout = True
        for each in widget.line():
            each.unsettled = True

    def repaint(self, *widgets: Widget | None) -> None:
        for widget in filter(None, widgets):
            widget.picture = None
            self.repainted.append(widget)

    def reveal(self, seconds: float) -> None:
        for label in self.revealing:
            letters = len(self.metrics.lettering.plain(label.text))
            label.revealed = min(
                label.revealed + seconds * label.spec.values["reveal"] / max(letters, 1), 1.0
            )
            label.revealed = label.revealed if label.spec.values["reveal"] else 1.0
            self.repaint(label)
        self.revealing = {label for label in self.revealing if label.alive and label.revealed < 1}

    def poll(self) -> None:
        if not self.needs_survey:
            for widget in dict.fromkeys(self._owners[at] for at in self._watch.changed()):
                if widget.alive:
                    self.refresh(widget)
        else:
            for root in self.roots:
                self.refresh(root, deep=True)
        if self.needs_survey:
            self.survey()

    def survey(self) -> None:
        """List what is shown, and the bindings to watch."""
        self._owners, self.shortcuts, layers, watched = [], [], list[Widget](), list[Watched]()

        def visit(widget: Widget) -> None:
            spec = widget.spec
            condition = [spec.bindings["shown"]] if "shown" in spec.bindings else []
            widget.watched = spec.polled + condition
            for each in widget.watched if widget.shown else condition:
                watched.append((each, widget.scope, each is spec.bindings.get("items")))
                self._owners.append(widget)
            if widget.shown:
                if widget.parent is None or widget.kind == "dialog":
                    layers.append(widget)
                if spec.values.get("key"):
                    self.shortcuts.append(widget)
                for child in widget.children:
                    visit(child)

        for root in self.roots:
            visit(root)
        self._watch = self._make_watch(watched)
        # Dialogs and opened screens are over the rest, in the order in which they came.
        raised = [each for each in layers if each.kind == "dialog" or (each.screen and each.screen.opened)]
        old = [each for each in self.layers if each in raised]
        self.layers = [each for each in layers if each not in raised] + old
        self.layers += [each for each in raised if each not in old]
        self.dialogs = [each for each in self.layers if each.kind == "dialog"]
        self.needs_survey = False
        self.needs_layout = self.needs_painting = self.reshaped = True

    def refresh(self, widget: Widget, *, deep: bool = False) -> None:
        """Read a widget's bindings again. With `deep`, also those of all that is in it."""
        spec, scope = widget.spec, widget.scope
        if appears := (shown := spec.opacity > 0 and spec.holds("shown", scope)) != widget.shown:
            widget.shown, self.needs_survey, deep = shown, True, True
            self.restyle(widget)
            if shown:
                self.appeared += (
                    each for each in (widget, *_shown_below(widget)) if each.spec.values.get("focus")
                )
        if not shown:
            return
        enabled = (widget.parent is None or widget.parent.enabled) and spec.holds("enabled", scope)
        deep |= enabled != widget.enabled
        before, text, reachable = _looks(widget), widget.text, (widget.enabled, bool(widget.tooltip))
        widget.enabled, widget.selected = enabled, spec.holds("selected", scope, otherwise=False)
        widget.opacity = spec.opacity
        self._read_content(widget)
        self.reshaped |= reachable != (enabled, bool(widget.tooltip))
        if spec.values.get("reveal") and (widget.text != text or appears):
            widget.revealed = 0.0
            self.revealing.add(widget)
        if _looks(widget) != before or widget.content[0] < 0:
            self.repaint(widget)
            self._measure(widget)
        if "items" in spec.bindings:
            widget.items = spec.items(scope)
            self.fill_rows(widget, deep=deep)
        elif deep:
            self._fill(widget)

    def _read_content(self, widget: Widget) -> None:
        spec, scope, kind = widget.spec, widget.scope, widget.kind
        texts = spec.templates
        text = texts.get("placeholder" if kind == "text_field" else "text")
        widget.text = text.markup(scope) if text else quoted(spec.values.get("text", ""))
        widget.tooltip = texts["tooltip"].markup(scope) if "tooltip" in texts else ""
        widget.texture = self.metrics.texture(texts["texture"].read(scope)) if "texture" in texts else ""
        widget.color = texts["color"].text(scope) if "color" in texts else ""
        if widget.pending is not None:
            (widget.value,) = widget.pending
        elif "bind" in spec.bindings:
            widget.value = spec.bindings["bind"].read(scope)
        if kind in ("bar", "slider"):
            widget.ends = spec.ends(scope)
            widget.value = widget.value if is_number(widget.value) else widget.ends[0]
        elif kind == "choice":
            options = spec.options(scope)
            widget.options = [
                (value, text if authored else quoted(text)) for value, text, authored in options
            ]
            widget.value = options[0][0] if widget.value is None and options else widget.value
        elif kind in ("toggle", "text_field"):
            widget.value = bool(widget.value) if kind == "toggle" else plain_text(widget.value)

    def _measure(self, widget: Widget) -> None:
        if widget.kind not in _MEASURED:
            widget.content = (0, 0)
            return
        content = self.metrics.content(widget)
        wraps = widget.kind == "label" and content[0] > self.metrics.inner(widget)[2]
        if content != widget.content or wraps:
            widget.content = content
            self.flex.set_measure(widget.node, partial(self.metrics.content, widget))
            self.unsettle(widget)

    def _fill(self, widget: Widget) -> None:
        """Give a widget a child for each of its spec's, and refresh them."""
        if [child.spec for child in widget.children] != widget.spec.children:
            old = {child.spec: child for child in widget.children}
            made = [
                old.pop(spec) if spec in old else self.make(spec, widget, widget.scope)
                for spec in widget.spec.children
            ]
            self._adopt(widget, made, list(old.values()))
        for child in widget.children:
            self.refresh(child, deep=True)

    def fill_rows(self, widget: Widget, *, deep: bool = False) -> None:
        """Give a list the rows for its items, or for those of them that are near what it shows."""
        specs, wanted = widget.spec.children, self.wanted_rows(widget) if widget.spec.children else range(0)
        old = {child.row[0]: child for child in widget.children if child.row and _repeats(child, specs)}
        rows, changed = [], []
        for index in wanted:
            if (row := old.get(index)) is None:
                spec = specs[0] if len(specs) == 1 else self._plain("row", children=specs)
                row = self.make(spec, widget, widget.scope.within())
            if row.row != (index, item := widget.items[index]) or deep:
                row.row = index, item
                widget.spec.enter_row(row.scope, index, item)
                changed.append(row)
            rows.append(row)
        if rows != widget.children:
            kept = set(rows)
            self._adopt(widget, rows, [child for child in widget.children if child not in kept])
        if len(widget.items) > WHOLE_LIST:
            self.unsettle(widget)
        widget.first = wanted.start
        for row in changed:
            self.refresh(row, deep=True)
        # The rows' bindings were read before their items changed.
        self.needs_survey |= bool(changed)

    def wanted_rows(self, widget: Widget) -> range:
        count, columns = len(widget.items), widget.spec.values.get("columns", 1)
        if count <= WHOLE_LIST:
            return range(count)
        total, spare = -(-count // columns), 8
        lines = widget.length // widget.pitch + 3 * spare if widget.pitch else WHOLE_LIST // columns + 1
        top = total if widget.following else widget.scroll // (widget.pitch or 1) // spare * spare - spare
        top = max(min(top, total - lines), 0)
        return range(top * columns, min((top + lines) * columns, count))

    def _adopt(self, widget: Widget, children: list[Widget], gone: list[Widget]) -> None:
        widget.children, self.needs_survey = children, True
        self.flex.set_children(widget.node, [child.node for child in children if child.kind != "dialog"])
        for child in gone:
            self.discard(child)
        self.unsettle(widget)
        if widget.kind in LISTS:
            self.repaint(widget)


def _placing(widget: Widget) -> list[Any]:
    return [widget.spec.values.get(key) for key in ("grow", "anchor", "x", "y", "wrap", "columns", "key")]


def _repeats(row: Widget, specs: list[WidgetSpec]) -> bool:
    return row.spec is specs[0] if len(specs) == 1 else row.spec.children == specs


def _shown_below(widget: Widget) -> list[Widget]:
    return [each for child in widget.children if child.shown for each in child.tree()]


def _looks(widget: Widget) -> tuple[Any, ...]:
    return (
        *(widget.enabled, widget.selected, widget.text, widget.tooltip, widget.texture, widget.color),
        *(widget.value, widget.ends, widget.options, widget.opacity),
    )
