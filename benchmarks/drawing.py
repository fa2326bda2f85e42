"""Frames of moving sprites at 1280 x 720, beside arcade and pygame-ce, and the draw calls of a tile map."""

import gc
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import moderngl
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import cellengine
from benchmarks.harness import GAMES, Row, faster, require

HERE = Path(__file__).parent
# arcade pins its own versions of Pillow and pytiled-parser, so it cannot share the engine's environment.
PEERS = HERE / ".venv"
PEERS_PYTHON = PEERS / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COUNTS, SIDES, ROUNDS = (10_000, 100_000), (8, 32), 11
GPU_COUNTS = (*COUNTS, 1_000_000)
"""A software rasteriser takes seconds for each frame of the last."""
COLORS = ((230, 70, 60), (70, 200, 90), (70, 120, 240), (240, 210, 70))
HALF = np.array([640, 360])


class Times(NamedTuple):
    """Milliseconds. Our `update` is all that comes before the draw call: tick, draw list, cull and upload."""

    update: float
    draw: float
    frame: float


class Scene:
    """Seeded balls with soft edges, in four images, as a game's folder and as a file for the peers."""

    def __init__(self, folder: Path, count: int, side: int, *, tinted: bool = False) -> None:
        self.folder, self.count = folder, count
        shutil.copytree(GAMES / "balls", folder, dirs_exist_ok=True)
        (folder / "assets").mkdir()
        distance = np.hypot(*(np.indices((side, side)) + 0.5 - side / 2))
        images = [str(folder / f"assets/ball{number}.png") for number in range(len(COLORS))]
        for color, image in zip(COLORS, images, strict=True):
            shade, alpha = (1 - distance / side)[..., None] * color, np.clip(side / 2 - distance, 0, 1) * 255
            Image.fromarray(np.dstack([shade, alpha]).astype(np.uint8)).save(image)
        random = np.random.default_rng(1)
        self.image = random.integers(0, len(COLORS), count)
        self.at = random.uniform(-HALF, HALF, (count, 2)).astype(np.float32)
        self.speed = random.uniform(-100, 100, (count, 2)).astype(np.float32)
        self.tint = random.integers((128, 128, 128, 255) if tinted else 255, 256, (count, 4)).astype(np.uint8)
        columns = self.image, *(self.at + HALF).T, *self.speed.T, self.tint
        balls = list(zip(*(column.tolist() for column in columns), strict=True))
        (folder / "scene.json").write_text(json.dumps({"images": images, "balls": balls}))


class Ours:
    def __init__(self, scene: Scene, stack: ExitStack, *, y_sort: bool = False, alpha: float = 1.0) -> None:
        settings = (GAMES / "balls/game.yaml").read_text()
        (scene.folder / "game.yaml").write_text(settings.replace("false", json.dumps(y_sort)))
        game, self._alpha = cellengine.load(scene.folder), alpha
        self.world, self.renderer = game.new_world(), stack.enter_context(game.open_renderer())
        self.world.spawn_many(
            None,
            scene.count,
            transform=dict(zip("xy", scene.at.T, strict=True)),
            velocity=dict(zip("xy", scene.speed.T, strict=True)),
            sprite={"texture": [f"ball{number}" for number in scene.image], "color": scene.tint},
        )

    def frame(self) -> list[float]:
        calls, render = list[float](), moderngl.VertexArray.render

        def timed(*arguments: Any, **keywords: Any) -> None:
            calls.append(time.perf_counter())
            render(*arguments, **keywords)

        with mock.patch.object(moderngl.VertexArray, "render", timed):
            started = time.perf_counter()
            self.world.step()
            draw_list = self.world.draw(self._alpha)
            draw_list.add_hook(lambda gl, to_clip: gl.finish())
            self.renderer.render(draw_list)
            ended = time.perf_counter()
        require(len(calls) == 1 and self.renderer.stats.instances == len(self.world), "one call draws all")
        return [(calls[0] - started) * 1000, (ended - calls[0]) * 1000]

    def picture(self) -> NDArray[Any]:
        return self.renderer.pixels()[..., :3].astype(int)


class Peer:
    def __init__(self, name: str, scene: Scene, stack: ExitStack) -> None:
        self._file = scene.folder / f"{name}.png"
        command = [str(PEERS_PYTHON), str(HERE / "drawing_peers.py"), name, str(scene.folder / "scene.json")]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._process: Any = stack.enter_context(process)

    def frame(self) -> list[float]:
        return self._ask("frame")

    def picture(self) -> NDArray[Any]:
        self._ask(str(self._file))
        return np.asarray(Image.open(self._file).convert("RGB")).astype(int)

    def _ask(self, line: str) -> list[float]:
        print(line, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        require(answer, "the peer runs")
        return list(json.loads(answer))


def race(*sides: Ours | Peer) -> list[Times]:
    """Medians, as in the harness's race, of sides that time the parts of their own frames."""
    gc.disable()
    try:
        rounds = np.array([[side.frame() for side in sides] for _ in range(ROUNDS + 2)])[2:]
    finally:
        gc.enable()
    return [Times(*each) for each in np.median(np.dstack([rounds, rounds.sum(-1)]), axis=0).tolist()]


def require_alike(ours: Ours, peer: Peer, what: str) -> None:
    """They differ far less than a picture does from itself a few pixels along.

    They are never equal: arcade stretches each image by a texel, and pygame-ce rounds positions.
    """
    picture = ours.picture()
    apart, chance = (abs(picture - other).mean() for other in (peer.picture(), np.roll(picture, 8, axis=1)))
    require(apart < chance / 3, f"{what} draws the same scene ({apart:.1f} apart, {chance:.1f} by chance)")


def install_peers() -> None:
    wanted, stamp = HERE / "drawing_peers.txt", PEERS / "installed.txt"
    if not (PEERS_PYTHON.exists() and stamp.exists() and stamp.read_bytes() == wanted.read_bytes()):
        print(f"Installing arcade and pygame-ce in {PEERS}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", PEERS], check=True, stdout=sys.stderr)
        subprocess.run(
            [PEERS_PYTHON, "-m", "pip", "install", "-q", "-r", wanted], check=True, stdout=sys.stderr
        )
        shutil.copyfile(wanted, stamp)


def sprite_rows(count: int, side: int) -> Iterator[Row]:
    with ExitStack() as stack:
        scene = Scene(Path(stack.enter_context(tempfile.TemporaryDirectory())), count, side)
        plain, peers = Ours(scene, stack), [Peer(name, scene, stack) for name in ("arcade", "pygame")]
        others = Ours(scene, stack, y_sort=True), Ours(scene, stack, alpha=0.5)
        ours, arcade, pygame, by_depth, between = race(plain, *peers, *others)
        require_alike(plain, peers[0], "arcade")
        require_alike(plain, peers[1], "pygame-ce")
        require(not np.array_equal(plain.picture(), others[0].picture()), "sorting changes the picture")
    name = f"{count:,} sprites of {side} px"
    yield faster(f"{name}, a whole frame", ours.frame, arcade.frame, "arcade", 1.5)
    name_before, update = f"{name}, before the draw call", "arcade's update"
    yield faster(name_before, ours.update, arcade.update, update, 40 if count < 100_000 else 50)
    yield faster(f"{name_before}, sorted by depth", by_depth.update, arcade.update, update, 15)
    yield Row(f"{name_before}, between two ticks", between.update, arcade.update, update, "ms")
    yield Row(f"{name}, a whole frame", ours.frame, pygame.frame, "pygame-ce", "ms")
    yield Row(f"{name}, the draw call alone", ours.draw, pygame.draw, "pygame-ce's blitter", "ms")


def tinted_row(count: int, side: int) -> Row:
    """A tint takes sprites off the software rasteriser's quick path, as turning or magnifying them does."""
    with ExitStack() as stack:
        scene = Scene(Path(stack.enter_context(tempfile.TemporaryDirectory())), count, side, tinted=True)
        sides = Ours(scene, stack), Peer("arcade", scene, stack)
        ours, arcade = race(*sides)
        require_alike(*sides, "arcade")
    return Row(
        f"{count:,} tinted sprites of {side} px, a whole frame", ours.frame, arcade.frame, "arcade", "ms"
    )


def tile_row() -> Row:
    size = {"width": 125, "height": 80}
    tiles = [
        {"id": n, "image": f"ball{n}.png", "imagewidth": 8, "imageheight": 8} for n in range(len(COLORS))
    ]
    grid = {"tilewidth": 8, "tileheight": 8}
    tileset = {"firstgid": 1, "name": "balls", "tilecount": len(tiles), "columns": 0, "tiles": tiles, **grid}
    layer = {"type": "tilelayer", "id": 1, "name": "all", "data": [1, 2, 3, 4] * 2500, **size}
    tiled = {
        "type": "map",
        "orientation": "orthogonal",
        "tilesets": [tileset],
        "layers": [layer],
        **size,
        **grid,
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Scene(Path(name), 1, 8).folder
        (folder / "assets/field.tmj").write_text(json.dumps(tiled))
        game = cellengine.load(folder)
        world = game.new_world()
        world.spawn("field", transform={"x": -500, "y": -320})
        with game.open_renderer() as renderer:
            for _ in range(2):
                renderer.render(world.draw())
            stats = renderer.stats
    require(stats.instances == 10_000, "every tile is drawn")
    met = (stats.draw_calls, stats.bytes_uploaded) == (1, 0)
    target = "one call, and no upload after the first frame"
    return Row("a map of 10,000 tiles", stats.draw_calls, 1, "the least possible", "draw calls", target, met)


def lights_row(count: int) -> Row:
    """The lights move, so that every ray is cast again in each frame. A tenth of the tiles are walls."""
    with ExitStack() as stack:
        scene = Scene(Path(stack.enter_context(tempfile.TemporaryDirectory())), 1000, 32)
        with (scene.folder / "game.yaml").open("a") as file:
            file.write("plugins: [lights]\n")
        game = cellengine.load(scene.folder)
        renderer, worlds = stack.enter_context(game.open_renderer()), [game.new_world() for _ in range(2)]
        walls = np.random.default_rng(1).choice([".", "#"], (23, 40), p=[0.9, 0.1])
        x, y = scene.at.T
        speed_x, speed_y = scene.speed.T
        for world in worlds:
            grid = {"rows": "\n".join(map("".join, walls)), "tile_size": 32}
            world.spawn(transform={"x": -640, "y": -368}, tile_grid=grid)
            moving = {"transform": {"x": x, "y": y}, "velocity": {"x": speed_x, "y": speed_y}}
            balls = world.spawn_many(None, scene.count, sprite={"texture": "ball0"}, **moving)
        world.add(balls[:count], "light", radius=100, intensity=0.3)
        world.spawn(ambient_light={"color": "#101010"})

        def frame(world: cellengine.World) -> float:
            started = time.perf_counter()
            world.step()
            draw_list = world.draw()
            draw_list.add_hook(lambda gl, to_clip: gl.finish())
            renderer.render(draw_list)
            return (time.perf_counter() - started) * 1000

        plain, lit = np.median([[frame(each) for each in worlds] for _ in range(ROUNDS + 2)][2:], axis=0)
        require(renderer.stats.draw_calls == 2, "the lights are one draw call, and the sprites another")
    name = f"{count:,} moving lights with shadows over 1,000 sprites, a whole frame"
    return Row(name, float(lit), float(plain), "the same with no lights", "ms")


def graphics_card() -> str:
    """The name of what OpenGL draws with."""
    names = list[str]()
    game = cellengine.load(GAMES / "balls")
    draw_list = game.new_world().draw()
    draw_list.add_hook(lambda gl, to_clip: names.append(gl.info["GL_RENDERER"]))
    with game.open_renderer() as renderer:
        renderer.render(draw_list)
    return names[0]


def rows() -> Iterator[Row]:
    install_peers()
    print(f"Drawing with {(card := graphics_card())}", file=sys.stderr)
    for count in COUNTS if "llvmpipe" in card else GPU_COUNTS:
        for side in SIDES:
            yield from sprite_rows(count, side)
            yield tinted_row(count, side)
    yield tile_row()
    for count in 10, 500:
        yield lights_row(count)
