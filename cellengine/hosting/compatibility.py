"""Checks a database's contents against the current game, without changing anything.

Data that the game no longer fits is a problem, which an edit to the game solves. Damaged data is not: no edit
would help, so the server must be able to go on without it.
"""

import hashlib
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import orjson

from cellengine.addons.networking.instances import kind_of
from cellengine.core.errors import CellEngineError, CellEngineWarning, Problem, from_game_code, show
from cellengine.core.parsing.names import normal
from cellengine.core.save.merge import merge_exports
from cellengine.core.save.migrate import check_parents, migrate
from cellengine.core.save.parser import REPAIR
from cellengine.core.save.reader import read_export, read_save
from cellengine.core.save.state import State
from cellengine.core.save.writer import FORMAT_VERSION
from cellengine.core.version import __version__
from cellengine.core.world.build import blank_world, resume_from
from cellengine.hosting.database.backend import Key
from cellengine.hosting.database.cluster import Cluster
from cellengine.hosting.database.maintenance import damaged_rows
from cellengine.hosting.database.tables import CHECKPOINTS, INSTANCES, LAUNCHES, META, RECORDS
from cellengine.hosting.database.transaction import Transaction
from cellengine.hosting.names import MAIN, entry_of, game_of, instances_of, is_single, name_today, settings_of
from cellengine.standard.api import Game, World

CHECKED = "checked"
"""The META key for the fingerprint of the game that all records were last found to fit."""
_NAMED = 3
_BATCH = 1000
_MOST_MISFITS = 100


@dataclass
class CompatibilityReport:
    problems: list[Problem] = field(default_factory=list)
    new_names: dict[str, str] = field(default_factory=dict)
    """The new name of each instance that has been renamed."""
    damage: list[Problem] = field(default_factory=list)
    """The damaged entries, each with what a server will do about it."""
    damaged_checkpoints: dict[str, bytes] = field(default_factory=dict)
    damaged_rows: dict[Key, bytes] = field(default_factory=dict)
    losses: list[Problem] = field(default_factory=list)
    """Values that `dropped` allows to be replaced."""
    checkpoints: int = 0
    records: int = 0


def fingerprint(game: Game) -> bytes:
    """A digest of everything that decides whether a stored value fits the game."""
    schema = game.save_schema
    former = [(cell.was, [each.was for each in cell.fields.values()]) for cell in schema.cells.values()]
    steps = [(step.version, Path(step.file).read_bytes()) for step in game.migrations]
    facts = __version__, schema.layout, schema.was, sorted(schema.dropped), former, steps
    return hashlib.sha256(repr(facts).encode()).hexdigest().encode()


def check_database(game: Game, cluster: Cluster, only: Collection[str] | None = None) -> CompatibilityReport:
    """Check the database. Raises whatever a migration step raises.

    With `only`, if this game has passed before, just the checkpoints of those kinds are read, and no records.
    """
    found, tx = (
        CompatibilityReport(damaged_rows=dict(damaged_rows(cluster.backend))),
        Transaction(cluster.backend),
    )
    for table, name in found.damaged_rows:
        cause = f"the entry {show(name)} in {show(table)} is damaged"
        found.damage.append(Problem(cause, "A server makes it again."))
    everything = only is None or tx.peek(META, CHECKED) != fingerprint(game)
    stored = sorted(cluster.backend.names(CHECKPOINTS.name))
    live = {
        name
        for name in stored
        if (INSTANCES.name, name) not in found.damaged_rows
        and (row := tx.peek(INSTANCES, name))
        and row.live(tx.now)
    }
    for name in sorted({*stored, *cluster.backend.names(LAUNCHES.name)}):
        new = _current_name(game, name)
        if new is None:
            # A newer version of the game may be running it.
            if name in stored and name not in live:
                found.problems.append(_orphan(game, name))
            continue
        if new != name and (new in stored or new in found.new_names.values()):
            cause = f"the instance {show(new)} was {show(name)}, and the database holds a world for each"
            found.problems.append(Problem(cause, "Set one aside with cellengine store reset GAME NAME."))
        elif new != name:
            found.new_names[name] = new
        if name in stored and (everything or kind_of(new) in (only or ())):
            _check_checkpoint(game_of(game, new), name, tx.peek(CHECKPOINTS, name), found)
    if everything:
        _check_records(game, tx, found)
    return found


def _current_name(game: Game, name: str) -> str | None:
    """A stored instance's name in the current game, or None if the game no longer has it."""
    name = name_today(game, name)
    if name == MAIN and MAIN not in instances_of(game):
        # The game had one world, and has gained instances.
        return entry_of(game)
    try:
        settings_of(game, name)
    except CellEngineError:
        return None
    return name


def _orphan(game: Game, name: str) -> Problem:
    kind, reset = kind_of(name), f"To start without it, run: cellengine store reset GAME {name}"
    if is_single(game):
        fix = f"Put it back under instances. {reset}"
    elif kind in instances_of(game):
        fix = f"Put back the on_demand that it had. {reset}"
    else:
        fix = f"If it was renamed, give the new one was: {kind}. {reset}"
    cause = f"the database holds the world of an instance {show(name)}, which the game does not have"
    return Problem(cause, fix, str(game.folder / "game.yaml"), field="instances")


def _check_checkpoint(game: Game, name: str, checkpoint: bytes | None, found: CompatibilityReport) -> None:
    if checkpoint is None:
        return
    found.checkpoints += 1
    place = f"the checkpoint of {show(name)}"
    try:
        state, losses = _fitted(game, checkpoint, lambda: read_save(checkpoint, game.save_schema))
        _try_world(game, state)
    except _DamagedError as damage:
        outcome = "A server sets it aside, and starts the instance afresh."
        found.damage.append(Problem(f"it is damaged ({damage})", outcome, place))
        found.damaged_checkpoints[name] = checkpoint
    except CellEngineError as failure:
        if from_game_code(failure):
            raise
        found.problems += [replace(problem, file=place) for problem in failure.problems]
    else:
        found.losses += [replace(loss, file=place) for loss in losses]


def _try_world(game: Game, state: State) -> None:
    """Load a state into a world. Maps and systems' attributes can be checked only in this way."""
    try:
        resume_from(blank_world(World, game, state.seed), state)
    except Exception as failure:
        # A system that raises says nothing about the stored data. Its own instance will report it.
        if from_game_code(failure):
            return
        if isinstance(failure, CellEngineError) and failure.problems[0].fix == REPAIR:
            raise _damage(failure) from None
        raise


def _check_records(game: Game, tx: Transaction, found: CompatibilityReport) -> None:
    """Check the players' records. A shared problem is listed once, and it stops after `_MOST_MISFITS`."""
    names, misfits = sorted(tx.backend.names(RECORDS.name)), dict[str, tuple[Problem, ...]]()
    found.records, lossy = len(names), False
    for start in range(0, len(names), _BATCH):
        if len(misfits) >= _MOST_MISFITS:
            break
        stored = tx.get_many(RECORDS, names[start : start + _BATCH], guard=False)
        batches = [[(name, record) for name, record in stored.items() if record != b"null"]]
        while batches and len(misfits) < _MOST_MISFITS:
            batch = batches.pop()
            try:
                lossy |= _fit_records(game, [record for _, record in batch])
            except (_DamagedError, CellEngineError) as failure:
                if from_game_code(failure):
                    raise
                if len(batch) > 1:
                    batches += batch[len(batch) // 2 :], batch[: len(batch) // 2]
                elif isinstance(failure, CellEngineError):
                    misfits[batch[0][0]] = failure.problems
                else:
                    outcome = "It is kept, and they cannot log in until it is restored or deleted."
                    place = _records_of([batch[0][0]])
                    found.damage.append(Problem(f"it is damaged ({failure})", outcome, place))
    shared: dict[tuple[str | None, str], tuple[Problem, list[str]]] = {}
    for name, problems in misfits.items():
        for problem in problems:
            shared.setdefault((problem.field, problem.fix), (problem, []))[1].append(name)
    more = " at least" if len(misfits) >= _MOST_MISFITS else ""
    found.problems += [replace(problem, file=_records_of(names) + more) for problem, names in shared.values()]
    if lossy:
        cause = "players' values that no longer fit will be replaced or rounded, as dropped allows"
        found.losses.append(Problem(cause, "To keep them, convert them in a step in migrations/."))


def _fit_records(game: Game, records: list[bytes]) -> bool:
    """Migrate records, and return whether any loses a value. Errors are specific only for a single record."""
    try:
        exports = [orjson.loads(records[0])] if len(records) == 1 else merge_exports(records)
    except (ValueError, TypeError, LookupError, AttributeError):
        raise _DamagedError("it is not JSON") from None
    losses = [_fitted(game, records[0], partial(_state_of, game, each))[1] for each in exports]
    return any(losses)


def _records_of(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return f"the record{'s' * (len(names) > 1)} of {', '.join(map(show, names[:_NAMED]))}{more}"


def _state_of(game: Game, export: object) -> State:
    return read_export(export, game.save_schema)[0]


class _DamagedError(Exception):
    """Stored data is damaged. The message is the first fault that was found."""


def _damage(failure: CellEngineError) -> _DamagedError:
    return _DamagedError(str(replace(failure.problems[0], fix="")).removesuffix("."))


def _fitted(game: Game, text: bytes, read: Callable[[], State]) -> tuple[State, list[Problem]]:
    """The migrated state, and the values that migration lost."""
    try:
        check_parents(state := read())
    except CellEngineError as failure:
        if _from_another_version(game, text):
            raise
        raise _damage(failure) from None
    with warnings.catch_warnings(record=True, action="always", category=CellEngineWarning) as caught:
        state = migrate(state, game.save_schema, game.migrations)
    return state, [Problem(str(each.message)) for each in caught or () if each.category is CellEngineWarning]


def _from_another_version(game: Game, text: bytes) -> bool:
    """Whether it was written by a later engine or game, or under a name that the game has dropped."""
    with suppress(ValueError, TypeError, KeyError):
        head = orjson.loads(text)
        return bool(
            head["format_version"] > FORMAT_VERSION
            or head["game_version"] > game.version
            or normal(head["game"]) not in map(normal, (game.name, *game.config.was))
        )
    return False
