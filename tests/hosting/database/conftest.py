"""Stores for the cluster's tests."""

import itertools
import shutil

import pytest

from cellengine.hosting.database.cluster import open_cluster

from .redis_server import RedisServer
from .rig import Rig

GAMES = itertools.count()


@pytest.fixture(scope="session")
def new_redis(unavailable, tmp_path_factory):
    """Makes a server that is not yet started: use it in a `with`."""
    if not shutil.which("redis-server"):
        unavailable("redis-server is not installed")
    return lambda *options: RedisServer(tmp_path_factory.mktemp("redis"), *options)


@pytest.fixture(scope="session")
def redis_server(new_redis):
    """A durable server. A test that kills it starts it again."""
    with new_redis() as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    """What `open_cluster` takes."""
    if request.param == "sqlite":
        return tmp_path / "cluster.db"
    server = request.getfixturevalue("redis_server")
    server.start()
    return server.url


@pytest.fixture
def cluster(store):
    with open_cluster(store, f"game{next(GAMES)}") as opened:
        yield opened


@pytest.fixture
def rig(cluster):
    return Rig(cluster)
