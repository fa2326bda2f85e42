"""`World`, `Game` and `System`: the core's classes, with typed access to what the standard plugins add."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import ArrayLike

from cellengine.addons.networking import Side
from cellengine.core.errors import Problem, error, show, suggest
from cellengine.core.game.game import BaseGame, build_game
from cellengine.core.save.disk import as_path
from cellengine.core.save.load import load_state, loading
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.store import by_id
from cellengine.core.store.query import names
from cellengine.core.world import build
from cellengine.core.world.world import BaseWorld
from cellengine.draw import DrawList, View
from cellengine.draw.player_side import PlayerSide
from cellengine.draw.plugin import assets_of, draw_world, scene_of, view_of, window_of
from cellengine.draw.renderer import Renderer, open_renderer
from cellengine.draw.scene import Size
from cellengine.standard.assets import Assets
from cellengine.standard.plugins import load_data

if TYPE_CHECKING:
    from cellengine.addons.collision.spatial import Spatial
    from cellengine.addons.input.queue import Input
    from cellengine.addons.navigation.tile_grid import TileGrid
    from cellengine.addons.pools.pools import PoolStats
    from cellengine.addons.tilemap.layer import TileLayer


class World(BaseWorld):
    """One running copy of a game: its entities, resources and systems.

    Get one from `Game.new_world` or `Game.load_world`, and advance it with `step`. Mistakes in a call raise
    CellEngineError.

        world = cellengine.load("mygame").new_world()
        orc = world.spawn("orc", transform={"x": 40})
        world.step(60)
        print(world.get(orc, "transform").x)

    Where a method takes `entities`, it takes one id or an array of them. Inside a system, `spawn`, `despawn`,
    `add`, `remove` and `set_parent` take effect when that system ends.

    A world pickles, and `copy.deepcopy` copies it. The copy has the same state, parameters and queued input,
    and none of your hooks, subscribers or connections. In a notebook, a world shows its picture.
    """

    game: "Game"
    """The game that this is a world of."""

    @property
    def input(self) -> "Input":
        """The queue of commands through which all input reaches the world."""
        return self.services.own("input")  # type: ignore[no-any-return]

    @property
    def player_side(self) -> PlayerSide:
        """All that is the player's and not the world's, such as the window. Tick systems must not read it."""
        return self.services.own("player_side")  # type: ignore[no-any-return]

    @property
    def spatial(self) -> "Spatial":
        """Spatial queries on colliders: what is near a point, in a box or along a ray."""
        return self.services.own("spatial")  # type: ignore[no-any-return]

    @property
    def grid(self) -> "TileGrid":
        """The solid tiles of the world's `tile_grid`, with line of sight and pathfinding."""
        return self.services.own("grid")  # type: ignore[no-any-return]

    def tiles(self, layer: str | int, under: int | None = None) -> "TileLayer":
        """A map's tile layer, by its entity, its name or "group/name", optionally below the entity `under`.

        Raises CellEngineError unless exactly one layer matches.
        """
        return self.services.own("tile_layers").find(layer, under)  # type: ignore[no-any-return]

    def pool(self, prefab: str) -> "PoolStats":
        """The counts of the pool that a prefab belongs to. Raises CellEngineError if it has none."""
        return self.services.own("pools").stats(prefab)  # type: ignore[no-any-return]

    def switch_scene(self, prefab: str | None, /, **cells: Any) -> int:
        """Despawn every entity that is not `persistent` or below one that is, then spawn a prefab or a map.

        Returns the new root's id. Smoothed cameras cut to their targets. Raises CellEngineError like `spawn`.
        """
        cameras = self.query("camera").camera
        smoothed = cameras.eid[cameras.smoothing > 0]
        root = super().switch_scene(prefab, **cells)
        if len(smoothed):
            self.add(smoothed, "camera_cut")  # Only the persistent ones are left to get it.
        return root

    # The screen. Points are numbers or arrays, in a frame of `size`, which by default is the view's.

    def draw(self, alpha: float = 1.0) -> DrawList:
        """Run the draw systems, `alpha` of the way through the last tick, and return what they drew.

        The list is good until the world changes or is drawn again.
        """
        return draw_world(self, alpha)

    def to_screen(
        self, x: ArrayLike, y: ArrayLike, z: ArrayLike = 0.0, *, camera: int | None = None, size: Size = None
    ) -> tuple[Any, Any]:
        """The x and y in pixels at which a camera shows world positions. Give numbers or arrays.

        `camera` is a camera's entity, by default the lowest. `size` is the frame's, by default the view's.
        """
        return scene_of(self).to_screen(x, y, z, camera, size)

    def to_world(
        self, x: ArrayLike, y: ArrayLike, z: ArrayLike = 0.0, *, camera: int | None = None, size: Size = None
    ) -> tuple[Any, Any]:
        """The world x and y, at height `z`, that lie under pixels. It is the reverse of `to_screen`.

        Without a `camera`, each pixel uses the topmost camera there.
        """
        return scene_of(self).to_world(x, y, z, camera, size)

    def pick(self, x: ArrayLike, y: ArrayLike, *, having: Iterable[str] = (), size: Size = None) -> Any:
        """The topmost entity, of those `having` these cells, whose sprite or shape is at a pixel.

        NO_ENTITY where there is none. It costs about what drawing does, so give many points in one call.
        """
        return scene_of(self).pick(x, y, names(having), size)

    def teleport(self, entities: Any) -> None:
        """Say that entities jumped in this tick, so that frames do not interpolate them. No state changes."""
        scene_of(self).last_tick.teleport(self.store.allocator.slots(by_id.as_ids(entities).ravel()))

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        from cellengine.standard.notebook import mime_bundle

        return mime_bundle(self)

    # Copies

    def queued_input(self) -> Any:
        """Internal: see `BaseWorld`."""
        return self.input.copy_queue() if "input" in self.services.made else None

    def set_queued_input(self, queued: Any) -> None:
        """Internal: see `BaseWorld`."""
        if queued or "input" in self.services.made:
            self.input.take_over(queued)

    def __reduce__(self) -> tuple[Any, ...]:
        from cellengine.standard.pickling import empty_world

        if self.is_replica:
            fix = "Copy the server's world, or send query.columns()."
            raise error(
                "a client's world cannot be pickled or copied: it holds only what the server sent", fix
            )
        state = self.game, self.snapshot(), self.services.given, self.first_resources, self.queued_input()
        return empty_world, (type(self), self.game), state

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        build.copy_into(self, *state[:-1])
        self.set_queued_input(state[-1])


class Game(BaseGame):
    """A loaded game: its settings, cells, prefabs and systems, which never change.

    Get one from `load`. Loading is the slow part, so load once, and make any number of independent worlds
    with `new_world` and `load_world`.

    It pickles as the place of its folder, which another process loads once. That raises CellEngineError if
    the folder has changed or gone.
    """

    _only: "tuple[Game, tuple[str, ...]] | None" = None

    @property
    def assets(self) -> Assets:
        """The files in the `assets` folders of the game and its plugins. Each is read on first use."""
        return assets_of(self)  # type: ignore[return-value]

    @property
    def view(self) -> View:
        """What game.yaml's `view` says."""
        return view_of(self)

    def new_world(
        self,
        seed: int | None = None,
        *,
        parameters: Mapping[str, Mapping[str, Any]] | None = None,
        resources: Mapping[str, Mapping[str, Any]] | None = None,
        services: Mapping[str, Any] | None = None,
    ) -> World:
        """A world at tick 0, with the `start` prefab spawned and each system's `start` run.

        `parameters` go over those in game.yaml, as in `{"Flock": {"size": 300}}`, and stay with the world in
        its saves, snapshots and replays. `resources` gives resources their first values, and `services` adds
        to or replaces the engine's. Raises CellEngineError for a bad seed or parameter, an unknown resource
        or field, or a service that is missing.
        """
        return build.new_world(
            World, self, self.config.seed if seed is None else seed, services, resources or {}, parameters
        )

    def load_world(self, path: str | os.PathLike[str], *, services: Mapping[str, Any] | None = None) -> World:
        """The world that `World.save` wrote, migrated if the game has changed since.

        Raises CellEngineError if the file is damaged or data would be lost. The file is never changed.
        """
        file = as_path(path)
        state = load_state(file, self.save_schema, self.migrations)
        with loading(file):
            build.check_saved_parameters(self, state)
        world = build.blank_world(World, self, state.seed, services, parameters=state.parameters.given)
        return build.resume_from(world, state, loading(file))

    def instance(self, name: str) -> "Game":
        """This game with the start prefab, tick rate and systems of one of its `instances`.

        Raises CellEngineError if game.yaml declares no such instance.
        """
        if not isinstance(name, str) or (kind := name.partition("/")[0]) not in self.variants:
            known = self.config.variants
            fix = suggest(name, known, "instances") if known else "Declare it under instances in game.yaml."
            raise error(f"instance {show(name)} is not in this game", fix)
        return self.variants[kind]

    def only(self, *systems: str) -> "Game":
        """For tests: this game with no `start` prefab and only these tick systems, which run in any state.

        Raises CellEngineError if the game does not list one of them.
        """
        ticking = {
            definition.key: (replace(definition, options={**definition.options, "states": ()}), programs)
            for definition, programs in self.definitions
            if definition.phase == "tick"
        }
        for name in systems:
            if not isinstance(name, str) or name not in ticking:
                raise error(f"system {show(name)} is not in this game", suggest(name, ticking, "systems"))
        chosen = [ticking[name] for name in dict.fromkeys(systems)]
        chosen += [system for system in self.definitions if system[0].phase == "draw"]
        dropped = (*self.config.dropped, *(key for key in ticking if key not in systems))
        data = replace(self.data, config=replace(self.config, start=None, dropped=dropped))
        game = Game(data, chosen, self.latent_problems, self.migrations)
        game.source, game._only = self.source, (self, systems)
        return game

    def __reduce__(self) -> tuple[Any, ...]:
        from cellengine.standard.pickling import game_with_only, reduce_game

        return (
            (game_with_only, self._only)
            if self._only
            else reduce_game(load, self.source, self.config.variant)
        )

    def __deepcopy__(self, memo: object) -> "Game":
        return self

    def open_renderer(
        self, name: str = "gl", *, window: bool = False, fullscreen: bool = False, vsync: bool = True
    ) -> Renderer:
        """A renderer for this game's worlds, off screen or in a window. Use it in `with`, or close it.

        Raises CellEngineError if the back end is unknown, or cannot run on this machine.
        """
        return open_renderer(
            name,
            self.view,
            self.assets,
            window=window,
            config=window_of(self),
            fullscreen=fullscreen,
            vsync=vsync,
        )


class System(BaseSystem):
    """The base class of a game's logic. A subclass says which entities it wants, and what to do with them.

    Put it in the game's `systems` folder, and list it under `systems` or `draw` in game.yaml. Each world
    makes its own object of it.

        class Heal(System):
            cells = ["health"]
            rate: float = 1.0

            def update(self, health):
                health.hp += self.rate * self.dt

    Define `update(self, cell, ...)` to be called for each match, or `update_all(self, cell, ...)` to be
    called once with arrays. The hooks `start`, `on_enter`, `on_exit`, `on_state_enter` and `on_state_exit`
    are optional. Annotated class attributes are parameters, which game.yaml sets under `with`.
    """

    world: World
    """The world that this object belongs to."""
    side: ClassVar[Side]
    """Where it runs in a networked game: "server", "client" or "shared". By default, on the server."""


def load(folder: str | os.PathLike[str]) -> Game:
    """Read and check a game's folder, import its systems and compile them.

    Raises CellEngineError with every problem found. It runs the Python in `systems/` and that of the listed
    plugins, and an exception from there keeps its type. Data files run nothing.
    """
    problems: list[Problem] = []
    return build_game(Game, load_data(as_path(folder), problems), problems)
