"""Runs a game's login hook outside the tick's thread."""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable

from cellengine.addons.networking.login_hook import find_login_hook
from cellengine.addons.networking.session_options import Limits, SessionOptions
from cellengine.core.errors import error, show
from cellengine.net.accounts.claims import NOT_CHALLENGED, Steps
from cellengine.net.accounts.throttle import GuessThrottle
from cellengine.net.log import log
from cellengine.net.protocol.messages import Hello, RefusedError
from cellengine.net.transport.link import ServedLink
from cellengine.net.transport.loop_thread import LoopThread
from cellengine.standard.api import Game

Hook = Callable[[str, str], bool | Awaitable[bool]]


def find_hook(game: Game, options: SessionOptions, given: Hook | None = None) -> Hook | None:
    """The login hook: `given`, or else the function that `net.authenticate` names, or None.

    Raises CellEngineError if it is missing or is not a function.
    """
    if given is not None and not callable(given):
        raise error(f"{show(given)} is not a function", "Pass one that takes a name and credentials.")
    return find_login_hook(game, options) if given is None else given


class HookCall:
    """One call of the hook. It passes only if the hook returns True before the deadline."""

    def __init__(self, seconds: float) -> None:
        self.deadline = time.perf_counter() + seconds
        self.answered = threading.Event()
        self.passed = False

    @property
    def over(self) -> bool:
        return self.answered.is_set() or time.perf_counter() >= self.deadline


class HookLogins:
    """Checks logins with the game's hook.

    Each call gets its own thread, because one that hangs cannot be stopped. Coroutines share one event loop.
    """

    def __init__(self, hook: Hook, limits: Limits, guesses: GuessThrottle) -> None:
        self._hook, self._seconds, self._guesses = hook, limits.login_seconds, guesses
        self._room = threading.Semaphore(limits.waiting)
        self._lock = threading.Lock()
        self._io: LoopThread | None = None

    def check(self, link: ServedLink, hello: Hello) -> Steps[None]:
        """Raises RefusedError unless the hook lets the player in."""
        if hello.challenge:
            raise RefusedError(*NOT_CHALLENGED)
        if guess := bool(hello.credentials):
            yield from self._guesses.wait(hello.name, link.remote.network)
        if (attempt := self._start(hello.name, hello.credentials)) is None:
            raise RefusedError("busy", "the server is busy with other logins")
        while not attempt.over:
            yield
        if not attempt.passed:
            raise RefusedError("login", "the login was not accepted")
        if guess:
            self._guesses.forgive(hello.name, link.remote.network)

    def _start(self, name: str, credentials: str) -> HookCall | None:
        """Start a call. Returns None if too many are unfinished, or if no thread can be started."""
        if not self._room.acquire(blocking=False):
            return None
        attempt = HookCall(self._seconds)
        try:
            threading.Thread(
                target=self._run, args=(attempt, name, credentials), name="cellengine login", daemon=True
            ).start()
        except RuntimeError:
            self._room.release()
            return None
        return attempt

    def close(self) -> None:
        with self._lock:
            if self._io is not None:
                self._io.close()

    def _run(self, attempt: HookCall, name: str, credentials: str) -> None:
        try:
            answer: object = self._hook(name, credentials)
            if inspect.isawaitable(answer):
                with self._lock:
                    self._io = self._io or LoopThread("cellengine logins")
                answer = self._io.submit(self._await(answer)).result(self._seconds)
            if not isinstance(answer, bool):
                log.error(
                    "The login hook returned a %s, and only True lets a player in.", type(answer).__name__
                )
            attempt.passed = answer is True and time.perf_counter() < attempt.deadline
        except BaseException as failure:
            log.error("The login hook failed for %s.", show(name), exc_info=failure)
        finally:
            self._room.release()
            attempt.answered.set()

    async def _await(self, answer: Awaitable[object]) -> object:
        try:
            async with asyncio.timeout(self._seconds):
                return await answer
        except SystemExit as failure:
            # SystemExit would stop the event loop, and with it every later login.
            raise RuntimeError("the hook called sys.exit()") from failure
