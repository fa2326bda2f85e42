"""Random programs over held arrays give what a dict of entities would, with or without gaps between them."""

import random

import numpy as np
import pytest

from cellengine import CellEngineError

FIELDS = {"x": (np.float32, -1e30, 1e30), "hp": (np.int64, 0, 255)}
ELEMENTWISE = ["a[...] = n", "a[i] = n", "a[::2][i // 2] = n", "a.fill(n)", "np.put(a, [i], n)"]
CALLS = [
    *ELEMENTWISE,
    "a += n",
    "a -= n",
    "a[a > n] -= n",
    "a[i] += n",
    "a[1:] = a[:-1]",
    "a[...] = np.maximum(a - n, 0)",
    "np.subtract(a, n, out=a, where=a >= n)",
    "np.add.at(a, [i, i], n)",
    "np.copyto(a, a - n, where=a > n)",
    "np.clip(a, 3, 50, out=a)",
    "np.random.default_rng(n).shuffle(a)",
    "np.random.RandomState(n).shuffle(a)",
    "a.sort()",
    "a[::-1].sort()",
]
STRAIGHT_TO_MEMORY = ["np.asarray(a)[...] = n", "a.flat[i] = n", "np.asarray(memoryview(a))[i] = n"]


@pytest.fixture(scope="module")
def game(make_game):
    system = """
        from cellengine import System

        class Age(System):
            cells = ["unit", "old"]

            def update(self, unit):
                unit.x += 1
    """
    return make_game(
        {
            "game.yaml": "{name: test, systems: [Age]}",
            "systems/age.py": system,
            "cells/unit.json": {"x": 0, "hp": {"type": "u8", "default": 100}},
            "cells/old.json": {},
        }
    )


class Program:
    """`truth` has the fields of each entity with the cell, and `held` has arrays with their field and ids."""

    def __init__(self, game, seed, gapped):
        self.world, self.random = game.new_world(), random.Random(seed)
        self.truth, self.held, self.saved = {}, [], None
        for number in range(8):
            self.spawn(old=number < 4)
            if gapped:
                self.world.spawn()
        self.queries = [self.world.query("unit"), self.world.query("unit", "old")]

    def spawn(self, old=False):
        fields = {"x": self.random.randrange(99), "hp": self.random.randrange(99)}
        self.truth[self.world.spawn(unit=fields, **({"old": {}} if old else {}))] = fields

    def anyone(self):
        return self.random.choice(sorted(self.truth))

    def despawn(self):
        if len(self.truth) > 4:
            entity = self.anyone()
            del self.truth[entity]
            self.random.choice([self.world.despawn, lambda one: self.world.remove(one, "unit")])(entity)

    def grow(self):
        self.world.despawn(self.world.spawn_many(None, self.random.choice([70, 300])))

    def step(self):
        self.world.step()
        for entity in self.queries[1]:
            self.truth[entity]["x"] += 1

    def roll_back(self):
        if self.saved:
            self.world.restore(self.saved[0])
            self.truth, self.saved = self.saved[1], None
        else:
            self.saved = self.world.snapshot(), {key: dict(each) for key, each in self.truth.items()}

    def hold(self):
        query, name = self.random.choice(self.queries), self.random.choice(list(FIELDS))
        array, ids = getattr(query.unit, name), query.ids.tolist()
        self.held.append((array[1:], name, ids[1:]) if self.random.random() < 0.2 else (array, name, ids))

    def drop(self):
        del self.held[: self.random.randrange(3)]

    def write_by_id(self):
        world, entity = self.world, self.anyone()
        name, value = self.random.choice(list(FIELDS)), self.random.randrange(99)
        step = value - self.truth[entity][name]
        self.random.choice(
            [
                lambda: setattr(world.get(entity, "unit"), name, value),
                lambda: world.add(entity, "unit", **{name: value}),
                lambda: world.scatter([entity], "unit", name, value),
                lambda: world.scatter_add([entity], "unit", name, step),
            ]
        )()
        self.truth[entity][name] = value

    def assign_field(self):
        query, name = self.random.choice(self.queries), self.random.choice(list(FIELDS))
        setattr(query.unit, name, np.arange(len(query)))
        for value, entity in enumerate(query):
            self.truth[entity][name] = value

    def call(self):
        array, name, ids = self.random.choice(self.held) if self.held else (None, "", [])
        if not ids:
            return
        text = self.random.choice(
            (CALLS if self.truth.keys() >= set(ids) else ELEMENTWISE) + STRAIGHT_TO_MEMORY
        )
        kind, low, high = FIELDS[name]
        model = np.array([self.truth.get(entity, {name: 0})[name] for entity in ids], kind)
        names = {"np": np, "n": self.random.randrange(99), "i": self.random.randrange(len(ids))}
        exec(text, {**names, "a": model})
        if not low <= model.min() <= model.max() <= high:
            with pytest.raises(CellEngineError, match="out of range"):
                exec(text, {**names, "a": array})
            return
        exec(text, {**names, "a": array})
        for entity, value in zip(ids, model.tolist(), strict=True):
            self.truth.get(entity, {})[name] = value
        if text in STRAIGHT_TO_MEMORY or type(array) is np.ndarray:
            # Nothing can see such a write happen, so other arrays show it from the next use of the field.
            getattr(self.queries[0].unit, name)

    def compare(self):
        world, name, ids = self.world, self.random.choice(list(FIELDS)), sorted(self.truth)
        read = self.random.choice(
            [
                lambda: [getattr(world.get(entity, "unit"), name) for entity in ids],
                lambda: world.gather(ids, "unit", name).tolist(),
            ]
        )
        assert read() == [self.truth[entity][name] for entity in ids]

    def compare_held(self):
        for array, name, ids in self.held:
            for entity, value in zip(ids, array.tolist(), strict=True):
                assert value == self.truth.get(entity, {name: value})[name]

    def run(self):
        moves = [self.spawn, self.despawn, self.grow, self.step, self.roll_back, self.drop, self.assign_field]
        moves += 2 * [self.hold, self.write_by_id, self.compare, self.compare_held] + 6 * [self.call]
        for _ in range(60):
            self.random.choice(moves)()
        self.compare_held()
        self.compare()


@pytest.mark.parametrize("gapped", [False, True])
def test_random_programs_agree_with_a_model(game, gapped, at_most):
    for seed in range(at_most(100)):
        Program(game, seed, gapped).run()
