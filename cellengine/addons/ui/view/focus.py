"""What has the player's attention: the focus, the pointer, what is carried, and the text being typed."""

from functools import partial

from cellengine.addons.ui.model.cells import CONTROLS
from cellengine.addons.ui.view.editing import LineEditor
from cellengine.addons.ui.view.screens import PlayerScreens
from cellengine.addons.ui.view.widget import LISTS, Box, Widget

WAYS = {"left": (0, -1), "right": (0, 1), "up": (1, -1), "down": (1, 1)}
"""The axis and the sign of each direction."""
_ASIDE = 4
"""How much worse it is for a widget to be off to the side than to be far ahead."""


def takes_focus(widget: Widget) -> bool:
    """A tooltip and a list that scrolls take it too, so that keys reach them."""
    if widget.kind in LISTS:
        return widget.scroll_range > 0 and not any(map(takes_focus, list(widget.tree())[1:]))
    if widget.kind in CONTROLS:
        return widget.enabled or bool(widget.tooltip)
    return bool(widget.tooltip) and not any(each.kind in CONTROLS for each in widget.line())


class Attention:
    """While no widget has the focus, the keys are the game's."""

    def __init__(self, screens: PlayerScreens) -> None:
        self._screens, self._tree = screens, screens.tree
        self.focus: Widget | None = None
        self.hover: Widget | None = None
        self.pressed: Widget | None = None
        """The widget on which the mouse's button went down."""
        self.carried: Widget | None = None
        """The slot whose contents are being moved."""
        self.editor: LineEditor | None = None
        """That of the focus, if it is a text field."""
        self.by_mouse = True
        """Whether the mouse was used more recently than the keys."""
        self.still = 0.0
        """For how many seconds the focus, the pointer and the caret have stayed where they are."""
        self._last: dict[Widget, tuple[Widget, Box]] = {}
        """For each layer, where its focus last was."""
        self._layer: Widget | None = None

    def mark(self, role: str, widget: Widget | None) -> None:
        """Set `hover`, `pressed` or `carried`."""
        if (old := getattr(self, role)) is not widget:
            setattr(self, role, widget)
            self._tree.repaint(old, widget, *((self.hover, self.focus) if role == "carried" else ()))
            self._tree.needs_painting |= role == "carried"
            self.still = 0.0

    def give_focus(self, widget: Widget | None, *, reveal: bool = True) -> None:
        if widget is not self.focus:
            self._tree.repaint(self.focus, widget)
            self.focus, self.still = widget, 0.0
            self.editor = (
                self.new_editor(widget) if widget and widget.kind == "text_field" and widget.enabled else None
            )
        self._layer = widget and widget.layer
        if widget is not None:
            if reveal:
                self._screens.layout.reveal(widget)
            self._last[widget.layer] = widget, widget.box

    def new_editor(self, field: Widget) -> LineEditor:
        return LineEditor(field.value, field.spec.values["limit"], partial(self._carets, field))

    def _carets(self, field: Widget, text: str) -> dict[int, tuple[int, int]]:
        metrics = self._screens.metrics
        return metrics.lettering.carets(text, metrics.font(field))

    def keeps_focus(self, layer: Widget) -> bool:
        """Whether a layer is a menu, which has the focus for as long as it is on top."""
        opened = layer.screen is not None and layer.screen.opened
        return opened or layer.kind == "dialog" or any(each.spec.values.get("focus") for each in layer.tree())

    def settle(self) -> None:
        """Let go of what has gone, and move the focus to where it belongs now."""
        tree, active = self._tree, self._screens.active
        for role in ("hover", "pressed", "carried"):
            if (widget := getattr(self, role)) and not (widget.visible and widget.layer in active):
                self.mark(role, None)
        self._last = {layer: place for layer, place in self._last.items() if layer in tree.layers}
        appeared, tree.appeared = tree.appeared, []
        top = next((layer for layer in reversed(active) if self.keeps_focus(layer)), None)
        asking = (each for each in appeared if each.visible and each.layer is top and takes_focus(each))
        focus = self.focus
        if (wanted := next(asking, None)) is not None:
            self.give_focus(wanted)
        elif (
            focus
            and focus.visible
            and focus.layer in active
            and takes_focus(focus)
            and not self._is_under(top)
        ):
            if (self.editor is not None) != (focus.kind == "text_field" and focus.enabled):
                self.editor = None if self.editor else self.new_editor(focus)
        else:
            layer = self._layer if self._layer in active and not self._is_under(top) else top
            self.give_focus(layer and self._best_in(layer))

    def _is_under(self, top: Widget | None) -> bool:
        """Whether a menu that has never had the focus has come up over the layer that has it."""
        return (
            top is not None
            and top not in self._last
            and top is not self._layer
            and any(map(takes_focus, top.tree()))
        )

    def _best_in(self, layer: Widget) -> Widget | None:
        choices = list(filter(takes_focus, layer.tree()))
        if layer in self._last:
            last, box = self._last[layer]
            nearest = min(
                choices,
                key=lambda each: sum(abs(a - b) for a, b in zip(each.box, box, strict=True)),
                default=None,
            )
            return last if last in choices else nearest
        return min(
            choices, key=lambda each: (not each.spec.values.get("focus"), not each.usable), default=None
        )

    def choices(self) -> list[Widget]:
        return [each for layer in self._screens.active for each in layer.tree() if takes_focus(each)]

    def step(self, way: int) -> bool:
        """Go to the next widget in the order of the files, or the one before. False if there is none."""
        if choices := self.choices():
            at = choices.index(self.focus) + way if self.focus in choices else min(way, 0)
            self.give_focus(choices[at % len(choices)])
        return bool(choices)

    def go(self, direction: str) -> bool:
        """Go to the nearest widget that way, or at the edge round to the other side."""
        if (focus := self.focus) is None:
            return self.step(1)
        (axis, sign), here = WAYS[direction], focus.box
        scroller = next((each for each in focus.line() if each.scroll_range and each is not focus), None)

        def cost(widget: Widget) -> tuple[bool, bool, float]:
            box, inside = widget.box, scroller is not None and scroller in widget.line()
            ahead = sign * (box[axis] + box[axis + 2] - here[axis] - here[axis + 2]) / 2
            gap = max(box[axis] - here[axis + 2] if sign > 0 else here[axis] - box[axis + 2], 0)
            aside = max(box[1 - axis] - here[3 - axis], here[1 - axis] - box[3 - axis], -1) + 1
            off_centre = abs(box[1 - axis] + box[3 - axis] - here[1 - axis] - here[3 - axis]) / 1000
            beyond = ahead > 0 and (gap > 0 or ahead >= (box[axis + 2] - box[axis]) / 2 + 1)
            if beyond:
                # A list's rows that are out of view come before what is next to the list.
                return (
                    False,
                    not (inside and scroller and axis == scroller.axis),
                    gap + _ASIDE * aside + off_centre,
                )
            return True, aside > 0 or ahead >= 0, ahead + off_centre

        costs = {
            each: cost(each) for each in self.choices() if each is not focus and _in_view(each, scroller)
        }
        best = min(costs, key=costs.__getitem__, default=None)
        if best is None or costs[best][:2] == (True, True):
            return False
        self.give_focus(best)
        return True


def _in_view(widget: Widget, own: Widget | None) -> bool:
    """Whether no list but `own` has scrolled a widget out of sight."""
    box = widget.box
    lists = ((each.box, each.axis) for each in widget.line() if each.scroll_range and each is not own)
    return all(box[axis] < outer[axis + 2] and box[axis + 2] > outer[axis] for outer, axis in lists)
