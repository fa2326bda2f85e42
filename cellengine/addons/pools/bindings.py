"""Gives a compiled system the figures of a pool."""

from dataclasses import astuple

from cellengine.addons.pools import POOL_MEMBER
from cellengine.compiler.systems.record_bindings import RecordBinding


class PoolBinding(RecordBinding):
    reads_only = ((POOL_MEMBER, "pool"),)

    def fetch(self, prefab: str) -> int:
        return self.memory.hold(self.store, astuple(self.system.world.services.own("pools").stats(prefab)))
