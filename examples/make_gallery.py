"""Remakes the pictures in docs/images by running each example: python examples/make_gallery.py [FOLDER]."""

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import cellengine

EXAMPLES = Path(__file__).resolve().parent
TICKS = {
    "clocks": 120,
    "swarm": 120,
    "village": 120,
    "shooter": 0,
    "colony": 360,
    "orbits": 500,
    "arena": 46,
    "platformer": 0,
    "roguelike": 2,
}
PIXEL_ART = {"village", "colony", "platformer", "roguelike"}  # A box filter keeps it crisp and small.
WIDTH = 800


def fight(path: Path) -> Path:
    """Saves the shooter in the thick of it, as its scripted pilot plays."""
    world = cellengine.load(EXAMPLES / "shooter").new_world()
    runpy.run_path(str(EXAMPLES / "shooter" / "pilot.py"))["play"](world, 468)
    world.save(path)
    return path


def leap(path: Path) -> Path:
    """Saves the platformer in the middle of a jump."""
    world = cellengine.load(EXAMPLES / "platformer").new_world()
    runpy.run_path(str(EXAMPLES / "platformer" / "pilot.py"))["play"](world, 150)
    world.input.press("jump")
    world.step(14)
    world.save(path)
    return path


def skirmish(path: Path) -> None:
    """Photographs the arena as a client sees it, who stands and fires among three bots."""
    ruins = cellengine.load(EXAMPLES / "arena").instance("ruins")
    bots = runpy.run_path(str(EXAMPLES / "arena" / "bots.py"))
    with cellengine.net.Server(ruins.new_world()) as server, ruins.open_renderer() as renderer:
        client, world = server.connect_local("ada"), server.world
        team = bots["enlist"](server.connect_local, 3)
        server.step()
        rangers = world.query("ranger", "transform", "bag", "gun", "health")
        rangers.transform.x, rangers.transform.y = [990, 1290, 760, 1120], [910, 980, 800, 760]
        rangers.bag.ammo, rangers.gun.slot, rangers.bag.gems = [0, 24, 12], [1, 2, 0, 0], 17
        rangers.ranger.score, rangers.health.wait = [420, 610, 180, 350], 0
        world.teleport(rangers.ids)
        for prefab, x, y in ("gazer", 700, 960), ("slime", 640, 840), ("slime", 1400, 880), ("gem", 870, 900):
            world.spawn(prefab, transform={"x": x, "y": y})
        for tick in range(TICKS["arena"]):
            if tick == TICKS["arena"] - 2:
                client.world.input.point(1152, 896)
                client.world.input.tap("fire")
            bots["play"](server, team, 1)
            client.step()
        renderer.render(client.world.draw())
        renderer.screenshot(path)


def crawl(path: Path) -> None:
    """Photographs the roguelike a few turns into its second floor."""
    game = cellengine.load(EXAMPLES / "roguelike")
    start = {"quest": {"floor": "cistern", "level": 2}, "pack": {"worn": ["sword", "leather", ""]}}
    world = game.new_world(1, resources=start)
    runpy.run_path(str(EXAMPLES / "roguelike" / "pilot.py"))["play"](world, 14, "mouse")
    world.step(TICKS["roguelike"])
    with game.open_renderer() as renderer:
        renderer.render(world.draw())
        renderer.screenshot(path)


def menus(path: Path) -> None:
    """Photographs the platformer's title screen and its options, side by side."""
    game, both = cellengine.load(EXAMPLES / "platformer"), Image.new("RGB", (2 * WIDTH + 16, 450), "white")
    world = game.new_world()
    with game.open_renderer() as renderer:
        for left, screen in (0, "menu_title"), (WIDTH + 16, "menu_options"):
            cellengine.Interface(world).open(screen)
            renderer.render(world.draw())
            both.paste(
                Image.fromarray(renderer.pixels()).resize((WIDTH, 450), Image.Resampling.BOX), (left, 0)
            )
    both.save(path, optimize=True)


def photograph(name: str, path: Path) -> None:
    if take := {"arena": skirmish, "roguelike": crawl}.get(name):
        take(path)
        return
    flags = ["--headless", "--ticks", str(TICKS[name]), "--screenshot", str(path)]
    with tempfile.TemporaryDirectory() as scratch:
        if stage := {"shooter": fight, "platformer": leap}.get(name):
            flags += ["--load", str(stage(Path(scratch) / "staged.json"))]
        subprocess.run([sys.executable, "-m", "cellengine", "run", str(EXAMPLES / name), *flags], check=True)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in TICKS:
        path = folder / f"{name}.png"
        path.unlink(missing_ok=True)  # Or it would be kept as a backup.
        photograph(name, path)
        with Image.open(path) as shot:
            width = 2 * shot.width if name == "roguelike" else WIDTH  # Its font needs whole pixels.
            size = width, shot.height * width // shot.width
            method = Image.Resampling.BOX if name in PIXEL_ART else Image.Resampling.LANCZOS
            smaller = shot.convert("RGB").resize(size, method)
        smaller.save(path, optimize=True)
    menus(folder / "menus.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else EXAMPLES.parent / "docs" / "images")
