"""The colony's pixel art, made with the village's ray caster and from some of its parts."""

from pathlib import Path

from logo_art import pixel_frame, pixel_logo
from village_art import folk, ground
from village_art import scenery as s
from village_art.pixels import INK, coats, noise, save_atlas, save_sheet, tinted
from village_art.solids import ball, box, cone, picture

LOG = ".qqqqqqqqqqqtt. pppppppppppttqt pppnnppppnpttqt .nnnnnnnnnnntt."
BLOCK = ".wwwwww. gwwwwwwg gggggggm gggggggm .mmmmmm."
RAISED, STRUCK = "..gg. .ggww ..p.. .p... .p...", "sppgg ...gg ...ww"
GOODS = {"t": 0xF0D098, "q": 0xD9A86C, "n": 0x8A5A3C, "m": 0x8E88A8}


def worker(hat, load, **colors):
    def pose(head, stride, *held):
        top = 12 + stride % 2
        body = (folk.STRIDES[stride], 5, 23), (folk.COAT, 5, top + 6), (head, 5, top), (hat, 4, top - 3)
        pieces = [(rows, left, top + down) for rows, left, down in held]
        return folk.figure(*body, *pieces, d=tinted(colors["c"], 0.78), **GOODS, **colors)[5:]

    def walk(head, laden):
        burden = (
            (load, 6 if load == BLOCK else 2, -1 - len(load.split())),
            ("s d d d d d d", 4, 0),
            ("s d d d d d d", 15, 0),
        )
        arms = [burden if laden else [("d d s", 7 + swing, 7)] for swing in (0, 1, 0, -1)]
        return "forward", [(pose(head, stride, *arms[stride]), 130) for stride in range(4)]

    return {
        "front": walk(folk.FACE, False),
        "back": walk(folk.NAPE, False),
        "laden_front": walk(folk.FACE, True),
        "laden_back": walk(folk.NAPE, True),
        "work": (
            "forward",
            [(pose(folk.FACE, 0, (RAISED, 14, 2)), 240), (pose(folk.FACE, 1, (STRUCK, 14, 7)), 140)],
        ),
    }


def planks(x, y, z):
    return s.courses(s.WOOD, x - y, z, 14, 3)


def store():
    """An open shed, with logs on one side and blocks on the other."""

    def logs(x, y, z):
        return coats(0x9A6844, (y > 13.9, 0xF0D098))

    def canvas(x, y, z):
        return coats(0xFFF4E0, ((y + 16) % 8 < 4, 0xE85D5D))

    def log(x, z):
        bevels = [(a, 0, b, a * x + b * z + 3) for a in (1, -1) for b in (1, -1)]
        return box((x - 2.2, x + 2.2), (-6, 14), (z - 2.2, z + 2.2), *bevels), logs

    span = (-16, 16), (-16, 13), (22, 99)
    return [
        (box((-15, 15), (-15, 15), (0, 2)), 0xCF9C68),
        (box((-15, 15), (-15, -13), (0, 23)), planks),
        *((box((x, x + 2), (y, y + 2), (0, 25)), s.TIMBER) for x in (-14, 12) for y in (-14, 9)),
        *(log(x, z) for x, z in ((-10, 4), (-5.5, 4), (-1, 4), (-7.7, 8), (-3.2, 8), (-5.5, 12))),
        *((box((6, 14), (y, y + 8), (2, top)), s.stone) for y, top in ((-11, 14), (-2, 10), (7, 6))),
        *((box(*span, (k / 2, 0, 1, 33), (-k / 2, 0, -1, -31), (-k, 0, 0, 0)), canvas) for k in (1, -1)),
    ]


def wall():
    tops = [(box((x, x + 5), (y, y + 5), (9, 12)), 0xD5CBC6) for x in (-7, 2) for y in (-7, 2)]
    return [(box((-8, 8), (-8, 8), (0, 9)), s.stone), *tops]


def site(half, stage):
    """Pegs and string, then footings, then walls inside a scaffold."""
    r, height = half - 1, (6, 14, 26)[stage] * half / 16
    parts = [
        (box((-r, r), (-r, r), (0, 0.6)), lambda x, y, z: coats(0xB08C68, (noise(x / 2, y) < 0.2, 0x9A785C)))
    ]
    parts += [
        (box((x - 1, x + 1), (y - 1, y + 1), (0, height + 3)), s.WOOD) for x in (-r, r) for y in (-r, r)
    ]
    for side in -r, r:
        edge, level, color = (side - 0.5, side + 0.5), (height - 1, height), s.WOOD if stage else 0xFFF4E0
        parts += [(box(edge, (-r, r), level), color), (box((-r, r), edge, level), color)]
    for side in (2 - r, r - 5) if stage else ():
        edge, along, level = (side, side + 3), (2 - r, r - 2), (0, height * 0.6)
        parts += [(box(edge, along, level), s.stone), (box(along, edge, level), s.stone)]
    return parts


def boulder(turn):
    def paint(x, y, z):
        return coats(0xC4C2D8, (noise(x / 3, y / 3, z / 2) < 0.25, 0xACAAC6))

    lumps = cone((0, 11 + turn * 3), (6.5, 3), -1, -1, 5 + turn), cone((0, 5), (4, 2), 4 - turn * 7, 4, 5)
    return [*((lump, paint) for lump in lumps), (ball(6, -3, 0, 2.4), paint)]


def interface(assets):
    gold = 0xFFF0B8, 0xFFD57A, 0xFFD57A, 0xF5AA4A, 0xE0783C
    save_sheet(assets / "logo.png", [pixel_logo(["NEWFOUND", "ISLE"], gold, INK, 4)], 1)
    skins = {
        "panel": (INK, (0xD9A86C, 0x8A5A3C), 0x9A6844, (0x6A4432, 0xB08C68), 0x1C162C, INK),
        "button": (INK, (0xB88050, 0x54362C), 0x7A4E38),
        "card": (INK, (0xD9A86C, 0x8A5A3C), INK, 0x3C3658),
        "chosen": (0xFFF0B8, 0xFFD57A, INK, 0x5C5484),
    }
    frames = {name: ("forward", [(pixel_frame(16, *rings), 100)]) for name, rings in skins.items()}
    save_atlas(assets / "frame.png", **frames)


def still(pictures):
    return {"all": ("forward", [(each, 110) for each in pictures])}


def draw(assets: Path) -> None:
    (assets / "cards").mkdir(parents=True, exist_ok=True)
    interface(assets)
    tiles = ground.tiles()
    save_atlas(assets / "shore.png", **still([tiles[90], *tiles[1:15]]))  # With no land, it is a ripple.
    meadows = [ground.grass(seed) for seed in range(1, 9)] + tiles[84:88]
    save_atlas(assets / "meadow.png", **still(meadow[4:12, 8:24] for meadow in meadows))

    buildings = {
        "cottage": [s.house(s.RED, 0xFFF0D6, 0x4F9A94)],
        "store": [store()],
        "windmill": [s.windmill(frame / 8) for frame in range(8)],
        "wall": [wall()],
        "site_1": [site(8, stage) for stage in range(3)],
        "site_2": [site(16, stage) for stage in range(3)],
    }
    for name, frames in buildings.items():
        pictures = [picture(parts, 104, 112, 24) for parts in frames]
        # Small things are cut down about the same anchor, as clear pixels take time to draw too.
        small = name in ("wall", "site_1")
        save_atlas(assets / f"{name}.png", **still([p[55:97, 28:76] if small else p for p in pictures]))
        if "site" not in name:
            save_sheet(assets / "cards" / f"{name}.png", [pictures[len(pictures) // 2][17:106, 7:97]], 1)

    trees = (
        s.pine(),
        s.tree(0x74BC5C, 0xF0584C),
        s.pine(),
        s.tree(0xF5AA4A, 0xFFD870),
        s.tree(0xFFA9C0, 0xFFF0F0),
    )
    save_atlas(assets / "tree.png", **still(picture(parts, 60, 56, 12, rough=s.leaves) for parts in trees))
    save_atlas(assets / "rock.png", **still(picture(boulder(turn), 36, 32, 8) for turn in range(2)))

    crews = [
        worker(folk.STRAW_HAT, LOG, h=0x5A3C3C, a=0xEEC56A, k=0xC85A4C, c=0xD8504C),
        worker(folk.CAP, BLOCK, h=0x3E3248, a=0xFFC850, k=0xF6ECDC, c=0x5C8FCC, s=0xC68A62, r=0xC0705A),
        worker(folk.BUN, LOG, h=0xE0783C, k=0xF6ECDC, c=0xF0B440),
        worker(folk.CAP, BLOCK, h=0xD8D4DC, a=0x3F8A84, k=0xF6ECDC, c=0x9A68BC),
    ]
    for number, tags in enumerate(crews):
        save_atlas(assets / f"worker_{number}.png", **tags)
