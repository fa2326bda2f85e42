"""Records the replays that must match on every platform: one of each example, and of each test game."""

import random
import runpy
from collections.abc import Callable
from pathlib import Path

import cellengine
from cellengine import World

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "tests" / "platforms" / "replays"
GAMES = {
    config.parent.name: config.parent
    for games in (ROOT / "examples", FOLDER.with_name("games"))
    for config in sorted(games.glob("*/game.yaml"))
}
_HASH_EVERY = 20


def load(name: str) -> cellengine.Game:
    game = cellengine.load(GAMES[name])
    # The town, where the arena starts, has no monsters.
    return game.instance("ruins") if name == "arena" else game


def record(name: str, path: Path) -> None:
    """From a seed and not a save, so that what builds the world is checked too."""
    world = load(name).new_world()
    with cellengine.Recording(world, path, hash_every=_HASH_EVERY, new=True):
        _PLAYERS.get(name, _watch)(world)


def _watch(world: World) -> None:
    world.step(120)


def _arena(world: World) -> None:
    """One ranger among the monsters, with no server. Spawning it from outside is recorded as a save."""
    luck = random.Random(0)
    world.step(_HASH_EVERY)
    x, y, _ = world.world_position(world.query("monster").ids[0])
    world.spawn("ranger", transform={"x": x, "y": y}, net_owner={"player": 0})
    for _ in range(8):
        for axis in ("move", "aim"):
            world.input.set(axis, luck.uniform(-1, 1), luck.uniform(-1, 1))
        world.input.press("fire")
        world.step(25)


def _colony(world: World) -> None:
    for building, place in (("cottage", (31, 32)), ("wall", (27.5, 31.5))):
        world.input.tap(building)
        world.input.point(*place)
        world.input.tap("build")
        world.step(100)


def _orbits(world: World) -> None:
    for _ in range(6):
        world.step(_HASH_EVERY)
        world.input.tap("next")


def _pilot(world: World) -> None:
    runpy.run_path(str(GAMES[world.game.name] / "pilot.py"))["play"](world, 400)


def _swarm(world: World) -> None:
    world.step(_HASH_EVERY)


_PLAYERS: dict[str, Callable[[World], None]] = {
    "arena": _arena,
    "colony": _colony,
    "orbits": _orbits,
    "platformer": _pilot,
    "roguelike": _pilot,
    "shooter": _pilot,
    "swarm": _swarm,
}
