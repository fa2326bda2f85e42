"""The store agrees with a dictionary under random operations."""

import copy

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import cellengine

DEFAULTS = {"health": {"hp": 100}, "ai": {"label": "nobody"}, "frozen": {}}
cells = st.sampled_from(list(DEFAULTS))
picks = st.integers(0, 10**6)
several = st.lists(picks, max_size=6)
QUERIES = [
    ((), {}),
    (("health",), {"without": ["frozen"]}),
    (("ai", "health"), {}),
    ((), {"any_of": ["ai", "frozen"]}),
]


def fields(cell, number):
    return {"health": {"hp": number}, "ai": {"label": f"text {number}"}, "frozen": {}}[cell]


class Model(RuleBasedStateMachine):
    def __init__(self, game):
        super().__init__()
        self.world = game.new_world()
        self.queries = [self.world.query(*names, **more) for names, more in QUERIES]
        self.cells, self.parents, self.ever = {}, {}, [cellengine.NO_ENTITY]
        self.saved = None

    def pick(self, number):
        return self.ever[number % len(self.ever)]

    def born(self, entity, cells):
        assert entity not in self.ever and 0 < entity < 2**53
        self.ever.append(entity)
        self.cells[entity] = cells

    def family(self, entity):
        return [
            entity,
            *(e for child, parent in self.parents.items() if parent == entity for e in self.family(child)),
        ]

    @rule(names=st.sets(cells))
    def spawn(self, names):
        self.born(
            self.world.spawn(**{name: {} for name in sorted(names)}),
            {name: dict(DEFAULTS[name]) for name in names},
        )

    @rule(count=st.sampled_from([0, 1, 3, 70]))
    def spawn_many(self, count):
        for hp, entity in enumerate(self.world.spawn_many(None, count, health={"hp": range(count)}).tolist()):
            self.born(entity, {"health": {"hp": hp}})

    def apply(self, method, numbers, *args, **values):
        """Call with one id or with an array, and return the living among them."""
        ids = [self.pick(number) for number in numbers]
        method(ids[0] if len(ids) == 1 else np.array(ids, np.int64), *args, **values)
        return [entity for entity in ids if entity in self.cells]

    @rule(numbers=several)
    def despawn(self, numbers):
        for entity in [e for root in self.apply(self.world.despawn, numbers) for e in self.family(root)]:
            self.cells.pop(entity, None)
            self.parents.pop(entity, None)

    @rule(numbers=several, cell=cells, value=st.none() | picks)
    def add(self, numbers, cell, value):
        given = {} if value is None else fields(cell, value)
        for entity in self.apply(self.world.add, numbers, cell, **given):
            self.cells[entity].setdefault(cell, dict(DEFAULTS[cell])).update(given)

    @rule(numbers=several, cell=cells)
    def remove(self, numbers, cell):
        for entity in self.apply(self.world.remove, numbers, cell):
            self.cells[entity].pop(cell, None)

    @rule(amount=st.integers(0, 9))
    def write_through_a_query(self, amount):
        self.queries[1].health.hp += amount
        for held in self.cells.values():
            if "health" in held and "frozen" not in held:
                held["health"]["hp"] += amount

    @rule(child=picks, parent=picks)
    def reparent(self, child, parent):
        child, parent = self.pick(child), self.pick(parent)
        if (parent and parent not in self.cells) or (child in self.cells and parent in self.family(child)):
            with pytest.raises(cellengine.CellEngineError):
                self.world.set_parent(child, parent)
        else:
            self.world.set_parent(child, parent)
            if child in self.cells:
                self.parents[child] = parent

    @rule(numbers=several)
    def remove_node(self, numbers):
        for entity in self.apply(self.world.remove, numbers, "node"):
            self.parents.pop(entity, None)

    @rule()
    def roll_back(self):
        if self.saved:
            self.world.restore(self.saved[0])
            self.cells, self.parents, self.ever = self.saved[1]
            self.saved = None
        else:
            self.saved = self.world.snapshot(), copy.deepcopy((self.cells, self.parents, self.ever))

    @invariant()
    def agrees(self):
        world = self.world
        assert len(world) == len(self.cells)
        assert world.alive(self.ever).tolist() == [entity in self.cells for entity in self.ever]
        for cell, defaults in DEFAULTS.items():
            holders = [entity for entity in self.ever if cell in self.cells.get(entity, ())]
            assert np.array(self.ever)[world.has(self.ever, cell)].tolist() == holders
            for name in defaults:
                assert world.gather(holders, cell, name).tolist() == [
                    self.cells[e][cell][name] for e in holders
                ]
        for query, (names, more) in zip(self.queries, QUERIES, strict=True):
            expected = [
                entity
                for entity, held in self.cells.items()
                if held.keys() >= set(names)
                and held.keys().isdisjoint(more.get("without", ()))
                and ("any_of" not in more or held.keys() & set(more["any_of"]))
            ]
            assert list(query) == sorted(expected, key=lambda entity: entity % 2**32)
        for parent in set(self.parents.values()) - {cellengine.NO_ENTITY}:
            assert set(world.children(parent)) == {
                child for child, its in self.parents.items() if its == parent
            }


def test_the_store_agrees_with_a_dictionary(game, at_most):
    effort = settings(max_examples=at_most(60), stateful_step_count=40)
    run_state_machine_as_test(lambda: Model(game), settings=effort)
