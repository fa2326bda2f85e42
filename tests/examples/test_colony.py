"""The colony, played through the input API and through a real mouse."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import cellengine

MEADOW = 31, 32  # Free ground, where four tiles meet.


@pytest.fixture(scope="module")
def game(examples):
    return cellengine.load(examples / "colony")


@pytest.fixture
def world(game):
    return game.new_world()


def place(world, building, x, y):
    """Clicks there, and gives the new site, or None."""
    before = set(world.query("site"))
    world.input.tap(building)
    world.input.point(x, y)
    world.input.tap("build")
    world.step(2)
    return next(iter(set(world.query("site")) - before), None)


def goods(world):
    return (
        world.query("inventory").inventory.goods.sum(axis=0) + list(world.resource("colony").built_in)
    ).tolist()


def command(*arguments):
    return [sys.executable, "-m", "cellengine", *map(str, arguments)]


def test_what_is_placed_gets_built_from_goods_that_were_hauled(world):
    total, workers, colony = goods(world), world.query("worker"), world.resource("colony")
    sites = [place(world, "cottage", *MEADOW), place(world, "wall", 27.5, 31.5)]
    assert [world.world_position(site)[:2] for site in sites] == [MEADOW, (27.5, 31.5)]
    assert world.grid.solid[31:33, 30:32].all() and len(workers) == 40

    while len(world.query("site")):
        world.step(20)
        assert goods(world) == total and world.tick < 3000
    world.step()
    assert list(colony.built_in) == [30 + 30, 12 + 12 + 4]  # The island starts with a cottage's site.
    assert [world.get(site, "animation").clip for site in sites] == ["cottage", "wall"]
    assert len(workers) == 50


def test_from_the_title_to_the_credits_by_keys_and_by_mouse(world):
    ui, colony = cellengine.Interface(world), world.resource("colony")
    ui.open("menu_title")
    ui.key("enter", "1", "n")
    world.input.set("aim", 0.7, 0.7)
    world.step(22)
    world.input.set("aim", 0, 0)
    ui.key("enter")
    world.step(20)
    assert world.grid.solid[30:32, 30:32].all()  # The middle of the view, which has moved.

    for card, spot in (0, (31, 34)), (0, (34, 31)), (1, (28, 32)), (2, (29, 23)):
        ui.press(f"cards/{card}")
        world.step()
        ui.click(*world.to_screen(*spot))
        world.step(2)
    assert len(world.query("site")) == 6 and ui.key("escape") and not ui.opened
    while colony.stage == "settling":
        world.step(30)
        assert world.tick < 4000
    assert not colony.chosen and ui.text("goals") == "Cottages: 5 of 5\nStores: 2 of 2\nWindmills: 2 of 2"
    ui.key("down", "enter")
    assert ui.opened == ["menu_credits"]
    ui.key("escape", "up", "enter")
    world.step(12)
    assert not ui.shown("Keep building")


def test_in_a_crowd_goods_are_conserved_and_nobody_is_stuck_or_in_a_wall(world):
    workers, deposits = world.query("worker", "transform", "inventory"), world.query("deposit", "inventory")
    deposits.inventory.goods[::2] //= 100  # So that some run out.
    total, standing, rng = goods(world), len(deposits), np.random.default_rng(1)
    for _ in range(11):
        world.input.tap("invite")
    world.step(24)
    assert len(workers) == 5000

    # Many of these land on workers.
    sites = [place(world, kind, *rng.uniform(18, 38, 2)) for kind in ["store", "wall", "wall", "cottage"] * 8]
    assert sum(site is not None for site in sites) > 12
    tasks = np.zeros((5000, 4), bool)
    while not tasks.all():
        world.step(5)
        tasks[np.arange(5000), workers.worker.task.codes] = True
        assert not world.grid.solid_at(workers.transform.x, workers.transform.y).any()
        assert goods(world) == total
        assert world.tick < 2500, f"{np.count_nonzero(~tasks.all(axis=1))} have not made a round trip"
    assert len(deposits) < standing and len(workers) == 5000
    assert world.grid.solid.sum() == (
        world.query("tile_grid").tile_grid.rows[0].count("~")
        + (world.query("footprint").footprint.size ** 2).sum()
    )
    assert not any(system.handed_back for system in world.systems)


def test_when_the_stone_runs_out_its_crews_turn_to_wood(world):
    deposits, workers = world.query("deposit", "inventory"), world.query("worker")
    deposits.inventory.goods[:, 1] = 0
    world.step(30)
    assert (workers.worker.crew % 2 == 0).all() and world.alive(workers.worker.goal).mean() > 0.9
    assert not world.grid.solid_at(*world.grid.find("o")).any()


def test_a_dragged_wall_changes_the_routes_and_may_not_shut_anything_in(world):
    short = len(world.grid.path(28.5, 30.5, 28.5, 32.5))
    world.input.tap("wall")
    world.input.press("build")
    world.input.point(26.5, 31.5)
    world.input.point(30.5, 31.5, tick=1)
    world.input.release("build", tick=5)
    world.step(6)
    assert len(world.query("site")) == 1 + 5
    assert len(world.grid.path(28.5, 30.5, 28.5, 32.5)) > short + 4

    assert place(world, "wall", 27.5, 32.5) and place(world, "wall", 29.5, 32.5)
    before = world.grid.checksum
    assert place(world, "wall", 28.5, 33.5) is None
    assert "cut off" in world.resource("colony").notice and world.grid.checksum == before
    for x, y in (27, 27), (1, 1), (-40, 900):  # The store, the sea, and beyond.
        assert place(world, "cottage", x, y) is None
        assert "in the way" in world.resource("colony").notice


def test_the_preview_follows_the_pointer_and_is_red_where_it_is_blocked(world, photograph):
    def change_at(x, y):
        world.input.point(x, y)
        world.step()
        column, row = map(round, world.to_screen(x + 0.8, y + 0.8))
        shown = photograph(world)[row, column]
        world.input.point(0, 0)
        world.step()
        return shown - photograph(world)[row, column]

    world.resource("colony").arriving = 0
    world.input.tap("cottage")
    free, blocked = change_at(*MEADOW), change_at(27, 27)
    assert free[1] > 30 and blocked[0] > 30 > blocked[1]


def test_the_keys_pan_zoom_hurry_save_and_load(world, tmp_path):
    loop, eye = cellengine.Loop(world, saves=tmp_path), world.find("eye")
    world.input.set("pan", 1, 0)
    world.input.set("zoom", 1)
    loop.run(6)
    assert world.world_position(eye)[0] > 30 and world.get(eye, "camera").zoom == 4
    for act, scale in (world.input.press, 8), (world.input.release, 1):
        act("hurry")
        loop.step()
        assert loop.time_scale == scale
    world.input.tap("quick_save")
    loop.run(20)
    world.input.tap("quick_load")
    loop.step()
    assert world.tick == 9


def test_a_save_in_mid_haul_resumes_exactly_with_and_without_the_compiler(game, world, tmp_path):
    place(world, "store", *MEADOW)
    world.step(300)
    workers = world.query("worker", "inventory")
    assert workers.inventory.goods[workers.worker.task == "haul"].sum() > 10
    assert world.query("site", "inventory").inventory.goods.any()
    world.save(tmp_path / "a.json")
    loaded, built = game.load_world(tmp_path / "a.json"), sum(world.resource("colony").built_in)
    world.step(400)
    loaded.step(400)
    assert loaded.hash() == world.hash() and sum(world.resource("colony").built_in) > built

    flags = "--headless", "--ticks", 400, "--load", tmp_path / "a.json", "--save", tmp_path / "b.json"
    subprocess.run(command("run", game.folder, *flags), env=os.environ | {"CELLENGINE_JIT": "0"}, check=True)
    assert game.load_world(tmp_path / "b.json").hash() == world.hash()


def test_check_has_nothing_to_say(game):
    report = json.loads(subprocess.check_output(command("check", game.folder, "--json")))
    assert (report["ok"], report["problems"], report["warnings"]) == (True, [], [])


def test_a_real_click_places_a_building_that_gets_built(
    game, world, x_server, wait_for, tmp_path, monkeypatch
):
    monkeypatch.setenv("DISPLAY", x_server("1200x720"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def xdotool(*arguments):
        return subprocess.run(
            ["xdotool", *map(str, arguments)], capture_output=True, text=True
        ).stdout.strip()

    def middle_of(widget, screen=None):
        ui = cellengine.Interface(world)
        ui.open(screen) if screen else ui.close()
        left, top, width, height = ui.box(widget)
        return left + width / 2, top + height / 2

    record, spot = tmp_path / "a.replay", (30, 30)
    flags = "--record", record, "--hash-every", 10, "--saves", tmp_path, "--save", tmp_path / "a.json"
    with subprocess.Popen(command("run", game.folder, *flags)) as process:
        try:
            window = wait_for(lambda: xdotool("search", "--name", r"^Newfound Isle \| [0-9]+ fps"))
            xdotool("windowfocus", "--sync", window)
            for pixel, recorded in [
                (middle_of("new_game", "menu_title"), '["hash"'),
                (middle_of("cards/1"), "ui_command"),
                (world.to_screen(*spot), '"build",0'),
            ]:
                before = record.read_text().count(recorded)
                xdotool("mousemove", "--window", window, *map(round, pixel), "click", 1)
                wait_for(lambda word=recorded, before=before: record.read_text().count(word) > before)
        finally:
            process.terminate()
    assert process.returncode == 0

    played = game.load_world(tmp_path / "a.json")
    (store,) = played.query("store", "site")
    assert played.world_position(store)[:2] == spot and len(played.query("benefit")) == 5
    while played.has(store, "site"):
        played.step(20)
        assert played.tick < 4000
    assert played.get(store, "animation").clip == "store"
