"""A list field acts as a Python list, wherever a field can be used."""

import copy
import json
import math
import random

import numpy as np
import pytest

import cellengine
from cellengine import NO_ENTITY, CellEngineError, Color

ROOM = 5
KINDS = {
    "coins": ({"type": "u8", "max": 200}, [0, 1, 7, 200], [201, -1, 0.5, "1", [1]]),
    "weights": ("f32", [0.0, -2.5, 1.0, math.inf], [1e39, None]),
    "flags": ("bool", [False, True], [2]),
    "gear": ({"type": "enum", "values": ["rope", "key", "axe"]}, ["rope", "key", "axe"], ["saw", 0]),
    "words": ("str", ["", "größe", "b"], [1, "\ud800"]),
    "tints": ("color", [Color(0, 0, 0, 0), Color(1, 2, 3)], ["red", 3]),
    "allies": ("entity", [0, 1, 2**40], [-1]),
    "path": ({"type": "i16", "shape": [2]}, [(0, 0), (1, -2), (1, 3)], [4, (1, 2, 3), (1, 2**15)]),
}
FIELDS = {name: {"type": "list", "of": of, "capacity": ROOM} for name, (of, *_) in KINDS.items()}
FULL = {name: good for name, (_, good, _) in KINDS.items()}
FILES = {
    "cells/pack.json": FIELDS,
    "cells/purse.json": {"words": {"type": "list", "of": "str", "capacity": 2, "default": ["hi"]}},
    "cells/stock.json": {"$kind": "resource", **FIELDS},
    "cells/found.json": {"$kind": "event", **FIELDS},
    "prefabs/party.yaml": """
        cells: {pack: {allies: [./mule, null, ./ox], path: [[1, 2]], gear: [key], tints: ["#f00", [1, 2, 3]]}}
        children: [{name: mule, cells: {pack: {allies: [..], coins: }}}, {name: ox}]
    """,
}
OPERATIONS = (
    """
a.append(x); a.append(x); a.insert(i, x); a.pop(); a.pop(i); a.remove(x); a.index(x); a.index(x, i)
a.extend(xs); a.extend(a); a.clear(); a.sort(); a.sort(key=str, reverse=True); a.reverse(); a[i]; a[i:j]
a.__setitem__(i, x); a.__setitem__(slice(i, j), xs); a.__delitem__(i); a.__delitem__(slice(i, j))
a.__imul__(i); x in a; a == xs; xs != a; a < xs; a + xs; xs + a; a * 2; len(a); bool(a); list(reversed(a))
a.count(x); a[::-2]; a.__iadd__(xs)
copy.deepcopy(a); repr(a); [a.remove(each) for each in a]; [each for each in reversed(a) if a.pop()]
""".strip()
    .replace("\n", "; ")
    .split("; ")
)


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


def outcome(code, **names):
    try:
        return eval(code, {"copy": copy, **names})
    except (IndexError, ValueError) as failure:
        return CellEngineError if isinstance(failure, CellEngineError) else type(failure)


@pytest.mark.parametrize("name", KINDS)
def test_random_operations_equal_those_of_a_python_list(game, name):
    rng, world, twin = random.Random(name), game.new_world(), game.new_world()
    rows = [each.get(each.spawn(pack={}), "pack") for each in (world, twin)]
    field, model, good = getattr(rows[0], name), [], KINDS[name][1]
    for step in range(250):
        code, before = rng.choice(OPERATIONS), model.copy()
        given = {"x": rng.choice(good), "xs": rng.choices(good, k=rng.randrange(4))}
        given |= {"i": rng.randint(-4, 4), "j": rng.randint(-4, 4)}
        expected = outcome(code, a=model, **given)
        if len(model) > ROOM:
            model, expected = before, CellEngineError
        assert outcome(code, a=field, **given) == expected and list(field) == model, (code, before, given)
        if step % 40 == 0:
            setattr(rows[1], name, model)
            assert world.hash() == twin.hash()


def test_what_does_not_fit_is_named_and_changes_nothing(world):
    pack = world.get(world.spawn(pack=FULL), "pack")
    before = world.hash()
    for name, (*_, bad) in KINDS.items():
        codes = ["a.append(x)", "a.insert(0, x)", "a.__setitem__(0, x)", "setattr(pack, name, [*a[:1], x])"]
        for code, x in ((code, x) for code in codes for x in bad):
            with pytest.raises(CellEngineError, match=f"pack.{name}"):
                eval(code, {"a": getattr(pack, name), "x": x, "pack": pack, "name": name})
    with pytest.raises(
        CellEngineError, match=r"pack\.coins: the list is full: it holds at most 5 .*capacity"
    ):
        pack.coins += [1, 2]
    for value in (3, "ab", {1}, None):
        with pytest.raises(CellEngineError, match="is not a list"):
            pack.words = value
    assert world.hash() == before


def test_what_was_appended_is_found_again(world):
    stock = world.resource("stock")
    stock.weights.append(0.1), stock.path.append(np.array([1, 2])), stock.tints.append("#f00")
    assert stock.weights == [0.1] and stock.path == [[1, 2]] and "#ff0000" in stock.tints
    stock.weights.remove(0.1), stock.path.remove([1, 2])
    assert not stock.weights and not stock.path


def test_a_list_stays_with_its_entity_until_the_field_is_assigned(world):
    a, b = (world.get(world.spawn(pack={"coins": [n]}), "pack") for n in (1, 2))
    a.coins, b.coins = b.coins, a.coins
    loot = a.coins
    a.coins = []
    loot.append(3)
    assert (a.coins, b.coins, loot) == ([], [1], [2, 3])
    held, snapshot = b.coins, world.snapshot()
    world.spawn_many(None, 200, pack={})
    held.append(4)
    assert b.coins == [1, 4]
    world.restore(snapshot)
    assert held == [1]
    world.despawn(b.eid)
    successor = world.get(world.spawn(pack={}), "pack")
    with pytest.raises(CellEngineError, match="not alive"):
        held.append(5)
    assert successor.coins == []


def test_many_entities_at_once(world):
    ids = world.spawn_many(None, 2, pack={"coins": [1, 2], "path": [[], [(1, 2)]], "tints": [(1, 2, 3)]})
    world.add(ids, "pack", flags=np.eye(2, dtype=bool), words=[["a"], ["b", "c"]], gear=[])
    pack = world.query("pack").pack
    assert pack.coins.tolist() == [[1, 2]] * 2 and pack.path.lengths.tolist() == [0, 1]
    pack.coins[0].append(3)
    pack.words[pack.path.lengths == 0] = ["lost"]
    pack.allies = pack.coins
    assert world.gather(ids, "pack", "allies") == [[1, 2, 3], [1, 2]]
    world.scatter([ids[1], NO_ENTITY], "pack", "gear", [["axe"], ["key"]])
    assert [list(each) for each in pack.gear] == [[], ["axe"]] and pack.flags[1] == [False, True]
    assert world.gather([ids[0], NO_ENTITY], "pack", "words", default=[]) == [["lost"], []]


def test_changed_sees_only_the_items_even_when_texts_are_renumbered(world):
    first, second = (world.get(each, "pack") for each in world.spawn_many(None, 2, pack={}))
    second.words.append("x" * 200_000), second.words.clear()
    first.words, first.weights = ["kept"], [math.nan]
    purse, query = world.get(world.spawn(purse={}), "purse"), world.query(changed=["pack"])
    query.mark_seen()
    first.coins.append(9), first.coins.pop()
    strings = world.store.strings
    second.words.append("y" * 200_000)
    assert world.store.strings is not strings and query.ids.tolist() == [second.eid]
    assert (first.words, purse.words, second.words[0][0]) == (["kept"], ["hi"], "y")


def test_events(world):
    heard = []
    world.subscribe("found", heard.extend)
    world.emit("found", **FULL)
    world.emit("found", words=[["a"], []], path=[(5, 6)])
    world.step()
    assert heard[0]._asdict() == {"tick": 0, **FULL}
    assert [(each.words, each.path, each.coins) for each in heard[1:]] == [
        (["a"], [(5, 6)], []),
        ([], [(5, 6)], []),
    ]


def test_ids_follow_prefabs_exports_and_written_prefabs(game, world, write_game):
    def check(world, root):
        mule, ox = (world.find(name, under=root) for name in ("mule", "ox"))
        pack = world.get(root, "pack")
        assert pack.allies == [mule, NO_ENTITY, ox] and world.get(mule, "pack").allies == [root]
        assert (pack.path, pack.gear, pack.tints) == ([(1, 2)], ["key"], ["#f00", "#010203"])

    roots = world.spawn_many("party", 2).tolist()
    check(world, roots[1])
    check(world, world.import_(json.loads(json.dumps(world.export(roots))))[1])
    folder = write_game(FILES)
    world.save_prefab(roots[1], folder / "prefabs/party.yaml")
    fresh = cellengine.load(folder).new_world()
    check(fresh, fresh.spawn("party"))


NEAR_MISSES = [
    ({"type": "list"}, 'needs "of" and "capacity"'),
    ({"type": "list", "items": "u16", "maxItems": 12}, '"of": "u16", "capacity": 12'),
    ({"type": "list", "of": "str", "max": 3}, '"of": "str", "capacity": 3'),
    ({"type": "list[entity]"}, '"of": "entity"'),
    ({"type": "List", "of": "u8", "capacity": 4}, 'Did you mean "list"'),
    ({"type": "u16[6]"}, '"of": "u16", "capacity": 6'),
    ({"type": "f32", "capacity": 4}, '"type": "list", "of": "f32", "capacity": 4'),
    ({"type": "list", "of": "i16", "shape": [2], "capacity": 4}, 'belongs inside "of"'),
    ({"type": "list", "of": ["i16", "i16"], "capacity": 4}, "For pairs"),
    ({"type": "list", "of": "enum", "capacity": 4}, '"of": {"type": "enum", "values"'),
    ({"type": "list", "of": "json", "capacity": 4}, "items cannot be json"),
    ({"type": "list", "of": "int", "capacity": 4}, 'Did you mean "i32"'),
    ({"type": "list", "of": "u8", "capacity": 0}, "capacity"),
    ({"type": "list", "of": "u8", "capacity": 10**12}, "past the limit"),
    ({"type": "list", "of": "u8", "capacity": 1, "default": [1, 2]}, "holds at most 1"),
    ({"type": "list", "of": "u8", "capacity": 1, "default": 1}, "expected a list"),
    ({**FIELDS["path"], "default": [1, 2]}, "does not have the shape [2]"),
    ([], '"type": "list"'),
]


def test_a_near_miss_is_told_the_spelling(make_game):
    with pytest.raises(CellEngineError) as failure:
        make_game({f"cells/bag{at}.json": {"items": field} for at, (field, _) in enumerate(NEAR_MISSES)})
    told = {each.field.partition(".")[0]: each for each in failure.value.problems}
    for at, (_, message) in enumerate(NEAR_MISSES):
        assert message in str(told[f"bag{at}"]) and told[f"bag{at}"].line
