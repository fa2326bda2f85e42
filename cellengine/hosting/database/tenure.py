"""The worker's side of the protocol for one epoch: what is asked of the store, in what order, and until when.

A transfer goes from `checking` to the tick, which answers with a save; then from `pending` through `writing`
to `settling`. A call that raises `StoreAway` leaves everything in place, to be tried again.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from cellengine.hosting.database import handover, logins, messages, orders
from cellengine.hosting.database.accounts import ACCOUNTS
from cellengine.hosting.database.events import (
    Admitted,
    CloseRequested,
    Denied,
    Departed,
    Evict,
    Reason,
    Refused,
    Saved,
    Transferred,
    TransferStep,
)
from cellengine.hosting.database.handover import Save, Transfer
from cellengine.hosting.database.leases import Lease
from cellengine.hosting.database.link import Closing, Command, Recall, SharedState
from cellengine.hosting.database.logins import Login, Redeem, Request, WatchRequest
from cellengine.hosting.database.messages import Letter
from cellengine.hosting.database.orders import Opening
from cellengine.hosting.database.transaction import Transaction, transact
from cellengine.hosting.database.write_back import LastWritten, Visit

T = TypeVar("T")


@dataclass
class Tenure:
    link: SharedState
    lease: Lease
    epoch: int
    keep_lease: Callable[[], None]
    written: LastWritten

    def __post_init__(self) -> None:
        self.sessions: dict[str, str] = {}  # Of each player who has been admitted and has not gone for good.
        self.requests: dict[Request, float] = {}  # With their deadlines.
        self.checking: dict[str, tuple[Transfer, float]] = {}
        self.pending: Save | None = None
        self.writing: Save | None = None  # It may have been applied, so it must not change.
        self.settling: dict[str, Transfer] = {}
        self.letters: deque[Letter] = deque()
        self.to_open: deque[Opening] = deque()
        self.over_quota: dict[str, str] = {}  # The instance that was not opened for each player.
        self.to_close: set[str] = set()
        self.unacknowledged: list[str] = []
        self.evicted: set[str] = set()
        self.strays = False  # Whether the store may hold a player for us whom the tick never heard of.
        self.closing = False

    def take(self, command: Command) -> None:
        deadline = self.link.clock() + self.link.timing.patience
        match command:
            case Login() | Redeem() | WatchRequest():
                self.requests[command] = deadline
            case Transfer():
                self.checking[command.player] = command, deadline
            case Save():
                self.pending = self.pending.then(command) if self.pending else command
                for player in command.leaving:
                    self.checking.pop(player, None)
            case Recall(player) if player in self.settling:
                self.settling[player].recalled = True
            case Letter():
                self.letters.append(command)
            case Opening():
                self.to_open.append(command)
            case Closing(name):
                self.to_close.add(name)

    def work(self) -> None:
        self._write_saves()
        self._settle()
        self._give_orders()
        if not self.link.stopping:
            self._answer_requests()
            self._check_targets()
        self._send_letters()
        self._read_news()

    def do_without_store(self) -> None:
        """Refuse the transfers that have written nothing, and the requests that have waited long enough."""
        refused = [move for move, _ in self.checking.values()]
        self.checking.clear()
        self.to_open.clear()
        if self.pending:
            refused += self.pending.moves
            self.pending.moves = []
        for move in refused:
            self._conclude(move.refused(Reason.STORE_AWAY))
        for request, deadline in list(self.requests.items()):
            if isinstance(request, WatchRequest) or self.link.clock() >= deadline:
                del self.requests[request]
                self.strays = True
                self.link.emit(Denied(request.request, Reason.STORE_AWAY))

    def _run(self, operation: Callable[..., T], *arguments: object, **options: object) -> T:
        def body(tx: Transaction) -> T:
            return operation(tx, self.lease, *arguments, **options)

        self.keep_lease()
        return transact(self.link.cluster.backend, body)

    def _conclude(self, outcome: Transferred | Refused) -> None:
        self.settling.pop(outcome.player, None)
        self.evicted.discard(outcome.player)
        if isinstance(outcome, Transferred):
            del self.sessions[outcome.player]
        self.link.emit(outcome)

    def _write_saves(self) -> None:
        link = self.link
        while save := self.writing or self.pending:
            if self.writing is None:
                self.writing, self.pending = save, None
                for move in save.moves:
                    link.on_step(TransferStep.FROZEN, move.player)
            outcomes = self._run(handover.commit, link.cluster.signer, link.timing.ticket, save)
            self.writing = None
            for player in save.leaving:
                del self.sessions[player]
                self.evicted.discard(player)
            self.written.saved(save, self.sessions)
            for move, outcome in zip(save.moves, outcomes, strict=True):
                if isinstance(outcome, Departed):
                    link.on_step(TransferStep.COMMITTED, move.player)
                    self.settling[move.player] = move
                    link.emit(outcome)
                else:
                    self._conclude(outcome)
            link.emit(Saved(save.number))

    def _settle(self) -> None:
        for player, move in list(self.settling.items()):
            if outcome := self._run(handover.settle, move, self.sessions[player]):
                self.link.on_step(TransferStep.SETTLED, player)
                self._conclude(outcome)

    def _give_orders(self) -> None:
        for name in sorted(self.to_close):
            self._run(orders.close_as_holder, name)
            self.to_close.remove(name)
        while self.to_open:
            placed, opening = self._run(orders.place_as_holder, self.to_open[0]), self.to_open.popleft()
            if not placed and opening.quota is not None:
                self.over_quota[opening.quota.player] = opening.order.name

    def _answer_requests(self) -> None:
        link = self.link
        if self.strays:
            self._run(logins.abandon, {*self.sessions.values(), *(each.session for each in self.requests)})
            self.strays = False
        for request, deadline in list(self.requests.items()):
            if not isinstance(request, WatchRequest):
                link.on_step(TransferStep.PRESENTED, request.player if isinstance(request, Login) else "")
            answer = self._run(logins.answer, link.cluster.signer, link.timing.ticket, request)
            if answer is None and link.clock() < deadline:
                continue
            if isinstance(answer, Admitted):
                now, (account,) = link.cluster.backend.read([(ACCOUNTS.name, answer.player)])
                self.written.admitted(answer.player, Visit(now, answer.record, account))
            del self.requests[request]
            if isinstance(answer, Admitted):
                link.on_step(TransferStep.REDEEMED, answer.player)
                # A player can come back before we have looked to see that they left.
                if move := self.settling.get(answer.player):
                    self._conclude(Transferred(move.player, move.target))
                self.sessions[answer.player] = request.session
            link.emit(answer or Denied(request.request, Reason.BUSY))

    def _check_targets(self) -> None:
        for player, (move, deadline) in list(self.checking.items()):
            over_quota = self.over_quota.pop(player, None) == move.target
            outcome = move.refused(Reason.TOO_MANY_ROOMS) if over_quota else self._run(handover.check, move)
            if outcome is None and self.link.clock() < deadline:
                continue
            del self.checking[player]
            if outcome and not isinstance(outcome, Refused):
                self.link.on_step(TransferStep.CLEARED, player)
            self.link.emit(outcome or move.refused(Reason.UNREACHABLE))

    def _send_letters(self) -> None:
        for _ in range(min(len(self.letters), messages.BATCH)):
            if bounced := self._run(messages.send, self.letters[0]):
                self.link.emit(bounced)
            self.link.letters_done = self.letters.popleft().number

    def _read_news(self) -> None:
        link = self.link
        if self.unacknowledged and link.messages_taken == link.messages_given:
            self._run(messages.acknowledge, self.unacknowledged)
            self.unacknowledged = []
        news = self._run(messages.receive, with_messages=not self.unacknowledged)
        self.unacknowledged += news.messages
        link.messages_given += len(news.messages)
        for message in news.messages.values():
            link.emit(message)
        for player, session in news.evictions.items():
            if self.sessions.get(player) != session:
                self.strays = True
            elif player not in self.evicted:
                self.evicted.add(player)
                link.emit(Evict(player))
        if news.closing and not self.closing:
            self.closing = True
            link.emit(CloseRequested())
