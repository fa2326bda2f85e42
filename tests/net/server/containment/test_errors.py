"""An error costs its offender the input that caused it, and costs nobody else anything."""

import itertools
import logging
from types import SimpleNamespace

import pytest
from prometheus_client import generate_latest

from cellengine import CellEngineError
from cellengine.hosting.monitoring.metrics import new_registry
from cellengine.net import Server
from cellengine.net.server.containment import guard, report


def logged(caplog):
    return [each.getMessage() for each in caplog.records if each.levelno == logging.ERROR]


@pytest.mark.parametrize(
    "order",
    [
        ("earn", 2**31 - 1),
        ("rob", 50, "ada"),
        ("earn", 40_000),
        ("write", 70_000),
        ("hoard",),
        ("jump", 0, "nan"),
    ],
)
def test_a_command_that_fails_is_dropped_and_the_others_take_effect_once(bank, caplog, order):
    ada, heard, told = bank.clients["ada"], [], []
    bank.world.subscribe("paid", heard.extend)
    ada.world.subscribe("paid", told.extend)
    tick, avatar = bank.world.tick, ada.avatar
    bank.order("ada", "earn", 5)
    for each in ("earn", 1), order, ("earn", 2):
        bank.order("mal", *each)
    bank.step(10)
    assert (bank.get("ada").gold, bank.get("mal").gold, bank.get("mal").diary) == (105, 103, [])
    assert [each.amount for each in heard] == [each.amount for each in told] == [5, 1, 2]
    assert bank.world.tick == tick + 10 and bank.world.resource("rules").orders == 3
    assert bank.world.system("Teller").served == ["earn"] * 3
    assert ada.avatar == avatar and ada.world.get(avatar, "purse").gold == 105
    assert bank.errors == {"input": 1} and bank.clients["mal"].connected
    assert logged(caplog) == ['An error was contained: the command "order" of "mal" was dropped.']
    assert caplog.records[-1].exc_info


@pytest.mark.parametrize(
    "order", [("spoil",), ("spoil all",), ("spoil self",), ("echo",), ("arm", 1), ("arm", 30), ("arm", 105)]
)
def test_a_command_that_fails_later_is_undone(bank, order):
    heard = []
    bank.world.subscribe("paid", heard.extend)
    bank.order("mal", "earn", 7)
    bank.step(3)
    bank.order("mal", *order)
    for _ in range(28):
        bank.order("ada", "give", 1, "mal")
        bank.order("ada", "earn", 2)
        bank.step(4)
    assert (bank.get("ada").gold, bank.get("mal").gold, bank.get("mal").share) == (128, 135, 1)
    assert bank.world.resource("rules").orders == 57 and len(heard) == 29
    assert bank.errors == {"input": 1} and not len(bank.world.query("fuse"))


def test_a_failure_that_does_not_recur_costs_nothing_and_is_logged(bank, caplog):
    bank.order("mal", "hiccup")
    bank.step(3)
    assert bank.world.resource("rules").orders == 1 and bank.errors == {"system": 1}
    assert "was run again" in logged(caplog)[0]


def test_ticks_are_not_run_again_if_that_could_change_what_a_later_command_names(bank):
    bank.order("mal", "arm", 12)
    bank.step(2)
    bank.order("ada", "open")
    bank.step(5)
    ada = bank.clients["ada"]
    (safe,) = set(ada.world.query("purse", "net_owner").ids.tolist()) - {ada.avatar}
    ada.command("order", who=safe, what="earn", amount=5)
    bank.step(15)
    assert ada.world.get(safe, "purse").gold == 105 and bank.errors.keys() == {"cell"}


def test_a_held_key_that_fails_is_released_and_others_move_on(bank):
    bank.clients["ada"].world.input.set("move", 1, 0)
    bank.step(10)
    before = bank.get("ada", "transform").x
    bank.clients["mal"].world.input.press("smash")
    bank.step(20)
    assert bank.get("ada", "transform").x == before + 100 and bank.errors == {"input": 1}


def test_a_player_stops_at_the_end_of_the_wire(bank):
    mal = bank.clients["mal"]
    bank.get("mal", "transform").x = 32_700
    mal.world.input.set("move", 1, 0)
    bank.step(40)
    assert bank.get("mal", "transform").x == 32_765 and bank.errors == {"input": 1}
    mal.world.input.set("move", -1, 0)
    bank.step(10)
    assert bank.get("mal", "transform").x < 32_765


@pytest.mark.parametrize(("gold", "sent"), [(40_000, 32_767), (-40_000, -32_768)])
def test_a_value_that_no_input_took_off_the_wire_is_kept_and_sent_as_the_nearest(bank, gold, sent):
    ada = bank.clients["ada"]
    bank.get("ada").gold, bank.get("ada").diary = gold, "x" * 70_000
    bank.order("ada", "earn", 1)
    bank.order("mal", "earn", 40_000)
    bank.step(5)
    shown = ada.world.get(ada.avatar, "purse")
    assert (bank.get("ada").gold, shown.gold, shown.diary, bank.get("mal").gold) == (
        gold + 1,
        sent,
        None,
        100,
    )
    assert bank.errors.keys() == {"send", "input"}


@pytest.mark.parametrize("place", [float("nan"), float("inf"), -3e38])
def test_a_player_who_is_nowhere_is_saved_and_comes_back(bank, place):
    bank.world.query("transform", "purse").transform.y[1:] = place
    bank.step(15)
    bank.clients["mal"].close()
    bank.step(5)
    assert bank.join("mal").connected and bank.clients["ada"].connected
    assert bank.errors.keys() == {"send"}


@pytest.mark.parametrize(
    ("order", "kind"),
    [(("spoil all",), "resource"), (("spoil self",), "resource"), (("echo",), "event"), (("arm", 5), "cell")],
)
def test_what_cannot_be_undone_is_kept_from_the_systems(bank, order, kind):
    """A leave changes the world between ticks, so the ticks before it cannot be run again."""
    bank.order("mal", *order)
    bank.clients["mal"].close()
    for _ in range(30):
        bank.order("ada", "earn", 1)
        bank.step(2)
    assert bank.get("ada").gold == 130 and bank.errors.keys() == {kind} and bank.errors[kind] <= 3
    assert bank.world.query("fuse").fuse.label.tolist() == ["lit"] * (kind == "cell")


def test_a_stored_player_who_makes_a_system_fail_keeps_all_and_stops_nobody(bank):
    bank.order("mal", "earn", 7)
    bank.order("mal", "spoil")
    bank.clients["mal"].close()
    bank.step(5)
    bank.join("mal")
    bank.order("ada", "earn", 1)
    bank.step(30)
    assert (bank.get("ada").gold, bank.get("mal").gold) == (101, 107) and bank.errors.keys() == {"cell"}


def test_a_checkpoint_whose_ticks_fail_is_served_and_keeps_its_values(bank):
    bank.order("mal", "arm", 20)
    bank.step(5)
    bank.order("mal", "spoil")
    bank.order("mal", "spoil all")
    bank.step()
    bank.host.close()
    bank.open()
    bank.join("mal"), bank.join("ada")
    bank.order("ada", "earn", 1)
    bank.step(40)
    assert bank.get("ada").gold == 101 and bank.errors.keys() == {"cell", "resource"}
    assert (bank.get("mal").share, bank.world.resource("rules").share) == (0, 0)
    assert bank.world.resource("rules").notes == ["arm", "spoil", "spoil all", "earn"]


def test_a_hook_that_raises_refuses_a_join_and_cannot_hold_a_leaver(bank):
    rules, entities = bank.world.resource("rules"), len(bank.world)
    with pytest.raises(CellEngineError, match="could not make this player's avatar"):
        bank.join("banned")
    assert (rules.doors, len(bank.world)) == (200, entities)
    bank.join("clingy")
    bank.order("clingy", "earn", 5)
    bank.clients["clingy"].close()
    bank.step(5)
    assert (rules.doors, len(bank.world)) == (301, entities)
    bank.join("clingy")
    bank.order("clingy", "go", to="caves")
    bank.step(30)
    assert bank.clients["clingy"].instance == "caves" and bank.get("clingy").gold == 105
    assert bank.join("odd").connected and bank.errors == {"hook": 3, "event": 1}


def test_a_subscriber_or_a_rule_that_raises_harms_only_itself(bank):
    heard, ada, mal = [], bank.clients["ada"], bank.clients["mal"]
    bank.world.subscribe("paid", lambda events: 1 / 0)
    bank.world.subscribe("paid", heard.extend)
    bank.host.servers["town"].set_view(mal.id, rule=lambda candidates: 1 / 0)
    bank.order("ada", "earn", 1)
    bank.step(5)
    assert (len(heard), bank.get("ada").gold, bank.errors) == (1, 101, {"subscriber": 1, "send": 5})
    assert (len(ada.world.query("purse")), len(mal.world.query("purse"))) == (2, 1)


def test_a_client_that_keeps_offending_is_dropped_and_does_not_fill_the_log(bank, caplog, monkeypatch):
    # Each recovery takes 0.18 s and counts as 4 offences, and the log's clock stands still.
    monkeypatch.setattr(guard, "time", SimpleNamespace(thread_time=itertools.count(0, 0.18).__next__))
    monkeypatch.setattr(report, "time", SimpleNamespace(perf_counter=lambda: 0.0))
    mal = bank.clients["mal"]
    while mal.connected and bank.world.tick < 1000:
        bank.order("mal", "rob", 1, "ada")
        bank.step(2)
    assert "kept making the game fail" in mal.reason and bank.get("ada").gold == 100
    assert (len(logged(caplog)), bank.errors["input"]) == (1, 26)


def test_two_failures_in_one_tick_are_each_contained(bank):
    for what in ("spoil all", "echo", "arm"):
        bank.order("mal", what)
    bank.clients["mal"].close()
    bank.step(30)
    assert bank.errors.keys() == {"resource", "event", "cell"}


def test_an_instance_that_keeps_failing_closes_alone_with_its_last_good_checkpoint(bank, caplog):
    bank.order("mal", "earn", 5)
    bank.order("mal", "go", to="caves")
    bank.step(30)
    caves = bank.host.servers["caves"].world
    doom = caves.resource("rules").doom = caves.tick
    bank.step(15)
    monitor = bank.host.monitor
    page = generate_latest(new_registry(monitor.readings)).decode()
    assert 'cellengine_failed{game_instance="caves"} 1.0' in page
    assert 'cellengine_errors_total{game_instance="caves",kind="system"} 10.0' in page
    assert monitor.why_unready() == ["caves has failed"] and not monitor.why_unhealthy()
    assert "caves has failed, and closes. Its last good checkpoint is kept." in logged(caplog)
    assert list(bank.host.servers) == ["town"] and bank.clients["ada"].connected
    bank.join("mal")
    assert bank.get("mal").gold == 105
    bank.host.close()
    bank.open()
    caves = bank.host.servers["caves"].world
    assert doom - 12 <= caves.tick <= doom + 1 and not caves.resource("rules").doom


def test_a_host_raises_once_it_has_nothing_left_to_run(bank):
    bank.host.close()
    with type(bank.host)(bank.game, instances=["caves"]) as host:
        host.step(2)
        host.servers["caves"].world.resource("rules").doom = 1
        with pytest.raises(RuntimeError, match="doom"):
            host.step(20)


@pytest.mark.parametrize("start", ["step", "listen", "run"])
def test_a_server_contains_errors_once_it_listens_or_runs(bank_game, start):
    with Server(bank_game.instance("caves").new_world()) as server:
        client = server.connect_local("ada")
        server.step()
        client.poll()
        server.run(1) if start == "run" else getattr(server, start)()
        client.command("order", who=client.avatar, what="rob", amount=1, to="ada")
        if start != "step":
            server.step(3)
            assert server.clients[client.id].refused == 1
            server.world.resource("rules").doom = 1
        with pytest.raises(RuntimeError, match="half way" if start == "step" else "doom"):
            server.step(20)
        assert server.world.interrupted == (start == "step")


def test_a_server_runs_a_world_that_cannot_be_saved(bank_game):
    with Server(bank_game.instance("town").new_world()) as server:
        client = server.connect_local("ada")
        server.world.system("Teller").served.append(each for each in ())
        server.run(1)
        client.poll()
        for what in ("rob", "earn"):
            client.command("order", who=client.avatar, what=what, amount=5, to="ada")
        server.step()
        assert server.world.query("purse").purse.gold.tolist() == [105]


def test_the_death_of_the_socket_thread_is_fatal(bank_game):
    def die():
        raise SystemExit

    with Server(bank_game.instance("town").new_world()) as server:
        server.listen()
        server._login_queue.listeners[0]._io.loop.call_soon_threadsafe(die)
        with pytest.raises(CellEngineError, match='"cellengine sockets" died of SystemExit'):
            server.run(1000)
