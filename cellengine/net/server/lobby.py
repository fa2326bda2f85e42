"""Connections from their arrival until they are let in or turned away."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from cellengine.core.errors import from_game_code
from cellengine.core.parsing.names import normal
from cellengine.net.accounts.account import is_visible
from cellengine.net.accounts.claims import AccountStore, Claims, Steps
from cellengine.net.accounts.login import Hook, Logins
from cellengine.net.accounts.throttle import Allowances, Guesses
from cellengine.net.log import log
from cellengine.net.protocol.framing import MalformedError
from cellengine.net.protocol.messages import (
    NAME_LENGTH,
    Hello,
    RefusedError,
    Schema,
    is_guest,
    read_hello,
    turn_away,
)
from cellengine.net.server.session import Session
from cellengine.net.transport.link import ServedLink

_OTHER_GAME = "the server runs another game, or another edition of it: what the two would send differs"
_PATIENCE = 20.0
"""Seconds for which a login waits for the database, for its password to be hashed, or for its turn."""


@dataclass(eq=False)
class Applicant:
    link: ServedLink
    deadline: float
    hello: Hello | None = None
    check: Steps[None] | None = None


class Lobby:
    """`admit` takes a link whose hello has passed. It raises RefusedError to turn that away after all.

    A hello with a token or a ticket is no login, so `admit` must check those. One waits while `early` says
    that it has come too soon for an answer. `sessions` gives those who have been admitted.
    """

    def __init__(
        self,
        schema: Schema,
        logins: Hook | AccountStore,
        admit: Callable[[ServedLink, Hello], None],
        early: Callable[[Hello], bool],
        sessions: Callable[[], Iterable[Session]],
    ) -> None:
        self._schema, self._limits, self._admit, self._early = schema, schema.options.limits, admit, early
        self._sessions, limits = sessions, self._limits
        self._logins = (
            Logins(logins, limits, Guesses()) if callable(logins) else Claims(logins, limits, Guesses())
        )
        self._frequent = Allowances(limits.logins_per_minute / 60, limits.logins_per_minute)
        self._waiting: list[Applicant] = []
        self._passed: list[ServedLink] = []
        """Links that `admit` has taken, and may not have answered yet."""

    def enter(self, link: ServedLink) -> Applicant:
        applicant = Applicant(link, time.perf_counter() + self._limits.login_seconds)
        self._waiting.append(applicant)
        return applicant

    def poll(self) -> None:
        self._passed = [link for link in self._passed if not link.answered]
        for applicant in list(self._waiting):
            self._advance(applicant, self._early)

    def see_through(self, applicant: Applicant) -> None:
        """Wait for the verdict on one whose hello has come, however early. Not for use in a tick."""
        while self._advance(applicant, lambda hello: False):
            time.sleep(0.001)

    def refuse_logins(self, code: str, reason: str) -> None:
        """Turn away those whose logins are still being checked."""
        for applicant in [each for each in self._waiting if each.check is not None]:
            self._refuse(applicant, code, reason)

    def close(self, reason: str) -> None:
        for applicant in list(self._waiting):
            self._refuse(applicant, "closed", reason)
        self._logins.close()

    def _advance(self, applicant: Applicant, early: Callable[[Hello], bool]) -> bool:
        """Whether it is still waiting."""
        link = applicant.link
        try:
            if (hello := self._cleared(applicant)) is None:
                return True
            self._require_seat(link, hello)
            if early(hello):
                return True
            self._admit(link, hello)
            self._waiting.remove(applicant)
            self._passed.append(link)
        except RefusedError as refusal:
            self._refuse(applicant, *refusal.args)
        except MalformedError as failure:
            self._refuse(applicant, "malformed", str(failure))
        except Exception as failure:
            # Only a server that does not contain errors lets a hook's come this far.
            if applicant.check is None and from_game_code(failure):
                raise
            log.error("A login could not be checked.", exc_info=failure)
            self._refuse(applicant, "failed", "the server could not check the login")
        return False

    def _cleared(self, applicant: Applicant) -> Hello | None:
        link = applicant.link
        for _, message in link.receive():
            if applicant.hello is not None:
                raise MalformedError("a message came before the welcome")
            applicant.hello = hello = self._checked(read_hello(message))
            if not (hello.token or hello.ticket):
                if not self._frequent.spend(link.remote.limited):
                    raise RefusedError(
                        "busy", "this address has logged in as often as net.limits.logins_per_minute allows"
                    )
                self._require_seat(link, hello)
                applicant.check = self._logins.check(link, hello)
                applicant.deadline = time.perf_counter() + _PATIENCE + self._limits.login_seconds
        if link.ended is not None:
            raise RefusedError("limit", link.ended)
        late = time.perf_counter() > applicant.deadline
        if applicant.hello is None and late:
            raise RefusedError("timeout", "no hello came in time")
        if applicant.check is not None:
            for _ in applicant.check:
                if late:
                    raise RefusedError("busy", "the login could not be checked in time")
                return None
            applicant.check = None
        return applicant.hello

    def _checked(self, hello: Hello) -> Hello:
        if hello.schema != self._schema.hash:
            raise RefusedError("schema", _OTHER_GAME)
        name = normal(hello.name)
        if len(name) > NAME_LENGTH or not name.isprintable() or name != name.strip():
            raise RefusedError(
                "name", f"a name has up to {NAME_LENGTH} printable characters, and no space at an end"
            )
        if name and not is_visible(name):
            raise RefusedError("name", "a name must have a character that can be seen")
        if is_guest(name):
            raise RefusedError("name", "names of this form are the server's to give to guests")
        return replace(hello, name=name)

    def _require_seat(self, link: ServedLink, hello: Hello) -> None:
        """A player who comes back to their own seat takes no other."""
        if hello.token or not (address := link.remote.limited):
            return
        others = (each for each in self._sessions() if not hello.name or each.seat.name != hello.name)
        held = sum(each.address == address and each.role == "playing" for each in others)
        held += sum(each.remote.limited == address and not each.answered for each in self._passed)
        # Players who logged in at several processes may travel to one.
        if held >= (most := self._schema.seats_per_address) * (2 if hello.ticket else 1):
            raise RefusedError(
                "full",
                f"this address has as many players as net.limits.clients_per_address allows: {most}. "
                "If it is a proxy's, the server must list it under net.proxies",
            )

    def _refuse(self, applicant: Applicant, code: str, reason: str) -> None:
        if applicant.check is not None:
            applicant.check.close()
        if code == "schema":
            applicant.link.greeting["schema"] = self._schema.hash
        turn_away(applicant.link, code, reason)
        self._waiting.remove(applicant)
