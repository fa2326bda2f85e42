"""One widget on a player's screen: its bindings' last values, its place, and its picture."""

from collections.abc import Iterator, Mapping
from typing import Any

from cellengine.addons.ui.model.cells import CONTROLS
from cellengine.addons.ui.model.commands import row_key
from cellengine.addons.ui.model.expressions import Expression
from cellengine.addons.ui.model.reading import BindingScope, EntityId
from cellengine.addons.ui.model.spec import WidgetSpec

LISTS = ("list", "grid")
Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in real pixels."""
Spot = tuple[int, int, Box]
"""Where a camera shows a place in the world, and that camera's part of the screen."""


class OpenScreen:
    """A prefab that is shown on the player's side. `address` leads to the widget that opened it, if any."""

    __slots__ = ("address", "name", "opened", "roots")

    def __init__(self, name: str, address: list[Any], *, opened: bool) -> None:
        self.name, self.address, self.opened = name, address, opened
        self.roots: list[Widget] = []


class Widget:
    """Lengths are real pixels. `x` and `y` are from its parent's corner, before any scrolling."""

    def __init__(self, spec: WidgetSpec, parent: "Widget | None", scope: BindingScope, node: int) -> None:
        self.spec, self.kind, self.parent, self.scope, self.node = spec, spec.kind, parent, scope, node
        self.screen: OpenScreen | None = parent.screen if parent else None
        self.children: list[Widget] = []
        self.row: tuple[int, Any] | None = None
        """If it is a list's row: its index and its item."""
        self.alive, self.shown, self.enabled, self.selected = True, False, True, False
        self.style: Mapping[str, Any] = {}
        self.placing: list[Any] = []
        """The fields that place it and are no part of its style, as they were last applied."""
        self.watched: list[Expression] = []
        self.text = self.tooltip = self.texture = self.color = ""
        """`text` and `tooltip` are markup."""
        self.opacity = 1.0
        self.revealed = 1.0
        """The share of a label's text that has appeared."""
        self.value: Any = None
        self.ends: tuple[float, float] = (0, 1)
        self.options: list[tuple[Any, str]] = []
        self.pending: tuple[Any] | None = None
        """What the player has chosen, until the world has had time to take it."""

        self.x = self.y = self.width = self.height = 0
        self.padding: tuple[int, ...] = (0, 0, 0, 0)
        self.margin: tuple[int, ...] = (0, 0, 0, 0)
        self.anchor = "auto"
        self.spots: list[Spot] | None = None
        """For a root that stands in the world: one for each camera that sees it, in place of a parent."""
        self.content: tuple[int, int] = (-1, -1)
        """The size that its own text or picture would like."""
        self.unsettled = True
        """Whether anything in it may have moved."""
        self.picture: tuple[bytes, bytes] | None = None
        """Its sprites, and those to be clipped to its padding. None until it is painted again."""

        self.items: list[Any] = []
        self.first = 0
        """The index of a list's first row that exists. A long list has only those near what is shown."""
        self.axis = 1
        """The way that a list scrolls: 0 across, or 1 down. Its `scroll` and `pitch` are along that."""
        self.scroll = self.scroll_range = self.skipped = self.pitch = 0
        """`skipped` is the length of the rows before `first`, each line of which counts as `pitch`."""
        self.following = bool(spec.values.get("follow"))

    def __repr__(self) -> str:
        return repr(self.spec)

    def line(self) -> Iterator["Widget"]:
        """Itself, and then each widget above it."""
        widget: Widget | None = self
        while widget is not None:
            yield widget
            widget = widget.parent

    def tree(self) -> Iterator["Widget"]:
        """Itself and all below it that is shown, other than in dialogs."""
        yield self
        for child in self.children:
            if child.shown and child.kind != "dialog":
                yield from child.tree()

    @property
    def layer(self) -> "Widget":
        """The root or the dialog that it is drawn with."""
        return next(each for each in self.line() if each.parent is None or each.kind == "dialog")

    @property
    def visible(self) -> bool:
        return self.alive and all(each.shown for each in self.line())

    @property
    def usable(self) -> bool:
        return self.kind in CONTROLS and self.enabled

    @property
    def box(self) -> Box:
        """Where it is on the screen, whether or not a list clips it."""
        x, y, widget = self.x, self.y, self
        while widget.kind != "dialog" and widget.parent is not None:
            widget = widget.parent
            x, y = widget.scrolled(x + widget.x, y + widget.y)
        for across, down, _ in (widget.spots or ())[:1]:
            x, y = x + across, y + down
        return x, y, x + self.width, y + self.height

    @property
    def length(self) -> int:
        """Its width or its height, whichever is along its `axis`."""
        return self.height if self.axis else self.width

    def scrolled(self, x: int, y: int) -> tuple[int, int]:
        """Where a point of what it holds is, once it has scrolled."""
        shift = self.skipped - self.scroll
        return (x, y + shift) if self.axis else (x + shift, y)

    def address(self) -> list[Any]:
        """What tells the simulation which widget this is. See `model.commands`."""
        rows = [[each.row[0], row_key(each.row[1])] for each in self.line() if each.row][::-1]
        if self.screen is None:
            return [[None, EntityId(self.spec.key), rows]]
        return [*self.screen.address, [self.screen.name, self.spec.key, rows]]
