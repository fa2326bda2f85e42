"""What a world's systems, pools and cells cost."""

import dataclasses
from collections.abc import Mapping

from cellengine.app.inspection.values import Plain
from cellengine.standard.api import World


def systems(world: World, means: Mapping[str, float]) -> list[Plain]:
    """`means` has the recent seconds of those that have been timed."""
    return [
        {
            "name": report.name,
            "phase": report.phase,
            "mode": report.mode,
            "reason": None if report.reason is None else str(report.reason),
            "python_lines": list(map(str, report.python_lines)),
            "matches": report.matches,
            "seconds": means.get(report.name),
            "active": runner.active,
        }
        for report, runner in zip(world.systems, world.schedule.runners, strict=True)
    ]


def pools(world: World) -> list[Plain]:
    return [
        {"name": name, **dataclasses.asdict(world.pool(name))} for name in world.services.own("pools").rules
    ]


def memory(world: World) -> Plain:
    """Bytes of columns: resident, and `used` by those that have the cell. json values count as pointers."""
    store = world.store
    cells: list[Plain] = []
    for name, table in store.tables.items():
        if table.allocated:
            count, held, row = table.holders().count, table.resident_bytes(), table.row_bytes
            cells.append({"name": name, "entities": count, "bytes": held, "used": row * count})
    shared = (
        store.allocator.ids.nbytes
        + sum(min(word.data.nbytes, store.extent) for word in store.words)
        + store.strings.weight
    )
    return {
        "total": shared + sum(cell["bytes"] for cell in cells),
        "capacity": store.capacity,
        "entities": len(world),
        "cells": sorted(cells, key=lambda cell: -cell["bytes"]),
    }
