"""The class through which a feature attaches to the engine."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from cellengine.core.errors import Problem, error
from cellengine.core.plugin.code import systems_of_package
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.save.state import State
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.services import Factory

P = TypeVar("P", bound="Plugin")


class Plugin:
    """Define one subclass in a plugin's `plugin.py`, and override what you need.

    Each load of a game makes one object, which all of that game's worlds share. So keep a world's state in
    cells and resources, and what is derived from it in a service.
    """

    requires: ClassVar[Sequence[str]] = ()
    """The plugins that must come before this one."""
    sections: ClassVar[Mapping[str, Any]] = {}
    """The keys that it adds to game.yaml, each with a pydantic model or another annotation."""

    def __init__(self, name: str, plugins: "Plugins", folder: Path | None = None) -> None:
        self.name = name
        self.plugins = plugins
        """All of the game's plugins, in order."""
        self.folder = folder or Path(inspect.getfile(type(self))).parent
        """Where its `cells`, `prefabs`, `systems` and `assets` folders are."""
        self.settings = plugins.settings
        """The validated sections of game.yaml, by key."""

    # What the folder holds

    def content(self, kind: str) -> Path:
        """The folder of its "cells" or "prefabs". It need not exist."""
        return self.folder / kind

    def systems(self, problems: list[Problem]) -> Mapping[str, type[BaseSystem]]:
        """Its system classes, by name."""
        if not (self.folder / "systems").is_dir():
            return {}
        return systems_of_package(f"{type(self).__module__.rpartition('.')[0]}.systems")

    def asset_readers(self) -> Mapping[str, Callable[[Any, Path], Any]]:
        """For each suffix such as ".tmx", a function from the game's `Assets` and a file to its contents."""
        return {}

    # Loading a game. These are called in this order, each for all plugins before the next.

    def find_prefabs(self, draft: GameDraft) -> None:
        """Add to `draft.catalog` the names of prefabs that come from other kinds of file."""

    def configure(self, draft: GameDraft) -> None:
        """game.yaml has been read, and the prefabs have not. Add here the cells that they may use."""

    def finish(self, draft: GameDraft) -> None:
        """The prefabs have been read."""

    def define_system(
        self, game: Any, definition: Definition, entry: SystemEntry, problems: list[Problem]
    ) -> Definition:
        """Return the definition of an entry of `systems` or `draw`, changed if need be."""
        return definition

    def check_systems(self, game: Any, definitions: Sequence[Definition]) -> Iterable[Problem]:
        """The mistakes in how a game uses this plugin. Any of them keeps the game from loading."""
        return ()

    # A game's worlds

    def services(self) -> Mapping[str, Factory]:
        """For each name that systems may list under `services`, a function from a world to the object."""
        return {}

    def attach(self, world: Any) -> None:
        """A world is being built, whether new or loaded, and has no systems yet. Add its hooks here."""

    def references(self) -> Mapping[str, Callable[[Any, Any], Any]]:
        """For each tag of a `SavedByReference`, a function from a world and the saved data to the object."""
        return {}

    def migrate(self, game: Any, state: State) -> None:
        """Bring this plugin's part of a save up to date. `state` has today's cells already."""

    def __repr__(self) -> str:
        return f"<plugin {self.name}>"


class Plugins(list[Plugin]):
    """A game's plugins, each after those that it requires."""

    def __init__(self, kinds: Mapping[str, type[Plugin]]) -> None:
        self.settings: dict[str, Any] = {}
        """The validated sections of game.yaml, by key."""
        super().__init__(kind(name, self) for name, kind in kinds.items())

    def of(self, kind: type[P]) -> P:
        """The plugin of this class. Raises CellEngineError if the game lacks it."""
        for plugin in self:
            if isinstance(plugin, kind):
                return plugin
        raise error(f"the game has no plugin {kind.__name__}", "List it under plugins in game.yaml.")
