"""Health, readiness and metrics, from readings made under a clock of our own."""

import contextlib
import pickle
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import prometheus_client
import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families as read_open_metrics

from cellengine import CellEngineError
from cellengine.hosting.database.events import (
    Admitted,
    Denied,
    LeaseLost,
    Reason,
    Refused,
    Saved,
    Transferred,
)
from cellengine.hosting.monitoring import InstanceMeter, Monitor, metrics


class Clock:
    now = 100.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def monitor(clock):
    with Monitor(port=0, clock=clock) as opened:
        yield opened


@pytest.fixture
def town(monitor, clock):
    """Its readings are pickled, as they are on the way from a process of its own."""
    return InstanceMeter(
        "town", 20, lambda reading: monitor.publish(pickle.loads(pickle.dumps(reading))), clock
    )


@pytest.fixture
def probe(monitor, fetch):
    def call(route):
        answer = fetch(monitor.url, route)
        return answer.status, answer.text.strip()

    return call


def address(monitor):
    return "127.0.0.1", urlsplit(monitor.url).port


def test_a_host_is_ready_only_while_it_could_admit_a_player(monitor, town, probe):
    assert probe("/readyz") == (503, "the host is starting")
    monitor.expect("town")
    assert probe("/readyz") == (503, "town is starting")
    for state, database_up, verdict in [
        ("waiting", True, (503, "town is waiting for its lease")),
        ("running", True, (200, "ok")),
        ("running", False, (503, "town cannot reach the database")),
        ("draining", True, (503, "town is draining")),
    ]:
        town.report(state, database_up=database_up)
        assert (probe("/readyz"), probe("/healthz")) == (verdict, (200, "ok"))
    monitor.drain()
    assert (probe("/readyz"), probe("/healthz")) == ((503, "the host is draining"), (200, "ok"))


def test_a_hung_tick_is_first_unready_and_then_unhealthy(monitor, town, clock, probe):
    monitor.expect("town")
    town.report("running")
    clock.now += 6
    assert (probe("/readyz"), probe("/healthz")) == ((503, "town has not ticked for 6 seconds"), (200, "ok"))
    clock.now += 25
    assert probe("/healthz") == (503, "town has not ticked for 31 seconds")
    town.report("running")
    assert probe("/readyz") == probe("/healthz") == (200, "ok")


def test_an_instance_on_demand_does_not_affect_readiness_and_leaves_nothing(monitor, clock, probe, scrape):
    monitor.expect()
    InstanceMeter("dungeon/7", 20, monitor.publish, clock).report("waiting", database_up=True)
    assert probe("/readyz") == (200, "ok")
    assert scrape(monitor.url)["cellengine_running", "dungeon/7"] == 0
    monitor.forget("dungeon/7")
    clock.now += 100
    assert probe("/healthz") == (200, "ok")
    assert not any("dungeon/7" in key for key in scrape(monitor.url))


def test_ticks_are_counted_under_their_bounds(monitor, town, clock, scrape):
    for seconds in 0.003, 0.003, 0.04, 2:
        with town.tick():
            clock.now += seconds
    town.report("running", players=3, entities=40)
    found = scrape(monitor.url)
    bounds = "0.002", "0.004", "0.05", "1.0", "+Inf"
    assert [found["cellengine_tick_seconds_bucket", "town", bound] for bound in bounds] == [0, 2, 3, 3, 4]
    assert found["cellengine_tick_seconds_sum", "town"] == pytest.approx(2.046)
    names = "tick_seconds_count", "players", "entities", "tick_budget_seconds", "running"
    assert [found[f"cellengine_{name}", "town"] for name in names] == [4, 3, 40, 0.05, 1]


def test_transfers_and_admissions_are_counted_by_outcome(monitor, town, clock, scrape):
    town.transfer_began("ada")
    town.transfer_began("bob")
    clock.now += 0.2
    town.follow(Transferred("ada", "caves"))
    town.follow(Refused("bob", "caves", Reason.FULL, None))
    town.follow(Admitted(1, "cy", None, "", ""))
    town.follow(Denied(2, Reason.EXPIRED))
    town.report("running", database_up=True)
    found = scrape(monitor.url)
    counted = {key: value for key, value in found.items() if len(key) == 3 and key[0].endswith("_total")}
    assert counted == {
        ("cellengine_transfers_total", "town", "transferred"): 1,
        ("cellengine_transfers_total", "town", "full"): 1,
        ("cellengine_admissions_total", "town", "admitted"): 1,
        ("cellengine_admissions_total", "town", "expired"): 1,
    }
    assert found["cellengine_transfer_seconds_count", "town"] == 1
    assert found["cellengine_transfer_seconds_sum", "town"] == pytest.approx(0.2)


def test_unwritten_checkpoints_age_until_they_are_saved_or_the_lease_is_lost(monitor, town, clock, scrape):
    def after_a_second(*names):
        clock.now += 1
        town.report("running", database_up=False)
        found = scrape(monitor.url)
        return [found[f"cellengine_{name}", "town"] for name in names]

    for number in 1, 2, 3:
        town.checkpoint(number, 1000 * number)
        assert after_a_second("unsaved_seconds", "checkpoint_bytes", "store_up") == [number, 1000 * number, 0]
    town.follow(Saved(2))
    assert after_a_second("unsaved_seconds", "checkpoint_seconds_count", "checkpoint_seconds_sum") == [
        2,
        2,
        5,
    ]
    town.follow(LeaseLost())
    assert after_a_second("unsaved_seconds", "leases_lost_total") == [0, 1]


def test_readings_are_not_made_at_every_tick(clock):
    published = []
    meter = InstanceMeter("town", 64, published.append, clock)
    for _ in range(64):
        meter.report("running")
        clock.now += 1 / 64
    assert len(published) == 4


def test_a_name_stays_text(monitor, clock, fetch, scrape):
    name = 'dungeon/"} 1\\n<b>é'
    monitor.expect("a\x1b[2J\nb")
    InstanceMeter(name, 20, monitor.publish, clock).report("running", players=2, database_up=True)
    assert scrape(monitor.url)["cellengine_players", name] == 2
    answer = fetch(monitor.url, "/metrics", Accept="application/openmetrics-text; version=1.0.0")
    (players,) = (each for each in read_open_metrics(answer.text) if each.name == "cellengine_players")
    assert players.samples[0].labels == {"game_instance": name}
    answer = fetch(monitor.url, "/readyz")
    assert answer.text == "a\\x1b[2J\\nb is starting\n"
    assert answer.headers["Content-Type"].startswith("text/plain")


def test_the_global_registry_is_left_alone(monitor, town, fetch):
    town.report("running")
    assert "python_info" not in fetch(monitor.url, "/metrics").text
    assert b"cellengine" not in prometheus_client.generate_latest()


def test_a_scrape_that_hangs_holds_up_neither_the_tick_nor_a_probe(monitor, town, probe, scrape, monkeypatch):
    inside, go_on, family = threading.Event(), threading.Event(), metrics.CounterMetricFamily

    def stuck(*arguments, **options):
        inside.set()
        assert go_on.wait(60)
        return family(*arguments, **options)

    monkeypatch.setattr(metrics, "CounterMetricFamily", stuck)
    monitor.expect("town")
    town.report("waiting", players=1)
    with ThreadPoolExecutor(1) as pool:
        scraping = pool.submit(scrape, monitor.url)
        assert inside.wait(60)
        with town.tick():
            town.report("running", players=2)
        assert probe("/readyz") == (200, "ok")
        go_on.set()
        assert scraping.result()["cellengine_players", "town"] == 1


def test_idle_connections_cannot_fail_a_probe(monitor, probe):
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address(monitor), 60)) for _ in range(40)]
        assert probe("/healthz") == (200, "ok")
        idle[0].settimeout(5)
        assert idle[0].recv(1) == b""


def test_other_requests_are_refused_quietly(monitor, fetch, capfd):
    assert fetch(monitor.url, "/").status == 404
    assert fetch(monitor.url, "/healthz", "POST").status == 501
    assert fetch(monitor.url, "/healthz?verbose", "HEAD").status == 200
    with socket.create_connection(address(monitor), 60) as connection:
        connection.sendall(b"not a request\r\n")
        assert b"400" in connection.makefile("rb").read()
    assert capfd.readouterr().err == ""


def test_it_listens_on_loopback_and_only_if_asked_and_until_closed():
    with Monitor() as silent:
        assert silent.url is None
    with Monitor(port=0) as monitor:
        assert monitor.url.startswith("http://127.0.0.1:")
        with pytest.raises(CellEngineError, match="--monitor-port"):
            Monitor(*address(monitor))
    Monitor(*address(monitor)).close()


@pytest.mark.parametrize(("host", "port"), [("", 0), ("127.0.0.1", 70000)])
def test_a_bad_address_is_an_error(host, port):
    with pytest.raises(CellEngineError, match=r"the monitor has no host|70000 is not a port"):
        Monitor(host, port)
