"""Reading tables from Python and from compiled systems, and keeping their keys in a world."""

import collections
import pickle

import pytest

import cellengine
from cellengine import CellEngineError

ROW = {"type": "row", "table": "items"}
LOOT = {
    "tables/loot.schema.json": {
        "monster": "",
        "level": {"type": "u8"},
        "item": {"type": "row", "table": "items"},
        "weight": 1,
    },
    "tables/loot.csv": """
        monster,level,item,weight
        orc,1,knife,6
        orc,1,rope,0
        rat,1,rope,
        orc,2,sword,1
        orc,1,,3
    """,
    "tables/levels.schema.json": {"id": {"type": "u8"}, "count": {"type": "u8"}},
    "tables/levels.yaml": "2: {count: 20}\n1: {count: 10}",
}
SYSTEMS = """
    import random

    from cellengine import System, tr


    class Read(System):
        cells = ["held", "seen"]
        services = ["tables"]
        compiled = True

        def start(self):
            self.best, self.levels, self.found = self.tables.items["sword"], self.tables.levels, {}

        def update(self, held, seen):
            items, loot = self.tables.items, self.world.tables["loot"]
            item, self.last = items[held.item], str(held.item)
            seen.sum = item.damage + item.mass + item.rare + item.tint.g + item.reach[-1]
            seen.sum += items["rope"].damage + len(items) + (item is self.best)
            seen.sum += self.best.damage + self.levels[self.tick % 2 + 1].count + items.damage.sum()
            seen.sum += sum(part.damage for part in item.parts) + (item.next.damage if item.next else 0)
            seen.sum += sum(row.mass for row in items if row.slot == "hand" and row != item and row != "rope")
            seen.sum += len(loot.where(monster="orc", level=self.tick % 3)) + ("x" in items)
            seen.sum += random.choice(items.rows).damage + (item in held.pack) + {"rope": 4}.get(item, 0)
            seen.sum += held.item.damage + sum(each.mass for each in held.pack) + (held.item is item)
            seen.sum += (held.item == "rope") + (item != held.item) + ("or" in held.item) + len(self.last)
            seen.sum += sum(event.item.damage for event in self.read("used") if event.item)
            seen.sum += (seen.slots[0].damage if seen.slots[0] else 9) + (seen.slots[1] == "")
            seen.sum += (held.item.next or held.item).damage + len(held.item + "!") + len(held.item.upper())
            self.found[seen.slots[0]] = self.found.get(held.item, 0) + 2
            self.emit("used", item=seen.slots[0])
            seen.slots[0] = held.item
            seen.name, seen.label = item.name, f"{item}: {item.next} {item.upper()} {item[len(item) - 1]}"
            seen.message = tr("found", item=item, count=self.tick, name=tr(item.name))
            if item.drop:
                self.spawn(item.drop, held={"item": item.next, "pack": item.parts})
            drop = loot.pick(by="weight", monster="orc" if self.eid % 3 else "bat")
            if drop and drop.item:
                held.item = drop.item
                self.found[drop.item] = self.found.get(drop.item, 0) + 1
            else:
                held.item = items.pick().key
            if len(held.pack) < 2:
                held.pack.append(item)


    class Misspell(System):
        cells = ["held", "node"]
        compiled = True

        def update(self, held, node):
            held.item = node.name
"""
READING = LOOT | {
    "game.yaml": "name: test\nplugins: [tables]\nsystems: [Read, Misspell]",
    "cells/seen.json": {
        "sum": {"type": "f64"},
        "name": "",
        "label": "",
        "message": "",
        "slots": ROW | {"shape": [2]},
    },
    "cells/used.json": {"$kind": "event", "item": ROW},
    "systems/read.py": SYSTEMS,
}


def played(folder):
    world = cellengine.load(folder).new_world(seed=3)
    for key in ["knife", "sword", "rope"] * 10:
        world.spawn(held={"item": key}, seen={})
    world.step(6)
    return world


def test_compiled_systems_read_what_python_does(armoury, monkeypatch):
    folder = armoury(READING)
    compiled = played(folder)
    assert [(each.mode, each.handed_back) for each in compiled.systems[:2]] == [("compiled", 0)] * 2
    assert pickle.loads(pickle.dumps(compiled)).hash() == compiled.hash()
    compiled.save(folder / "save.json")
    loaded = compiled.game.load_world(folder / "save.json")
    assert loaded.system("Read").best.damage == 1200 and loaded.hash() == compiled.hash()

    table = folder / "tables/items.csv"  # The cached code must read the new numbers, and the new order.
    header, knife, *others = table.read_text().splitlines()
    table.write_text("\n".join([header, *others, knife.replace(",2,", ",30,")]))
    edited = played(folder)
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    assert played(folder).hash() == edited.hash() != compiled.hash()

    compiled.spawn(held={}, node={"name": "swrod"})
    with pytest.raises(CellEngineError, match=r'held\.item: table "items" has no row "swrod"\. Did'):
        compiled.step()


@pytest.fixture(scope="module")
def game(armoury):
    return cellengine.load(armoury(LOOT))


def test_picks_follow_the_weights_and_the_seed(game):
    def picks(seed):
        loot = game.new_world(seed=seed).tables.loot
        return [loot.pick(by="weight", monster="orc").item for _ in range(5000)]

    counts = collections.Counter(picks(1))
    assert {key: round(count / 500) for key, count in counts.items()} == {"knife": 6, "sword": 1, None: 3}
    assert picks(1) == picks(1) != picks(2)
    assert game.new_world().tables.loot.pick(monster="bat") is None


def test_columns_are_arrays(game):
    world = game.new_world()
    items = world.tables.items
    world.spawn_many(None, 3, held={"item": ["sword", "", "knife"]})
    assert items.damage.tolist() == [2, 1200, 1] and items.column("reach").shape == (3, 2)
    assert items.gather(world.query("held").held.item, "damage", default=0).tolist() == [1200, 0, 2]
    with pytest.raises(CellEngineError, match=r"held\.item: it is empty for some.*gather"):
        _ = world.query("held").held.item.damage
    world.spawn_many(None, 3, held={"item": ["sword", "rope", "sword"]}, transform={})
    held = world.query("held", "transform").held
    assert held.item.damage.tolist() == [1200, 1, 1200] and held.item.slot.tolist() == ["hand", "bag", "hand"]
    assert held.item[1] is held.item.tolist()[1] is world.get(held.eid[1], "held").item is items["rope"]
    assert items.gather(["rope"], "slot").tolist() == ["bag"]
    assert [level.id for level in world.tables.levels] == [2, 1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("items['sword'].damage = 1", "read-only"),
        ("items['sword'] = 1", "read-only"),
        ("items.damage[0] = 1", "read-only"),
        ("items['swrod']", 'Did you mean "sword"'),
        ("items['sword'].damge", 'Did you mean "damage"'),
        ("items[0]", "index rows"),
        ("items['']", "no row of table"),
        ("items.where(slot='hnad')", 'Did you mean "hand"'),
        ("items.pick(mass='mass')", r"pick\(by="),
        ("world.tables.item", 'Did you mean "items"'),
        ("world.spawn(held={'pack': ['swrod']})", 'Did you mean "sword"'),
        ("world.spawn(node={'name': 'x'}); world.spawn_many(None, 2, held={'item': ['x', 'x']})", "no row"),
    ],
)
def test_misuse_is_explained(game, code, message):
    world = game.new_world()
    with pytest.raises((CellEngineError, ValueError), match=message):
        exec(code, {"world": world, "items": world.tables.items})


def test_saves_follow_rows_by_key(armoury, game, tmp_path):
    world = game.new_world()
    hero = world.spawn(held={"item": "sword", "pack": ["rope", "knife"]})
    world.save(tmp_path / "save.json")

    def loaded(rows, dropped=""):
        files = {
            "tables/items.csv": rows,
            "game.yaml": f"name: test\nplugins: [tables]\ndropped: [{dropped}]",
        }
        held = cellengine.load(armoury(files)).load_world(tmp_path / "save.json").get(hero, "held")
        return held.item, list(held.pack)

    assert loaded("key\naxe\nrope\nsword\nknife") == ("sword", ["rope", "knife"])
    assert loaded("key,was\nsabre,sword\nknife,", "tables.items.rope") == ("sabre", ["knife"])
    with pytest.raises(CellEngineError, match=r'held.pack: the save has the row "rope".*"tables.items.rope"'):
        loaded("key\nsword\nknife")


def test_a_watched_table_reloads_unless_the_edit_is_bad(armoury, wait_for):
    folder = armoury({"prefabs/hero.yaml": "cells: {held: {item: sword, pack: [sword]}}"})
    world = cellengine.load(folder).new_world()
    hero, _ = world.spawn("hero"), world.spawn(held={"item": "rope"})
    loop, table = cellengine.Loop(world), folder / "tables/items.csv"
    with cellengine.Reloader(loop) as reloader:
        table.write_text("key,damage\nsword,7\nrope")
        wait_for(lambda: (loop.run(1), world.tables.items["sword"].damage)[1] == 7)
        for text, message in (("key,damage\nsword,x", "not a number"), ("key\nsword", 'has the row "rope"')):
            table.write_text(text)
            with pytest.raises(CellEngineError, match=message):
                reloader.reload()
            assert world.tables.items["sword"].damage == 7
        table.write_text("key,was\nsabre,sword\nrope")
        (folder / "prefabs/hero.yaml").write_text("cells: {held: {item: sabre, pack: [sabre, rope]}}")
        reloader.reload()
        assert world.get(hero, "held").item == "sabre" and world.get(hero, "held").pack[0] == "sabre"
