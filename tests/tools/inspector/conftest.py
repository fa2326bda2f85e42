"""A small game with a field of every type, which runs on a thread of its own under an inspector."""

import contextlib
import itertools
import json
import shutil
import threading
from pathlib import Path

import pytest
from websockets.sync.client import connect

import cellengine
from cellengine.app.inspection import browse
from cellengine.tools.inspector.inspector import _ThreadBridge
from cellengine.tools.inspector.requests import (
    Attribute,
    DragStep,
    Edit,
    PageCommand,
    PictureRequest,
    WriteRequest,
)

QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
)
DEADLINE = 60

FILES = {
    "game.yaml": "name: yard\nstart: yard\nsystems: [Push, Pull]\nview: {size: [400, 300]}\n",
    "cells/pushed.json": {},
    "cells/tugged.json": {"$kind": "event", "by": 0},
    "cells/score.json": {"$kind": "resource", "points": {"type": "i32"}, "explode": False},
    "cells/kit.json": {
        "hp": {"type": "u8", "default": 5, "max": 100},
        "seed": {"type": "u64", "default": 2**64 - 1},
        "debt": {"type": "i64"},
        "mass": 0.1,
        "exact": {"type": "f64"},
        "angry": False,
        "label": "",
        "mood": {"type": "enum", "values": ["calm", "wild"]},
        "tint": {"type": "color"},
        "target": {"type": "entity"},
        "slots": {"type": "i16", "shape": [2, 2]},
        "wave": {"type": "f32", "shape": [20]},
        "bag": {"type": "json"},
    },
    "prefabs/yard.yaml": """
        cells: {transform: {y: 20}, node: {name: yard}}
        children:
          - {name: cart, cells: {transform: {y: 100}, pushed: {}}}
          - name: crate
            cells: {transform: {x: 100}, sprite: {width: 40, height: 40, color: "#ff0000"}, kit: {}}
          - {name: marker, cells: {transform: {x: -100}}}
    """,
    "prefabs/scenes/cellar.yaml": "children: [{name: rat, cells: {transform: {}}}]\n",
    "prefabs/spark.yaml": "pool: {limit: 7}\ncells: {transform: {}, node: {name: spark}}\n",
    "systems/moves.py": """
        from cellengine import System

        class Push(System):
            cells = ["transform", "pushed"]
            compiled = False

            def update(self, transform, pushed):
                transform.x += 3

        class Pull(System):
            cells = ["transform", "pushed"]
            resources = ["score"]

            def update_all(self, transform, pushed, score):
                if score.explode:
                    raise ValueError("the rope snapped")
                transform.x -= 2
                self.emit("tugged", by=2)
    """,
}


class Run:
    """`world` may be read from the test's thread while the loop is paused."""

    def __init__(self, world, paused):
        self.world, self.loop, self.failure = world, cellengine.Loop(world), None
        self.loop.paused = paused
        self.inspector = cellengine.Inspector(self.loop)
        self.url = self.inspector.url
        self.origin = self.url.rsplit("/", 2)[0]
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        try:
            with self.inspector:
                self.loop.run_in_real_time()
        except Exception as failure:
            self.failure = failure

    def end(self):
        self.loop.stop()
        self._thread.join()

    def connect(self, **options):
        options = {"origin": self.origin, "proxy": None, "max_size": None, **options}
        return connect(f"ws{self.url[4:]}socket", **options)

    @contextlib.contextmanager
    def client(self):
        """Gives `ask(what, **given)`, whose reply has `result` or `error`, and `file`."""
        numbers = itertools.count()

        def ask(what, **given):
            socket.send(json.dumps({"id": next(numbers), "ask": what, "with": given}))
            header, _, file = socket.recv(DEADLINE).partition(b"\n")
            return {**json.loads(header), "file": file}

        with self.connect() as socket:
            yield ask


@pytest.fixture(scope="session")
def yard_files():
    return FILES


@pytest.fixture(scope="session")
def yard(make_game):
    return make_game(FILES)


@pytest.fixture
def start(yard):
    runs = []

    def start(world=None, *, paused=True):
        runs.append(Run(world or yard.new_world(), paused))
        return runs[-1]

    yield start
    for run in runs:
        run.end()


class Bench:
    """An inspector's controller on a game's folder, used as the page uses it but with no server."""

    def __init__(self, folder, *, reloads=False, **world):
        self.folder, self.world = folder, cellengine.load(folder).new_world(**world)
        self.loop = cellengine.Loop(self.world)
        self.host = _ThreadBridge(self.loop, cellengine.Reloader(self.loop) if reloads else None)
        self.loop.add_tool(self.host)
        self.controller = self.host._controller
        self.controller.timeline.watching = True

    def id(self, entity):
        return self.world.find(entity) if isinstance(entity, str) else entity

    def tune(self, entity, path, text, **options):
        cell, field = path.split(".")
        self.controller.edit(Edit(entity=self.id(entity), cell=cell, field=field, text=str(text), **options))

    def set(self, path, text):
        system, name = path.split(".")
        self.controller.set_attribute(Attribute(system=system, name=name, text=str(text)))

    def do(self, verb, entity=0, **given):
        return self.controller.command(PageCommand(do=verb, entity=self.id(entity), **given))["entity"]

    def drag(self, entity, dx, dy, phase="drop", eye=None):
        shot = PictureRequest(width=400, height=300, selected=self.id(entity), eye=eye)
        self.controller.move(DragStep(shot=shot, dx=dx, dy=dy, phase=phase))

    @property
    def rows(self):
        return self.controller.workspace.listing()["rows"]

    def write(self, what, **given):
        return self.host.write(WriteRequest(what=what, **given))

    def apply(self, *places, **given):
        """Every change that can be applied, to its usual place or to these."""
        rows = {at: row["place"] for at, row in enumerate(self.rows) if row["places"]}
        chosen = {"rows": [*rows], "places": [*(places or rows.values())]}
        return self.write("values", revision=self.controller.workspace.revision, **chosen, **given)

    def text(self, name):
        return (self.folder / name).read_bytes().decode()

    def fresh(self):
        return cellengine.load(self.folder).new_world()


@pytest.fixture
def bench(write_game):
    return lambda files, **given: Bench(files if isinstance(files, Path) else write_game(files), **given)


@pytest.fixture(scope="session")
def contents():
    def contents(world, *, ids=True):
        """What is in the world. Without `ids`, entities are told by their paths, and in any order."""
        found = []
        waiting = [(node, "") for node in cellengine.inspect(world)["entities"]]
        for node, above in waiting:
            waiting += [(child, f"{above}/{node['name']}") for child in node["children"]]
            found.append((node["id"], f"{above}/{node['name']}", node["cells"]))
        if ids:
            return found, browse.resources(world)
        paths = {entity: path for entity, path, _ in found}
        for _, _, cells in found:
            for cell, fields in cells.items():
                links = [name for name in fields if world.game.cells[cell].fields[name].type == "entity"]
                fields |= {name: paths.get(fields[name]) for name in links}
        return sorted((path, repr(cells)) for _, path, cells in found)

    return contents


# Playwright keeps an event loop running in this thread, which other modules' tests must not meet.
@pytest.fixture(scope="module")
def browser(unavailable):
    if (chromium := shutil.which("chromium")) is None:
        unavailable("chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=DEADLINE * 1000)
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def page(browser):
    """The test fails if the page logs an error, or loads anything that is not the inspector's."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.set_default_timeout(DEADLINE * 1000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda failure: faults.append(failure.stack))
    own = ("http://127.0.0.1:", "blob:http://127.0.0.1:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []
