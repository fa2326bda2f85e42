"""Undo, redo, dragging, starting anew and going back to the last good tick."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError
from cellengine.tools.inspector.requests import LookRequest, Viewpoint

CHURN = {
    "game.yaml": "name: yard\nstart: yard\nsystems: [Push, Pull, Churn]\nview: {size: [400, 300]}\n",
    "systems/churn.py": """
        from cellengine import System

        class Churn(System):
            cells = ["kit"]
            resources = ["score"]

            def start(self):
                self.spawn(node={"name": "sown"})

            def update_all(self, kit, score):
                self.spawn("spark")

            def on_exit(self, kit, score):
                score.points += 1
                self.spawn(node={"name": "grave"})
    """,
}


@pytest.fixture
def yard_bench(bench, yard_files):
    return bench(yard_files | CHURN)


EDITS = [
    lambda b, a, c: b.tune(a, "transform.x", c),
    lambda b, a, c: b.tune(a, "kit.slots", c, box=2),
    lambda b, a, c: b.tune(a, "kit.bag", f"[{c}]"),
    lambda b, a, c: b.tune(a, "kit.target", c),
    lambda b, a, c: b.tune(a, "node.name", c),
    lambda b, a, c: b.tune(a, "node.parent", c),
    lambda b, a, c: b.tune(0, "score.points", a),
    lambda b, a, c: b.do("add", a, name="kit"),
    lambda b, a, c: b.do("remove", a, name="kit"),
    lambda b, a, c: b.do("remove", a, name="node"),
    lambda b, a, c: b.do("despawn", a),
    lambda b, a, c: b.do("spawn", name=["spark", "cellar", None][a % 3]),
    lambda b, a, c: b.do("scene", name=["cellar", "yard"][a % 2]),
    lambda b, a, c: b.drag(a, 7, -3),
]


@settings(
    max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(st.tuples(st.sampled_from(EDITS), st.integers(0, 9), st.integers(0, 9)), min_size=3, max_size=8)
)
def test_every_edit_is_undone_and_redone(yard_bench, contents, edits):
    bench = yard_bench
    bench.do("scene", name="yard")
    history, states = bench.controller.editor.history, [contents(bench.world)]
    for edit, *picks in edits:
        ids, position = bench.world.query().ids.tolist() or [0], history.position
        with contextlib.suppress(CellEngineError):
            edit(bench, *(ids[pick % len(ids)] for pick in picks))
        states += [contents(bench.world)] * (history.position - position)
    for state in states[-2::-1]:
        bench.do("undo")
        assert contents(bench.world) == state
    for state in states[1:]:
        bench.do("redo")
        assert contents(bench.world) == state
    history.freeze()
    history.steps.clear()
    history.position = 0


def test_undo_in_a_running_game_takes_back_only_the_edit(yard_bench, tmp_path):
    bench, world = yard_bench, yard_bench.world
    cart, crate = world.find("cart"), world.find("crate")
    with cellengine.Recording(world, tmp_path / "a.replay"):
        bench.tune("cart", "transform.y", 7)
        bench.tune("crate", "kit.target", cart)
        bench.do("despawn", "cart")
        bench.loop.run(3)  # These spawn, and would take its slot.
        bench.do("undo")
        assert world.get(crate, "kit").target == world.find("cart") == cart
        assert world.get(cart, "node").parent == 1
        bench.loop.run(4)
        bench.do("undo")
        bench.do("undo")
        assert (world.tick, world.get(cart, "transform").x, world.get(cart, "transform").y) == (7, 4, 100)
        bench.do("redo")
        bench.loop.run(1)
    assert world.get(cart, "transform").y == 7
    assert cellengine.replay(world.game, tmp_path / "a.replay").world.hash() == world.hash()


def test_a_held_key_is_one_step_and_a_scrub_moves_through_the_steps(yard_bench):
    bench, world = yard_bench, yard_bench.world
    for _ in range(3):
        bench.do("step")
    for hp in (6, 7, 8):
        bench.tune("crate", "kit.hp", hp, join=hp > 6)
    bench.do("step")
    bench.do("scrub", tick=1)
    assert (bench.rows, bench.controller.look(LookRequest())["status"]["redo"]) == ([], "Set kit.hp of crate")
    bench.do("redo")
    assert [(row["was"], row["now"]) for row in bench.rows] == [("5", "8")]
    bench.do("undo")
    assert (world.tick, world.get(world.find("crate"), "kit").hp) == (1, 5)
    with pytest.raises(CellEngineError, match="nothing to undo"):
        bench.do("undo")


def test_the_start_scene_starts_the_game_anew_with_what_was_tuned(yard_bench):
    bench, world = yard_bench, yard_bench.world
    bench.tune("crate", "kit.slots", 9, box=3)
    bench.tune(0, "score.points", 4)
    bench.loop.run(5)
    digest = world.hash()
    bench.do("scene", name="yard")
    assert (world.tick, len(world), world.resource("score").points) == (0, 5, 4)
    assert world.find("sown") and world.get(world.find("crate"), "kit").slots[1][1] == 9
    bench.do("undo")
    assert world.hash() == digest


@pytest.mark.parametrize("view", ["{}", "{projection: isometric, tile: [32, 16]}"])
@pytest.mark.parametrize("camera", ["{}", "{zoom: 3}"])
@pytest.mark.parametrize("name", ["pin", "badge"])
def test_a_dragged_entity_stays_under_the_pointer(bench, view, camera, name):
    level = f"""
        children:
          - cells: {{transform: {{rotation: 0.4}}, camera: {camera}}}
          - cells: {{transform: {{x: 2, rotation: 1, scale_x: -2, scale_y: 0.5}}}}
            children: [{{name: pin, cells: {{transform: {{x: 1, z: 2}}}}}}]
          - cells: {{hud: {{}}, transform: {{scale_x: 2}}}}
            children: [{{name: badge, cells: {{transform: {{}}}}}}]
    """
    game = f"name: a\nstart: level\nview: {view.replace('{', '{size: [400, 300], ', 1)}"
    bench = bench({"game.yaml": game, "prefabs/level.yaml": level})
    world, digest = bench.world, bench.world.hash()

    def seen():
        place = world.world_position(world.find(name))
        return np.array(world.to_screen(*place) if name == "pin" else place[:2])

    start = seen()
    bench.drag(name, 5, 5, "move")
    assert bench.loop.paused and np.allclose(seen() - start, (5, 5), atol=0.6)
    bench.drag(name, 0, 0, "cancel")
    assert (world.hash(), bench.loop.paused) == (digest, False)
    bench.drag(name, 9, 9, "move")
    bench.drag(name, 40, -25)
    assert np.allclose(seen() - start, (40, -25), atol=0.6)
    bench.do("undo")
    assert world.hash() == digest


def test_a_drag_in_the_pages_own_view_follows_its_zoom(yard_bench):
    yard_bench.drag("crate", 40, 0, eye=Viewpoint(x=0.0, y=0.0, scale=8.0))
    assert [(row["what"], row["now"]) for row in yard_bench.rows] == [("transform.x", "105")]


def test_an_edit_that_makes_a_system_raise_pauses_at_the_last_good_tick(yard_bench, capsys):
    bench, world = yard_bench, yard_bench.world
    bench.loop.run(2)
    bench.tune(0, "score.explode", "true")
    digest = world.hash()
    assert (bench.loop.advance(0.1), bench.loop.paused, world.hash()) == (0, True, digest)
    assert "the rope snapped" in bench.controller.look(LookRequest())["status"]["notice"]
    assert "Traceback" in capsys.readouterr().err
    bench.do("undo")
    bench.do("resume")
    assert bench.loop.advance(0.05) > 0 and bench.controller.look(LookRequest())["status"]["notice"] == ""


def test_with_no_page_and_no_edit_a_failure_ends_the_run(yard):
    loop = cellengine.Loop(yard.new_world(resources={"score": {"explode": True}}))
    with cellengine.Inspector(loop), pytest.raises(ValueError, match="rope"):
        loop.run(1)
