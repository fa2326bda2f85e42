"""One game's database, as hosts and tools use it. Every call blocks."""

import os
import re
import secrets
import warnings
from collections.abc import Collection

from cellengine.app.closing import Closing
from cellengine.core.errors import CellEngineWarning, error
from cellengine.hosting.database import launches, leases
from cellengine.hosting.database.backend import DatabaseBackend
from cellengine.hosting.database.redis_backend import RedisBackend
from cellengine.hosting.database.sqlite_backend import SqliteBackend
from cellengine.hosting.database.tables import (
    INSTANCES,
    LaunchRequest,
    check_name,
)
from cellengine.hosting.database.tickets import Signer
from cellengine.hosting.database.transaction import Transaction, transact

_SHORTEST_SECRET = 16


class Cluster(Closing):
    """A connection to one game's database.

    It is thread-safe, and a call that finds it unavailable can be retried.
    """

    def __init__(self, backend: DatabaseBackend, game: str, secret: bytes | None = None) -> None:
        self.backend, self.game, self.signer = backend, game, Signer(game, secret)

    def __repr__(self) -> str:
        return f"<Cluster {self.game!r} at {self.backend.where!r}>"

    def close(self) -> None:
        self.backend.close()

    def open_instance(self, name: str, kind: str, settings: str = "") -> bool:
        """Ask that some host run the instance. False if the name is in other use, or is closing."""
        check_name(name, "an instance")
        check_name(kind, "a kind of instance")
        launch = LaunchRequest(name, kind, settings, secrets.token_hex(16))
        return transact(self.backend, lambda tx: launches.place(tx, launch))

    def close_instance(self, name: str, *, discard: bool = False) -> None:
        """Ask the instance to close. With `discard`, its checkpoint goes too. Players' records stay."""
        check_name(name, "an instance")
        transact(self.backend, lambda tx: launches.close(tx, name, discard=discard))

    def claim(
        self, host: str, kinds: Collection[str], running: Collection[str] = (), *, seconds: float = 10.0
    ) -> LaunchRequest | None:
        """Claim a launch request for this host.

        No other host gets it for `seconds`, or while it is running.
        """
        check_name(host, "a host")
        return transact(self.backend, lambda tx: launches.claim(tx, host, kinds, running, seconds))

    def revoke(self, name: str, address: str | None = None) -> None:
        """End an instance's epoch without waiting for its lease. With `address`, only if it is held there."""
        check_name(name, "an instance")

        def revoke(tx: Transaction) -> None:
            row = tx.get(INSTANCES, name)
            if row and row.holder and address in (None, row.address):
                leases.end_epoch(tx, name, row)

        transact(self.backend, revoke)


def open_cluster(
    where: str | os.PathLike[str], game: str, *, secret: bytes | None = None, maintenance: bool = False
) -> Cluster:
    """Connect to a Redis or Valkey URL, or open a SQLite file. `secret` signs the tickets.

    It warns if the database is not durable. With `maintenance` that warning is left to the caller, and
    timeouts are minutes long. A running instance needs short ones, to notice an outage at once.
    """
    if secret is not None and not (isinstance(secret, bytes) and len(secret) >= _SHORTEST_SECRET):
        fix = f"Give at least {_SHORTEST_SECRET} random bytes, as the secret or in CELLENGINE_TICKET_SECRET."
        raise error("the tickets' secret is too weak", fix)
    backend = connect(where, game, patient=maintenance)
    try:
        if backend.risk and not maintenance:
            warnings.warn(backend.risk, CellEngineWarning, stacklevel=2)
        transact(backend, leases.check_format)
    except BaseException:
        backend.close()
        raise
    return Cluster(backend, game, secret)


def connect(where: str | os.PathLike[str], game: str, *, patient: bool = False) -> DatabaseBackend:
    """Open the back end, without writing anything for the game."""
    check_name(game, "a game")
    if not (text := os.fspath(where)):
        raise error("the cluster has no database", "Name a file, or a URL such as redis://HOST.")
    return RedisBackend(text, game, patient=patient) if is_url(text) else SqliteBackend(text, game)


def is_url(where: str) -> bool:
    """Whether this looks like a URL, even a mistyped one, which must not become a file name
    with a password.
    """
    return "://" in where or bool(re.match(r"\w{2,}:", where))
