"""Accounts in the database. A name with no row is unclaimed."""

from collections.abc import Mapping

from cellengine.hosting.database.tables import PLAYERS
from cellengine.hosting.database.transaction import DatabaseTable, Transaction
from cellengine.net.accounts.account import Account, NameStatus, spellings

ACCOUNTS = DatabaseTable("accounts", Account)
SPELLINGS = DatabaseTable("spellings", bytes)
"""The name that has each spelling. An entry whose account is gone is ignored."""


def name_status(tx: Transaction, name: str) -> NameStatus:
    if (account := tx.get(ACCOUNTS, name)) is not None:
        return NameStatus(account)
    others = [each.decode() for each in tx.get_many(SPELLINGS, spellings(name)).values()]
    lookalike = min(tx.get_many(ACCOUNTS, others), default="")
    return NameStatus(None, tx.peek(PLAYERS, name) is not None, lookalike)


def put_account(tx: Transaction, name: str, found: NameStatus, account: Account) -> bool:
    """Store an account. Returns False, storing nothing, if the name's status is no longer `found`."""
    if name_status(tx, name) != found:
        return False
    put_accounts(tx, {name: account})
    return True


def put_accounts(tx: Transaction, accounts: Mapping[str, Account]) -> None:
    for name, account in accounts.items():
        tx.put(ACCOUNTS, name, account)
        for spelling in spellings(name):
            tx.put(SPELLINGS, spelling, name.encode())
