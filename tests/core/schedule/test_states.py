import textwrap

import pytest

import cellengine
from cellengine import CellEngineError

LOG = {"$kind": "resource", "lines": {"type": "json", "default": []}}
NOTE = """
    class Note(System):
        resources = ["log", "game_state"]
        tag: str = ""
        def update(self):
            self.log.lines.append(f"{self.tag} runs")
        def on_state_enter(self, state):
            self.log.lines.append(f"{self.tag} enters {state} from {self.game_state.previous}")
        def on_state_exit(self, state):
            self.log.lines.append(f"{self.tag} leaves {state}")
"""
AI = {"state": {"type": "enum", "values": ["idle", "chase"], "timed": True}, "seen": {"type": "i64"}}


@pytest.fixture
def game(make_game):
    def make(config, source="", files=None):
        code = "from cellengine import System\n" + textwrap.dedent(source)
        base = {"game.yaml": f"name: t\n{config}", "systems/all.py": code, "cells/log.json": LOG}
        return make_game({**base, "cells/ai.json": {"hp": 1}, **(files or {})})

    return make


def drain(world):
    log = world.resource("log")
    lines, log.lines = list(log.lines), []
    return lines


def test_states_decide_what_runs_and_hooks_run_in_order(game):
    config = "states: [menu, playing]\nsystems: [{system: Note, states: playing, with: {tag: p}}, Note]"
    world = game(config, NOTE).new_world()
    world.step()
    assert drain(world) == [" enters menu from menu", " runs"]
    world.resource("game_state").next = "playing"
    assert world.resource("game_state").current == "menu"
    world.step()
    assert drain(world) == [
        " leaves menu",
        "p enters playing from menu",
        " enters playing from menu",
        "p runs",
        " runs",
    ]
    assert world.resource("game_state").ticks == 1


def test_states_need_no_list_and_apply_to_draw_systems(game):
    source = """
        class Think(System):
            range: int = 0
            def update(self): pass
    """
    config = """systems: [{system: Think, every: 4, states: [playing], with: {range: 200}}]
draw: [{system: Think, states: [paused]}]"""
    world = game(config, source).new_world()
    for state, runs in (("playing", [2, 0]), ("paused", [2, 1])):
        world.resource("game_state").next = state
        world.step(8)
        world.draw()
        assert [each.runs for each in world.systems] == runs


def test_a_game_without_states_or_pools_has_no_more_resources(game):
    assert not {"game_state", "pool_counts"} & game("").cells.keys()


def test_a_change_from_update_waits_for_the_end_of_the_tick(game, either_way):
    source = """
        class Die(System):
            cells = ["ai"]
            resources = ["game_state"]
            compiled = True
            def update(self, ai):
                self.game_state.next = "over"
    """
    config = "states: [playing, over]\nsystems: [Die, {system: Note, states: [playing]}]"
    world = game(config, textwrap.dedent(source) + textwrap.dedent(NOTE)).new_world()
    world.spawn(ai={})
    drain(world)
    world.step()
    assert (drain(world), world.resource("game_state").current) == ([" runs", " leaves playing"], "over")


def test_saves_and_snapshots_keep_the_state_and_a_pending_change(game, tmp_path):
    loaded = game("states: [a, b, c]\nsystems: [{system: Note, states: [b]}]", NOTE)
    world = loaded.new_world(resources={"game_state": {"current": "b"}})
    world.step()
    plain = world.snapshot()
    world.resource("game_state").next = "c"
    world.save(tmp_path / "s.json")
    world.step(2)
    other = loaded.load_world(tmp_path / "s.json")
    other.step(2)
    assert other.hash() == world.hash()
    world.restore(plain)
    world.step()
    assert drain(world) == [" enters b from b", " runs", " runs"]


def test_a_system_that_is_left_out_is_sent_no_events(game):
    source = """
        class Hear(System):
            resources = ["log"]
            def update(self):
                self.log.lines.append(len(self.read("ping")))
    """
    files = {"cells/ping.json": {"$kind": "event"}}
    world = game("states: [a, b]\nsystems: [{system: Hear, states: [b]}]", source, files).new_world()
    world.emit("ping")
    world.resource("game_state").next = "b"
    world.step()
    world.emit("ping")
    world.step()
    assert drain(world) == [0, 1]


def test_writing_current_and_endless_hooks_are_errors(game):
    source = """
        class Flip(System):
            resources = ["game_state"]
            def on_state_enter(self, state):
                self.game_state.next = {"a": "a", "b": "c", "c": "b"}[state]
    """
    world = game("states: [a, b, c]\nsystems: [Flip]", source).new_world()
    world.resource("game_state").current = "b"
    with pytest.raises(CellEngineError, match=r'Write game_state\.next = "b"'):
        world.step()
    world.resource("game_state").next = "b"
    with pytest.raises(CellEngineError, match="100 times"):
        world.step()


@pytest.mark.parametrize(
    ("config", "files", "message"),
    [
        ("states: [playing]\nsystems: [{system: Hook, states: [plaing]}]", {}, 'Did you mean "playing"'),
        ("states: [a, a]", {}, "listed twice"),
        ("systems: [Hook]", {}, "would never run"),
        ("states: [a]\ndraw: [Hook]", {}, "a draw system cannot have this hook"),
        ("states: [a]", {"cells/game_state.json": {"level": 1}}, "Rename this file"),
        ("", {"cells/ai.json": {"hp": {"type": "i32", "timed": True}}}, "is for an enum"),
        ("", {"cells/ai.json": {**AI, "state_ticks": 0}}, "adds a field of this name"),
    ],
)
def test_mistakes_are_named(game, config, files, message):
    with pytest.raises(CellEngineError, match=message):
        game(config, "class Hook(System):\n    def on_state_enter(self): pass", files)


def test_a_scene_switch_keeps_the_persistent_and_their_children(game):
    world = game("", files={"prefabs/cave.yaml": "children: [{name: bat}]"}).new_world()
    old = world.spawn("cave")
    hero = world.spawn(persistent={}, node={"parent": world.find("bat")})
    sword, stray = world.spawn(node={"parent": hero}), world.spawn()
    new = world.switch_scene("cave", transform={"x": 2})
    assert world.alive([old, stray, hero, sword, new]).tolist() == [False, False, True, True, True]
    assert (len(world), world.get(hero, "node").parent, world.children(hero).tolist()) == (4, 0, [sword])
    with pytest.raises(CellEngineError, match="cave"):
        world.switch_scene("cav")
    assert world.alive(new)
    assert (world.switch_scene(None), len(world)) == (cellengine.NO_ENTITY, 2)


def test_a_scene_may_be_a_map_with_pooled_objects(game):
    orcs = [{"id": n, "type": "orc", "name": "", "x": n, "y": 0, "width": 0, "height": 0} for n in (1, 2, 3)]
    layer = {"type": "objectgroup", "id": 1, "name": "foes", "objects": orcs}
    sizes = {"width": 1, "height": 1, "tilewidth": 8, "tileheight": 8}
    level = {"type": "map", "orientation": "orthogonal", **sizes, "tilesets": [], "layers": [layer]}
    world = game("", files={"assets/level.tmj": level, "prefabs/orc.yaml": "pool: {limit: 2}"}).new_world()
    first, second = world.switch_scene("level"), world.switch_scene("level")
    assert not world.alive(first) and world.has(second, "tile_map")
    assert (world.pool("orc").live, world.pool("orc").refused) == (2, 2)


def test_a_scene_switch_is_in_order_and_takes_what_hooks_leave(game):
    source = """
        class Graves(System):
            cells = ["ai"]
            def on_exit(self):
                self.spawn(node={"name": "grave"})
            def update_all(self, ai):
                self.spawn(node={"name": "before"})
                self.world.switch_scene("orc")
                self.spawn(node={"name": "after"})
    """
    files = {"prefabs/orc.yaml": "name: orc\npool: {limit: 1}\ncells: {ai: {}}"}
    world = game("start: orc\nsystems: [Graves]", source, files).new_world()
    world.step(20)
    assert sorted(world.query("node").node.name) == ["after", "orc"]
    assert world.pool("orc").spawned == 21 and world.store.extent < 10


@pytest.mark.parametrize(
    "write",
    [
        "def update(self, ai): ai.state = 'chase'",
        "def update(self, ai): self.add('ai', state='chase')",
        "def update_all(self, ai): ai.state[ai.state == 'idle'] = 'chase'",
    ],
)
def test_time_in_state_restarts_however_the_field_is_written(game, either_way, write, tmp_path):
    source = f"""
        class Write(System):
            cells = ["ai"]
            {write}
        class Read(System):
            cells = ["ai"]
            compiled = True
            def update(self, ai):
                ai.seen = ai.state_ticks if ai.state == ai.state_counted else -1
    """
    config = "systems: [{system: Write, every: 10}, Read, TimeInState]"
    loaded = game(config, source, {"cells/ai.json": AI})
    world = loaded.new_world()
    world.step()
    entity, _, _ = world.spawn(ai={}), world.spawn(), world.spawn(ai={})
    ai = world.get(entity, "ai")
    world.step(9)
    assert (ai.state, ai.seen) == ("idle", 8)
    world.step()
    assert (ai.state, ai.seen) == ("chase", 0)
    world.step(12)
    assert ai.seen == 12
    ai.state = "idle"
    world.save(tmp_path / "s.json")
    other = loaded.load_world(tmp_path / "s.json")
    world.step(2), other.step(2)
    assert (ai.seen, other.hash()) == (1, world.hash())


def test_a_resource_can_be_timed_and_renamed(game, tmp_path):
    config, field = "systems: [{system: TimeInState, every: 2}]", AI["state"]
    world = game(config, files={"cells/wave.json": {"$kind": "resource", "phase": field}}).new_world()
    world.resource("wave").phase = "chase"
    world.step(6)
    world.save(tmp_path / "s.json")
    files = {"cells/wave.json": {"$kind": "resource", "stage": {**field, "was": "phase"}}}
    world = game(config, files=files).load_world(tmp_path / "s.json")
    world.step(2)
    assert world.resource("wave").stage_ticks == 8


def test_loading_runs_no_state_hook(game, tmp_path):
    source = """
        class Level(System):
            resources = ["log"]
            def start(self):
                self.ready = True
            def on_state_enter(self):
                self.world.switch_scene(self.log.lines[0])
    """
    loaded = game("states: [menu]\nsystems: [Level]", source, {"prefabs/one.yaml": "cells: {ai: {}}"})
    world = loaded.new_world(resources={"log": {"lines": ["one"]}})
    world.save(tmp_path / "s.json")
    again = loaded.load_world(tmp_path / "s.json")
    assert again.system("Level").ready and again.hash() == world.hash()


@pytest.mark.parametrize("field", ["current", "next"])
def test_the_first_state_is_in_force_when_the_start_prefab_spawns(game, field):
    source = """
        class Tell(System):
            cells = ["ai"]
            def on_enter(self):
                self.emit("born")
        class Hear(System):
            resources = ["log"]
            def update_all(self):
                self.log.lines.append(len(self.read("born")))
    """
    config = "start: one\nstates: [menu, playing]\nsystems: [Tell, {system: Hear, states: playing}]"
    files = {"prefabs/one.yaml": "cells: {ai: {}}", "cells/born.json": {"$kind": "event"}}
    world = game(config, source, files).new_world(resources={"game_state": {field: "playing"}})
    world.step()
    assert drain(world) == [1]


def test_a_state_written_by_hand_is_not_saved(game, tmp_path):
    world = game("states: [a, b]").new_world()
    for copy in (world.snapshot, lambda: world.save(tmp_path / "s.json")):
        world.resource("game_state").current = "b"
        with pytest.raises(CellEngineError, match="only the engine may write it"):
            copy()
    assert not (tmp_path / "s.json").exists()


def test_a_spawn_may_begin_part_of_the_way_through_a_state(game):
    world = game("systems: [TimeInState]", files={"cells/ai.json": AI}).new_world()
    entity = world.spawn(ai={"state": "chase", "state_counted": "chase", "state_ticks": 10})
    world.step()
    assert world.get(entity, "ai").state_ticks == 11
