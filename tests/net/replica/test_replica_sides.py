"""Which systems run on a server, on a client and in a single-player game."""

import json

import pytest

import cellengine
from cellengine.tools.cli.check import check_game

from ..predicted import REPLICATE, SYSTEMS, Match, shooter

LOOKS = """
from cellengine import System

class Hud(System):
    cells = ["hero"]

    def start(self):
        self.spawn(node={"name": "camera"}, transform={}, camera={})

    def on_enter(self, entity):
        self.world.get(self.world.find("camera"), "camera").follow = entity
        self.spawn(transform={}, node={"name": "bar"})

class Screens(System):
    def __init__(self):
        self.entered = []

    def on_state_enter(self, state):
        self.entered.append(state)
"""


def names(world):
    return [system.name for system in world.systems]


def test_each_side_runs_its_own(make_game):
    game = make_game(shooter())
    match = Match(game, settle=3)
    assert names(game.new_world()) == ["Steer", "Stamina", "Shoot", "Movement", "Ears", "Render"]
    assert names(match.world) == ["Steer", "Stamina", "Shoot", "Movement", "Render"]
    assert names(match.replica) == ["Steer", "Stamina", "Movement", "Ears", "Render"]


@pytest.fixture(scope="module")
def dressed(make_game):
    files = {"systems/client/looks.py": LOOKS}
    systems = ["Hud", "Screens", *SYSTEMS, "EmitParticles", "AgeParticles", "CameraFollow"]
    config, replicate = {"states": ["lobby", "fight"]}, {**REPLICATE, "game_state": "all"}
    return make_game(shooter(files, systems=systems, config=config, replicate=replicate))


def test_what_client_systems_spawn_is_local(dressed):
    match = Match(dressed, latency=0.1)
    replica = match.replica
    assert len(match.world) == 1 and len(replica) == 3
    match.input.set("move", 1, 0)
    emitter = replica.spawn(transform={}, particle_emitter={"prefab": "puff", "rate": 60})
    match.run(30)
    assert replica.world_position(replica.find("camera"))[:2] == pytest.approx(match.shown(match.avatar))
    assert len(replica.query("puff")) > 20 and not len(match.world.query("puff"))
    replica.despawn(emitter)
    assert not replica.alive(emitter)


def test_a_server_drops_what_a_client_hook_spawned_as_its_world_began(make_game):
    looks = LOOKS.replace('self.world.get(self.world.find("camera"), "camera").follow = entity', "pass")
    files = {"systems/client/looks.py": looks}
    world = make_game(shooter(files, systems=["Hud"], config={"start": "hero"})).new_world()
    assert len(world) == 3
    cellengine.net.Server(world)
    world.spawn("hero")
    assert len(world) == len(world.query("hero")) == 2


def test_a_replica_follows_the_servers_state(dressed):
    match = Match(dressed, settle=12)
    match.world.resource("game_state").next = "fight"
    match.run(12)
    assert match.replica.system("Screens").entered == ["lobby", "fight"]


def system(body):
    return f"from cellengine import System\nclass Odd(System):\n    {body}\n    def update(self): ...\n"


def test_a_wrong_side_is_an_error(make_game):
    with pytest.raises(cellengine.CellEngineError, match=r'odd\.py:3.*"both" is not a side'):
        make_game(shooter({"systems/odd.py": system('side = "both"')}, systems=["Odd"]))
    with pytest.raises(cellengine.CellEngineError, match="runs where there is a screen"):
        make_game(shooter(config={"draw": [{"system": "Render", "side": "server"}]}))
    with pytest.raises(cellengine.CellEngineError, match=r"net\.max_rewind"):
        make_game(shooter(max_rewind=-1))


def test_a_parameter_may_still_be_called_side(make_game):
    config = {"name": "pong", "systems": [{"system": "Odd", "with": {"side": "right"}}]}
    game = make_game({"game.yaml": config, "systems/odd.py": system('side: str = "left"')})
    assert game.new_world().system("Odd").side == "right"


def checked(folder, capsys):
    assert check_game(folder, as_json=True) == 0
    return json.loads(capsys.readouterr().out)


def test_check_shows_sides(write_game, capsys):
    folder = write_game(shooter())
    found = checked(folder, capsys)
    assert " ".join(each["side"] for each in found["systems"]) == "shared shared server shared client client"
    assert found["warnings"] == []
    check_game(folder, as_json=False)
    assert ["Shoot", "tick", "server"] in [line.split()[:3] for line in capsys.readouterr().out.splitlines()]


def test_check_warns_of_what_a_shared_system_cannot_know(write_game, capsys):
    hero = {"tired": "u8", "dashes": {"type": "u8", "step": 4, "owner_only": True}}
    folder = write_game(shooter(replicate={"transform": ["x", "y"], "hero": hero}))
    assert {warning["cause"] for warning in checked(folder, capsys)["warnings"]} == {
        'Movement is shared, and needs the cell "velocity", which clients lack',
        'Steer is shared, and needs the cell "velocity", which clients lack',
        "Steer is shared, and reads hero.dash, which is not replicated",
        "Steer is shared, and reads hero.dashes, which even its owner gets rounded",
    }


def test_check_warns_of_a_state_that_clients_are_not_told(write_game, capsys):
    folder = write_game(shooter(systems=[{"system": "Steer", "states": ["fight"]}]))
    (warning,) = checked(folder, capsys)["warnings"]
    assert warning["fix"] == "Add game_state: all under net.replicate."
