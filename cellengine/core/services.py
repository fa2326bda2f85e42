"""The objects that plugins give a world, each made when it is first asked for."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from cellengine.core.errors import show, suggest

Factory = Callable[[Any], Any]
"""Takes a world, and returns that world's service."""


class Services(Mapping[str, Any]):
    """`world.services`, by name. One that was passed to `new_world` hides a plugin's of the same name."""

    def __init__(self, world: object, factories: Mapping[str, Factory], given: Mapping[str, Any]) -> None:
        self._world, self._factories = world, factories
        self.given = dict(given)
        """What was passed to `new_world` or `load_world`."""
        self.made: dict[str, Any] = {}
        """The plugins' services that have been asked for so far."""

    def own(self, name: str) -> Any:
        """A plugin's service, even if one that was given hides it. Raises KeyError if no plugin has it."""
        if name not in self.made:
            if name not in self._factories:
                missing = KeyError(name)
                missing.add_note(f"The service {show(name)} is unknown. {suggest(name, self, 'services')}")
                raise missing
            self.made[name] = self._factories[name](self._world)
        return self.made[name]

    def __getitem__(self, name: str) -> Any:
        return self.given[name] if name in self.given else self.own(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401 - this is `get`

    def __contains__(self, name: object) -> bool:
        return name in self.given or name in self._factories

    def __iter__(self) -> Iterator[str]:
        return iter({**self._factories, **self.given})

    def __len__(self) -> int:
        return len(self._factories.keys() | self.given.keys())

    def __repr__(self) -> str:
        return f"<services: {', '.join(self)}>"


class SavedByReference:
    """A view of a world's state that a system may keep on `self`, such as a tile layer.

    It is saved as a tag and plain data, and the plugin's `references` makes it again from those.
    """

    def saved_as(self) -> tuple[str, Any]:
        """A tag that starts with "$", and plain data. A whole number is taken for an entity's id."""
        raise NotImplementedError
