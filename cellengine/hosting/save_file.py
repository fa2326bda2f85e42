"""Moves the saves of a game with one world into and out of its database.

A save holds offline players as `net_record` entities, and accounts in `net_accounts`. The database has tables
for both.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import orjson

from cellengine.addons.networking.plugin import is_networked, net_config
from cellengine.core.errors import CellEngineError
from cellengine.core.save.additions import add_entities, add_rows
from cellengine.core.save.disk import read_save_text
from cellengine.core.save.migrate import migrate
from cellengine.core.save.reader import read_save
from cellengine.core.save.state import RESOURCE_IDS
from cellengine.core.save.writer import save_pieces
from cellengine.core.schema.json_value import FrozenJson
from cellengine.hosting import checkpoint
from cellengine.hosting.compatibility import CHECKED
from cellengine.hosting.database.accounts import ACCOUNTS
from cellengine.hosting.database.cluster import Cluster
from cellengine.hosting.database.contents import SAVES, Contents
from cellengine.hosting.database.tables import CHECKPOINTS, META, PLAYERS, RECORDS, PlayerRow
from cellengine.hosting.database.transaction import Transaction, transact
from cellengine.hosting.names import MAIN
from cellengine.net.accounts.account import Account
from cellengine.net.accounts.world_accounts import accounts_in, set_accounts
from cellengine.net.server.records import known_to, outline_of, with_new_names
from cellengine.standard.api import Game

SUPERSEDED = b"-"
"""A prefix for a known digest. It marks a save that holds a different world from the one that was loaded."""


def digest_of(path: Path) -> bytes | None:
    """A save file's digest, or None if it cannot be read."""
    try:
        return digest(read_save_text(path))
    except CellEngineError:
        return None


def digest(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest().encode()


def known_digests(cluster: Cluster) -> list[bytes]:
    return (Transaction(cluster.backend).peek(META, SAVES) or b"").split()


def set_known_digests(cluster: Cluster, digests: Iterable[bytes]) -> None:
    text = b" ".join(digests)
    transact(cluster.backend, lambda tx: tx.put(META, SAVES, text))


def contents_of(game: Game, save: Path, digests: Iterable[bytes]) -> tuple[dict[str, Account], Contents]:
    """Split a save into its accounts and the other database contents. Raises as `load_world` does."""
    world = game.load_world(save)
    away = world.query("net_record").ids.copy()
    records = {
        row.name: orjson.dumps(row.exported)
        for row in (world.get(entity, "net_record") for entity in away[::-1].tolist())
        if row.name
    }
    world.despawn(away)
    online = {name: avatar for name, avatar in checkpoint.seated_avatars(world) if name}
    if online and is_networked(game) and net_config(game).session.remember:
        heard = with_new_names(game, read_save(read_save_text(save), game.save_schema).cells)
        records |= checkpoint.records_of(world, online, known_to(outline_of(game), heard))
    accounts = accounts_in(world)
    set_accounts(world, {})
    return accounts, {
        CHECKPOINTS.name: {MAIN: checkpoint.capture(world)},
        RECORDS.name: records,
        PLAYERS.name: dict.fromkeys(records, PLAYERS.encode(PlayerRow("offline", MAIN, saved_by=MAIN))),
        META.name: {SAVES: b" ".join(digests), CHECKED: b""},
    }


def whole_save(game: Game, cluster: Cluster, world: bytes, online: Iterable[str]) -> bytes:
    """A save of a captured world plus the stored players who are not `online`. Any thread may call this."""
    tables = cluster.backend.scan_many([RECORDS.name, ACCOUNTS.name])
    stored, accounts = tables[RECORDS.name], tables[ACCOUNTS.name]
    names = sorted(name for name in stored.keys() - set(online) if stored[name] != b"null")
    if not (names or accounts):
        return world
    state = migrate(read_save(world, game.save_schema), game.save_schema, ())
    ids, records = add_entities(state, len(names)), [FrozenJson(_as_json(stored[name])) for name in names]
    add_rows(state, game.cells["persistent"], ids, {})
    add_rows(state, game.cells["net_record"], ids, {"name": names, "exported": records})
    claimed = b",".join(
        orjson.dumps(name) + b":" + _as_json(account) for name, account in sorted(accounts.items())
    )
    state.cells.pop("net_accounts", None)
    add_rows(state, game.cells["net_accounts"], RESOURCE_IDS, {"names": [FrozenJson(b"{%s}" % claimed)]})
    return b"".join(save_pieces(state))


def _as_json(stored: bytes) -> bytes:
    """A damaged value is kept as text, so that the save as a whole can be read."""
    try:
        orjson.loads(stored)
    except orjson.JSONDecodeError:
        return orjson.dumps(stored.decode(errors="backslashreplace"))
    return stored


def why_unreadable(game: Game, save: Path) -> CellEngineError | None:
    try:
        read_save(read_save_text(save), game.save_schema)
    except CellEngineError as failure:
        return failure
    return None
