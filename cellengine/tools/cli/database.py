"""Which database a command uses when none is named."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import platformdirs

from cellengine.core.errors import error, show
from cellengine.core.game.data import GameData
from cellengine.hosting.database.cluster import Cluster, is_url
from cellengine.hosting.database.sqlite_backend import SqliteBackend, is_cluster_file
from cellengine.hosting.opening import open_as_stored
from cellengine.tools.cli.server_output import log


class _Served(NamedTuple):
    """An entry of the index, in the user's data folder, of the games that have been served."""

    folder: Path
    name: str
    database: Path


def named_database(flag: str | None) -> str | None:
    return flag or os.environ.get("CELLENGINE_CLUSTER") or None


def beside(save: Path) -> Path:
    """The database for a `--save` file. Each save has its own, so that a game can have several worlds."""
    return save.with_name(f"{save.name}.sqlite")


def find_database(game: GameData) -> Path | None:
    """The game's database: the one in the working directory, or else the one that it was last served from.

    Raises CellEngineError if that database knows the game only by a name that the game no longer lists.
    """
    names, folder, served = [game.config.name, *game.config.was], game.folder.resolve(), _served()
    own = next((each.database for each in served if each.folder == folder and each.database.exists()), None)
    others = {each.database for each in served if each.folder != folder and each.folder.exists()}
    for here in (Path(_file_name(name)).absolute() for name in names):
        # A database that another folder uses may be this game's older version, unless it has its own.
        if is_cluster_file(here) and not (own and here in others):
            return here
    if own is None:
        places = _places_after_a_move(folder, names, served)
        return next((path for path in places if path not in others and is_cluster_file(path)), None)
    with closing(SqliteBackend(str(own), game.config.name)) as backend:
        stored = backend.games()
    if stored and set(stored).isdisjoint(names):
        raise error(
            f"the game's database, {own}, knows it as {show(stored[0])}",
            f"If it was renamed, add was: {stored[0]}. To start afresh, move that file away.",
            file=str(game.folder / "game.yaml"),
            field="name",
        )
    return own


def _places_after_a_move(folder: Path, names: list[str], served: list[_Served]) -> Iterator[Path]:
    """Where a moved game's database may be: inside its folder, left behind, or moved along beside it."""
    yield from (folder / _file_name(name) for name in names)
    for each in served:
        if each.name in names and not each.folder.exists():
            yield each.database
            for before, after in zip(
                (each.folder, *each.folder.parents), (folder, *folder.parents), strict=False
            ):
                if each.database.is_relative_to(before):
                    yield after / each.database.relative_to(before)
                    break


def open_existing(game: GameData, flag: str | None) -> Cluster:
    """Open the game's database. Raises CellEngineError rather than creating one."""
    if (where := named_database(flag) or find_database(game)) is None:
        fix = "Serve it first, or name one with --cluster. That of --save world.json is world.json.sqlite."
        raise error(f"{game.config.name} has no database here", fix)
    if not (is_url(str(where)) or Path(where).exists()):
        raise error("there is no such database", "Check the path.", file=str(where))
    return open_as_stored(game.config, where)


def new_database(game: GameData) -> Path:
    """A path for a new database: in the working directory, unless that is read-only or the name is taken."""
    folder = game.folder.resolve()
    for each in _served():
        if each.folder == folder:
            log.warning("The game's last database, %s, is gone. It starts with a new one.", each.database)
        elif each.name == game.config.name and each.database.exists():
            said = "Another copy of the game, in %s, has the database %s. To use it, give it with --cluster."
            log.warning(said, each.folder, each.database)
    here = Path(_file_name(game.config.name)).absolute()
    if os.access(here.parent, os.W_OK) and not (here.exists() and here.stat().st_size):
        return here
    return _user_folder().joinpath("databases", *folder.parts[1:], here.name)


def remember_database(game: GameData, database: Path) -> None:
    """Have `find_database` find it from any working directory. The first that still exists is kept."""
    folder = game.folder.resolve()
    earlier = (each.database for each in _served() if each.folder == folder and each.database.exists())
    entry = _Served(folder, game.config.name, next(earlier, database))
    try:
        _user_folder().mkdir(parents=True, exist_ok=True)
        with _index() as index:
            index.execute(
                "INSERT OR REPLACE INTO served VALUES (?, ?, ?)", [os.fsencode(str(each)) for each in entry]
            )
    except (OSError, sqlite3.Error) as failure:
        said = "%s cannot be written (%s), so the database is found only from this working directory."
        log.warning(said, _user_folder(), failure)


def _file_name(game: str) -> str:
    return re.sub(r"[^\w-]", "_", game) + ".sqlite"


def _user_folder() -> Path:
    return platformdirs.user_data_path("cellengine", appauthor=False)


@contextmanager
def _index() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(_user_folder() / "served.sqlite", isolation_level=None)) as index:
        index.execute("CREATE TABLE IF NOT EXISTS served (folder PRIMARY KEY, name, database)")
        yield index


def _served() -> list[_Served]:
    """The games that have been served, most recent first."""
    try:
        with _index() as index:
            rows = index.execute("SELECT * FROM served ORDER BY rowid DESC").fetchall()
    except sqlite3.Error:
        # There is none yet, or `remember_database` will say what is wrong with it.
        return []
    texts = (map(os.fsdecode, row) for row in rows)
    return [_Served(Path(folder), name, Path(database)) for folder, name, database in texts]
