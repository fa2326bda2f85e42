"""Two fields that meet at a seam, and a cave behind a portal. Each has its own tick rate and map."""

import contextlib
import io

import numpy as np
import pytest
from PIL import Image

import cellengine
from cellengine.hosting import Host

WIDE = 320
"""The east begins this far along the west."""
FLOORS = {"west": (40, 120, 60), "east": (170, 150, 70), "cave": (60, 60, 110)}

SYSTEMS = """
    from cellengine import System

    class Steer(System):
        cells, resources, side, compiled = ["velocity", "net_owner"], ["input"], "shared", False

        def update(self, velocity, net_owner, input):
            velocity.x = input.move_x[net_owner.player] * 60
            velocity.y = input.move_y[net_owner.player] * 60

    class Wind(System):
        cells, side = ["velocity", "net_owner"], "shared"

        def __init__(self):
            self.push = 900 * self.dt

        def update_all(self, velocity, net_owner):
            velocity.x += self.push

    class Screen(System):
        cells, without, side = ["net_owner"], ["net_remote"], "client"

        def start(self):
            self.arrivals, self.seconds = [], 0
            self.bar = self.spawn(hud={}, transform={"x": 30, "y": 8}, sprite={"width": 50, "height": 6})

        def on_enter(self, entity):
            self.camera = self.spawn(transform={}, camera={"follow": entity, "smoothing": 0.05})

        def update_all(self, net_owner):
            self.seconds += self.dt
            self.arrivals += [each.instance for each in self.read("instance_entered")]

    class Gloom(System):
        side = "client"

        def start(self):
            self.spawn(node={"name": "gloom"})
"""


def box(color, width, height, x=0, y=0, **more):
    sprite = {"width": width, "height": height, "color": color, "anchor_y": 1, "layer": 5}
    return {"cells": {"transform": {"x": x, "y": y}, "sprite": sprite, **more}}


def portal(x, y, **fields):
    return {"cells": {"transform": {"x": x, "y": y}, "portal": fields}}


def level(name, *children):
    """The floor covers x from 0 to WIDE. The grid reaches further, so that a seam can be walked over."""
    floor = np.zeros((10, 28), int)
    floor[:, 4:24] = 1
    size = 'width="28" height="10"'
    layers = "".join(
        f'<layer name="{layer}" {size}><data encoding="csv">{",".join(map(str, tiles.flat))}</data></layer>'
        for layer, tiles in (("floor", floor), ("walls", 0 * floor))
    )
    tileset = f'<tileset firstgid="1" name="t" tilewidth="16" tileheight="16"><image source="{name}.png"/>'
    Image.new("RGB", (16, 16), FLOORS[name]).save(picture := io.BytesIO(), "PNG")
    ground = {"prefab": f"{name}_map", "cells": {"transform": {"x": -64}}}
    return {
        f"assets/{name}.png": picture.getvalue(),
        f"assets/{name}_map.tmx": f'<map orientation="orthogonal" {size} tilewidth="16" tileheight="16">'
        f"{tileset}</tileset>{layers}</map>",
        f"prefabs/{name}.yaml": {
            "cells": {"tile_grid": {"layers": "walls"}},
            "children": [ground, *children],
        },
    }


@pytest.fixture(scope="session")
def write_lands(write_game):
    """With `door`, the east has a portal just past the seam. Other keywords go under `net`."""

    def write(door=False, **net):
        common = ["Steer", "GridMovement", "Movement", "Portals", "Screen", "CameraFollow"]
        game = {
            "name": "lands",
            "tick_rate": 40,
            "systems": common,
            "view": {"size": [240, 120], "y_sort": True},
            "input": {"players": 4, "axes": {"move": {"left": "a", "right": "d", "up": "w", "down": "s"}}},
            "net": {
                "avatar": "hero",
                "replicate": {
                    "transform": ["x", "y"],
                    "velocity": ["x", "y"],
                    "grid_mover": [],
                    "camera": ["zoom"],
                    "hud": ["anchor_x"],
                },
                "events": {"bang": "near", "news": "all"},
                "commands": ["wave"],
                **net,
            },
            "instances": {
                "west": {"start": "west"},
                "east": {"start": "east", "tick_rate": 20},
                "cave": {
                    "start": "cave",
                    "tick_rate": 10,
                    "capacity": 1,
                    "arrive": "mouth",
                    "systems": ["Steer", "Wind", "Gloom", *common[1:]],
                },
            },
        }
        seam = {"half_width": 30, "half_height": 100, "seam": 130}
        hero = box("#ff0000", 10, 20, 250, 80, velocity={}, grid_mover={})
        return write_game(
            {
                "game.yaml": game,
                "systems/lands.py": SYSTEMS,
                "cells/bang.json": {"$kind": "event", "x": 0, "y": 0},
                "cells/news.json": {"$kind": "event"},
                "cells/wave.json": {"$kind": "event"},
                "prefabs/hero.yaml": {**hero, "children": [box("#ff00ff", 14, 4, 0, -20)]},
                "prefabs/monitor.yaml": {
                    "cells": {"transform": {}, "camera": {}},
                    "children": [box("#ffffff", 8, 8, hud={})],
                },
                "prefabs/cart.yaml": box("#00ffff", 8, 8, velocity={}),
                **level(
                    "west",
                    box("#0000ff", 24, 30, 316, 50),
                    box("#0000ff", 24, 30, 316, 135),
                    portal(WIDE + 31, 80, to="east", dx=-WIDE, **seam),
                    portal(250, 30, to="cave"),
                ),
                **level(
                    "east",
                    box("#ffff00", 24, 30, 4, 60),
                    box("#ffff00", 24, 30, 4, 125),
                    portal(50, 80, to="cave") if door else {"cells": {}},
                    portal(-31, 80, to="west", dx=WIDE, **seam),
                ),
                **level("cave", {"name": "mouth", "cells": {"transform": {"x": 60, "y": 100}}}),
            }
        )

    return write


@pytest.fixture(scope="session")
def lands(write_lands):
    return cellengine.load(write_lands())


@pytest.fixture
def hosting(lands):
    with contextlib.ExitStack() as stack:
        yield lambda game=lands, *arguments, **keywords: stack.enter_context(
            Host(game, *arguments, lease_seconds=600, ticket_seconds=600, **keywords)
        )


@pytest.fixture(scope="session")
def run():
    """Step a host and its clients so many times, or until a condition holds. `each` is called every time."""

    def step(host, *clients, ticks=400, until=None, each=lambda: None):
        for _ in range(ticks):
            host.step()
            for client in clients:
                client.step()
            each()
            if until is not None and until():
                return
        assert until is None, "it never happened"

    return step


@pytest.fixture(scope="session")
def hear():
    def listen(world, event):
        heard = []
        world.subscribe(event, heard.extend)
        return heard

    return listen


@pytest.fixture(scope="session")
def shown():
    """Where the sprites of a colour stand in a client's world, as sorted (x, y)."""

    def places(client, color):
        sprites = client.world.query("transform", "sprite")
        wanted = (np.asarray(sprites.sprite.color)[:, :3] == list(bytes.fromhex(color))).all(axis=1)
        at = client.world.transforms(sprites.ids[wanted])
        return sorted(zip(at.x.tolist(), at.y.tolist(), strict=True))

    return places
