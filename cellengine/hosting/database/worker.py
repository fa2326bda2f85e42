"""The part of an agent that talks to the store: it takes and keeps the lease, and rides out outages."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from cellengine.hosting.database import leases
from cellengine.hosting.database.backend import DatabaseUnavailableError
from cellengine.hosting.database.events import LeaseLost, Opened
from cellengine.hosting.database.leases import Fenced, Lease
from cellengine.hosting.database.link import SharedState
from cellengine.hosting.database.tables import InstanceRow, Order
from cellengine.hosting.database.tenure import Tenure
from cellengine.hosting.database.transaction import transact
from cellengine.hosting.database.write_back import LastWritten, write_back

log = logging.getLogger("cellengine.cluster")


class Worker:
    def __init__(
        self, link: SharedState, name: str, address: str, capacity: int, order: Order | None
    ) -> None:
        self._link, self._address, self._capacity, self._order = link, address, capacity, order
        self._lease = Lease(name, secrets.token_hex(16))
        self._tenure: Tenure | None = None
        self._renewed_at, self._renewed_polls, self._draining = 0.0, 0, False
        self._withdrawn = self._releasing = self._fenced = False
        self.finished = False
        self.saved_all = False

    def pump(self) -> None:
        """Do one round of all that is waiting."""
        link = self._link
        # Read before the commands, so that the last save of a closing agent is among them.
        stopping = link.stopping
        while link.commands:
            epoch, command = link.commands.popleft()
            if self._tenure and self._tenure.epoch == epoch:
                self._tenure.take(command)
            else:
                self._fenced = True
        with self._riding_out():
            if self._tenure:
                self._serve(self._tenure, stopping)
            elif stopping:
                self.finished, self.saved_all = True, not self._fenced
            elif link.polls != self._renewed_polls and not self._withdrawn:
                self._acquire()

    def renew(self) -> None:
        if self._tenure and self._link.store_up:
            with self._riding_out():
                self._keep_lease()

    @contextmanager
    def _riding_out(self) -> Iterator[None]:
        link = self._link
        try:
            try:
                yield
            except Fenced:
                if self._tenure is None or self._releasing or not self._write_back(self._tenure):
                    raise
        except DatabaseUnavailableError as failure:
            link.store_up, link.last_error = False, str(failure)
            if self._tenure:
                self._tenure.do_without_store()
        except Fenced:
            # A release whose reply was lost also ends here, with nothing left unwritten.
            self._tenure, self._fenced, link.store_up = None, not self._releasing, True
            self._lease = Lease(self._lease.name, secrets.token_hex(16))
            link.emit(LeaseLost())

    def _write_back(self, tenure: Tenure) -> bool:
        """Whether the database had only forgotten this epoch, and has it again."""
        link, lease = self._link, self._lease
        row = InstanceRow(tenure.epoch, lease.holder, self._address, self._capacity, link.timing.lease, 0)
        row.draining, row.closing = link.draining, "discard" if tenure.closing and self._order else ""
        state = row, self._order, tenure.written, tenure.sessions, tenure.settling
        if done := transact(link.cluster.backend, lambda tx: write_back(tx, lease, *state)):
            link.store_up = True
            log.error(
                "The database had forgotten %s, which has written its world and its players back. "
                "Those who have not played here lately are as the database has them.",
                lease.name,
                extra={"event": "written_back", "instance": lease.name},
            )
        return done

    def _acquire(self) -> None:
        link, polls = self._link, self._link.polls
        terms = self._lease, self._address, self._capacity, link.timing.lease, self._order
        outcome = transact(link.cluster.backend, lambda tx: leases.acquire(tx, *terms))
        link.store_up, link.queued = True, outcome is None
        if isinstance(outcome, Opened):
            # The lease may be old, if the reply to an earlier try was lost: the next poll renews it.
            self._renewed_at, self._renewed_polls = link.clock() - link.timing.lease, polls
            self._tenure = Tenure(
                link, self._lease, outcome.epoch, self._keep_lease, LastWritten(outcome.checkpoint)
            )
            self._draining = self._fenced = False
        elif outcome:
            self._withdrawn = True
        if outcome:
            link.emit(outcome)

    def _serve(self, tenure: Tenure, stopping: bool) -> None:
        self._keep_lease()
        tenure.work()
        if stopping and not tenure.letters:
            self._releasing = True
            transact(self._link.cluster.backend, lambda tx: leases.release(tx, self._lease))
            self.finished = self.saved_all = True

    def _keep_lease(self) -> None:
        """Renew if it is time and the tick has advanced.

        After a failure this writes in any case. A write that timed out may still be on its way to the store,
        and this one voids it, so that what is read afterwards is final.
        """
        link = self._link
        polls, now, draining = link.polls, link.clock(), link.draining
        advanced = polls != self._renewed_polls
        due = advanced and now - self._renewed_at >= link.timing.lease / 4
        if due or not link.store_up or draining != self._draining:
            saved = self._tenure.written.number if self._tenure else 0
            renew = partial(leases.renew, extend=advanced, load=link.load, draining=draining, saved=saved)
            transact(link.cluster.backend, lambda tx: renew(tx, self._lease))
            link.store_up, self._draining = True, draining
            if advanced:
                self._renewed_at, self._renewed_polls = now, polls
