"""Which widgets a player has: the world's, the screens that game.yaml lists, and those that were opened."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from cellengine.addons.ui.model.reading import BindingScope, WorldReader, as_entity
from cellengine.addons.ui.model.registry import InterfaceRegistry
from cellengine.addons.ui.model.spec import WidgetSpec, default_values
from cellengine.addons.ui.view.layout import ScreenLayout
from cellengine.addons.ui.view.lettering import Lettering
from cellengine.addons.ui.view.metrics import WidgetMetrics
from cellengine.addons.ui.view.pins import StandingWidgets
from cellengine.addons.ui.view.tree import WidgetTree
from cellengine.addons.ui.view.watch import BindingWatch
from cellengine.addons.ui.view.widget import OpenScreen, Widget
from cellengine.addons.ui.view.world_widgets import WorldWidgets
from cellengine.core.errors import error, show, suggest
from cellengine.draw.draw_list import DrawList
from cellengine.draw.player_side import PlayerSide
from cellengine.draw.plugin import assets_of

_MOST_OPEN = 15


class PlayerScreens:
    """It lasts until the game is reloaded. `sources` are the interface's own."""

    def __init__(self, side: PlayerSide, registry: InterfaceRegistry, sources: Mapping[str, Any]) -> None:
        self.side, self.world, self.registry = side, side.world, registry
        sources = (
            {name: make(side) for name, make in registry.sources.items()} | registry.data | dict(sources)
        )
        self.reader = WorldReader(self.world, 0, sources)
        if self.world.is_replica:
            self.reader.avatar = lambda: client.avatar if (client := self.world.client()) else 0
        self.scope = BindingScope(self.reader, {})
        self.metrics = WidgetMetrics(registry.theme, Lettering(assets_of(self.world.game)))
        self.tree = WidgetTree(
            self.metrics, self.plain_spec, partial(BindingWatch, self.reader, frozenset(registry.data))
        )
        self.layout = ScreenLayout(self.tree)
        self.opened: list[OpenScreen] = []
        """From the first that was opened to the last."""
        self.drawing: DrawList | None = None
        """The frame that the next `update` is for, if it is for one."""
        self._entities = WorldWidgets(self.world)
        self._entity_roots: dict[tuple[WidgetSpec, int], Widget] = {}
        self._standing: StandingWidgets | None = None
        self._resize()
        for name in registry.screens:
            self._show(OpenScreen(name, [], opened=False), self.scope)

    def plain_spec(self, kind: str, children: list[WidgetSpec] | None = None, **values: Any) -> WidgetSpec:
        spec = WidgetSpec(kind, 0, "").load(default_values(self.world.game.cells[kind]) | values)
        spec.children = children or []
        return spec

    def update(self) -> None:
        """Catch up with the world, the sources and the window's size."""
        self.reader.clear()
        if self.world.is_replica and (client := self.world.client()):
            self.reader.player = client.player
        self._resize()
        reshaped, changed = self._entities.update(self.reader.player)
        if reshaped:
            self._follow_entities()
        if changed:
            self._renew(set(changed), self.tree.roots)
        self.tree.poll()
        for screen in [each for each in self.opened if not any(root.shown for root in each.roots)]:
            self.close(screen)
        self.layout.settle()
        # Between two frames of a window, a click must find a widget where it was last drawn.
        draw_list, self.drawing = self.drawing, None
        if self._standing and (draw_list is not None or self.side.window is None):
            self.tree.needs_painting |= self._standing.follow(draw_list, resized=self.tree.needs_painting)

    def _resize(self) -> None:
        (_, _, width, height), scale = self.side.canvas
        self.layout.resize((width, height), scale * self.registry.settings.scale)

    def _follow_entities(self) -> None:
        old, wanted = self._entity_roots, self._entities.roots
        for key in old.keys() - set(wanted):
            self.tree.remove_root(old[key])
        self._entity_roots = {
            key: old.get(key) or self.tree.add_root(key[0], self.scope.within(owner=as_entity(key[1])), None)
            for key in wanted
        }
        for root in self._entity_roots.values():
            root.spots = (root.spots or []) if root.spec.stands else None
        standing = [root for root in self._entity_roots.values() if root.spec.stands]
        self._standing = StandingWidgets(self.side, standing) if standing else None
        self.tree.roots = [*self._entity_roots.values(), *(root for root in self.tree.roots if root.screen)]
        self.tree.needs_survey = True

    def _renew(self, specs: set[WidgetSpec], widgets: list[Widget]) -> None:
        for widget in (each for each in widgets if each.screen is None):
            if widget.spec in specs:
                self.tree.renew(widget)
            if widget.children:
                self._renew(specs, widget.children)

    def open(self, name: str, opener: Widget | None = None, scope: BindingScope | None = None) -> OpenScreen:
        """Show a prefab over all else. It has the names of its `scope`. Raises CellEngineError."""
        prefabs = self.world.game.prefabs
        if name not in prefabs:
            raise error(f"prefab {show(name)} is unknown", suggest(name, prefabs, "prefabs"))
        if not self.registry.specs(name):
            raise error(f"prefab {show(name)} has no widget", "Give it a dialog, say.")
        return self.reopen(OpenScreen(name, opener.address() if opener else [], opened=True), scope)

    def reopen(self, screen: OpenScreen, scope: BindingScope | None) -> OpenScreen:
        for same in [each for each in self.opened if each.name == screen.name] or self.opened[_MOST_OPEN:]:
            self.close(same)
        self.opened.append(screen)
        self._show(screen, scope.flattened() if scope else self.scope)
        return screen

    def _show(self, screen: OpenScreen, scope: BindingScope) -> None:
        specs = self.registry.specs(screen.name).values()
        screen.roots = [self.tree.add_root(spec, scope, screen) for spec in specs if spec.parent is None]

    def close(self, screen: OpenScreen) -> None:
        if screen in self.opened:
            self.opened.remove(screen)
            for root in screen.roots:
                self.tree.remove_root(root)

    @property
    def modal(self) -> Widget | None:
        """The topmost dialog."""
        return self.tree.dialogs[-1] if self.tree.dialogs else None

    @property
    def active(self) -> list[Widget]:
        """The layers that no dialog covers."""
        layers, modal = self.tree.layers, self.modal
        return layers[layers.index(modal) :] if modal else layers

    def find(self, path: str) -> list[Widget]:
        """The shown widgets that a name, or names with / between them, could mean. The topmost come first.

        A number is a list's row. A widget that has no such name may also be found by its text.
        """
        return self._follow(path.split("/")) or self._follow([path])

    def _follow(self, steps: list[str]) -> list[Widget]:
        found, below = list(reversed(self.tree.layers)), 0
        for step in steps:
            if below and step.isdecimal():
                found = [row for each in found for row in self._row(each, int(step))]
            else:
                within = [each for top in found for each in list(top.tree())[below:]]
                named = [each for each in within if each.spec.name == step]
                found = named or [each for each in within if self.metrics.lettering.plain(each.text) == step]
            below = 1
        return found

    def _row(self, widget: Widget, index: int) -> list[Widget]:
        if index < len(widget.items) and not 0 <= index - widget.first < len(widget.children):
            self.layout.scroll_to(widget, index // widget.spec.values.get("columns", 1) * widget.pitch)
        return [row for at, row in enumerate(widget.children, widget.first) if at == index and row.shown]
