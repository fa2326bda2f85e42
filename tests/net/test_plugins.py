"""A third party's plugin on a server and on a client."""

import pytest

import cellengine
from cellengine import CellEngineError
from cellengine.core.hooks import Observer
from cellengine.hosting import Host
from cellengine.net import Server

FILES = {
    "game.yaml": """
        name: watched
        plugins: [./diary]
        systems: [Note, Movement, Explode, Screen]
        net:
          avatar: hero
          replicate: {transform: [x, y], velocity: [x, y]}
          commands: [bomb]
        instances: {town: {}, cave: {tick_rate: 20}}
    """,
    "cells/bomb.json": {"$kind": "event"},
    "prefabs/hero.yaml": "cells: {transform: {}, velocity: {}}",
    "diary/plugin.py": """
        from cellengine import Hooks, Plugin

        class Diary(Hooks):
            def __init__(self, world):
                self.world, self.calls, self.grudge = world, [], False
                self.resume()

            def resume(self):
                self.calls.append("resume")
                self.tick_rate = self.world.game.tick_rate
                self.avatars = set(self.world.query("net_owner"))

            def before_tick(self):
                self.calls.append("before_tick")

            def before_systems(self):
                self.calls.append("before_systems")

            def after_systems(self):
                self.calls.append("after_systems")

            def after_tick(self):
                self.calls.append("after_tick")

            def after_spawn(self, entities):
                self.avatars |= set(entities.tolist())

            def before_despawn(self, entities):
                if self.grudge:
                    raise RuntimeError("stay")
                self.avatars -= set(entities.tolist())

        class DiaryPlugin(Plugin):
            def services(self):
                return {"diary": Diary}

            def attach(self, world):
                world.hooks.add(world.services["diary"])
    """,
    "systems/play.py": """
        from cellengine import System

        class Note(System):
            cells, services, side = ["velocity", "net_owner"], ["diary"], "shared"

            def update_all(self, velocity, net_owner):
                self.world.services["diary"].calls.append("shared")

        class Explode(System):
            def update_all(self):
                if len(self.read("bomb")):
                    self.spawn("hero")
                    raise RuntimeError("boom")

        class Screen(System):
            side = "client"

            def update_all(self):
                self.world.services["diary"].calls.append("client")
    """,
}
CLIENT_TICK = ["before_tick", "before_systems", "shared", "client", "after_systems", "after_tick"]


@pytest.fixture(scope="module")
def game(write_game):
    return cellengine.load(write_game(FILES))


@pytest.fixture
def host(game):
    with Host(game, lease_seconds=600, ticket_seconds=600) as host:
        yield host


@pytest.fixture
def client(host, play):
    client = host.connect_local("ada", latency=0.05)
    play(host, client, ticks=60)
    return client


def diary(world):
    return world.services["diary"]


def test_hooks_surround_a_clients_shared_and_client_systems(host, client, play):
    calls, before = diary(client.world).calls, client.world.tick
    calls.clear()
    play(host, client, ticks=10)
    assert client.world.tick > before and calls == CLIENT_TICK * (client.world.tick - before)
    assert diary(client.world).avatars == {client.avatar}


def test_a_correction_repeats_no_tick_hook_and_is_followed_by_resume(host, client, play):
    town, calls, before = host.servers["town"], diary(client.world).calls, client.world.tick
    calls.clear()
    town.world.get(town.clients[client.id].avatar, "transform").y += 30
    play(host, client, ticks=20)
    ticks = client.world.tick - before
    assert client.prediction.corrections == calls.count("resume") == 1
    assert calls.count("before_tick") == calls.count("after_tick") == ticks < calls.count("shared")
    assert calls[calls.index("resume") - 1] == "shared"


def test_a_service_outlasts_travel_and_resumes_with_the_new_game(host, client, play):
    service = diary(client.world)
    assert service.tick_rate == 60
    assert host.servers["town"].transfer(client.id, "cave")
    play(host, client, ticks=90)
    assert client.instance == "cave" and diary(client.world) is service
    assert (service.tick_rate, service.avatars) == (20, {client.avatar})


def test_a_rolled_back_tick_resumes_plugins_and_hides_its_trials_from_observers(host, client, play):
    class Ticks(Observer):
        def after_tick(self):
            heard.append(world.tick)

    world, heard = host.servers["town"].world, []
    world.hooks.add(Ticks())
    hooks, before = world.hooks.of(cellengine.Hooks), world.tick
    diary(world).calls.clear()
    client.command("bomb")
    play(host, client, ticks=10)
    assert host.servers["town"].clients[client.id].refused == 1 and "resume" in diary(world).calls
    assert diary(world).avatars == set(world.query("net_owner")) and len(diary(world).avatars) == 1
    assert heard == list(range(before + 1, before + 11)) and world.hooks.of(cellengine.Hooks) == hooks


def test_a_hook_that_raises_cannot_keep_a_player_from_leaving(host, client, play, caplog):
    world = host.servers["town"].world
    diary(world).grudge = True
    client.close()
    play(host, ticks=10)
    assert host.servers["town"].world is world and not len(world.query("net_avatar"))
    assert diary(world).avatars == set() and "without the hook that failed" in caplog.text


def test_a_clients_world_refuses_to_be_recorded(town, tmp_path):
    with Server(town.new_world()) as server, pytest.raises(CellEngineError, match="plays offline"):
        cellengine.Recording(server.connect_local().world, tmp_path / "client.replay")
    assert not (tmp_path / "client.replay").exists()
