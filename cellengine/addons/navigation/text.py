"""Reads and writes the text fields of a `tile_grid`: its rows and its edits."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from cellengine.core import limits
from cellengine.core.errors import error, show


def check_source(rows: str, layers: str) -> None:
    if bool(rows.strip("\r\n")) == bool(layers.strip()):
        cause = "the grid has both rows and layers" if layers.strip() else "the grid has no tiles"
        raise error(cause, "Give either rows of text, or a map's layers.", field="tile_grid.rows")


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


def write_edits(columns: NDArray[Any], rows: NDArray[Any], solid: NDArray[Any]) -> str:
    return orjson.dumps(np.stack([columns, rows, solid], 1).tolist()).decode() if len(rows) else ""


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
    """Parse `tile_grid.edits` into three arrays: columns, rows and whether each is solid."""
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
