"""Runs an asyncio event loop on its own thread."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from cellengine.core.errors import error

_Result = TypeVar("_Result")


class LoopThread:
    def __init__(self, name: str) -> None:
        # Only the selector loop calls a socket's own accept, which is where connections are counted.
        self.loop = asyncio.SelectorEventLoop()
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def require_alive(self) -> None:
        """Raise CellEngineError if the thread has died. Otherwise a deaf server would look healthy."""
        if not self.alive:
            why = f"of {self._failure!r}" if self._failure else "for no known reason"
            cause = f'the thread "{self._thread.name}" died {why}, so no connection can be served'
            raise error(cause, "Start the program again.") from self._failure

    def close(self) -> None:
        """Cancel the remaining tasks. If one ignores that, the thread is abandoned after two seconds."""
        if self.alive:
            self.loop.call_soon_threadsafe(self.loop.stop)
            self._thread.join(2)

    def _run(self) -> None:
        try:
            self.loop.run_forever()
        except BaseException as failure:
            self._failure = failure
            return
        if tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            self.loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
        self.loop.close()
