"""Calls of the world from a compiled system end in the hash, or the error, that Python gives.

A generated system has some of the forms, and each entity runs a few of those with its own numbers.
CELLENGINE_PROGRAMS=50 makes it a longer hunt.
"""

import io
import os
import random
import textwrap

import numpy as np
import pytest
from PIL import Image

import cellengine

SIDE = 20
EVENTS = [
    "for hit in self.read('hit'):\n note(unit, hit.by + hit.tick + hit.amount + hit.size + hit.hard)",
    "note(unit, len(self.read('hit')) + (3 if self.read('hit') else 0))",
    "hits = self.read('hit')\nif hits:\n note(unit, hits[-1].amount + hits[n % len(hits)].cells[1][n % 2])",
    "for hit in self.read('hit'):\n unit.word, unit.kind, unit.tint = hit.word, hit.kind, hit.tint",
    "note(unit, sum(hit.amount for hit in self.read('hit') if hit.kind == 'a' and hit.word != 'door'))",
    "for tick, by, *_ in self.read('hit'):\n note(unit, tick + by)",
    "note(unit, self.read('hit').amount.sum() + sum(1 for hit in self.read('hit')[-2:] if hit[1] == other))",
    "self.emit('hit', by=self.eid, amount=n, size=x, word=unit.word, kind=unit.kind, hard=n > 4)",
]
ENTITIES = [
    "note(unit, self.despawning(other) + 2 * self.despawning() + 4 * world.despawning(unit.other + 1))",
    "if n < 3 and not self.despawning(other):\n self.despawn(other)",
    "self.spawn(None, node={'name': unit.word, 'parent': self.eid}, transform={'x': x, 'rotation': y})",
    "if world.alive(other):\n a, b, c = world.world_position(other)\n note(unit, a + 2 * b + c)",
    "note(unit, world.transforms(self.eid).matrix[0][0][1] + world.transforms(self.eid).x[0])",
    "transform.x, transform.rotation = x, y",
    "for child in world.children(self.eid):\n note(unit, child)",
    "note(unit, len(world.children(self.eid)))",
    "note(unit, (world.find('door') or -1) + (world.find('door/key') or -2) + (world.find('none') or -3))",
    "note(unit, (world.find(unit.word) or -1) + (world.find('key', under=self.eid) or -2))",
    "if node := self.get_cell('node', other):\n node.name = unit.word",
    "note(unit, len(world.query('unit', without=['rare'])) + (other in world.query('rare')))",
    "for each in world.query('node', any_of=['rare', 'velocity']):\n note(unit, each)",
    "if self.rare:\n note(unit, self.rare.ids[0] + self.rare.transform.x[-1] + self.rare.unit.n[0])",
    "note(unit, next(iter(world.query('rare')), 0) + len(self.rare if n > 4 else world.query('node')))",
    "if len(self.rare):\n note(unit, (self.rare.transform.x - x).max())",
    "note(unit, world.random() + len(world) + ('rare' in world.cells_of(self.eid)) + world.game.tick_rate)",
    "world.teleport(other)\nworld.teleport(world.query('rare'))",
    "if n == 0:\n self.despawn(world.children(self.eid))\n world.despawn([other, other + 1])",
    "unit.word = 'spark' if n else 'key'\nif n:\n self.spawn(unit.word, velocity={'x': x})",
    "self.spawn('spark')\nnote(unit, world.pool('spark').live + world.pool('spark').refused)",
]
TILES = [
    "note(unit, grid.solid_at(x, y) + grid.bounds[2] + grid.tile_size[1] + (1 if grid else 0))",
    "a, b = grid.to_world(*grid.to_tile(x, y))\nnote(unit, a - b)",
    "note(unit, min(grid.ray(x, y, 40, 40), 2) + self.grid.line_of_sight(x, y, to_x=44.5, to_y=n))",
    "a, b, c, d = grid.slide(x, y, n, -n, radius=2)\nnote(unit, a + b + c + 2 * d)",
    "if (path := grid.path(x, y, 44, 44, diagonal=n > 3)) is not None:\n note(unit, len(path) + path[-1][0])",
    "field = grid.flow(8 * n + 4, 44)\na, b = field.direction(x, y)\nnote(unit, a - b + field.goal(x, y))",
    "note(unit, min(self.field.distance(x, y), 999) + grid.flow([20, x], [20, 90]).goal(x, y))",
    "if 0 < x < 150 and 0 < y < 150:\n grid.set_solid(x, y, n > 4)",
    "note(unit, grid.solid[n][n + 1] + grid.solid[n, 2] + len(grid.solid_tiles()[0]))",
    "note(unit, grid.one_way_at(x, y) + 2 * grid.opaque_at(x, y) + min(grid.cost_at(x, y), 99))",
    "note(unit, grid.can_see(x, y, 44, 44, 9 * n) + grid.tile_distance(x, y, 9, 9, diagonal=n > 4))",
    "note(unit, grid.field_of_view(x, y, 30)[n, 9] + len(grid.visible_tiles([x, 9], y)[1]))",
    "note(unit, grid.explore(x, y, 2 * n) + grid.explored_at(y, x) + grid.neighbours(x, y)[0][n % 8])",
    "for a, b, c in zip(*grid.reachable(x, y, n, width=n)):\n note(unit, a - b + c)",
    "note(unit, grid.flow(44, 44, radius=n).direction(x, y)[0] + (not grid.path(x, y, 44, 44, height=9)))",
    "if 0 < x < 150 and 0 < y < 150:\n grid.set_cost(x, y, n)\n grid.set_opaque(y, x, n > 4)",
    "if 0 < x < 150 and 0 < y < 150:\n grid.set_one_way(x, y, n > 4)  # Like set_solid.",
    "column, row = floor.to_tile(x, y)\nnote(unit, floor.get(column, row) + floor.flips(column, row)[0])",
    "note(unit, floor.to_world(n, 0.5)[0] + floor.bounds[3] + self.roof.get(n, 1) + floor.entity)",
    "unit.word = floor.class_at(n, 2)\nnote(unit, floor.property_at(n, 3, 'cost', 1) + floor.tile('wall'))",
    "if floor.property_at(n, n, 'solid') or floor.property_at(n, n, 'label') == 'ice':\n note(unit, 1)",
    "floor.set(int(abs(x)) % 20, n, n % 4, flip_x=x > 80)",
    "(self.roof if n > 4 else world.tiles(floor.entity)).set(n, 2, 'wall')",
    "note(unit, world.tiles('roof', under=world.find('yard')).get(n, 2))",
]
RARELY = [
    "if n == 9:\n unit.bag.append(1)",
    "if n > 7:\n unit.bag.append(self.despawning(other))",
    "if n == 9:\n unit.bag = None\n self.despawn(other)\n unit.bag = []",
    "note(unit, grid.checksum % 1000 + grid.explored[n, 3] + grid.opaque[n][4] + min(grid.costs[5, n], 99))",
    "if n == 9:\n world.get(world.find('yard'), 'transform').x += 8",
    "if n == 9:\n unit.word = 'door/key'",
    "if n == 0 and x < 0:\n grid.set_solid(x, y)",
    "if n == 0 and x < 0:\n floor.set(-1, 0, 1)",
    "if n == 0 and x < 0:\n world.children(other)",
]
SYSTEM = """
from cellengine import System

def note(unit, number):
    unit.sum = unit.sum * 0.5 + number

class Generated(System):
    cells = ["unit", "transform"]
    events = ["hit"]

    def start(self):
        self.rare = self.world.query("rare", "transform", "unit")
        self.grid, self.roof = self.world.grid, self.world.tiles("roof")
        self.field = self.grid.flow([12, 100], [12, 60])

    def update(self, unit, transform):
        world = self.world
        grid, floor = world.grid, world.tiles("floor")
        for form in unit.forms:
            n, x, y = int(self.random() * 10), self.random() * 170 - 5, self.random() * 170 - 5
            other = unit.other
{forms}
"""


def layer(name, rng):
    tiles = ",".join(map(str, rng.choice(4, SIDE * SIDE, p=[0.4, 0.4, 0.08, 0.12])))
    return f'<layer name="{name}" width="{SIDE}" height="{SIDE}"><data encoding="csv">{tiles}</data></layer>'


def files(forms):
    Image.new("RGB", (24, 8)).save(art := io.BytesIO(), "PNG")
    rng, kind = np.random.default_rng(1), {"type": "enum", "values": ["a", "b"]}
    branches = (f"if form == {at}:\n{textwrap.indent(form, ' ')}\n" for at, form in enumerate(forms))
    return {
        "game.yaml": "name: t\nstart: level\nsystems: [Generated]",
        "systems/generated.py": SYSTEM.format(forms=textwrap.indent("".join(branches), " " * 12)),
        "cells/rare.json": {},
        "cells/unit.json": {
            "forms": {"type": "u8", "shape": [4]},
            "other": {"type": "entity"},
            "sum": {"type": "f64"},
            "n": {"type": "i16", "default": 3},
            "word": "",
            "kind": kind,
            "tint": {"type": "color"},
            "bag": {"type": "json", "default": []},
        },
        "cells/hit.json": {
            "$kind": "event",
            "by": {"type": "entity"},
            "amount": {"type": "i16"},
            "size": 0.5,
            "hard": False,
            "word": "",
            "kind": kind,
            "tint": {"type": "color"},
            "cells": {"type": "u8", "shape": [2, 2], "default": [[1, 2], [3, 4]]},
        },
        "prefabs/spark.yaml": "pool: {limit: 5}\ncells: {velocity: {}}",
        "prefabs/level.yaml": """
            cells: {tile_grid: {layers: "floor, roof", property: solid, cost_property: cost}}
            children: [{prefab: yard.tmx, name: yard}]
        """,
        "assets/art.png": art.getvalue(),
        "assets/yard.tmx": f"""
            <map orientation="orthogonal" width="{SIDE}" height="{SIDE}" tilewidth="8" tileheight="8">
            <tileset firstgid="1" name="art" tilewidth="8" tileheight="8"><image source="art.png"/>
            <tile id="1" type="wall"><properties><property name="solid" type="bool" value="true"/>
            <property name="cost" type="int" value="9"/></properties></tile>
            <tile id="2" type="key"><properties><property name="cost" type="float" value="0.5"/>
            <property name="label" value="ice"/></properties></tile>
            </tileset>{layer("floor", rng)}{layer("roof", rng)}</map>
        """,
    }


def populated(game, seed, forms, jit):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CELLENGINE_JIT", str(jit))
        world = game.new_world(seed)
    rng, count = np.random.default_rng(seed), 40
    ids = world.spawn_many(
        None,
        count,
        unit={"forms": rng.choice(forms, (count, 4)), "word": rng.choice(["door", "key", "orc"], count)},
        transform={"x": rng.random(count) * 9, "rotation": rng.choice([0, 1], count), "scale_x": 2},
        node={"name": rng.choice(["door", "key", ""], count)},
    )
    world.scatter(ids, "unit", "other", rng.choice(ids, count))
    world.set_parent(ids[25:], [rng.choice(ids[:at]) for at in range(25, count)])
    world.add(ids[::7], "rare")
    world.remove(ids[3], "transform")
    world.emit("hit", by=ids[:3], amount=[1, 2, 3], word=["door", "new", ""])
    return world


def outcome(world):
    """The hash after a rollback and four ticks, or the error and the half that was done."""
    teleported = set()
    world.services["scene"].last_tick.listeners.append(lambda slots: teleported.update(slots.tolist()))
    try:
        world.step()
        snapshot = world.snapshot()
        world.step()
        world.restore(snapshot)
        world.step(3)
    except cellengine.CellEngineError as failure:
        world.store.interrupted_by = ""
        return str(failure), world.hash(), teleported - {0}
    return "", world.hash(), teleported - {0}


def agree(game, seed, forms):
    compiled = populated(game, seed, forms, 1)
    assert outcome(compiled) == outcome(populated(game, seed, forms, 0)), (seed, forms)
    assert compiled.systems[0].mode == "compiled"
    return compiled.systems[0]


@pytest.mark.parametrize("forms", [EVENTS + ENTITIES, TILES], ids=["entities", "tiles"])
def test_the_forms_compile_and_agree_with_python(make_game, forms):
    game = make_game(files(forms + RARELY))
    # Python must see to a layer's tile that changes under an edit.
    apart = [[at for at, form in enumerate(forms) if word not in form] for word in ("set_solid", ".set(")]
    for seed in range(2):
        report = agree(game, seed, apart[seed % 2])
        assert not report.handed_back, [str(line) for line in report.python_lines if line.reached]
    for seed in range(4, 12):
        assert agree(game, seed, list(range(len(forms + RARELY) - 3 * (seed % 4 > 0)))).handed_back


@pytest.mark.parametrize("seed", range(int(os.environ.get("CELLENGINE_PROGRAMS", "1"))))
def test_a_generated_system_agrees_with_python(make_game, seed):
    rng = random.Random(seed)
    forms = rng.sample(EVENTS + ENTITIES + TILES, 7) + rng.sample(RARELY, 2)
    game = make_game(files(forms))
    for each in range(3):
        agree(game, seed * 4 + each, list(range(len(forms))))
