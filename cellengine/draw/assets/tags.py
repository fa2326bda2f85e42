"""Works out which frames of a sheet each Aseprite tag means.

A tag counts the frames of its own sprite, and the file does not say which sprite that is. Aseprite lists the
sprites in one order for frames and for tags, and a sprite's tags by first frame, then the longest first.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import field
from itertools import pairwise

from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.assets.atlas_file import AtlasFile, AtlasFrame, Tag
from cellengine.draw.assets.clip import split_number, without_extension

_DEFAULT_NAME = re.compile(r"(.*?)(?: ([0-9]{1,9}))?\.(?:ase|aseprite)", re.IGNORECASE | re.DOTALL)
_MOST_GUESSES = 8

Steps = list[list[int]]
"""For each frame of a sprite, its places in the sheet: one, or with "Split Grid" one for each cell."""


@dataclass
class AsepriteSprite:
    """One Aseprite sprite in a sheet. `steps` has the frames of its first layer. With "Split Tags", `tagged`
    has the frames of each tag instead.
    """

    title: str
    steps: Steps = field(default_factory=list)
    tagged: dict[str, Steps] = field(default_factory=dict)
    counted: int = 0
    """How many of `steps` come before the first missing frame. Tags' frame numbers are right only up to
    there.
    """

    def steps_of(self, tag: Tag) -> Steps:
        return self.tagged[tag.name] if self.tagged else self.steps[tag.frames.start : tag.frames.stop]

    def fits(self, tag: Tag) -> bool:
        return tag.name in self.tagged if self.tagged else tag.frames.stop <= len(self.steps)


def sprites_of_tags(file: AtlasFile) -> Iterator[tuple[Tag, list[AsepriteSprite]]]:
    """Each tag, with the sprites that it could belong to. A lone sprite has no title."""
    frames, tags, steps = file.frames, file.tags, _steps(file.frames)
    names = [frames[step[0]].name for step in steps]
    sprites = _sprites(names, steps, tags)
    # Assume several sprites only on evidence: with custom names, "idle_0" and "walk_0" may well be tags of
    # one sprite.
    several = len(sprites) > 1 and (
        all(map(_DEFAULT_NAME.fullmatch, names))
        or any(b.frames.start <= a.frames.start for a, b in pairwise(tags))
    )
    owners = (_in_any_order if file.reordered else _owners)(sprites, tags) if several else None
    if owners is None:
        split = len(sprites) == 1 and sprites[0].tagged and all(map(sprites[0].fits, tags))
        whole = AsepriteSprite("", steps, sprites[0].tagged if split else {})
        owners = [[whole] if whole.fits(tag) else [] for tag in tags]
    for sprite in {id(sprite): sprite for some in owners for sprite in some}.values():
        sprite.counted = len(_before_gap(frames, sprite.steps))
    return zip(tags, owners, strict=True)


def _before_gap(frames: Sequence[AtlasFrame], steps: Steps) -> Steps:
    """The steps before the first frame that "Ignore Empty" left out. After that, tags' frame numbers are
    wrong.
    """
    matches = [_DEFAULT_NAME.fullmatch(frames[step[0]].name) for step in steps]
    for index, (a, b) in enumerate(pairwise(matches), 1):
        if a and b and a[1] == b[1] and a[2] and b[2] and int(b[2]) > int(a[2]) + 1:
            return steps[:index]
    return steps


def _steps(frames: Sequence[AtlasFrame]) -> Steps:
    """Group a sheet's frames into animation steps. "Split Grid" cells of one step share a name, and differ in
    position.
    """
    steps: Steps = []
    for place, frame in enumerate(frames):
        first = frames[steps[-1][0]] if steps else frame
        if first.name == frame.name and first.cell and frame.cell and first.cell != frame.cell:
            steps[-1].append(place)
        else:
            steps.append([place])
    return steps


def _sprites(names: Sequence[str], steps: Steps, tags: Sequence[Tag]) -> list[AsepriteSprite]:
    """Split a sheet's steps into sprites. A run of frames ends where the numbering restarts, and by default
    is named "title (layer) #tag".
    """
    runs: list[tuple[str, Steps]] = []
    last = None
    for name, step in zip(names, steps, strict=True):
        if match := _DEFAULT_NAME.fullmatch(name):
            stem, number = match[1], int(match[2]) if match[2] else None
        else:
            stem, number = split_number(name) or (without_extension(name), None)
        if not runs or number is None or last is None or number <= last:
            runs.append((stem, []))
        runs[-1][1].append(step)
        last = number
    known, sprites = {tag.name for tag in tags}, list[AsepriteSprite]()
    for stem, run in runs:
        rest, _, tag = stem.partition(" #")
        rest = rest if tag in known else stem
        title = rest.rpartition(" (")[0] if rest.endswith(")") and " (" in rest else rest
        if not sprites or sprites[-1].title != title or stem == title:
            sprites.append(AsepriteSprite(title))
        if rest != stem:
            sprites[-1].tagged.setdefault(tag, run)
        sprites[-1].steps = sprites[-1].steps or run
    return sprites


def _owners(sprites: list[AsepriteSprite], tags: Sequence[Tag]) -> list[list[AsepriteSprite]] | None:
    """For each tag, the sprites that it may belong to. None if the tags cannot be assigned to these sprites
    in order.
    """
    earliest = _earliest(sprites, tags, backwards=False)
    latest = _earliest(sprites[::-1], tags[::-1], backwards=True)
    if earliest is None or latest is None:
        return None
    if plain := _by_title(sprites, tags) or _from_end_to_end(sprites, tags):
        return [[sprite] for sprite in plain]
    spans = zip(earliest, (len(sprites) - index for index in reversed(latest)), strict=True)
    owners = []
    for tag, (first, end) in zip(tags, spans, strict=True):
        some = sprites[first : min(end - 1, first + _MOST_GUESSES)]
        owners.append([sprite for sprite in some if sprite.fits(tag)] + [sprites[end - 1]])
    return owners


def _in_any_order(sprites: list[AsepriteSprite], tags: Sequence[Tag]) -> list[list[AsepriteSprite]] | None:
    """Like `_owners`, for a file whose keys were sorted, so that the order of its sprites is lost."""
    if titled := _by_title(sprites, tags):
        return [[sprite] for sprite in titled]
    longest = sorted(sprites, key=lambda sprite: -len(sprite.steps))[:_MOST_GUESSES]
    owners = [[sprite for sprite in longest if sprite.fits(tag)] for tag in tags]
    return owners if all(owners) else None


def _earliest(sprites: list[AsepriteSprite], tags: Sequence[Tag], *, backwards: bool) -> list[int] | None:
    """For each tag, the first sprite that the order of the tags allows."""
    found, at = [], 0
    for index, tag in enumerate(tags):
        if index:
            a, b = (tag, tags[index - 1]) if backwards else (tags[index - 1], tag)
            at += (b.frames.start, -b.frames.stop) < (a.frames.start, -a.frames.stop)
        while at < len(sprites) and not sprites[at].fits(tag):
            at += 1
        if at >= len(sprites):
            return None
        found.append(at)
    return found


def _by_title(sprites: list[AsepriteSprite], tags: Sequence[Tag]) -> list[AsepriteSprite] | None:
    """Each tag's sprite, if every tag's name starts with a sprite's title, as with --tagname-format
    "{title}-{tag}". Otherwise None.
    """
    counts = Counter(sprite.title for sprite in sprites)
    titled, found = {sprite.title: sprite for sprite in sprites if counts[sprite.title] == 1}, []
    for tag in tags:
        starts = [tag.name[: gap.start()] for gap in re.finditer(r"[\W_]", tag.name[:256])]
        sprite = next((titled[start] for start in reversed(starts) if start in titled), None)
        if sprite is None or not sprite.fits(tag):
            return None
        found.append(sprite)
    return found


def _from_end_to_end(sprites: list[AsepriteSprite], tags: Sequence[Tag]) -> list[AsepriteSprite] | None:
    """Each tag's sprite, if the tags cover each sprite in turn from its first frame to its last. Otherwise
    None. Sprites of one frame may go untagged.
    """
    groups: list[list[Tag]] = []
    for tag in tags:
        if not groups or tag.frames.start == 0:
            groups.append([])
        groups[-1].append(tag)
    lengths = [max(tag.frames.stop for tag in group) for group in groups]
    for chosen in (sprites, [sprite for sprite in sprites if len(sprite.steps) > 1]):
        if lengths == [len(each.steps) for each in chosen] and not any(each.tagged for each in chosen):
            return [sprite for sprite, group in zip(chosen, groups, strict=True) for _ in group]
    return None
