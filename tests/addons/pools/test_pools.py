import numpy as np
import pytest

from cellengine import CellEngineError, Hooks, PoolStats

PREFABS = {
    "prefabs/shot.yaml": "pool: {limit: 20, when_full: recycle}\ncells: {health: {}}",
    "prefabs/orc.yaml": "pool: {limit: 12}\ncells: {health: {}}",
    "prefabs/chief.yaml": "prefab: orc\nchildren: [{name: hat}]",
    "prefabs/camp.yaml": "children: [{prefab: orc, count: 5}]",
    "prefabs/cart.yaml": "pool: {limit: 2}\nchildren: [{prefab: orc, count: 2}, {prefab: shot}]",
}
WATCH = """
    class Watch(System):
        cells = ["health"]
        resources = ["log"]
        def on_enter(self, eid):
            self.log.lines.append(eid)
        def on_exit(self, eid):
            self.log.lines.append(-eid)
"""


def test_a_full_pool_refuses_unheard_and_a_despawn_makes_room(game_with):
    world = game_with("[Watch]", WATCH, **PREFABS).new_world()
    orcs = world.spawn_many("orc", 13)
    assert not world.alive(world.spawn("chief")) and len(world) == 12
    assert world.resource("log").lines == orcs[:12].tolist()
    world.despawn(orcs[3])
    assert world.alive(world.spawn("chief"))
    assert world.pool("chief") == PoolStats(limit=12, live=12, peak=12, spawned=13, refused=2, recycled=0)


def test_recycling_goes_by_age_and_not_by_slot(game_with):
    world = game_with("[]", "", **PREFABS).new_world()
    shots = world.spawn_many("shot", 20).tolist()
    world.despawn(shots.pop(0))
    for count in (1, 1, 7, 30, 1):
        shots += world.spawn_many("shot", count).tolist() if count > 1 else [world.spawn("shot")]
        assert set(world.query("health")) == set(shots[-20:])
    assert world.pool("shot") == PoolStats(limit=20, live=20, peak=20, spawned=60, refused=0, recycled=39)


def test_members_inside_trees_and_imports_count(game_with):
    world = game_with("[]", "", **PREFABS).new_world()
    carts = world.spawn_many("cart", 3)
    assert world.alive(carts).tolist() == [True, True, False]
    assert [world.pool(name).live for name in ("cart", "orc", "shot")] == [2, 4, 2]
    camps = world.spawn_many("camp", 2)
    assert [len(world.children(camp)) for camp in camps] == [5, 3]
    assert len(world.children(world.import_(world.export(camps[0]))[0])) == 0


CHURN = """
    class Churn(System):
        cells = ["health"]
        compiled = True
        def update(self, health):
            if self.random() < 0.3:
                self.spawn("orc", health={"hp": self.tick})
            if self.random() < 0.25:
                self.despawn()
            if self.random() < 0.4:
                self.add(self.spawn("shot"), "frozen")
            if self.random() < 0.3:
                self.spawn("chief")
            if self.random() < 0.1:
                EXTRA
"""


@pytest.mark.parametrize(
    ("systems", "extra", "bulk"),
    [
        ("[Churn]", 'self.spawn("shot", health={"hp": 1})', True),
        ("[Churn]", 'self.spawn("cart"), self.spawn("camp")', False),
        ("[Churn]", 'self.despawn(self.spawn("orc"))', False),
        ("[Churn]", 'self.add("pool_member", pool="orc")', False),
        ("[Churn]", 'self.despawn(self.world.get(self.eid, "health").hp * 2**64 % 7)', None),
        ("[Churn, Watch]", "pass", False),
    ],
)
def test_compiled_and_python_agree_through_saves(game_with, monkeypatch, tmp_path, systems, extra, bulk):
    hashes, sizes = [], []

    class Sizes(Hooks):
        def after_spawn(self, entities):
            sizes.append(int(world.has(entities, "health").sum()) if len(entities) < 3 else 0)

        def allows_bulk(self, commands):
            return True

    for jit in "10":
        monkeypatch.setenv("CELLENGINE_JIT", jit)
        game = game_with(systems, CHURN.replace("EXTRA", extra) + WATCH, **PREFABS)
        world = game.new_world()
        world.spawn_many("orc", 10)
        world.hooks.add(Sizes())
        world.step(15)
        if jit == "1":
            world.save(tmp_path / "s.json")
            world = game.load_world(tmp_path / "s.json")
            assert bulk is None or bulk == (2 in sizes)  # Only in bulk do two orcs come at once.
        world.step(15)
        assert world.pool("orc").refused and world.pool("shot").recycled and world.pool("shot").live <= 20
        hashes.append(world.hash())
    assert hashes[0] == hashes[1]


VOLLEY = """
    class Volley(System):
        cells = ["health"]
        compiled = True
        def update(self, health):
            if self.random() < 0.3:
                self.spawn("shot", health={"hp": self.tick})
            if self.random() < 0.1:
                self.despawn(self.spawn("shot"))
            if self.random() < 0.05:
                self.spawn("orc")
            if self.random() < 0.02:
                self.spawn("shot", pool_member={"pool": "orc"})
"""


def test_compiled_spawns_that_only_their_pool_sees_are_counted_and_aged(game_with, monkeypatch):
    histories = []
    for jit in "10":
        monkeypatch.setenv("CELLENGINE_JIT", jit)
        world = game_with("[Volley]", VOLLEY, **PREFABS).new_world()
        world.spawn_many("orc", 5)
        histories.append(history := [])
        for _ in range(30):
            world.step()
            history.append((world.pool("shot"), world.pool("orc"), world.hash()))
        assert world.pool("shot").recycled > 50 and world.pool("orc").refused
    assert histories[0] == histories[1]


def test_a_system_that_raises_leaves_no_trace_in_the_figures(game_with):
    source = """
        class Fail(System):
            def update(self):
                self.spawn("orc")
                raise KeyError
    """
    world = game_with("[Fail]", source, **PREFABS).new_world()
    with pytest.raises(KeyError):
        world.step()
    assert world.pool("orc").spawned == 0


@pytest.mark.parametrize(("every", "ticks", "steps"), [(1, 9, 9), (4, 8, 5), (1, 0, 1)])
def test_lifetimes_are_in_ticks(game_with, either_way, every, ticks, steps):
    world = game_with(f"[{{system: Expire, every: {every}}}]", "").new_world()
    entity = world.spawn(time_to_live={"ticks": ticks})
    world.step(steps - 1)
    assert world.alive(entity)
    world.step()
    assert not world.alive(entity)


@pytest.mark.parametrize("pool", ["", "pool: {limit: 900}", "pool: {limit: 900, when_full: recycle}"])
def test_steady_churn_grows_neither_memory_nor_the_range_of_slots(game_with, pool):
    source = """
        class Fire(System):
            cells = ["frozen"]
            def update(self):
                self.spawn("spark", time_to_live={"ticks": 1 + int(self.random() * 20)})
    """
    files = {"prefabs/spark.yaml": f"{pool}\ncells: {{time_to_live: {{}}, transform: {{}}}}"}
    world = game_with("[Fire, Expire]", source, **files).new_world()
    world.spawn_many(None, 100, frozen={})
    store, most = world.store, 0

    def sizes():
        columns = (column for table in store.tables.values() for column in table.columns.values())
        return sum(column.data.nbytes for column in columns), store.capacity, len(store.strings.texts)

    world.step(50)
    before = sizes()
    for _ in range(600):
        world.step()
        most = max(most, len(world))
    assert sizes() == before
    assert store.extent <= most + 250 < 1500
    assert np.ptp(world.query("time_to_live").ids >> 32) > 20  # Slots were reused, many times.


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pool: 5", "limit: 100"),
        ("pool: {when_full: recycle}", "no limit"),
        ("pool: {limit: 0}", "pool.limit"),
        ("pool: {limit: 2, when_full: recycel}", 'Did you mean "recycle"'),
        ("children: [{pool: {limit: 2}}]", "only the root"),
    ],
)
def test_a_wrong_pool_is_one_problem(make_game, text, message):
    with pytest.raises(CellEngineError, match=message) as failure:
        make_game({"prefabs/a.yaml": text})
    assert [problem.line for problem in failure.value.problems] == [1]


def test_only_a_pooled_prefab_has_figures(game_with):
    with pytest.raises(CellEngineError, match="not a prefab with a pool"):
        game_with("[]", "", **PREFABS).new_world().pool("camp")
