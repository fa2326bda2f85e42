"""Commands, and the fields that they become."""

import math
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellengine import CellEngineError, Command
from cellengine.core import limits


def watch(world, ticks, *fields):
    seen = []
    for _ in range(ticks):
        world.step()
        seen.append(tuple(getattr(world.resource("input"), field) for field in fields))
    return seen


FIRE = "fire", "fire_pressed", "fire_released"


def test_a_hold_has_one_edge_at_each_end(game_with):
    world = game_with().new_world()
    world.input.release("fire", tick=3)
    world.input.press("fire", tick=1)
    world.input.press("fire", tick=2)
    assert watch(world, 5, *FIRE) == [(0, 0, 0), (1, 1, 0), (1, 0, 0), (0, 0, 1), (0, 0, 0)]


def test_each_tap_gets_a_tick_of_its_own(game_with):
    world = game_with().new_world()
    world.input.tap("fire")
    world.input.tap("fire")
    assert watch(world, 3, *FIRE) == [(1, 1, 1), (1, 1, 1), (0, 0, 0)]


def test_a_tapped_axis_lasts_one_tick_and_a_moved_one_does_not_lag(game_with):
    world = game_with().new_world()
    for value in (0.25, 0.5, 0):
        world.input.set("zoom", value)
    assert watch(world, 3, "zoom") == [(0.5,), (0,), (0,)]


def test_no_press_is_lost_or_doubled_however_ticks_fall(game_with):
    game = game_with()

    @given(st.lists(st.sampled_from(["toggle", "toggle", "tick"])))
    def check(moves):
        world, seen, toggles = game.new_world(), [], 0
        for move in moves:
            if move == "tick":
                seen += watch(world, 1, *FIRE)
            else:
                toggles += 1
                (world.input.press if toggles % 2 else world.input.release)("fire")
        seen += watch(world, toggles + 1, *FIRE)
        assert [sum(each[at] for each in seen) for at in (1, 2)] == [(toggles + 1) // 2, toggles // 2]
        assert seen[-1] == (toggles % 2, 0, 0) and not len(world.input)

    check()


def test_a_late_command_takes_effect_in_the_next_tick(game_with):
    world = game_with().new_world()
    world.step(5)
    world.input.point(3, 4, tick=2)
    assert watch(world, 1, "pointer_x", "pointer_y") == [(3, 4)]


def test_threads_lose_nothing(game_with):
    world = game_with({"players": 4}).new_world()

    def tap(player):
        for _ in range(200):
            world.input.tap("fire", player=player)

    threads = [threading.Thread(target=tap, args=(player,)) for player in range(4)]
    for thread in threads:
        thread.start()
    presses = 0
    while any(thread.is_alive() for thread in threads) or len(world.input):
        world.step()
        presses += sum(world.resource("input").fire_pressed)
    assert presses == 800


@pytest.mark.parametrize("jit", ["0", "1"])
def test_each_entity_reads_its_own_player(game_with, monkeypatch, jit):
    monkeypatch.setenv("CELLENGINE_JIT", jit)
    source = """
        from cellengine import System

        class Walk(System):
            cells = ["seat"]
            resources = ["input"]

            def update(self, seat):
                seat.x += self.input.move_x[seat.player] + 10 * self.input.fire_pressed[seat.player]
    """
    files = {"cells/seat.json": {"player": {"type": "u8"}, "x": 0}, "systems/walk.py": source}
    world = game_with({"players": 3}, files, systems=["Walk"]).new_world()
    world.spawn_many(None, 3, seat={"player": [0, 1, 2]})
    world.input.set("move", 0.5, 0, player=1)
    world.input.tap("fire", player=2)
    world.step(4)
    assert world.query("seat").seat.x.tolist() == [0, 2, 10]
    assert world.systems[0].mode == ("compiled" if jit == "1" else "python")


def test_a_save_or_a_snapshot_in_mid_press_goes_on_alike(game_with, tmp_path):
    game = game_with()
    world, other = game.new_world(), game.new_world()
    world.input.press("fire")
    world.input.tap("menu")
    world.input.set("move", 0.6, -0.8)
    world.step()
    world.save(tmp_path / "a.json")
    other.restore(world.snapshot())
    worlds = world, other, game.load_world(tmp_path / "a.json")
    for each in worlds:
        assert watch(each, 1, *FIRE, "menu", "move_y") == [(1, 0, 0, 0, -0.8)]
    assert len({each.hash() for each in worlds}) == 1


@pytest.mark.parametrize(
    "controls",
    [
        None,
        {"actions": {"jump": "space"}},
        {"axes": {"fire": {"minus": "a"}}},
        {"actions": {"fire": []}, "players": 2},
    ],
)
def test_changing_the_controls_keeps_saves_loadable(game_with, make_game, tmp_path, controls):
    world = game_with().new_world()
    world.input.press("fire")
    world.step()
    world.save(tmp_path / "a.json")
    later = make_game({"game.yaml": {"name": "test", "input": controls}})
    fresh = later.new_world()
    fresh.step()
    assert later.load_world(tmp_path / "a.json").hash() == fresh.hash()


def test_a_resource_of_the_games_own_called_input_is_not_dropped(make_game, tmp_path):
    make_game({"cells/input.json": {"$kind": "resource", "a": 1}}).new_world().save(tmp_path / "a.json")
    assert "input" not in make_game().cells
    with pytest.raises(CellEngineError, match="no longer has it"):
        make_game().load_world(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (Command("fier", (1,)), 'Did you mean "fire"'),
        (Command("fire", (0.5,)), "1 for held"),
        (Command("fire", 1), "1 for held"),
        (Command("zoom", (math.nan,)), "from -1 to 1"),
        (Command("move", (1,)), "x and y"),
        (Command("move", (2, 0)), "x and y"),
        (Command("pointer", (math.inf, 0, 0)), "finite"),
        (Command("pointer", (0, 0, -1)), "entity"),
        (Command("fire", (1,), player=1), "no player 1"),
        (Command("fire", (1,), tick=-1), "not a tick"),
        ("fire", "not a command"),
    ],
)
def test_a_bad_command_is_refused_with_those_sent_beside_it(game_with, command, words):
    world = game_with().new_world()
    with pytest.raises(CellEngineError, match=words):
        world.input.send(Command("fire", (1,)), command)
    assert len(world.input) == 0


def test_the_queue_is_bounded_and_axes_are_not_pressed(game_with, monkeypatch):
    monkeypatch.setattr(limits, "INPUT_QUEUE", 3)
    world = game_with().new_world()
    world.input.tap("fire")
    with pytest.raises(CellEngineError, match="full"):
        world.input.tap("fire")
    with pytest.raises(CellEngineError, match="not an action"):
        world.input.press("zoom")


def test_a_system_cannot_feed_its_own_world(game_with):
    source = (
        "import cellengine\nclass Bot(cellengine.System):\n def update(self): self.world.input.tap('fire')"
    )
    with pytest.raises(CellEngineError, match="cannot send input"):
        game_with(files={"systems/bot.py": source}, systems=["Bot"]).new_world().step()


RIGHT, UP, BOTH = (1, 0), (0, -1), (0.7, -0.7)


@pytest.mark.parametrize(
    ("before", "sent", "seen"),
    [
        (RIGHT, [BOTH, RIGHT], [BOTH, RIGHT, RIGHT]),
        ((0, 0), [RIGHT, BOTH, RIGHT], [BOTH, RIGHT, RIGHT]),
        ((0, 0), [UP, BOTH, RIGHT], [BOTH, RIGHT, RIGHT]),
        (RIGHT, [BOTH, RIGHT] * 2, [BOTH, RIGHT, BOTH, RIGHT, RIGHT]),
        (RIGHT, [BOTH, UP], [UP, UP]),
        ((0, 0), [RIGHT, BOTH], [BOTH, BOTH]),
        ((0, 0), [(0.1, 0), (0, 0)], [(0.1, 0), (0, 0)]),
    ],
)
def test_a_tap_beside_a_held_key_is_seen_once(game_with, before, sent, seen):
    world = game_with().new_world()
    world.input.set("move", *before)
    world.step()
    for values in sent:
        world.input.set("move", *values)
    assert watch(world, len(seen), "move_x", "move_y") == seen


@pytest.mark.parametrize(
    "stick",
    [
        lambda n: (math.cos(n / 5), math.sin(n / 5)),
        lambda n: (0.9, 0.01 * (n % 3 - 1)),
        lambda n: (0.01 * (n % 2), 0),
    ],
)
def test_a_stick_builds_up_no_lag(game_with, stick):
    world = game_with().new_world()
    for tick in range(30):
        for n in range(tick * 8, tick * 8 + 8):
            world.input.set("move", *stick(n))
        assert watch(world, 1, "move_x", "move_y") == [stick(n)]


@pytest.mark.parametrize(
    ("script", "seen"),
    [
        ("1 fire 9 fire", [(1, 1, 0), (9, 1, 0), (9, 0, 0)]),
        ("1 fire 9 menu", [(1, 1, 0), (9, 0, 1), (9, 0, 0)]),
        ("fire 9 fire", [(0, 1, 0), (9, 1, 0), (9, 0, 0)]),
        ("1 fire fire 9", [(1, 1, 0), (1, 1, 0), (9, 0, 0)]),
        ("1 fire 1 menu", [(1, 1, 1), (1, 0, 0)]),
        ("menu 1 9 fire", [(9, 1, 1), (9, 0, 0)]),
    ],
)
def test_each_scripted_click_is_seen_at_its_own_point(game_with, script, seen):
    world = game_with().new_world()
    for word in script.split():
        world.input.point(int(word), 0) if word.isdigit() else world.input.tap(word)
    assert watch(world, len(seen), "pointer_x", "fire_pressed", "menu_pressed") == seen


def test_a_press_that_waits_is_in_the_queue_and_not_in_a_snapshot(game_with):
    game = game_with()
    world, other = game.new_world(), game.new_world()
    world.input.tap("fire")
    world.input.tap("fire")
    world.step()
    for each in (world, other):
        each.restore(world.snapshot())
    assert len(world.input) == 2
    assert [watch(each, 1, "fire_pressed") for each in (world, other)] == [[(1,)], [(0,)]]
