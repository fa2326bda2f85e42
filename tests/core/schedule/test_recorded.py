"""A compiled loop's structural changes end as those of the same system do in Python."""

import pytest

from cellengine import Hooks

FILES = {
    "game.yaml": "name: t\nsystems: [Churn, Mourn]",
    "cells/unit.json": {
        "size": {"type": "f64"},
        "small": {"type": "i8"},
        "state": {"type": "enum", "values": ["idle", "chase"], "timed": True},
        "label": "none",
        "last": {"type": "entity"},
        "slots": {"type": "u8", "shape": [3], "default": [1, 2, 3]},
        "bag": {"type": "json", "default": [7]},
    },
    "cells/shield.json": {
        "power": 1,
        "hits": {"type": "u16", "default": 4},
        "aim": {"type": "f32", "shape": [2]},
    },
    "cells/hero.json": {},
    "cells/mix.json": {"$kind": "resource", "trees": 0, "heroes": 0, "sparks": 0, "told": {"type": "i64"}},
    "cells/noise.json": {
        "$kind": "event",
        "size": 0.5,
        "by": {"type": "entity"},
        "word": "hm",
        "at": {"type": "i8", "shape": [2], "default": [-1, 2]},
    },
    "prefabs/orc.yaml": "cells: {unit: {label: orc}, transform: {x: 2}}",
    "prefabs/pair.yaml": """
        cells: {unit: {last: twin}}
        children: [{name: twin, cells: {shield: {}}, children: [{prefab: orc}]}, {name: other}]
    """,
    "prefabs/spark.yaml": "pool: {limit: 20}\ncells: {unit: {}}",
    "systems/all.py": """
        from cellengine import System

        class Churn(System):
            cells = ["unit"]
            resources = ["mix"]

            def update(self, unit, mix):
                roll = self.random()
                if roll < 0.3:
                    given = {"size": roll, "small": -3, "state": "chase", "state_ticks": 2}
                    unit.last = self.spawn("orc", unit=given)
                    if roll < 0.05:
                        self.add(unit.last, "shield", power=roll)
                    elif roll < 0.1:
                        self.despawn(unit.last)
                    self.despawn(unit.last + 1)  # Perhaps one that is spawned later, or never.
                elif roll < 0.4:
                    self.despawn()
                    self.emit("noise", by=self.eid)
                elif roll < 0.5:
                    self.add("shield", hits=9, aim=(roll, 2))
                    self.emit("noise", size=roll, word="ow", at=(3, -4))
                elif roll < 0.6:
                    self.remove(unit.last, "shield")
                    self.spawn(shield={"aim": (1, roll), "power": roll})
                if self.random() < mix.trees:
                    twins = self.spawn("pair", unit={"small": 5})
                    self.spawn("orc", node={"parent": twins if roll < 0.5 else unit.last})
                    self.spawn("pair", node={"parent": self.eid})
                    if self.tick == 4:
                        self.world.set_parent(twins, self.eid)
                if self.random() < mix.heroes:
                    self.add("hero")
                if self.random() < mix.sparks:
                    self.spawn("spark", unit={"slots": (4, self.tick, 6)})

        class Mourn(System):
            cells = ["hero", "unit"]
            resources = ["mix"]

            def on_exit(self):
                self.mix.told = (self.mix.told * 31 + self.eid + len(self.world)) % 1000003
    """,
}


class Births(Hooks):
    watched_cell = "transform"

    def __init__(self):
        self.ids = []

    def after_spawn(self, entities):
        self.ids += entities.tolist()


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


def history(game, mix):
    world, heard, births = game.new_world(resources={"mix": mix}), [], Births()
    world.spawn_many("orc", 500)
    world.subscribe(
        "noise",
        lambda events: heard.extend((each.size, each.by, each.word, list(each.at)) for each in events),
    )
    shielded, start = world.query("shield", "unit"), world.snapshot()
    for tick in range(7):
        held = world.query("unit").unit.size if tick == 2 else None
        if tick == 3:
            world.restore(start)
        if tick == 5:
            world.hooks.add(births)
        world.step()
        yield [world.children(each).tolist() for each in world.query("node")]
        yield world.hash(), len(world), shielded.ids.tolist(), None if held is None else held.tolist()
    assert heard and births.ids
    yield heard, births.ids, world.spawn_many(None, 300).tolist()
    yield world.systems[0].mode, world.systems[0].handed_back


@pytest.mark.parametrize("mix", [{}, {"trees": 0.04}, {"heroes": 0.05}, {"sparks": 0.03}], ids=str)
def test_compiled_and_python_agree(game, mix, monkeypatch):
    *compiled, way = history(game, mix)
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    *plain, other_way = history(game, mix)
    assert (way, other_way[0]) == (("compiled", 0), "python")
    assert compiled == plain


def test_many_bulk_changes_in_scattered_slots_equal_single_ones(game):
    bulk, single = game.new_world(), game.new_world()
    assert bulk.spawn_many("orc", 40).tolist() == [single.spawn("orc") for _ in range(40)]
    for turn in range(120):  # Past the point at which they become native.
        doomed = bulk.query("unit").ids[turn % 3 :: 7]
        bulk.despawn(doomed)
        born = bulk.spawn_many("orc", len(doomed), unit={"size": doomed % 50, "bag": {"a": turn}}, shield={})
        for entity in doomed.tolist():
            single.despawn(entity)
        assert born.tolist() == [
            single.spawn("orc", unit={"size": size, "bag": {"a": turn}}, shield={}) for size in doomed % 50
        ]
    assert bulk.hash() == single.hash()
