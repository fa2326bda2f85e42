"""What systems ask of the loop."""

import pytest

from cellengine import CellEngineError, CellEngineWarning, Loop

ASKING = """
    from cellengine import System

    class Ask(System):
        services = ["wishes"]

        def update(self):
            self.spawn(node={"name": str(self.tick)})
            while self.wishes:
                self.emit("loop_request", **self.wishes.pop(0))
"""


@pytest.fixture
def loop(make_game):
    config = {"name": "a", "systems": ["Ask"], "input": {"actions": {"run": "a", "jump": "b"}}}
    game = make_game({"game.yaml": config, "systems/ask.py": ASKING})
    return Loop(game.new_world(services={"wishes": []}))


def ask(loop, **request):
    loop.world.system("Ask").wishes.append(request)
    loop.step()


def test_a_quick_load_brings_back_the_world_but_not_the_keys(loop):
    world, everyone = loop.world, loop.world.query()
    world.input.press("run")
    ask(loop, action="save", slot="one")
    world.input.release("run")
    world.input.press("jump")
    loop.run(100)
    ask(loop, action="load", slot="one")
    assert (world.tick, len(everyone), loop.ticks_run) == (1, 1, 102)
    loop.step()
    now = world.resource("input")
    assert (now.run, now.jump, now.jump_pressed) == (False, True, False)
    assert (world.game.folder / "saves/one.json").exists()


def test_speed_and_quit(loop):
    ask(loop, action="speed", speed=4)
    assert loop.advance(1 / 60) == 4
    loop.world.system("Ask").wishes.append({"action": "quit"})
    loop.run(100)
    assert loop.world.tick == 6


def test_a_failed_save_or_load_is_a_warning(loop):
    (loop.world.game.folder / "saves").write_text("in the way")
    for action in ("save", "load"):
        with pytest.warns(CellEngineWarning, match=f"quick {action} failed"):
            ask(loop, action=action)
    assert len(loop.world) == loop.world.tick == 2


def test_a_slot_is_not_a_path(loop):
    with pytest.raises(CellEngineError, match="cannot name a slot"):
        ask(loop, action="save", slot="../a")
