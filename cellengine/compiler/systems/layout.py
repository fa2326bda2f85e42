"""The block of 64-bit words through which Python and a native loop talk."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum


class Header(IntEnum):
    """The first words of every block."""

    POSITION = 0
    """In, the first slot to look at. Out, the slot at which the loop stopped."""
    STOP = 1
    MEMBERS = 2
    TICK = 3
    RANDOM_KEY = 4
    IDS = 5
    CAPACITY = 6
    UNDO = 7
    RECORDS = 8
    RECORDS_USED = 9
    RECORDS_SIZE = 10
    POOL = 11
    """The ids that spawns will take."""
    POOL_USED = 12
    POOL_SIZE = 13
    ZERO = 14
    """Always 0, which LLVM cannot know."""
    TURNS_LEFT = 15
    """How many more turns loops may take before they call `CHECK_SIGNALS`."""
    CHECK_SIGNALS = 16


class Status(IntEnum):
    DONE = 0
    HAND_BACK = 1
    RECORDS_FULL = 2
    POOL_EMPTY = 3


UNDO_ENTRIES = 16384
"""Each is three words: an address, its size in bytes, and what was there."""


@dataclass(frozen=True)
class ColumnAddress:
    cell: str
    field: str


@dataclass(frozen=True)
class WordAddress:
    """Of the word of the bitmask that holds this cell's bit."""

    cell: str


@dataclass(frozen=True)
class TextCode:
    text: str


@dataclass(frozen=True)
class LengthOf:
    """Of the array of ids whose address is the word of `query`."""

    query: Hashable


class BlockLayout:
    """Gives a word after the header to each thing that the loop needs."""

    def __init__(self) -> None:
        self.words: dict[Hashable, int] = {}

    def word(self, what: Hashable) -> int:
        if isinstance(what, Header):
            return what.value
        return self.words.setdefault(what, len(Header) + len(self.words))

    @property
    def size(self) -> int:
        return len(Header) + len(self.words)
