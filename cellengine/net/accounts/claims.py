"""Logins on a server without a login hook.

The first claims a name, and later ones must prove the same secret.
"""

import hmac
import secrets
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id

from cellengine.addons.networking.session_options import Limits
from cellengine.core.errors import printable, show
from cellengine.core.parsing.names import normal
from cellengine.net.accounts.account import Account, NameStatus, lookalike_letters
from cellengine.net.accounts.throttle import GuessThrottle, RateLimiter
from cellengine.net.protocol.messages import Hello, RefusedError
from cellengine.net.transport import keys
from cellengine.net.transport.link import ServedLink

T = TypeVar("T")
Steps = Generator[None, None, T]
"""A generator that yields instead of blocking, and returns a T."""

_PASSES, _MEMORY = 2, 19 * 2**20
"""Argon2id's costs, about 30 ms a hash. Each hash records its own costs, so these can be raised."""
_RETRY_SECONDS = 0.25
_CHALLENGE_SECONDS = 60
NOT_CHALLENGED = "challenge", "the challenge is not this server's, or has expired"


class AccountDatabase(Protocol):
    """Where accounts are kept. A result of None means that the database is unavailable."""

    def find(self, name: str) -> Future[NameStatus | None]: ...

    def put(self, name: str, found: NameStatus, account: Account) -> Future[bool | None]:
        """Store an account atomically. The result is False if the name's status is no longer `found`."""


class AccountLogins:
    """Checks logins against stored accounts.

    One thread hashes all passwords, so logins use one core at most.
    """

    def __init__(self, database: AccountDatabase, limits: Limits, guesses: GuessThrottle) -> None:
        self._database, self._guesses = database, guesses
        self._new_names = RateLimiter(limits.names_per_hour / 3600, limits.names_per_hour)
        self._hasher = ThreadPoolExecutor(1, "cellengine passwords")
        lookalike_letters()

    def check(self, link: ServedLink, hello: Hello) -> Steps[None]:
        """Raise RefusedError unless the caller owns the name or can claim it now. Guests always pass."""
        if not hello.name:
            return
        if hello.key and not keys.is_signed(
            hello.name, hello.key, hello.address, hello.signature, hello.move
        ):
            raise RefusedError("login", "the signature is not that of the key")
        while True:
            found = yield from _stored(partial(self._database.find, hello.name))
            if hello.challenge and not _is_answer(hello, found.account):
                raise RefusedError(*NOT_CHALLENGED)
            if found.account is None:
                account = yield from self._first(link, hello, found)
            elif hello.key:
                account = _by_key(link, hello, found.account)
            else:
                account = yield from self._by_credentials(link, hello, found.account)
            # If two first logins race, the loser's put fails, and it finds the name claimed next time.
            put = partial(self._database.put, hello.name, found, account)
            if account == found.account or (yield from _stored(put)):
                break
            hello = replace(hello, credentials=link.greeting.get("credentials", hello.credentials))
        if hello.key and account.challenge:
            link.greeting |= {"previous": account.address, "challenge": account.challenge}
            raise _unknown_address(hello, account)

    def close(self) -> None:
        self._hasher.shutdown(wait=False, cancel_futures=True)

    def _first(self, link: ServedLink, hello: Hello, found: NameStatus) -> Steps[Account]:
        name = show(hello.name)
        if found.lookalike and not found.stored:
            raise RefusedError("name", f"{name} looks too like {show(found.lookalike)}, which is taken")
        if not (found.stored or self._new_names.spend(link.remote.limited)):
            raise RefusedError(
                "limit", "this address has claimed as many names as net.limits.names_per_hour allows"
            )
        if hello.key:
            return Account(key=hello.key, address=hello.address)
        if hello.credentials:
            return Account(password=(yield from _result(self._hasher.submit(_hash, hello.credentials))))
        if found.stored:
            # Such a client may not keep the credentials that it is given, and would lose the player.
            cause = f"{name} is a stored player, and is claimed only with credentials or a key"
            raise RefusedError("login", f"{cause}: give a password, or update the client")
        link.greeting["credentials"] = made = secrets.token_urlsafe(24)
        return Account(key=keys.key_of(made))

    def _by_credentials(self, link: ServedLink, hello: Hello, account: Account) -> Steps[Account]:
        yield from self._guesses.wait(hello.name, link.remote.network)
        if account.password:
            right = yield from _result(self._hasher.submit(_matches, account.password, hello.credentials))
        else:
            right = hmac.compare_digest(keys.key_of(hello.credentials).encode(), account.key.encode())
        if not right:
            link.greeting.pop("credentials", None)
            raise _taken(hello, account)
        self._guesses.forgive(hello.name, link.remote.network)
        return account


def _by_key(link: ServedLink, hello: Hello, account: Account) -> Account:
    """Check a key, and return the account to store. If that has a challenge, the player must answer it."""
    if hello.key != account.key:
        raise _taken(hello, account)
    if hello.challenge or hello.address in (account.address, *link.remote.server_addresses):
        return replace(account, address=hello.address, challenge="")
    if account.address == keys.IN_PROCESS:
        raise _unknown_address(hello, account)
    # Replacing a recent challenge would fail a login that is in the middle of answering it.
    if _seconds_left(account) > _CHALLENGE_SECONDS / 2:
        return account
    return replace(account, challenge=f"{int(time.time()) + _CHALLENGE_SECONDS}-{secrets.token_hex(16)}")


def _seconds_left(account: Account) -> float:
    expiry = account.challenge.partition("-")[0]
    return int(expiry) - time.time() if expiry.isdecimal() else 0


def _is_answer(hello: Hello, account: Account | None) -> bool:
    if account is None or _seconds_left(account) <= 0:
        return False
    return (hello.key, hello.previous, hello.challenge) == (account.key, account.address, account.challenge)


def _unknown_address(hello: Hello, account: Account) -> RefusedError:
    here, before = printable(hello.address[:200]), printable(account.address[:200])
    return RefusedError(
        "login",
        f"this key last reached the server at {before}, and the server does not know {here} as its own "
        "address: join at the first, or ask its operator to give the second as --advertise",
    )


def _taken(hello: Hello, account: Account) -> RefusedError:
    if account.kind == "key" and not account.address:
        why = "needs the credentials from its first welcome. If none were kept, claim a new name"
    elif account.kind == "key":
        why = (
            "was claimed with a key, and no password" if hello.credentials else "was claimed with another key"
        )
    else:
        why = "has another password" if hello.credentials else "needs its password"
    return RefusedError("login", f"the login was not accepted: {show(hello.name)} {why}")


def _hash(password: str) -> str:
    return argon2id.str(normal(password).encode(), _PASSES, _MEMORY).decode()


def _matches(stored: str, password: str) -> bool:
    try:
        return argon2id.verify(stored.encode(), normal(password).encode())
    except CryptoError:
        return False


def _result(future: Future[T]) -> Steps[T]:
    """Wait for a future. If the login is abandoned, work that has not started is cancelled."""
    try:
        while not future.done():
            yield
    finally:
        future.cancel()
    return future.result()


def _stored(ask: Callable[[], Future[T | None]]) -> Steps[T]:
    """Retry until the database answers. The `LoginQueue` ends a login that has waited too long."""
    while (answer := (yield from _result(ask()))) is None:
        again = time.perf_counter() + _RETRY_SECONDS
        while time.perf_counter() < again:
            yield
    return answer
