"""The class through which a feature attaches to the engine, and a game's list of them."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from cellengine.compiler.native.function import warm_up
from cellengine.compiler.native.warming import WarmUp
from cellengine.core.errors import Problem, error, show, suggest
from cellengine.core.parsing.discover import find_named
from cellengine.core.parsing.python_source import class_location
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.code import GamePackage, StandardSystems, import_systems
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.members import accepts
from cellengine.core.prefab.catalog import PrefabKey
from cellengine.core.save.state import State
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.services import Factory
from cellengine.math.warming import warm_up_maths

P = TypeVar("P", bound="Plugin")
OVERRIDES = "overrides"
"""The folder in which a plugin keeps the cells, prefabs and assets that win over the game's."""


class Plugin:
    """Define one subclass in a plugin's `plugin.py`, and override what you need.

    Each load of a game makes one object, which all of that game's worlds share. So keep a world's state in
    cells and resources, and what is derived from it in a service. `__init__` is optional, and takes no
    arguments.
    """

    requires: ClassVar[Sequence[str]] = ()
    """The plugins that the game must also list. They come before this one, whatever the list's order."""
    sections: ClassVar[Mapping[str, Any]] = {}
    """The keys that it adds to game.yaml, each with a pydantic model or another annotation."""
    prefab_keys: ClassVar[Mapping[str, PrefabKey]] = {}
    """The keys that it adds to the root of a prefab's file."""
    entry_keys: ClassVar[Mapping[str, Any]] = {}
    """The keys that it adds to the entries of `systems` and `draw`, each with an annotation.

    What an entry gives is in the `options` of its `SystemEntry` and its `Definition`.
    """
    system_hooks: ClassVar[Mapping[str, Sequence[str]]] = {}
    """The methods that it lets tick systems define, each with the names of its parameters.

    Call them with `world.call_systems`. A system may leave out the last parameters.
    """
    saved_events: ClassVar[Sequence[str]] = ()
    """Internal: the events that its hooks read from an inbox that is saved, under "the plugin NAME"."""

    name: str
    """What `requires`, `dropped` and saves call it: the name of its folder."""
    folder: Path
    """Where its `cells`, `prefabs`, `systems` and `assets` folders are."""
    plugins: "Plugins"
    """All of the game's plugins, in order."""
    settings: dict[str, Any]
    """The validated sections of game.yaml, by key, from `configure` on.

    A model that is left out has its defaults. Any other section that is left out is missing.
    """

    # What the folder holds

    def content(self, kind: str) -> Path:
        """Its "cells", "prefabs", "systems" or "assets" folder, which need not exist."""
        return subfolder(self.folder, kind)

    def systems(self, problems: list[Problem]) -> Mapping[str, type[BaseSystem]]:
        """Its system classes by name: by default, those in `systems/` and in `plugin.py`."""
        if (modules := self.plugins.modules.get(self.name)) is None:
            package = type(self).__module__.rpartition(".")[0]
            return StandardSystems(self.content("systems"), f"{package}.systems")
        homes = self.content("systems"), self.content("plugin.py")
        names = [name for name, file in modules.items() if any(map(file.is_relative_to, homes))]
        return import_systems(names, modules, problems)

    def asset_readers(self) -> Mapping[str, Callable[[Any, Path], Any]]:
        """For each suffix such as ".ogg", a function from the game's `Assets` and a file to its contents.

        `assets.read(name)` calls it once for each file, and keeps the result.
        """
        return {}

    # Loading a game. These are called in this order, each for all plugins before the next.

    def find_prefabs(self, draft: GameDraft) -> None:
        """Add to `draft.catalog` the names of prefabs that come from other kinds of file."""

    def configure(self, draft: GameDraft) -> None:
        """Called once game.yaml has been read, before the prefabs are. Add here the cells they may use."""

    def finish(self, draft: GameDraft) -> None:
        """Called once the prefabs have been read."""

    def define_system(
        self, game: Any, definition: Definition, entry: SystemEntry, problems: list[Problem]
    ) -> Definition:
        """Return the definition of an entry of `systems` or `draw`, changed if need be."""
        return definition

    def check_systems(self, game: Any, definitions: Sequence[Definition]) -> Iterable[Problem]:
        """The mistakes in how a game's systems use this plugin. Any of them keeps the game from loading."""
        return ()

    # A game's worlds

    def services(self) -> Mapping[str, Factory]:
        """For each name that systems may list under `services`, a function from a world to the object.

        A listed plugin's services are made just before `attach`, and become attributes of the world.
        """
        return {}

    def calls(self) -> Mapping[Any, Any]:
        """For each function or service method that does not compile, what a compiled system runs instead.

        That is a native function, or a Python function that compiles. It gets the same arguments, with a
        method's object first, and must give the same result. Where it would raise, the entity is handed back,
        and Python calls the original. A later plugin's entry replaces an earlier one's.
        """
        return {}

    def attach(self, world: Any) -> None:
        """Called while a world is built, new or loaded, before it has systems. Add its hooks here."""

    def frontend(self, side: Any) -> Any:
        """A `Frontend` for a world's `PlayerSide`, or None. It is asked for once the world is first shown."""

    def warm_up(self, game: Any) -> None:
        """Load what would otherwise stall a later tick or frame, such as native code.

        It is called once, when one of the game's worlds is first played in real time or served.
        """

    def references(self) -> Mapping[str, Callable[[Any, Any], Any]]:
        """For each tag of a `SavedByReference`, a function from a world and the saved data to the object."""
        return {}

    def before_migrate(self, game: Any, state: State) -> None:
        """Change a save before it is fitted to today's cells, as by removing what may be lost silently."""

    def migrate(self, game: Any, state: State) -> None:
        """Bring this plugin's part of a save up to date. `state` has today's cells already."""

    # Tools. A running game never calls these, so import what only they need inside them.

    def check(self, check: Check) -> None:
        """Report errors and warnings to `cellengine check`. They do not keep the game from loading."""

    def schemas(self, game: Any) -> Mapping[str, dict[str, Any]]:
        """For `cellengine types`: the JSON Schema of each section whose annotation does not describe it.

        That of an entry key goes under "systems.KEY".
        """
        return {}

    def __repr__(self) -> str:
        return f"<plugin {self.name}>"


def subfolder(folder: Path, name: str) -> Path:
    """What a folder holds under this name in any letter case, or else the path that it would have."""
    return next(iter(find_named(folder, [name]) if folder.is_dir() else ()), folder / name)


class Plugins(list[Plugin]):
    """`game.plugins`: those that every game has, then the listed ones, each after those that it requires."""

    def __init__(
        self, always_on: Mapping[str, type[Plugin]], optional: Mapping[str, Callable[[], type[Plugin]]] = {}
    ) -> None:
        self.optional = optional
        """Internal: the standard plugins that a game may list, each as a function that imports its class."""
        self.listed: list[Plugin] = []
        """Those that the game has because game.yaml lists them."""
        self.settings: dict[str, Any] = {}
        """The validated sections of game.yaml, by key."""
        self.package = GamePackage()
        """Internal: where the Python of the game and its plugins is imported."""
        self.modules: dict[str, Mapping[str, Path]] = {}
        """Internal: the Python files of each plugin that is not a standard one, by module name."""
        self._warm = False
        self._owners: dict[tuple[str, str], Plugin] = {}
        for name, kind in always_on.items():
            self.add(name, kind)

    def add(self, name: str, kind: type[Plugin], folder: Path | None = None) -> Plugin:
        """Internal: make a plugin's object, and append it."""
        plugin = object.__new__(kind)
        plugin.name, plugin.plugins, plugin.settings = name, self, self.settings
        plugin.folder = folder or Path(inspect.getfile(kind)).parent
        kind.__init__(plugin)
        self.append(plugin)
        return plugin

    def warm_up(self, game: Any, *packages: str) -> None:
        """Internal: warm up the core and each plugin, unless that has been done, and then `packages`."""
        if not self._warm:
            self._warm = True
            from cellengine.core.store import name_index  # noqa: F401 - it has a kernel

            for _, programs in game.definitions:
                if programs:
                    programs.finish()
            with WarmUp():
                warm_up("cellengine.core")
                # Last comes the basics' code, which this process compiles while the helper has the rest.
                for plugin in reversed(self):
                    plugin.warm_up(game)
                warm_up_maths()
        for package in packages:
            warm_up(package)

    def of(self, kind: type[P]) -> P:
        """The plugin of this class. Raises CellEngineError if the game lacks it."""
        for plugin in self:
            if isinstance(plugin, kind):
                return plugin
        fix = "List it under plugins in game.yaml. Outside the game's own code, use named() instead."
        raise error(f"the game has no plugin of the class {kind.__name__}", fix)

    def named(self, name: str) -> Plugin:
        """The plugin with this name. Raises CellEngineError if the game lacks it."""
        known = {plugin.name: plugin for plugin in self}
        if name not in known:
            raise error(f"the game has no plugin {show(name)}", suggest(name, known, "plugins"))
        return known[name]

    def roots(self, game: Path) -> list[Path]:
        """The folders that may hold cells, prefabs and assets. What an earlier one defines wins."""
        overrides = [subfolder(plugin.folder, OVERRIDES) for plugin in reversed(self.listed)]
        return [*filter(Path.is_dir, overrides), game, *(plugin.folder for plugin in reversed(self))]

    def asset_readers(self, problems: list[Problem]) -> dict[str, Callable[[Any, Path], Any]]:
        """Internal: the reader of each suffix, in lower case and with its dot."""
        return self.collect(
            "suffix",
            "asset_readers",
            problems,
            spell=lambda name: "." + name.lower().lstrip("."),
            parameters=("assets", "path"),
        )

    def claim(
        self, plugin: Plugin, kind: str, name: str, problems: list[Problem], *place: Any, hint: str = ""
    ) -> bool:
        """Internal: note that a plugin defines a name. Adds a problem, and is False, if another one does."""
        owner = self._owners.setdefault((kind, name), plugin)
        if owner is not plugin:
            other = f"the {'' if owner in self.listed else 'standard '}plugin {show(owner.name)}"
            cause = f"the plugin {show(plugin.name)} defines the {kind} {show(name)}, and so does {other}"
            fix = "Rename one, or list only one of the two." if owner in self.listed else "Rename it."
            problems.append(Problem(cause, f"{fix} {hint}".rstrip(), *place))
        return owner is plugin

    def collect(
        self,
        kind: str,
        member: str,
        problems: list[Problem],
        taken: Iterable[str] = (),
        spell: Callable[[str], str] = str,
        parameters: Sequence[str] = (),
    ) -> dict[str, Any]:
        """Internal: all plugins' mappings of one name, such as `sections`, merged. The core has `taken`.

        With `parameters`, each value must be a function that takes those.
        """
        merged = {}
        for plugin in self:
            given, is_listed = getattr(plugin, member), plugin in self.listed
            # Finding the line parses the plugin's source, which a standard plugin's user never needs.
            place = class_location(type(plugin), member) if plugin.name in self.modules else ()
            if not isinstance(given := given() if callable(given) else given, Mapping):
                problems.append(Problem(f"{member} returns {show(given)}", "Return a dict.", *place))
                continue
            for written, value in given.items():
                name = spell(written)
                if name in taken:
                    problems.append(Problem(f"the {kind} {show(name)} is the engine's", "Rename it.", *place))
                elif is_listed and parameters and not accepts(value, parameters):
                    cause = f"the {kind} {show(name)} needs a function of ({', '.join(parameters)})"
                    problems.append(Problem(cause, f"Write lambda {', '.join(parameters)}: ...", *place))
                elif self.claim(plugin, kind, name, problems, *place):
                    merged[name] = value
        return merged

    def defined_by(self, plugin: Plugin, *kinds: str) -> list[str]:
        """Internal: the names of these kinds that a plugin has claimed."""
        return sorted(
            name for (kind, name), owner in self._owners.items() if owner is plugin and kind in kinds
        )

    def attach(self, world: Any) -> None:
        """Internal: attach each plugin to a world that is being built."""
        for plugin in self:
            for name in plugin.services() if plugin in self.listed else ():
                if name in dir(world):
                    file, line = class_location(type(plugin), "services")
                    cause = f"the service {show(name)} would hide world.{name}"
                    raise error(cause, "Rename it.", file=file, line=line)
                setattr(world, name, world.services[name])
            plugin.attach(world)
