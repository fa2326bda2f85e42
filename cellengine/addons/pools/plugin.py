"""Attaches pools: the `pool` key of a prefab's file, and the hooks that hold its instances to the limit."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import pydantic

from cellengine.addons.pools import COUNTS, POOL_MEMBER
from cellengine.compiler.systems.registry import lazily
from cellengine.core.game.data import GameData
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.prefab.catalog import PrefabKey
from cellengine.core.save.state import State
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.services import Factory
from cellengine.core.world.world import BaseWorld

_TOTALS = Field(COUNTS, "pools", "json", {}, doc="The running totals of each pool, by its name.")
_COUNTS_CELL = Cell(
    COUNTS, {"pools": _TOTALS}, "resource", doc="What world.pool() reports. Only a game with pools has it."
)


class PoolsPlugin(Plugin):
    prefab_keys = {
        "pool": PrefabKey(
            {
                "limit": Annotated[int, pydantic.Field(ge=1, lt=2**31)],
                "when_full": Literal["refuse", "recycle"],
            },
            example="{limit: 100, when_full: refuse}",
            required=("limit",),
            cells=lambda prefab: {POOL_MEMBER: {"pool": prefab}},
        )
    }
    declared: Mapping[str, Mapping[str, Any]] = {}
    """The `pool` options of each prefab that declares a pool."""

    def finish(self, draft: GameDraft) -> None:
        prefabs = draft.prefabs.items()
        self.declared = {name: each.options["pool"] for name, each in prefabs if "pool" in each.options}
        if self.declared:
            draft.add_cells([_COUNTS_CELL], "pools")

    def calls(self) -> Mapping[Any, Any]:
        return {"World.pool": lazily(_compiled, "pool")}

    def services(self) -> Mapping[str, Factory]:
        return {"pools": self._new_pools}

    def _new_pools(self, world: BaseWorld) -> object:
        from cellengine.addons.pools.pools import Pools

        return Pools(world.structure, world.game.prefabs, self.declared)

    def attach(self, world: BaseWorld) -> None:
        if self.declared:
            world.hooks.add(pools := world.services.own("pools"))
            world.structure.admit, world.structure.counter_of = pools.admit, pools.counter_of

    def before_migrate(self, game: GameData, state: State) -> None:
        """Drop the saved counts if the game has no pools any more. A game's own fields in that
        resource stay.
        """
        if "pools" not in getattr(game.cells.get("pool_counts"), "fields", ()):
            state.discard_fields("pool_counts", ["pools"])

    def migrate(self, game: GameData, state: State) -> None:
        if self.declared:
            from cellengine.addons.pools.renaming import follow_renamed_pools

            follow_renamed_pools(state, set(self.declared), game.prefabs, game.config.dropped)


def _compiled() -> Any:
    from cellengine.addons.pools import compiled_calls

    return compiled_calls
