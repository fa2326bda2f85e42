"""Fades, shakes and screen effects."""

from dataclasses import replace

import numpy as np
import pytest

import cellengine
from cellengine import CellEngineError, CellEngineWarning, Reloader
from cellengine.net import Server

FILES = {
    "game.yaml": """
        name: effects
        plugins: [effects, settings]
        states: [menu, playing]
        settings: {screen_shake: true}
        view: {size: [64, 48], background: "#ff8000"}
    """,
    "prefabs/cave.yaml": "cells: {node: {name: cave}}",
    "prefabs/tinted.yaml": "cells: {screen_effect: {name: half}}",
    "cells/sky.json": {"$kind": "resource", "blue": 0.25},
    "cells/tint.json": {"green": 0.0},
    "assets/half.glsl": "vec4 shade(vec4 color, vec2 uv) { return vec4(color.rgb * 0.5, 1.0); }",
    "assets/invert.glsl": "vec4 shade(vec4 color, vec2 uv) { return vec4(1.0 - color.rgb, 1.0); }",
    "assets/mirror.glsl": "vec4 shade(vec4 color, vec2 uv) { return screen_color(vec2(1.0 - uv.x, uv.y)); }",
    "assets/place.glsl": "vec4 shade(vec4 color, vec2 uv) { return vec4(uv, screen_size().x / 255.0, 1.0); }",
    "assets/inputs.glsl": """
        uniform float time;
        in float green = tint.green;
        uniform float blue = sky.blue;
        vec4 shade(vec4 color, vec2 uv) { return vec4(time, green, blue, 1.0); }
    """,
}
BOX = {"width": 8, "height": 8}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


@pytest.fixture(scope="module")
def shoot(gl, game):
    with game.open_renderer() as renderer:

        def shoot(world, alpha=1.0):
            renderer.render(world.draw(alpha))
            return renderer.pixels()[..., :3].astype(int)

        yield shoot


def shifts(world, alpha=1.0):
    """How far each pass's origin is from the middle of its viewport."""
    passes = world.draw(alpha).frame(world.game.view, world.game.assets).passes
    return [tuple(each.affine[at][2] - each.viewport[2 + at] // 2 for at in (0, 1)) for each in passes]


def test_a_fade_changes_the_scene_and_state_in_the_dark_however_often_it_is_asked_for(game, shoot):
    world, heard, reds = game.new_world(), [], []
    old = world.spawn(transform={}, sprite=BOX, hud={})
    world.subscribe("faded", heard.extend)
    for _ in range(12):
        if world.alive(old):
            world.emit("fade", scene="cave", state="playing", seconds=4 / 60, hold=2 / 60)
            world.emit("fade", color="#ffffff")
        world.step()
        reds.append((shown := shoot(world))[20, 20, 0])
        assert shown[0, 0, 0] == reds[-1] and world.alive(old) == (len(reds) < 4)
    assert reds == [191, 127, 64, 0, 0, 0, 64, 127, 191, 255, 255, 255]
    assert world.find("cave") and world.resource("game_state").current == "playing"
    assert [(each.tick, each.scene) for each in heard] == [(3, "cave")]


def test_plain_fades_are_smooth_and_may_leave_the_hud(game, shoot):
    world = game.new_world()
    world.spawn(transform={}, sprite=BOX, hud={})
    world.emit("fade", direction="out", color="#0000ff", seconds=2 / 60, hud=False)
    world.step()
    assert shoot(world, 0.5)[20, 20, 2] == 64
    world.step(50)
    assert shoot(world)[[20, 0], [20, 0]].tolist() == [[0, 0, 255], [255, 255, 255]]
    world.emit("fade", direction="in", seconds=0)
    world.step()
    assert shoot(world)[20, 20].tolist() == [255, 128, 0] and world.resource("screen_fade").phase == "none"


@pytest.mark.parametrize("ticks", [0, 10, 31])
def test_a_fade_is_exact_across_a_save_and_a_rollback(game, tmp_path, ticks):
    world = game.new_world()
    world.emit("fade", scene="cave")
    world.step(ticks)
    world.save(tmp_path / "a.json")
    loaded, snapshot = game.load_world(tmp_path / "a.json"), world.snapshot()
    world.step(40)
    world.restore(snapshot)
    for each in world, loaded:
        each.step(45 - ticks)
    assert loaded.hash() == world.hash() and loaded.find("cave")
    assert world.resource("screen_fade").amount == pytest.approx(0.5)


@pytest.mark.parametrize(("field", "meant"), [("scene", "cave"), ("state", "playing")])
def test_a_misspelt_fade_is_refused_at_once(game, field, meant):
    (world := game.new_world()).emit("fade", **{field: meant + "e"})
    with pytest.raises(CellEngineError, match=f'fade.{field}.*Did you mean "{meant}"'):
        world.step()


def test_a_shake_moves_only_the_picture_and_dies_away(game):
    world, still = game.new_world(), game.new_world()
    for each in world, still:
        each.spawn(transform={}, camera={})
        each.spawn(transform={}, camera={"viewport": [0, 0, 0.25, 0.25]})
        each.spawn(transform={}, sprite=BOX, hud={"anchor_x": 0.5})
    world.emit("shake", strength=[1] * 999 + [20], seconds=0.5)
    moves = []
    for _ in range(31):
        world.step(), still.step()
        for alpha in 0.5, 1.0:
            main, *others = shifts(world, alpha)
            moves.append(main)
            assert others == shifts(still)[1:] and world.to_world(32, 24) == (0, 0)
    sizes = abs(np.array(moves)).max(1)
    assert 10 < sizes[:12].max() <= 20 and sizes[40:].max() <= 2 and not sizes[-2:].any()
    assert len(set(moves[:12])) > 9 and world.hash() == still.hash()


def test_a_shake_may_be_one_cameras_and_is_undone_by_a_rollback_or_a_setting(game):
    world = game.new_world()
    world.spawn(transform={}, camera={"viewport": [0, 0, 0.5, 1]})
    right, before = world.spawn(transform={}, camera={"viewport": [0.5, 0, 0.5, 1]}), world.snapshot()
    world.emit("shake", strength=30, camera=right)
    world.step(2)
    assert [any(each) for each in shifts(world)] == [False, True]
    world.settings["screen_shake"] = False
    assert not np.any(shifts(world))
    world.settings["screen_shake"] = True
    world.restore(before)
    world.step(2)
    assert not np.any(shifts(world))


@pytest.mark.parametrize(("events", "heard"), [("{}", ["near", "anywhere"]), ("{play_sound: none}", [])])
def test_the_servers_sounds_reach_those_who_can_see_their_place(make_game, events, heard):
    net = f"name: a\nplugins: [audio]\nnet: {{view: {{radius: 100}}, events: {events}}}"
    server = Server(make_game({"game.yaml": net}).new_world())
    client, clips = server.connect_local(), []
    for tick in range(20):
        if tick == 10:
            server.set_view(client.id, 0, 0, 100, 100)
            client.world.subscribe("play_sound", lambda events: clips.extend(events.clip.tolist()))
        if tick == 14:
            server.world.emit("play_sound", clip=["near", "far"], x=[50, 5000], y=0)
            server.world.emit("play_sound", clip="anywhere")
        server.step()
        client.step()
    assert clips == heard


def test_a_client_shows_the_servers_fade_and_shake(make_game):
    net = """
        name: net
        start: hall
        plugins: [effects]
        net: {replicate: {transform: [x]}}
    """
    game = make_game(FILES | {"game.yaml": net, "prefabs/hall.yaml": "cells: {transform: {}}"})
    server = Server(game.new_world())
    client, amounts, moves = server.connect_local(latency=0.05), [], []
    for tick in range(110):
        if tick == 30:
            server.world.emit("fade", scene="cave", seconds=0.2)
            server.world.emit("shake", strength=30)
        server.step()
        client.step()
        if tick >= 30:
            amounts.append(client.world.resource("screen_fade").amount)
            moves.append(abs(np.array(shifts(client.world)[0])).max())
    assert max(amounts) == 1 and max(moves) > 10 and amounts[-1] == moves[-1] == 0


def test_effects_apply_in_order_and_under_the_hud_unless_they_ask(game, shoot):
    world = game.new_world()
    world.spawn(transform={}, sprite=BOX, hud={})
    second = world.spawn(screen_effect={"name": "invert", "order": 1})
    world.spawn(screen_effect={"name": "half"})
    assert abs(shoot(world)[[20, 0], [20, 0]] - [[127, 191, 255], [255, 255, 255]]).max() <= 1
    world.get(second, "screen_effect").hud = True
    world.add(second, "visibility", opacity=0.25)
    assert abs(shoot(world)[0, 0] - 191).max() <= 1


def test_an_effect_reads_time_cells_and_resources(game, shoot):
    world = game.new_world()
    world.spawn(screen_effect={"name": "inputs"}, tint={"green": 0.8})
    world.step(12)
    assert shoot(world)[5, 5].tolist() == [51, 204, 64]


def test_a_cameras_effect_keeps_to_its_viewport(game, shoot):
    world = game.new_world()
    world.spawn(transform={"x": -8}, sprite=BOX)
    world.spawn(transform={}, camera={"viewport": [0, 0, 0.5, 1]})
    right = world.spawn(transform={}, camera={"viewport": [0.5, 0, 0.5, 1]})
    world.spawn(screen_effect={"name": "mirror"}, node={"parent": right})
    assert np.flatnonzero(shoot(world)[24, :, 2]).tolist() == [*range(4, 12), *range(52, 60)]


def test_effects_and_fades_stay_inside_the_bars(gl, game):
    from cellengine.renderers.gl import GLBackend

    (world := game.new_world()).spawn(screen_effect={"name": "place"})
    world.emit("fade", color="#ffffff01", direction="out", seconds=0)
    world.step()
    backend = GLBackend(game.assets, (200, 96), None)
    backend.draw(world.draw().frame(replace(game.view, scale="fit"), game.assets, (200, 96)))
    shown = backend.pixels()[..., :3].astype(int)
    backend.close()
    assert not shown[:, :36].any() and not shown[:, 164:].any()
    assert abs(shown[[0, 95], [36, 163]] - [[1, 1, 64], [254, 254, 64]]).max() <= 1


def test_check_reads_an_effects_file(write_game, cli):
    broken = {
        "prefabs/a.yaml": "cells:\n  screen_effect: {name: hlaf}",
        "assets/half.glsl": "\nuniform float a = sky.bleu;" + FILES["assets/half.glsl"],
    }
    result = str(cli("check", write_game(FILES | broken)))
    assert "a.yaml:2" in result and 'mean "half"' in result and "half.glsl:1" in result


def test_an_edited_effect_is_reloaded_and_a_broken_one_refused(gl, write_game):
    game = cellengine.load(folder := write_game(FILES))
    (world := game.new_world()).spawn("tinted")
    with game.open_renderer() as renderer:
        reloader = Reloader(cellengine.Loop(world))
        for source, green in (FILES["assets/invert.glsl"], 127), ("vec4 shade(oops", 127):
            (folder / "assets/half.glsl").write_text(source)
            if "oops" in source:
                with pytest.raises(CellEngineError, match=r"half\.glsl:1"):
                    reloader.reload()
            else:
                reloader.reload()
            renderer.render(world.draw())
            assert renderer.pixels()[0, 0, 1] == green


def test_svg_has_fades_and_says_that_it_has_no_effects(game, tmp_path):
    (world := game.new_world()).spawn("tinted")
    world.emit("fade", color="#123456")
    world.step(15)
    with game.open_renderer("svg") as renderer, pytest.warns(CellEngineWarning, match="screen effects"):
        renderer.render(world.draw())
        renderer.screenshot(tmp_path / "a.svg")
    assert 'fill="#123456" opacity="0.498"' in (tmp_path / "a.svg").read_text()
