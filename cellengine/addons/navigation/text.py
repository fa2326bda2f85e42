"""Reads and writes the text fields of a `tile_grid`: its rows, its legend and its edits."""

import math
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from cellengine.core import limits
from cellengine.core.errors import error, show

EDGES = "left", "right", "top", "bottom"
COST_FIX = (
    f"Give a number from {limits.TILE_COSTS[0]} to {limits.TILE_COSTS[1]:,.0f}, or 0 where no route may pass."
)


def check_source(rows: str, layers: str) -> None:
    if bool(rows.strip("\r\n")) == bool(layers.strip()):
        cause = "the grid has both rows and layers" if layers.strip() else "the grid has no tiles"
        fix = "Give either rows of text or a map's layers, or call world.grid.set_tiles."
        raise error(cause, fix, field="tile_grid.rows")


def check_size(height: int, width: int) -> None:
    if height * width > limits.GRID_TILES:
        raise error(
            f"a grid of {width} x {height} is too large", f"The limit is {limits.GRID_TILES:,} tiles."
        )


def read_rows(rows: str) -> NDArray[np.uint32]:
    """Each tile's character, by row."""
    lines = rows.replace("\r\n", "\n").strip("\n").split("\n")
    for number, line in enumerate(lines, 1):
        if len(line) != len(lines[0]):
            cause = f"row {number} has {len(line)} tiles, and the first has {len(lines[0])}"
            raise error(cause, "Make every row as long.", field="tile_grid.rows")
    check_size(len(lines), len(lines[0]))
    return code_points("".join(lines)).reshape(len(lines), -1)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def read_edges(text: Any, field: str = "tile_grid.open_edges") -> frozenset[str]:
    """The EDGES that a text names, between commas or spaces."""
    names = set(text.replace(",", " ").split()) if isinstance(text, str) else None
    if names is None or not names <= {*EDGES, "all"}:
        fix = 'Name any of left, right, top and bottom, as in "top, bottom", or write "all".'
        raise error(f"{show(text)} is not a list of edges", fix, field=field)
    return frozenset(EDGES if "all" in names else names)


def cost_from(value: Any) -> float:
    """A cost as the grid holds it, or NaN if the value is none."""
    if type(value) not in (int, float):
        return math.nan
    if value in (0, math.inf):
        return math.inf
    return float(value) if limits.TILE_COSTS[0] <= value <= limits.TILE_COSTS[1] else math.nan


def read_costs(legend: Any) -> dict[str, float]:
    """Check `tile_grid.costs`."""
    if not isinstance(legend, dict):
        fix = 'Give each character a number, as in {"~": 3, "=": 0.5}.'
        raise error(f"{show(legend)} is not a mapping", fix, field="tile_grid.costs")
    for text, value in legend.items():
        if math.isnan(cost_from(value)):
            raise error(f"{show(text)} has the cost {show(value)}", COST_FIX, field="tile_grid.costs")
    return {text: cost_from(value) for text, value in legend.items()}


def write_edits(columns: NDArray[Any], rows: NDArray[Any], solid: NDArray[Any]) -> str:
    return _dumped(np.stack([columns, rows, solid], 1)) if len(rows) else ""


def _dumped(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def with_edit(text: str, column: int, row: int, solid: int | None) -> str:
    """Text from `write_edits`, which is sorted by row, with one tile's edit set, or with None dropped."""
    low, high = 1, len(text)
    while low < high:
        start = text.rfind("[", low, (low + high) // 2 + 1)
        end = text.index("]", start)
        across, down, _ = text[start + 1 : end].split(",")
        low, high = (end + 2, high) if (int(down), int(across)) < (row, column) else (low, start)
    rest = text.index("]", low) + 2 if text.startswith(f"[{column},{row},", low) else low
    edit = "" if solid is None else f"[{column},{row},{solid}]"
    joined = ",".join(filter(None, (text[1 : low - 1], edit, text[rest:-1])))
    return joined and f"[{joined}]"


def read_edits(text: str) -> NDArray[np.int64]:
    """Parse `tile_grid.edits` into three arrays: columns, rows and what each tile has become."""
    if not text:
        return np.zeros((3, 0), np.int64)
    try:
        edits = np.array(orjson.loads(text))
    except ValueError:
        edits = np.zeros(0)
    if edits.dtype != np.int64 or edits.shape[1:] != (3,):
        fix = "Change it through world.grid.set_solid only."
        raise error(f"{show(text)} is not a list of edits", fix, field="tile_grid.edits")
    return edits.T


def write_runs(plane: NDArray[Any], first: tuple[int, int]) -> str:
    """A number for each tile, by rows, or "" if all are 0.

    It is the first column and row, the width, the length of each run of equal numbers, and their numbers.
    Infinity is written as -1.
    """
    flat = plane.ravel()
    starts = np.append(0, (flat[1:] != flat[:-1]).nonzero()[0] + 1)
    if not (values := flat[starts]).any():
        return ""
    values = np.where(np.isinf(values), -1.0, values) if values.dtype.kind == "f" else values
    return _dumped([*first, plane.shape[1], np.diff(starts, append=len(flat)), values])


def read_runs(text: str, field: str) -> tuple[int, int, NDArray[Any]]:
    """Parse what `write_runs` gave into the first column, the first row, and the numbers by row."""
    try:
        left, top, width, lengths, values = orjson.loads(text or "[0,0,1,[0],[0]]")
        lengths, values = np.array(lengths), np.array(values, np.float64)
        if field == "cost_edits":
            values[values == -1] = math.inf
            low, high = limits.TILE_COSTS
            known = (values == 0) | (values == math.inf) | ((low <= values) & (values <= high))
        else:
            known = np.isin(values, (0, 1) if field == "explored" else (0, 1, 2))
        whole = type(left) is type(top) is type(width) is int and lengths.dtype == np.int64
        if whole and known.all() and width > 0 and lengths.sum(dtype=np.float64) <= limits.GRID_TILES:
            values = values if field == "cost_edits" else values.astype(np.uint8)
            return left, top, values.repeat(lengths).reshape(-1, width)
    except (ValueError, TypeError):
        pass
    fix = 'Change it through world.grid only, or clear it to "".'
    raise error(f"{show(text)} is not what the grid wrote", fix, field=f"tile_grid.{field}")
