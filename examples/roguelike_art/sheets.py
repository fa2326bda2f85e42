"""Writes the roguelike's atlases, pictures and font."""

from pathlib import Path

from village_art.pixels import save_atlas, save_sheet

from . import figures, masonry, screens
from .font import save_font

POINTER = "y....... yy...... ywy..... ywyY.... ywyyY... ywyyyY.. yyyYYYY. yYoY.... Y..oY... ....o..."


def save_stills(path, pictures):
    save_atlas(path, **{name: ("forward", [(picture, 100)]) for name, picture in pictures.items()})


def draw(assets: Path) -> None:
    assets.mkdir(parents=True, exist_ok=True)
    ground, blocks, cast = masonry.ground(), masonry.blocks(), figures.cast()
    icons = {name: figures.icon(rows) for name, rows in figures.ICONS.items()}
    save_stills(assets / "ground.png", {name: each[32:] for name, each in ground.items()})
    save_stills(assets / "blocks.png", blocks)
    save_stills(assets / "icons.png", icons)
    save_stills(assets / "skins.png", screens.skins())
    save_atlas(assets / "cast.png", **{name: ("forward", frames) for name, frames in cast.items()})
    save_atlas(assets / "flame.png", burn=("forward", [(masonry.flame(step / 6), 90) for step in range(6)]))
    for name, picture in {
        "logo": screens.logo(),
        "backdrop": screens.backdrop(ground | blocks, cast),
        "pointer": figures.drawn(POINTER, 10, 12, 11),
        "window_icon": icons["ember"].repeat(4, 0).repeat(4, 1),
    }.items():
        save_sheet(assets / f"{name}.png", [picture], 1)
    save_font(assets / "ember.ttf")
