"""Json fields act as Python's lists and dicts do, and a copy of the world still has the same future."""

import copy
import heapq
import json
import pickle

import numpy as np
import pytest

from cellengine import CellEngineError

RUN = """
    from cellengine import System

    class Run(System):
        services = ["script"]

        def update_all(self):
            self.script(self.world)
"""


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(
        {
            "game.yaml": "{name: test, systems: [Run]}",
            "systems/run.py": RUN,
            "cells/bag.json": {"items": {"type": "json", "default": [{"n": 5}, {"n": 0}]}},
        }
    )


def two_bags(game, script=lambda a, b: None):
    world = game.new_world(services={"script": lambda world: script(*rows(world))})
    world.spawn_many(None, 2, bag={})
    return world, *rows(world)


def rows(world):
    return [world.get(entity, "bag") for entity in world.query("bag")]


MOVES = {
    "filtered": "a.items = [item for item in a.items if item['n']]",
    "sorted": "a.items = sorted(a.items, key=lambda item: item['n'])",
    "swapped": "a.items[0], a.items[1] = a.items[1], a.items[0]",
    "nested": "a.items = {'pouch': (a.items.pop(0),)}",
    "popped into another": "b.items.append(a.items.pop(0))",
    "put in, then removed": "b.items.append(p); a.items = [item for item in a.items if item is not p]",
    "swapped with another": "a.items[0], b.items[1] = b.items[1], a.items[0]",
    "whole values swapped": "a.items, b.items = b.items, a.items",
    "column swapped": "column = world.query('bag').bag.items; column[:] = column[::-1]",
    "looted": "b.items += a.items; world.remove(a.eid, 'bag')",
    "scattered back": "world.scatter([1, 2], 'bag', 'items', world.gather([1, 2], 'bag', 'items'))",
}


@pytest.mark.parametrize("move", MOVES)
def test_an_item_is_still_the_same_object(game, move):
    world, a, b = two_bags(game)
    potion = a.items[0]
    exec(MOVES[move], {"a": a, "b": b, "p": potion, "world": world})
    world.hash()
    potion["n"] = 77
    assert json.dumps(world.query("bag").bag.items.tolist()).count("77") == 1


def test_what_a_script_puts_in_stays_its_object(game):
    world, a, _ = two_bags(game)
    item, inner = {}, []
    a.items.append(item)
    item["inner"] = inner
    world.step()
    before = world.hash()
    inner.append(1)
    assert a.items[-1] is item and world.hash() != before


SHARING = [
    "x = {'n': 1}; a.items.append(x); b.items.append(x)",
    "b.items = a.items",
    "a.items = [a.items[0]] * 2",
    "a.items *= 2",
    "a.items.append(GLOBAL)",
    "b.items.clear(); heapq.heappush(b.items, a.items[-1])",
    "b.items = [{'n': 0}]; b.items[0]['held'] = a.items[-1]",
]


@pytest.mark.parametrize("sharing", SHARING)
@pytest.mark.parametrize("in_system", [False, True])
def test_an_object_in_two_places_leaves_copies_exact(game, tmp_path, sharing, in_system):
    names = {"heapq": heapq, "GLOBAL": {"n": 1}}
    todo = [sharing] if in_system else []

    def script(a, b):
        exec(todo.pop() if todo else "a.items[-1]['n'] += 1", names | {"a": a, "b": b})

    world, a, b = two_bags(game, script)
    world.step() if in_system else exec(sharing, names | {"a": a, "b": b})
    snapshot = world.snapshot()
    world.save(tmp_path / "save.json")
    loaded = game.load_world(tmp_path / "save.json", services={"script": lambda each: script(*rows(each))})
    world.step(2)
    loaded.step(2)
    expected = world.hash()
    world.restore(snapshot)
    world.step(2)
    assert world.hash() == loaded.hash() == expected
    assert not in_system or names["GLOBAL"] == {"n": 1}


def test_an_item_that_is_held_outlasts_any_number_of_snapshots(game):
    world, a, b = two_bags(game)
    potion, b.items[0]["n"] = a.items[0], 1
    for _ in range(20):
        world.snapshot()
    potion["n"] = 2
    assert (a.items[0]["n"], b.items[0]["n"]) == (2, 1)


def test_two_worlds_share_nothing(game):
    (first, a, _), (second, b, _) = two_bags(game), two_bags(game)
    a.items = b.items = [1]
    first.step()
    second.step()
    a.items.append(2)
    assert b.items == [1]


def test_a_heap_of_tuples_lasts_over_ticks_and_rollbacks(game):
    costs = [5, 1, 4, 2, 3]
    world, a, _ = two_bags(game, lambda a, b: heapq.heappush(a.items, (costs[world.tick], np.int8(7))))
    a.items = []
    for _ in costs:
        world.step()
        world.restore(world.snapshot())
    assert (3, 7) in a.items
    assert [heapq.heappop(a.items) for _ in costs] == [[cost, 7] for cost in sorted(costs)]


def test_copies_are_plain_and_apart(game):
    _, a, _ = two_bags(game)
    assert isinstance(a.items, list) and isinstance(a.items[0], dict)
    for copied in (
        copy.deepcopy(a.items),
        pickle.loads(pickle.dumps(a.items)),
        json.loads(json.dumps(a.items)),
    ):
        assert (type(copied), type(copied[0]), copied) == (list, dict, a.items)
        copied[0]["n"] = {1}
    assert copy.copy(a.items)[0] is a.items[0] == {"n": 5}


@pytest.mark.parametrize(
    ("unseen", "cause"),
    [
        ("x['bad'] = {1}", "cannot hold"),
        ("x['bad'] = float('inf')", "cannot hold"),
        ("x['bad'] = 2**64", "cannot hold"),
        ("x['bad'] = '\\ud800'", "cannot hold"),
        ("x[1] = 2", "must be text"),
        ("x['self'] = x['again'] = x", "contains itself"),
        ("x['deep'] = json.loads('[' * 63 + ']' * 63)", "more than 64 deep"),
    ],
)
def test_what_got_in_unseen_is_refused_when_the_system_ends(game, unseen, cause):
    def script(a, b):
        a.items.append(x := {})
        exec(unseen, {"x": x, "json": json})

    world, a, _ = two_bags(game, script)
    with pytest.raises(CellEngineError, match=cause) as caught:
        world.step()
    assert (caught.value.problems[0].field, a.items) == ("bag.items", [{"n": 5}, {"n": 0}])


def test_the_deepest_value_can_be_saved_and_exported(game, tmp_path):
    world, a, _ = two_bags(game)
    a.items = deepest = json.loads("[" * 64 + "]" * 64)
    with pytest.raises(CellEngineError, match="more than 64 deep"):
        a.items = [copy.deepcopy(deepest)]
    world.import_(world.export(a.eid))
    world.save(tmp_path / "save.json")
    assert rows(game.load_world(tmp_path / "save.json", services={"script": print}))[2].items == deepest


def test_a_list_that_could_be_one_each_or_one_for_all_is_refused(game):
    world, a, b = two_bags(game)
    values, ids = [["sword"], ["bow"]], [a.eid, b.eid]
    with pytest.raises(CellEngineError, match="one value for all, or one for each"):
        world.scatter(ids, "bag", "items", values)
    world.scatter(ids, "bag", "items", tuple(values))
    assert a.items == b.items == values
    world.scatter(ids, "bag", "items", np.fromiter(values, object))
    assert [a.items, b.items] == values


PATROL = """
    from dataclasses import dataclass

    from cellengine import System

    @dataclass
    class Kind:
        route: list

    ROUTE = [[1], [2], [3]]
    KINDS = {{"orc": Kind([[1], [2], [3]])}}

    class Patrol(System):
        cells = ["bag"]
        given: list[list[int]] = []
        table = {{"orc": [[1], [2], [3]]}}

        def start(self):
            self.made = [[1], [2], [3]]

        def update(self, bag):
            route = {source}
            {put}
            path.pop(0)
            path[0].append(0)
            bag.items = [*path, route]
"""


@pytest.mark.parametrize(
    "source", ["ROUTE", "KINDS['orc'].route", "self.given", "self.table['orc']", "self.made"]
)
@pytest.mark.parametrize(
    "put",
    [
        "bag.items = route; path = bag.items",
        "bag.items = list(route); path = bag.items",
        "bag.items = plan = {'steps': [(route,)]}; path = bag.items['steps'][0][0]",
        "items = bag.items; items.append(route); path = items[-1]",
        "bag.items = {}; bag.items['path'] = route; path = bag.items['path']",
    ],
)
def test_changing_a_field_leaves_the_constant_that_it_was_given(make_game, source, put):
    game = make_game(
        {
            "game.yaml": "{name: test, systems: [{system: Patrol, with: {given: [[1], [2], [3]]}}]}",
            "systems/patrol.py": PATROL.format(source=source, put=put),
            "cells/bag.json": {"items": {"type": "json", "default": []}},
        }
    )
    for world in game.new_world(), game.new_world():
        world.spawn_many(None, 2, bag={})
        snapshot = world.snapshot()
        for _ in range(2):
            world.step()
            assert [row.items for row in rows(world)] == [[[2, 0], [3], [[1], [2], [3]]]] * 2
            world.restore(snapshot)


def test_what_a_system_makes_or_takes_off_itself_stays_its_object(make_game):
    deal = """
        from cellengine import System

        class Deal(System):
            cells = ["bag"]

            def start(self):
                self.deck = [{"n": 0}, {"n": 1}]

            def update(self, bag):
                bag.items = [hand := [(0, 0)]]
                bag.items.append(card := self.deck.pop())
                card["n"] += 10
                hand.append(len({bag.items[0][0]}))
                bag.items.append({"cards": [extra := {}]})
                bag.items[-1]["cards"].append(self.deck[0] if self.deck else card)
                extra["n"] = 5
    """
    cells = {"cells/bag.json": {"items": {"type": "json"}}}
    world = make_game(
        {"game.yaml": "{name: t, systems: [Deal]}", "systems/deal.py": deal, **cells}
    ).new_world()
    world.spawn_many(None, 2, bag={})
    world.step()
    assert [row.items for row in rows(world)] == [
        [[[0, 0], 1], {"n": 11}, {"cards": [{"n": 5}, {"n": 0}]}],
        [[[0, 0], 1], {"n": 10}, {"cards": [{"n": 5}, {"n": 10}]}],
    ]


@pytest.mark.parametrize(
    "source", ["self.paths.setdefault(key, [1, 2, 3])", "unbounded(key)", "bounded(key)"]
)
def test_changing_a_field_leaves_the_cache_that_it_came_from(make_game, source):
    walk = f"""
        from functools import cache, lru_cache

        from cellengine import System

        unbounded = cache(lambda key: [1, 2, 3])
        bounded = lru_cache(2)(lambda key: [1, 2, 3])

        class Walk(System):
            cells = ["bag"]
            caches = ["paths"]

            def start(self):
                self.paths = dict()

            def update(self, bag):
                key = bag.eid // 2
                bag.items = {source}
                bag.items.pop(0)
    """
    cells = {"cells/bag.json": {"items": {"type": "json"}}}
    world = make_game(
        {"game.yaml": "{name: t, systems: [Walk]}", "systems/walk.py": walk, **cells}
    ).new_world()
    world.spawn_many(None, 6, bag={})
    world.step(2)
    assert [row.items for row in rows(world)] == [[2, 3]] * 6
