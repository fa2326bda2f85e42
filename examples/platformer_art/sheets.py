"""Saves the pictures under the names that the prefabs and the tilesets use."""

from pathlib import Path

from logo_art import pixel_frame, pixel_logo
from village_art.pixels import save_atlas, save_sheet

from . import figures, land


def loop(milliseconds, pictures):
    return "forward", [(picture, milliseconds) for picture in pictures]


def draw(assets: Path) -> None:
    for name, season in land.SEASONS.items():
        (assets / name).mkdir(parents=True, exist_ok=True)
        save_sheet(assets / name / "tiles.png", land.tiles(season), 16)
        for layer, picture in land.backgrounds(season).items():
            save_sheet(assets / name / f"{layer}.png", [picture], 1)

    fur = 0xFFF6E4, 0xFFC060, 0xF58838, 0xF58838, 0xD85C30
    save_sheet(assets / "logo.png", [pixel_logo(["FOX TRAIL"], fur, 0x4A2038, 6)], 1)
    skins = {
        "panel": (0x142C38, (0xFFF6E4, 0xB8D8D4), 0x142C38, 0x1E4450),
        "button": (0x142C38, (0x48B0A8, 0x185C68), 0x247C84),
        "chosen": (0x4A2038, (0xFFC060, 0x9C3C28), 0xD0602C),
    }
    save_atlas(
        assets / "frame.png", **{name: loop(100, [pixel_frame(16, *rings)]) for name, rings in skins.items()}
    )

    phases = [frame / 6 for frame in range(6)]
    atlases = {
        "fox": figures.fox_clips(),
        "beetle": {"walk": loop(110, map(figures.beetle, (0, 1, 2, 1)))},
        "coin": {"spin": loop(100, map(figures.coin, phases))},
        "checkpoint": {
            "down": loop(1000, [figures.flag(0, 18, 0xB8A8B8, 0x8C84A4)]),
            "up": loop(100, [figures.flag(phase, 5, 0x2CC4C0, 0x1C8494) for phase in phases]),
        },
        "goal": {
            "wave": loop(100, [figures.flag(phase, 6, 0xFFF6E4, 0xF0485C, 48, True) for phase in phases])
        },
    }
    (assets / "icons").mkdir(exist_ok=True)
    for name, clips in atlases.items():
        save_atlas(assets / f"{name}.png", **clips)
        _, frames = next(iter(clips.values()))
        save_sheet(assets / "icons" / f"{name}.png", [frames[0][0]], 1)  # What Tiled shows.
    for name in "crate", "lift", "spikes":
        save_sheet(assets / f"{name}.png", [getattr(figures, name)()], 1)
