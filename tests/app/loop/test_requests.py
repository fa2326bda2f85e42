"""What systems ask of the loop."""

import os

import pytest

from cellengine import CellEngineError, CellEngineWarning, Loop, Recording, replay

ASKING = """
    from cellengine import System

    class Ask(System):
        services = ["wishes"]

        def update(self):
            self.spawn(node={"name": str(self.tick)})
            for each in self.read("loop_result"):
                self.spawn(text={"value": f"{each.action} {each.slot}: {each.error}"})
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
    assert len(loop.world.query("node")) == loop.world.tick == 2


def test_a_slot_is_not_a_path(loop):
    with pytest.raises(CellEngineError, match="cannot name a slot"):
        ask(loop, action="save", slot="../a")


@pytest.mark.filterwarnings("ignore:the quick")
def test_a_game_learns_how_each_went_and_its_replay_needs_no_file(make_game, tmp_path):
    game = make_game({"game.yaml": "name: a\nsystems: [Ask]", "systems/ask.py": ASKING})
    loop = Loop(game.new_world(services={"wishes": []}), saves=tmp_path / "saves")
    with Recording(loop.world, tmp_path / "a.replay"):
        for action in ("save", "delete", "delete"):
            ask(loop, action=action, slot="one")
        loop.step()
    told = loop.world.query("text").text.value.tolist()
    assert told == ["save one: ", "delete one: ", 'delete one: there is no save called "one"']
    assert replay(game, tmp_path / "a.replay", services={"wishes": []}).world.hash() == loop.world.hash()


def test_slots_are_listed_newest_first_with_what_is_known_of_them(loop):
    slots, folder = loop.slots, loop.slots.folder
    assert slots.list() == []
    loop.run(29)
    ask(loop, action="save", slot="old", summary="Cave")
    os.utime(folder / "old.json", (86400, 86400))
    loop.world.save(folder / "plain.json")
    (folder / "notes.json").write_text('{"mine": 1}')
    listed = [(each.name, each.summary, each.seconds, each.picture) for each in slots.list()]
    assert listed == [("plain", "", 0, None), ("old", "Cave", 0.5, None)]
    assert slots.list()[1].time.timestamp() == 86400
    with pytest.raises(CellEngineError, match="no save called"):
        slots.delete("notes")
    slots.delete("old")
    assert sorted(path.name for path in folder.rglob("*.*")) == ["notes.json", "plain.json"]
