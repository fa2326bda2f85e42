"""What a world's systems, pools and cells cost."""

import dataclasses
from collections.abc import Mapping

import numpy as np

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
    """Bytes of columns: allocated, and `used` by those that have the cell. json values count as pointers."""
    store = world.store
    cells: list[Plain] = []
    for name, table in store.tables.items():
        if table.allocated:
            count = int(np.count_nonzero(table.has(slice(0, store.extent))))
            arrays = [column.data for column in table.columns.values()]
            held, row = sum(each.nbytes for each in arrays), sum(each[:1].nbytes for each in arrays)
            cells.append({"name": name, "entities": count, "bytes": held, "used": row * count})
    shared = store.allocator.ids.nbytes + sum(word.data.nbytes for word in store.words) + store.strings.weight
    return {
        "total": shared + sum(cell["bytes"] for cell in cells),
        "capacity": store.capacity,
        "entities": len(world),
        "cells": sorted(cells, key=lambda cell: -cell["bytes"]),
    }
