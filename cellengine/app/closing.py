"""The base of objects that are used in a `with` block."""

from typing import Self


class Closing:
    def close(self) -> object:
        raise NotImplementedError

    def __enter__(self) -> Self:
        """Calls `close` when the block ends."""
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
