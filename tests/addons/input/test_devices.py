"""From what a window reports to the fields, with a made-up window and made-up gamepads."""

import importlib
import math
from types import SimpleNamespace

import numpy as np
import pytest

from cellengine import Loop
from cellengine.addons.input.bindings import KEYS, PAD
from cellengine.draw import FrameStats, Frontend, Window
from cellengine.draw.renderer import Renderer

gl_devices = importlib.import_module("cellengine.renderers._gl_devices")
glfw = gl_devices.glfw


class Pane(Window):
    size, pixel_ratio, should_close = (800, 600), 1.0, False
    present = set_title = lambda *_: None
    gamepads = staticmethod(gl_devices.read_gamepads)

    def __init__(self):
        self.events = []

    def poll(self):
        return [name for name, values in self.events if values == (1.0,)]

    def device_events(self):
        events, self.events = self.events, []
        return events


def window_of(world):
    pane = Pane()
    backend = SimpleNamespace(window=pane, draw=lambda frame: FrameStats(), close=lambda: None)
    return pane, Renderer("fake", backend, world.game.view, world.game.assets)


class Desk:
    """`frame("+a", "-a", (x, y))` reports those events, runs a tick and gives the resource."""

    def __init__(self, world):
        self.world, self.loop = world, Loop(world)
        self.pane, self.window = window_of(world)
        self.window.render(world.draw())

    def frame(self, *events):
        self.pane.events = [
            ("pointer", each) if isinstance(each, tuple) else (each[1:], (float(each[0] == "+"),))
            for each in events
        ]
        self.window.poll()
        self.loop.step()
        return self.world.resource("input")


@pytest.fixture(autouse=True)
def pads(monkeypatch):
    connected = {}
    monkeypatch.setattr(glfw, "joystick_is_gamepad", connected.__contains__)
    monkeypatch.setattr(glfw, "get_gamepad_state", connected.get)
    return connected


def pad(*buttons, **axes):
    state = SimpleNamespace(buttons=[0] * 15, axes=[0.0] * 4 + [-1.0] * 2)
    for name in buttons:
        state.buttons[getattr(glfw, f"GAMEPAD_BUTTON_{name}")] = 1
    for name, value in axes.items():
        state.axes[getattr(glfw, f"GAMEPAD_AXIS_{name}")] = value
    return state


def test_the_names_are_those_that_glfw_reports(pads):
    pads[0] = pad()
    assert sorted(KEYS) == sorted(gl_devices._KEYS.values())
    reported = {name for name in gl_devices.read_gamepads()[0] if not name.endswith(("t_x", "t_y"))}
    assert reported == {name for name in PAD if "stick" not in name}


def test_two_keys_hold_one_action(game_with):
    desk = Desk(game_with().new_world())
    assert desk.frame("+space", "+enter").fire_pressed
    assert desk.frame("-space").fire
    assert desk.frame("-enter").fire_released


@pytest.mark.parametrize("rotation", [0, 1])
@pytest.mark.parametrize(
    "view",
    [{}, {"projection": "isometric"}, {"projection": "matrix", "matrix": [[3, 1, 0], [1, -2, -1]]}],
)
def test_keys_go_their_way_on_the_screen(game_with, view, rotation):
    world = game_with(view=view).new_world()
    world.spawn(camera={"zoom": 2}, transform={"rotation": rotation})
    desk = Desk(world)
    for keys, way in (("w", (0, -1)), ("a", (-1, 0)), ("sd", (0.5**0.5, 0.5**0.5))):
        now = desk.frame(*(f"+{key}" for key in keys))
        step = np.subtract(world.to_screen(now.move_x, now.move_y), world.to_screen(0, 0))
        assert step / math.hypot(*step) == pytest.approx(way, abs=1e-6)
        assert math.hypot(now.move_x, now.move_y) == pytest.approx(1)
        desk.frame(*(f"-{key}" for key in keys))


def test_the_pointer_follows_the_camera_and_the_window(game_with):
    world = game_with().new_world()
    camera, desk = world.spawn(camera={"zoom": 2}, transform={"x": 100}), Desk(world)
    now = desk.frame((420, 280))
    assert (now.pointer_x, now.pointer_y) == (110, -10)
    world.get(camera, "transform").x = 0
    assert desk.frame().pointer_x == 10
    desk.pane.size, desk.pane.pixel_ratio = (400, 400), 2.0
    assert (desk.frame().pointer_x, now.pointer_y) == (55, 20)


def test_each_click_of_a_frame_is_seen_where_it_was_made(game_with):
    world = game_with().new_world()
    button = world.spawn(hud={}, transform={"x": 20, "y": 20}, sprite={"width": 10, "height": 10})
    desk, click = Desk(world), ("+mouse_left", "-mouse_left")
    now = desk.frame((20, 20), *click, (410, 300), *click, (500, 300))
    assert (now.fire_pressed, now.pointer_x, now.pointer_entity) == (True, -380, button)
    assert (desk.frame().fire_pressed, now.pointer_x, now.pointer_entity) == (True, 10, 0)
    assert (desk.frame().fire_pressed, now.pointer_x) == (False, 100)


def test_each_notch_of_the_wheel_counts_once(game_with):
    desk = Desk(game_with().new_world())
    zooms = [desk.frame(*["+wheel_up", "-wheel_up"] * 3).zoom] + [desk.frame().zoom for _ in range(4)]
    assert zooms == [1, 1, 1, 0, 0]


def test_losing_focus_releases_keys_and_gamepads(game_with, pads):
    desk, pads[0] = Desk(game_with().new_world()), pad(LEFT_X=1)
    assert desk.frame("+space").move_x == 1
    now = desk.frame("-focus")
    assert (now.fire, now.fire_released, now.move_x) == (False, True, 0)
    assert (desk.frame("+focus").move_x, now.fire) == (1, False)


def test_a_window_releases_what_a_save_held(game_with):
    world = game_with().new_world()
    world.input.press("fire")
    world.input.set("move", 1, 0)
    world.step()
    now = Desk(world).frame()
    assert (now.fire, now.move_x) == (False, 0)


def test_sticks_and_triggers_are_gradual_past_the_dead_zone(game_with, pads):
    desk, pads[3] = Desk(game_with().new_world()), pad(LEFT_X=0.1, LEFT_Y=0.1, RIGHT_TRIGGER=0)
    now = desk.frame()
    assert (now.move_x, now.move_y, now.zoom, now.fire) == (0, 0, 0, False)
    pads[3] = pad(LEFT_X=0.36, LEFT_Y=-0.48, LEFT_TRIGGER=0.2, RIGHT_TRIGGER=1)
    desk.frame()
    assert (now.move_x, now.move_y, now.zoom, now.fire) == pytest.approx((0.3, -0.4, -0.5, 1))


def test_a_player_keeps_a_gamepad_until_it_is_unplugged(game_with, pads):
    desk = Desk(game_with({"players": [{}, {"axes": {"zoom": {"plus": "p"}}}]}).new_world())
    pads.update({2: pad("A"), 5: pad(LEFT_X=-1), 7: pad(LEFT_Y=1)})
    now = desk.frame("+p")
    assert (now.fire.tolist(), now.move_x.tolist(), now.zoom.tolist()) == ([1, 0], [0, -1], [0, 1])
    del pads[2], pads[7]
    desk.frame()
    assert (now.fire.tolist(), now.move_x.tolist()) == ([0, 0], [0, -1])
    assert desk.frame("+space").fire.tolist() == [1, 0]


@pytest.mark.parametrize(("debug", "speed"), [(True, 2), (False, 1)])
def test_the_loops_keys_give_way_and_are_absent_for_players(game_with, debug, speed):
    loop = Loop(game_with().new_world(), debug=debug)
    pane, window = window_of(loop.world)
    pane.events, pane.set_title = [("f6", (1.0,)), ("f4", (1.0,))], (titles := []).append
    loop.run_in_real_time(1, window)
    assert (loop.paused, loop.time_scale, loop.world.resource("input").menu) == (False, speed, True)
    assert any("fps" in title for title in titles) == debug


def test_a_program_with_its_own_loop_gets_the_bindings(game_with):
    world = game_with().new_world()
    pane, window = window_of(world)
    window.render(world.draw())
    pane.events = [("f6", (1.0,))]
    assert window.poll() == ["f6"] and window.device_events() == [("f6", (1.0,))]
    world.step()
    assert world.resource("input").menu
    window.close()
    assert world.player_side.window is None


@pytest.mark.parametrize("size", [(1920, 1080), (333, 777)])
@pytest.mark.parametrize("scale", ["none", "fit", "integer", "fill"])
def test_the_pointer_is_on_what_is_drawn_under_it(game_with, scale, size):
    desk = Desk(game_with(view={"scale": scale}).new_world())
    desk.pane.size = size
    target = desk.world.spawn(transform={"x": 60, "y": -40}, shape={"width": 9, "height": 9})
    game = desk.world.game
    drawn = next(each for each in desk.world.draw().frame(game.view, game.assets, size).passes if each.runs)
    point = tuple(np.array(drawn.affine) @ (60, -40, 1) + drawn.viewport[:2])
    now = desk.frame(point, "+mouse_left")
    assert (now.pointer_x, now.pointer_y) == pytest.approx((60, -40), abs=0.01)
    assert now.pointer_entity == target


class Menu(Frontend):
    def __init__(self):
        self.seen, self.takes = [], {"space", "pad_a"}

    def handle(self, event):
        self.seen.append(event)
        return event.button in self.takes


@pytest.fixture
def menu(game_with, monkeypatch):
    game, menu = game_with(), Menu()
    monkeypatch.setattr(game.plugins.named("basics"), "frontend", lambda side: menu, raising=False)
    menu.desk = Desk(game.new_world())
    return menu


def test_what_a_frontend_takes_or_blocks_does_not_reach_the_world(menu, pads):
    pads[0] = pad("A")
    assert not menu.desk.frame("+space").fire
    assert [(each.kind, each.button) for each in menu.seen] == [("press", "space"), ("press", "pad_a")]
    menu.takes = ()
    assert not menu.desk.frame().fire
    assert menu.desk.frame("-space", "+space").fire
    menu.blocks_input = True
    assert not menu.desk.frame().fire
    menu.blocks_input = False
    assert menu.desk.frame().fire


def test_typing_arrives_in_order_and_shortcuts_follow_the_layout(menu):
    pane = menu.desk.pane
    pane.key_label = {"q": "a", "c": "\N{CYRILLIC SMALL LETTER ES}", "left_control": ""}.get
    pane.events = [("text", (float(ord(each)),)) for each in "zé\x08a"]
    pane.events += [(key, (1.0,)) for key in ("left_control", "q", "c", "repeat q")]
    menu.desk.window.poll()
    assert [each.text for each in menu.seen] == ["z", "é", "a", "", "a", "c", "a"]


@pytest.mark.parametrize("projection", ["top_down", "isometric"])
def test_a_key_tapped_while_another_is_held_is_seen(game_with, projection):
    game = game_with(view={"projection": projection})
    tapped, held = Desk(game.new_world()), Desk(game.new_world())
    for quick, slow in ((("+d", "+w", "-w"), ("+d", "+w")), ((), ("-w",))):
        one, other = tapped.frame(*quick), held.frame(*slow)
        assert (one.move_x, one.move_y) == (other.move_x, other.move_y)
