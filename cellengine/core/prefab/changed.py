"""A game's prefabs as a plugin has changed them."""

from collections.abc import Callable, Iterator, Mapping

from cellengine.core.prefab.template import Prefab


class ChangedPrefabs(Mapping[str, Prefab]):
    """Gives what `change` makes of each prefab, the first time that it is asked for."""

    def __init__(self, prefabs: Mapping[str, Prefab], change: Callable[[Prefab], Prefab]) -> None:
        self._prefabs, self._change = prefabs, change
        self._changed: dict[str, Prefab] = {}

    def __getitem__(self, name: str) -> Prefab:
        prefab = self._prefabs[name]
        if prefab.name not in self._changed:
            self._changed[prefab.name] = self._change(prefab)
        return self._changed[prefab.name]

    def __contains__(self, name: object) -> bool:
        return name in self._prefabs

    def __iter__(self) -> Iterator[str]:
        return iter(self._prefabs)

    def __len__(self) -> int:
        return len(self._prefabs)

    def __repr__(self) -> str:
        return repr(self._prefabs)
