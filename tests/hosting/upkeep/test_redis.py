"""A Redis that may lose writes, has lost them, or is not who it should be."""

import shutil
import subprocess

import pytest

import cellengine
from cellengine.hosting.database.backend import DatabaseUnavailableError
from cellengine.hosting.database.cluster import open_cluster
from cellengine.hosting.database.redis_backend import _tls_options


@pytest.mark.filterwarnings("ignore::cellengine.CellEngineWarning")
def test_serve_refuses_one_that_is_not_durable(inn, new_redis):
    with new_redis(()) as server:
        refused = inn.serve("--cluster", server.url)
        assert (refused.status, "appendonly yes" in refused.err, refused.out) == (1, True, "")
        assert inn.serve("--cluster", server.url, "--accept-data-loss").status == 0


def test_serve_refuses_one_that_takes_no_writes(inn, durable_redis, redis_client):
    inn.fill(durable_redis.url)
    redis_client.config_set("min-replicas-to-write", 1)
    try:
        refused = inn.serve("--cluster", durable_redis.url)
    finally:
        redis_client.config_set("min-replicas-to-write", 0)
    assert (refused.status, "is unavailable" in refused.err, refused.out) == (1, True, "")


def snapshot(client):
    """Returns a function that takes the database back to now."""
    dumps = {key: client.dump(key) for key in client.scan_iter()}

    def restore():
        client.flushall()
        for key, dump in dumps.items():
            client.restore(key, 0, dump)

    return restore


@pytest.mark.parametrize("back_to", ["nothing", "the last run", "before the transfer"])
def test_live_instances_write_back_what_it_forgot(inn, durable_redis, redis_client, back_to):
    inn.add_instances("{town: {checkpoint_seconds: 0.1}, crypt: {on_demand: true, checkpoint_seconds: 0.1}}")
    moments = {"nothing": snapshot(redis_client)}
    inn.fill(durable_redis.url, bank=1, ada=2)
    moments["the last run"] = snapshot(redis_client)
    with inn.host(durable_redis.url) as host:

        def play(ticks):
            for _ in range(ticks):
                for each in (host, ada, bob):
                    each.step()

        ada, bob = host.connect_local("ada"), host.connect_local("bob")
        moments["before the transfer"] = snapshot(redis_client)
        host.servers["town"].transfer(bob.id, "crypt/1")
        play(14)
        servers = dict(host.servers)
        for server in servers.values():
            server.world.query("purse").purse.gold[:] = 500
        play(11)
        moments[back_to]()
        play(14)
        assert (ada.connected, bob.connected, bob.instance, host.servers) == (True, True, "crypt/1", servers)
        with pytest.raises(cellengine.CellEngineError, match="refused"):
            host.connect_local("bob", "a stranger")
    assert [inn.gold(durable_redis.url, name) for name in ("ada", "bob")] == [(500, 500)] * 2


@pytest.mark.parametrize("back_to", ["nothing", "the last run", "after the logout"])
@pytest.mark.parametrize(("first", "last"), [("town", "caves"), ("caves", "town")])
def test_a_player_who_has_left_is_written_back_by_their_last_instance(
    inn, durable_redis, redis_client, back_to, first, last
):
    inn.add_instances("{town: {checkpoint_seconds: 0.05}, caves: {checkpoint_seconds: 0.05}}")
    inn.edit("game.yaml", f"{first}: {{", f"{first}: {{entry: true, ")
    moments = {"nothing": snapshot(redis_client)}
    inn.fill(durable_redis.url, ada=2)
    moments["the last run"] = snapshot(redis_client)
    with inn.host(durable_redis.url) as host:

        def play(ticks):
            for _ in range(ticks):
                host.step()
                ada.step()

        ada = host.connect_local("ada")
        host.servers[first].transfer(ada.id, last)
        play(12)
        host.servers[last].world.query("purse").purse.gold[:] = 500
        ada.close()
        host.step(8)
        moments["after the logout"] = snapshot(redis_client)
        host.step(6)
        moments[back_to]()
        host.step(6)
        with pytest.raises(cellengine.CellEngineError, match="refused"):
            host.connect_local("ada", "a stranger")
    assert inn.gold(durable_redis.url) == (500, 500)


def test_a_player_whose_deletion_it_remembers_is_not_written_back(inn, durable_redis, redis_client):
    inn.add_instances("{town: {checkpoint_seconds: 0.05}}")
    with inn.host(durable_redis.url) as host:
        host.connect_local("ada").close()
        host.step(8)
        assert inn.store("delete", "ada", "--cluster", durable_redis.url).status == 0
        go_back = snapshot(redis_client)
        host.step(6)
        go_back()
        host.step(6)
    assert inn.store("list", "--json", "--cluster", durable_redis.url).json() == []


def test_the_good_copy_displaces_a_standby_that_started_from_nothing(inn, durable_redis, redis_client):
    inn.fill(durable_redis.url)
    with inn.host(durable_redis.url) as host:
        inn.join(host, "ada")
        redis_client.flushall()
        with inn.host(durable_redis.url) as standby:
            inn.join(standby, "bob")
            for each in (host, standby):
                each.step(3)
            assert (list(host.servers), list(standby.servers)) == (["main"], [])
            assert inn.join(host, "bob")
    assert inn.gold(durable_redis.url) == (1000, 999)


def test_a_holder_that_was_fenced_writes_nothing_back(inn, database):
    with inn.host(database) as host:
        stale = inn.join(host, "ada")[0]
        with open_cluster(database, "inn") as cluster:
            cluster.revoke("main")
        inn.fill(database)
        host.step(3)
        assert stale not in [server.world for server in host.servers.values()]
    assert inn.gold(database) == (1000, 999)


def test_tls_checks_the_hosts_name(new_redis, unavailable, tmp_path):
    if not shutil.which("openssl"):
        unavailable("openssl is not installed")
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    names = "-addext", "subjectAltName=DNS:localhost"
    subprocess.run([*make.split(), *names, "-keyout", key, "-out", cert], check=True, capture_output=True)
    server = new_redis()
    server.options += ("--port", "0", "--tls-port", str(server.port), "--tls-auth-clients", "no")
    server.options += ("--tls-cert-file", cert, "--tls-key-file", key)
    with server:
        url = f"rediss://{{}}:{server.port}?ssl_ca_certs={cert}"
        open_cluster(url.format("localhost"), "inn").close()
        with pytest.raises(DatabaseUnavailableError, match="mismatch"):
            open_cluster(url.format("127.0.0.1"), "inn")
    # The installed redis package may do so by default, and the oldest that is allowed does not.
    assert _tls_options(url) == {"ssl_check_hostname": True}
