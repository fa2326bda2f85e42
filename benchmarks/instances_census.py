"""Finds every hero and coin of the game `coins`, and says which are lost or duplicated."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import orjson

from benchmarks import instances_stored
from cellengine import NO_ENTITY, Game, World
from cellengine.hosting.checkpoint import resume
from cellengine.hosting.database.cluster import Cluster

MINTED = {"town": range(1, 101), "caves": range(101, 201), "mine": range(201, 301)}


@dataclass(frozen=True)
class Hero:
    """Coins are given by serial. `loose` is None if the reference to it leads to none of the hero's."""

    name: str
    place: str
    coins: tuple[int, ...]
    keepsakes: tuple[int, ...]
    loose: int | None


@dataclass
class Census:
    heroes: list[Hero] = field(default_factory=list)
    ground: list[int] = field(default_factory=list)

    def __add__(self, other: "Census") -> "Census":
        return Census(self.heroes + other.heroes, self.ground + other.ground)

    def lost(self, keepsakes: Mapping[str, tuple[int, ...]], places: Iterable[str]) -> list[str]:
        """`keepsakes` has what each player had packed, and `places` the instances that have run."""
        found = [f"the player {name}" for name in keepsakes.keys() - {hero.name for hero in self.heroes}]
        for hero in self.heroes:
            kept = keepsakes[hero.name]
            if hero.keepsakes != kept or set(hero.coins) != {*kept, hero.loose}:
                found.append(f"the inventory of {hero}")
        minted = {serial for place in places for serial in MINTED[place]}
        return found + [f"the coin {serial}" for serial in sorted(minted - set(self._coins()))]

    def duplicated(self) -> list[str]:
        names, coins = Counter(hero.name for hero in self.heroes), Counter(self._coins())
        found = [f"the player {name}" for name, times in names.items() if times > 1]
        return found + [f"the coin {serial}" for serial, times in sorted(coins.items()) if times > 1]

    def _coins(self) -> list[int]:
        return self.ground + [serial for hero in self.heroes for serial in hero.coins]


def of_world(world: World, place: str) -> Census:
    coins = world.query("coin", "node")
    serials = dict(zip(coins.ids.tolist(), coins.coin.serial.tolist(), strict=True))
    census = Census(ground=coins.coin.serial[coins.node.parent == NO_ENTITY].tolist())
    for entity in world.query("bag").ids.tolist():
        bag, own = world.get(entity, "bag"), {each: serials[each] for each in world.children(entity).tolist()}
        name = world.get(entity, "net_avatar").name
        census.heroes.append(Hero(name, place, tuple(own.values()), tuple(bag.keepsakes), own.get(bag.loose)))
    return census


def of_record(game: Game, cluster: Cluster, player: str) -> Census:
    found = instances_stored.locate(cluster, player)
    if found is None or not (exported := orjson.loads(found.record or b"null")):
        return Census()
    world = game.new_world()
    world.import_(exported)
    return of_world(world, found.instance)


def of_store(game: Game, cluster: Cluster, players: Iterable[str], places: Iterable[str]) -> Census:
    """What the game would come back with. Take it while nothing writes."""
    census = sum((of_record(game, cluster, player) for player in players), Census())
    for place in places:
        if (checkpoint := instances_stored.checkpoint(cluster, place)) is not None:
            census += of_world(resume(game.instance(place), checkpoint), place)
    return census
