"""The values that a world was given for its systems' parameters."""

from collections.abc import Mapping
from typing import Any

Given = Mapping[str, Mapping[str, Any]]
"""By system and parameter, values as JSON holds them. A number that it cannot hold is `{"$number": text}`."""


class WorldParameters:
    """It never changes. `hashed` is the text of the tick systems' values that are not the game's own."""

    __slots__ = ("given", "hashed")

    def __init__(self, given: Given, hashed: bytes = b"") -> None:
        self.given, self.hashed = given, hashed

    def same_as(self, other: "WorldParameters") -> bool:
        """Unlike `==` on the values, it tells 1 from 1.0 and True, and minds the order of a dict's keys."""
        return self is other or repr(self.given) == repr(other.given)


NO_PARAMETERS = WorldParameters({})
