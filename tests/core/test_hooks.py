"""What `Hooks` promises a plugin."""

from contextlib import contextmanager

import numpy as np
import pytest

from cellengine import CellEngineError, Hooks

TICK = ["before_tick", "begin_tick", "before_systems", "after_systems", "after_tick"]
CHANGES = ["after_spawn", "before_despawn", "after_add", "before_remove"]
TREE = {"prefabs/knight.yaml": "cells: {health: {}}\nchildren: [{name: hat}]"}
WATCH = """
    class Watch(System):
        cells = ["health"]
        services = ["log"]
        def on_enter(self, eid):
            self.log.append(("on_enter", [eid]))
        def on_exit(self, eid):
            self.log.append(("on_exit", [eid]))
"""
CHURN = """
    class Churn(System):
        cells = ["health"]
        def update(self, health):
            self.add(self.spawn("knight"), "frozen")
            self.remove("frozen")
            if health.hp < 50:
                self.despawn()
"""


def logging(log, moments, **members):
    """Hooks that append each call of these methods to `log`."""

    def method(name):
        return lambda self, *given: log.append((name, *(np.asarray(each).tolist() for each in given)))

    return type("Logging", (Hooks,), {name: method(name) for name in moments} | members)()


def test_a_tick_calls_each_moment_in_order_and_hooks_in_the_order_added(game_with):
    log = []
    source = "class Note(System):\n services = ['log']\n def update(self): self.log.append(('system',))"
    world = game_with("[Note]", source).new_world(services={"log": log})
    first = logging(log, ["check_state", *TICK])
    world.hooks.add(first, logging(log, [], after_tick=lambda self: log.append((world.tick, world.hash()))))
    world.step()
    names = ["check_state", *TICK[:3], "system", *TICK[3:]]
    assert log == [*((name,) for name in names), (1, world.hash())]
    log.clear()
    world.hooks.remove(first, None)
    world.step()
    assert [entry[0] for entry in log] == ["system", 2]


@pytest.mark.parametrize("moment", TICK)
def test_only_a_failure_inside_the_tick_interrupts_the_world(game_with, moment):
    world = game_with("[]", "").new_world()
    world.hooks.add(logging([], [], **{moment: lambda self: 1 / 0}))
    with pytest.raises(ZeroDivisionError):
        world.step(3)
    assert (world.interrupted, world.tick) == (moment in TICK[1:4], moment == "after_tick")
    assert world.schedule.ticks_left == 1


def test_a_restore_is_told_as_a_whole_and_a_rollback_only_resumes(game_with):
    world, log = game_with("[]", "").new_world(), []
    before = world.snapshot()
    world.spawn(health={})
    world.hooks.add(logging(log, ["before_replace", "resume", "after_replace", *CHANGES]))
    world.restore(before)
    world.roll_back(before)
    assert log == [("before_replace",), ("resume",), ("after_replace",), ("resume",)]


def test_check_state_can_refuse_a_step_a_save_and_a_snapshot(game_with, tmp_path):
    world = game_with("[]", "").new_world()
    world.hooks.add(logging([], [], check_state=lambda self: world.get(7, "health")))
    for action in (world.step, world.snapshot, lambda: world.save(tmp_path / "s.json")):
        with pytest.raises(CellEngineError, match="7"):
            action()
    assert not world.interrupted and not (tmp_path / "s.json").exists()


def test_only_hooks_can_be_added(game_with):
    with pytest.raises(CellEngineError, match="not a Hooks object"):
        game_with("[]", "").new_world().hooks.add(Hooks)


def test_plugins_hear_of_a_spawn_before_systems_and_of_a_despawn_after(game_with):
    log = []
    world = game_with("[Watch]", WATCH, **TREE).new_world(services={"log": log})
    world.hooks.add(logging(log, CHANGES))
    knight = world.spawn("knight")
    (hat,) = world.children(knight).tolist()
    world.add([hat, knight, hat], "frozen")
    world.add(knight, "health", hp=1)
    world.remove([knight, hat], "health")
    world.remove(knight, "health")
    world.add(hat, "health")
    world.despawn(knight)
    assert log == [
        ("after_spawn", [knight, hat]),
        ("on_enter", [knight]),
        ("after_add", [knight, hat], "frozen"),
        ("after_add", [knight], "health"),
        ("on_exit", [knight]),
        ("before_remove", [knight], "health"),
        ("after_add", [hat], "health"),
        ("on_enter", [hat]),
        ("on_exit", [hat]),
        ("before_despawn", [knight, hat]),
    ]


def test_every_way_of_spawning_is_told_and_a_watched_cell_narrows_it(game_with):
    world, log = game_with("[]", "", **TREE).new_world(), []
    world.despawn(world.spawn(health={}, frozen={}))
    world.hooks.add(logging(log, CHANGES, watched_cell="health"))
    world.despawn(world.spawn(frozen={}))
    one, many = world.spawn(health={"hp": 1}), world.spawn_many("knight", 2).tolist()
    world.add(one, "frozen")
    copies = world.import_(world.export(one)).tolist()
    scene = world.switch_scene("knight")
    spawned = [("after_spawn", ids) for ids in ([one], many, copies)]
    assert log == [*spawned, ("before_despawn", [one, *many, *copies]), ("after_spawn", [scene])]


def test_a_refused_spawn_goes_unheard_with_its_children(game_with):
    log = []
    world = game_with("[Watch]", WATCH, **TREE).new_world(services={"log": log})
    weak = {"refuse_spawn": lambda self, ids: world.gather(ids, "health", "hp") < 5}
    world.hooks.add(logging(log, CHANGES, watched_cell="health", **weak))
    knights = world.spawn_many("knight", 3, health={"hp": [1, 9, 2]})
    assert not world.alive(world.spawn(health={"hp": 0}))
    assert (world.alive(knights).tolist(), len(world)) == ([False, True, False], 2)
    assert log == [("after_spawn", [knights[1]]), ("on_enter", [knights[1]])]


def test_a_pool_does_not_count_what_a_later_hook_refuses(game_with):
    world = game_with("[]", "", **{"prefabs/orc.yaml": "pool: {limit: 2}"}).new_world()
    world.hooks.add(logging([], [], refuse_spawn=lambda self, ids: ids % 2 == 1))
    assert world.alive(world.spawn_many("orc", 6)).tolist() == [False, True, False, True, False, False]
    assert (world.pool("orc").spawned, world.pool("orc").refused) == (2, 1)


def test_a_refused_despawn_stays_unless_its_parent_goes(game_with):
    world = game_with("[]", "", **TREE).new_world()
    world.hooks.add(logging([], [], refuse_despawn=lambda self, ids: True, watched_cell="frozen"))
    knight, alone, other = world.spawn("knight"), world.spawn(frozen={}), world.spawn()
    world.add(hat := world.find("hat"), "frozen")
    world.despawn(alone)
    world.despawn([hat, other])
    assert world.alive([alone, hat, other]).tolist() == [True, True, False]
    world.despawn(knight)
    assert not world.alive(hat)


def test_a_change_that_a_hook_asks_for_waits_for_the_next_round(game_with):
    world, log = game_with("[]", "").new_world(), []
    freeze = {
        "after_spawn": lambda self, ids: (world.add(ids, "frozen"), log.append(world.has(ids[0], "frozen")))
    }
    world.hooks.add(logging(log, ["after_add", "after_changes", "discard_changes"], **freeze))
    entity = world.spawn()
    assert log == [False, ("after_changes",), ("after_add", [entity], "frozen"), ("after_changes",)]
    world.hooks.add(logging([], [], after_spawn=lambda self, ids: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        world.spawn()
    assert log[4:] == [False, ("discard_changes",)]


@pytest.mark.parametrize(
    ("members", "in_order"),
    [({}, True), ({"watched_cell": "frozen"}, True), ({"allows_bulk": lambda self, commands: True}, False)],
)
def test_a_compiled_system_gives_the_same_calls_unless_bulk_is_allowed(
    game_with, monkeypatch, members, in_order
):
    logs, hashes = {"1": [], "0": []}, set()
    for jit, log in logs.items():
        monkeypatch.setenv("CELLENGINE_JIT", jit)
        world = game_with("[Churn]", CHURN, **TREE).new_world()
        world.spawn_many(None, 3, health={"hp": [1, 99, 2]}, frozen={})
        world.hooks.add(logging(log, CHANGES, **members))
        world.step()
        assert world.systems[0].mode == {"1": "compiled", "0": "python"}[jit]
        hashes.add(world.hash())
    assert len(hashes) == 1 and (logs["1"] == logs["0"]) == in_order
    each_entity = [sorted((call[0], entity) for call in log for entity in call[1]) for log in logs.values()]
    assert each_entity[0] == each_entity[1] != []


def test_around_call_wraps_hooks_but_not_update(game_with):
    log = []
    world = game_with("[Watch]", WATCH + "        def update(self, health): pass").new_world(
        services={"log": log}
    )

    @contextmanager
    def around_call(self, runner):
        log.append(runner.system)
        yield
        log.append("done")

    world.hooks.add(logging(log, [], around_call=around_call))
    entity = world.spawn(health={})
    world.step()
    assert log == [world.system("Watch"), ("on_enter", [entity]), "done"]


def test_a_system_can_be_removed_from_a_running_world_and_added_again(game_with):
    log = []
    game = game_with("[Watch]", WATCH)
    world = game.new_world(services={"log": log})
    world.schedule.remove_system(world.schedule.runners[0])
    world.spawn(health={})
    assert (log, world.systems) == ([], ())
    world.schedule.add_system(*game.definitions[0]).start()
    entity = world.spawn(health={})
    assert log == [("on_enter", [entity])]


def test_a_service_inside_an_attribute_is_kept_by_name_and_an_equal_list_by_value(game_with):
    source = """
        class Keep(System):
            services = ["log"]
            def update(self):
                self.lists = [[], self.log, self.world.input]
    """
    log = []
    world = game_with("[Keep]", source).new_world(services={"log": log})
    world.step()
    before = world.snapshot()
    log.append(1)
    world.step()
    world.restore(before)
    plain, service, controls = world.system("Keep").lists
    assert (plain, log) == ([], [1]) and service is log and controls is world.input


def test_a_scene_switch_leaves_what_a_hook_refuses_to_despawn(game_with):
    world = game_with("[]", "", **TREE).new_world()
    world.hooks.add(logging([], [], refuse_despawn=lambda self, ids: True, watched_cell="frozen"))
    kept, gone = world.spawn(frozen={}), world.spawn()
    assert world.alive([kept, gone, world.switch_scene("knight")]).tolist() == [True, False, True]


def test_a_pool_does_not_count_as_recycled_what_a_hook_keeps(game_with):
    world = game_with("[]", "", **{"prefabs/orc.yaml": "pool: {limit: 2, when_full: recycle}"}).new_world()
    world.hooks.add(logging([], [], refuse_despawn=lambda self, ids: True, watched_cell="frozen"))
    world.spawn("orc", frozen={})
    world.spawn_many("orc", 3)
    stats = world.pool("orc")
    assert (stats.live, stats.peak, stats.spawned, stats.recycled) == (3, 3, 4, 1)


BREED = """
    class Breed(System):
        cells = ["health"]
        def update(self, health):
            self.spawn("orc")
            if health.hp < 50:
                self.despawn()
"""
ORCS = {"prefabs/orc.yaml": "pool: {limit: 5}\ncells: {health: {hp: 1}}"}


@pytest.mark.parametrize("refused", [(), (4,)])
def test_a_pool_admits_the_same_however_it_is_asked(game_with, monkeypatch, refused):
    """One by one before they are built, through the hook, and in bulk."""
    hashes = set()
    for jit, with_hook in [("1", True), ("0", True), *([] if refused else [("0", False), ("1", False)])]:
        monkeypatch.setenv("CELLENGINE_JIT", jit)
        world = game_with("[Breed]", BREED, **ORCS).new_world()
        world.spawn_many(None, 3, health={"hp": 99})
        if with_hook:
            refuse = {"refuse_spawn": lambda self, ids: np.isin(ids, [*refused, *np.add(refused, 3)])}
            world.hooks.add(logging([], [], allows_bulk=lambda self, commands: True, **refuse))
        world.step(4)
        assert world.pool("orc").refused
        hashes.add(world.hash())
    assert len(hashes) == 1
