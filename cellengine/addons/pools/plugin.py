"""Attaches pools."""

from cellengine.addons.pools.pools import COUNTS_CELL
from cellengine.addons.pools.renaming import follow_renamed_pools
from cellengine.core.game.data import GameData
from cellengine.core.hooks import Hooks
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.save.state import State
from cellengine.core.world.world import BaseWorld


class PoolsPlugin(Plugin):
    def finish(self, draft: GameDraft) -> None:
        if any(prefab.pool for prefab in draft.prefabs.values()):
            draft.add_cells([COUNTS_CELL], "pools")

    def attach(self, world: BaseWorld) -> None:
        world.hooks.add(_PoolHooks(world))

    def before_migrate(self, game: GameData, state: State) -> None:
        """The counts go when the last pool does. A game's own fields beside them stay."""
        if "pools" not in getattr(game.cells.get("pool_counts"), "fields", ()):
            state.discard_fields("pool_counts", ["pools"])

    def migrate(self, game: GameData, state: State) -> None:
        follow_renamed_pools(state, game.prefabs, game.config.dropped)


class _PoolHooks(Hooks):
    def __init__(self, world: BaseWorld) -> None:
        self._pools = world.structure.pools

    def check_loaded(self) -> None:
        self._pools.check()
