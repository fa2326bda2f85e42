"""A screen of 200 widgets: what a frame costs before its draw call, still and with one number changing."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cellengine
from benchmarks.harness import Row, Timed, race, require

PANELS, ROWS, FRAMES, TARGET = 8, 24, 50, 0.5


def _widget(number: int) -> dict[str, object]:
    """Each has a binding of its own, to a resource or to an entity."""
    field = f"stats.n{number}" if number % 2 else f"hero.marks.n{number}"
    kinds: tuple[dict[str, object], ...] = (
        {"bar": {"bind": field, "max": 200}},
        {"label": {"text": f"Score {{{field}}}"}},
        {"button": {"text": f"Buy {number}", "enabled": f"{field} > 20", "padding": 0}},
        {"slider": {"bind": field, "max": 200, "padding": 0}},
    )
    return {"name": f"w{number}", "cells": kinds[number % len(kinds)]}


def _write_game(folder: Path) -> None:
    fields = {f"n{number}": {"type": "i32", "default": number} for number in range(PANELS * ROWS)}
    panels = [
        {
            "cells": {"panel": {"x": 200 * at, "gap": 2}},
            "children": [_widget(at * ROWS + row) for row in range(ROWS)],
        }
        for at in range(PANELS)
    ]
    files = {
        "game.yaml": {"name": "widgets", "plugins": ["ui"], "start": "hero", "view": {"size": [1600, 900]}},
        "cells/stats.json": {"$kind": "resource", **fields},
        "cells/marks.json": fields,
        "prefabs/hero.yaml": {"name": "hero", "cells": {"marks": {}}},
        "prefabs/screen.yaml": {"children": panels},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))


def _measure(game: cellengine.Game, where: str) -> Iterator[Row]:
    world = game.new_world()
    ui, stats = cellengine.Interface(world), world.resource("stats")
    world.spawn("screen") if where == "entities" else ui.open("screen")

    def frame() -> int:
        passes = world.draw().frame(game.view, game.assets).passes
        return len(passes[-1].runs)

    def counting() -> int:
        stats.n1 += 1
        return frame()

    still, changing = race(Timed(frame, FRAMES), Timed(counting, FRAMES))
    require(
        frame() and ui.text("w1") == f"Score {stats.n1}" and ui.shown(f"w{PANELS * ROWS - 1}"), "all is shown"
    )
    name = f"interface: {PANELS * (ROWS + 1)} widgets as {where}"
    yield Row(f"{name}, still", still, TARGET, "the target", "ms", f"under {TARGET} ms", still < TARGET)
    yield Row(f"{name}, one number changing", changing, None, "no peer", "ms", note="to compare with")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        _write_game(Path(folder))
        game = cellengine.load(folder)
        for where in ("a screen", "entities"):
            yield from _measure(game, where)
