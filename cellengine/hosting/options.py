"""Checks what a host is asked to run, and where."""

import math
from collections.abc import Iterable
from dataclasses import replace

from cellengine.core.errors import error, show, suggest
from cellengine.hosting.database.shared_state import Timing
from cellengine.hosting.names import instances_of
from cellengine.net.protocol.schema import Schema
from cellengine.net.transport.remote import check_advertised
from cellengine.standard.api import Game

EVERY_NETWORK = ("0.0.0.0", "::")


def chosen_kinds(game: Game, instances: Iterable[str] | None) -> list[str]:
    """The keys of the instances to run, with the entry first. Raises CellEngineError for an unknown one."""
    if not isinstance(game, Game):
        raise error(f"{show(game)} is not a game", "Pass one from cellengine.load().")
    # It refuses a game that is not networked.
    Schema(game)
    declared = instances_of(game)
    chosen = list(declared if instances is None else [instances] if isinstance(instances, str) else instances)
    for kind in chosen:
        if not isinstance(kind, str) or kind not in declared:
            raise error(f"instance {show(kind)} is not in this game", suggest(kind, declared, "instances"))
    if not chosen:
        raise error("the host has no instance to run", "Name some, or leave the choice out to run all.")
    return sorted(dict.fromkeys(chosen), key=lambda kind: not declared[kind].entry)


def timing_of(lease: float, ticket: float) -> Timing:
    checked = Timing(lease=lease, ticket=ticket, poll=1e-9)
    return replace(checked, poll=min(Timing.poll, lease / 8))


def check_seconds(seconds: float | None, field: str) -> float | None:
    if not (seconds is None or (type(seconds) in (int, float) and 0 < seconds < math.inf)):
        raise error(f"{show(seconds)} is not a time", "Give a number of seconds above 0.", field=field)
    return seconds


def check_address(host: str, advertise: str | None, *, alone: bool) -> None:
    """Require an address that clients can be redirected to, unless this host is `alone`."""
    if advertise is None:
        if host in EVERY_NETWORK and not alone:
            cause = f"clients cannot be sent to {host}, which stands for every network"
            raise error(
                cause, "Advertise the address that they use, as in --advertise ws://example.org:8765."
            )
    else:
        check_advertised(advertise)
