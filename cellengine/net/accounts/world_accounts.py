"""Accounts for a `Server` without a database. They are kept in a resource, and so in the world's saves."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from cellengine.net.accounts.account import Account, NameStatus, spellings
from cellengine.standard.api import World

T = TypeVar("T")


def accounts_in(world: World) -> dict[str, Account]:
    return {name: _account(entry) for name, entry in _entries(world).items()}


def set_accounts(world: World, accounts: Mapping[str, Account]) -> None:
    world.resource("net_accounts").names = {name: vars(each) for name, each in accounts.items()} or None


class WorldAccounts:
    """An `AccountDatabase` in the `net_accounts` resource.

    Game code can free a name by deleting its entry.
    """

    def __init__(self, world: World) -> None:
        self._world, self._records = world, world.query("net_record")
        self._spelt: dict[str, str] = {}
        self._before: dict[str, Account] = {}
        self._index(accounts_in(world))

    def find(self, name: str) -> Future[NameStatus | None]:
        return _done(self._status(name))

    def put(self, name: str, found: NameStatus, account: Account) -> Future[bool | None]:
        if unchanged := self._status(name) == found:
            resource = self._world.resource("net_accounts")
            if not isinstance(resource.names, dict):
                resource.names = {}
            resource.names[name] = vars(account)
            self._index({name: account})
        return _done(unchanged)

    def replacing(self) -> None:
        self._before = accounts_in(self._world)

    def replaced(self) -> None:
        """Keep the accounts from before a restore, so that rewinding the world does not free names."""
        accounts, self._before = accounts_in(self._world) | self._before, {}
        set_accounts(self._world, accounts)
        self._index(accounts)

    def _status(self, name: str) -> NameStatus:
        entries = _entries(self._world)
        if name in entries:
            return NameStatus(_account(entries[name]))
        others = (self._spelt.get(each) for each in spellings(name))
        stored = len(self._records) > 0 and bool(np.any(self._records.net_record.name == name))
        return NameStatus(
            None, stored, min((each for each in others if each and each in entries), default="")
        )

    def _index(self, accounts: Mapping[str, Account]) -> None:
        self._spelt |= {spelling: name for name in accounts for spelling in spellings(name)}


def _entries(world: World) -> dict[str, Any]:
    names = world.resource("net_accounts").names
    return names if isinstance(names, dict) else {}


def _account(entry: Any) -> Account:
    """Read an entry. A damaged one keeps its name taken, and lets nobody in."""
    given = entry if isinstance(entry, dict) else {}
    return Account(*(str(given.get(each.name, "")) for each in fields(Account)))


def _done(result: T) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(result)
    return future
