"""Reads the JSON that TexturePacker and Aseprite write. It looks at no pixels."""

from dataclasses import field, replace
from pathlib import Path

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show, suggest
from cellengine.core.parsing.json_reader import REPEAT_MARK, parse_json
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.scalars import read_bool, read_number, read_text, read_whole
from cellengine.core.parsing.text import read_file_text
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, describe, is_null
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.assets.clip import DIRECTIONS, split_number

DEFAULT_MILLISECONDS = 100

_EXPORT_AGAIN = "Export the atlas again."
_FORMATS = 'Export it from TexturePacker or Aseprite as "JSON (Hash)" or "JSON (Array)".'
# Scaling a sheet rounds each size on its own, so a trimmed frame may stick out of its original a little.
_ROUNDING = 2


@dataclass(frozen=True)
class Page:
    """One packed image, as `file` names it."""

    file: Path
    line: int
    image: str
    size: tuple[int, int] | None


@dataclass(frozen=True)
class AtlasFrame:
    """One frame of an atlas. `width` and `height` are those of the packed piece once upright, and `left` and
    `top` are its offset in the untrimmed frame.
    """

    name: str
    page: Page
    line: int
    x: int
    y: int
    width: int
    height: int
    rotated: bool
    size: tuple[int, int]
    duration: int
    pivot: tuple[float, float] | None
    left: int = 0
    top: int = 0
    cell: tuple[int, int] | None = None
    """Its position on Aseprite's canvas, or None if it was trimmed. This tells the cells of "Split Grid"
    apart.
    """


@dataclass(frozen=True)
class Tag:
    name: str
    line: int
    frames: range
    direction: str
    repeat: int


@dataclass
class AtlasFile:
    frames: list[AtlasFrame] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    animations: dict[str, list[Scalar]] = field(default_factory=dict)
    related: list[Scalar] = field(default_factory=list)
    """The other files of a multipack."""
    reordered: bool = False
    """Whether a tool has reordered the JSON's keys. Aseprite itself always writes "frame"
    first in an entry.
    """


def read_atlas_file(path: Path, report: Report) -> AtlasFile:
    """Read an atlas's JSON, as far as it is valid. Every mistake is added to `report`."""
    atlas = AtlasFile()
    with report.catching():
        if not (text := read_file_text(path)).strip():
            raise error("the file is empty", _EXPORT_AGAIN)
        root = parse_json(text, report, repeatable="frames")
        if not isinstance(root, MappingNode) or not {"frames", "textures"} & root.entries.keys():
            raise error('the file is not an atlas: it has no "frames"', _FORMATS, line=root.line)
        meta = _table(_get(root, "meta") or MappingNode(root.line, {}, {}), "meta")
        if "frames" in root.entries:
            _read_page(path, root, meta, atlas, report)
        else:
            for page in _list(root, "textures", limits.ATLAS_PAGES):
                _read_page(path, _table(page, "a page"), _table(page, "a page"), atlas, report)
        if report.count:
            return atlas  # Tags count frames, so a frame that is missing would fault them too.
        if not atlas.frames:
            raise error("the atlas has no frames", _EXPORT_AGAIN, line=root.line)
        for tag in _list(meta, "frameTags", limits.ATLAS_FRAMES):
            with report.catching():
                atlas.tags.append(_read_tag(_table(tag, "a tag")))
        if (node := _get(root, "animations")) is not None and not _is_empty(node):
            animations = _table(node, "animations")
            for name in animations.entries:
                atlas.animations[name] = _names(animations, name, limits.ATLAS_FRAMES)
        atlas.related = _names(meta, "related_multi_packs", limits.ATLAS_PAGES)
    return atlas


def _read_page(path: Path, owner: MappingNode, meta: MappingNode, atlas: AtlasFile, report: Report) -> None:
    image, size = _get(meta, "image"), _get(meta, "size")
    page = Page(
        path, (image or meta).line, read_text(image) if image else "", _size(size, "size") if size else None
    )
    frames = _need(owner, "frames")
    entries: list[tuple[str | None, Node]]
    if isinstance(frames, MappingNode):
        first = next(iter(frames.entries.values()), None)
        fields = list(first.entries) if isinstance(first, MappingNode) else []
        atlas.reordered = "duration" in fields and fields[0] != "frame"
        keys = _in_order(list(frames.entries), atlas.reordered)
        entries = [(key.partition(REPEAT_MARK)[0], frames.entries[key]) for key in keys]
    else:
        entries = [(None, entry) for entry in _list(owner, "frames", limits.ATLAS_FRAMES)]
    if len(atlas.frames) + len(entries) > limits.ATLAS_FRAMES:
        raise _too_many("frames", limits.ATLAS_FRAMES, frames.line)
    seen = set()
    for name, entry in entries:
        if name is None and _is_empty(entry):
            continue  # ShoeBox ends its list with {}.
        with report.catching(field=f"frame {show(name)}" if name else None):
            entry = _table(entry, "a frame")
            if name is None:
                label = _get(entry, "filename") or _get(entry, "name")
                name = read_text(label) if label else ""
            with report.catching(field=f"frame {show(name)}" if name else None):
                atlas.frames.append(frame := _read_frame(name, entry, page))
                if isinstance(frames, MappingNode) and (name, frame.cell) in seen:
                    report.duplicate_key(frames, name, entry.line)
                seen.add((name, frame.cell))


def _in_order(names: list[str], reordered: bool) -> list[str]:
    """Frame names in animation order, which tags rely on. A tool that sorts keys puts "a 10" before "a 2".

    If the names are numbered consecutively from 0 or 1, as Aseprite writes them, the numbers give the order.
    """
    parts = [split_number(name) for name in names]
    numbered = {part[1]: name for part, name in zip(parts, names, strict=True) if part}
    counted = (
        len(numbered) == len(names) > 0 and min(numbered) <= 1 and max(numbered) - min(numbered) < len(names)
    )
    if counted and len({part[0] for part in parts if part}) == 1:
        return [numbered[number] for number in sorted(numbered)]
    if reordered and all(name.lower().endswith((".ase", ".aseprite")) for name in names):
        return sorted(names, key=lambda name: split_number(name) or (name, 0))
    return names


def _read_frame(name: str, entry: MappingNode, page: Page) -> AtlasFrame:
    if len(name) > limits.NAME_LENGTH:
        raise error(f"its name is over {limits.NAME_LENGTH} characters long", "Shorten it.", line=entry.line)
    if "triangles" in entry.entries or "vertices" in entry.entries:
        raise error(
            "polygon packing is not supported",
            'In TexturePacker, set the algorithm to "MaxRects" and the trim mode to "Trim".',
            line=entry.line,
        )
    packed = _table(_need(entry, "frame"), "frame")
    x, y, width, height = (_whole(packed, key) for key in "xywh")
    timed = _get(entry, "duration") is not None
    duration = _whole(entry, "duration", 1, limits.FRAME_MILLISECONDS) if timed else DEFAULT_MILLISECONDS
    rotated, anchor = _flag(entry, "rotated", False), _get(entry, "pivot") or _get(entry, "anchor")
    pivot = (
        (_fraction(_table(anchor, "pivot"), "x"), _fraction(_table(anchor, "pivot"), "y")) if anchor else None
    )
    frame = AtlasFrame(
        name, page, packed.line, x, y, width, height, rotated, (width, height), duration, pivot
    )
    frame = _untrimmed(frame, entry, timed)
    if frame.size[0] * frame.size[1] > limits.IMAGE_PIXELS:
        raise error(f"it has over {limits.IMAGE_PIXELS:,} pixels", "Shrink or split it.", line=entry.line)
    return replace(frame, size=(max(frame.size[0], 1), max(frame.size[1], 1)))


def _untrimmed(frame: AtlasFrame, entry: MappingNode, from_aseprite: bool) -> AtlasFrame:
    if (node := _get(entry, "spriteSourceSize")) is None:
        if _flag(entry, "trimmed", False):
            _need(entry, "spriteSourceSize")
        return frame
    kept = _table(node, "spriteSourceSize")
    if from_aseprite and {"w", "h"} <= kept.entries.keys():
        # Aseprite counts its inner padding in "frame", and nowhere else.
        width, height = _size(kept, "spriteSourceSize")
        padding, odd = divmod(frame.width - width, 2)
        if padding > 0 and not odd and frame.height - height == 2 * padding:
            x, y = frame.x + padding, frame.y + padding
            frame = replace(frame, x=x, y=y, width=width, height=height, size=(width, height))
        whole = _get(entry, "sourceSize")
        if whole and _size(whole, "sourceSize") == (width, height) == frame.size:
            left, top = (_whole(kept, key, -limits.IMAGE_SIDE) for key in "xy")
            return replace(frame, cell=(left, top))
    if not _flag(entry, "trimmed", "sourceSize" in entry.entries):
        return frame
    left, top = (_whole(kept, key, -_ROUNDING) for key in "xy")
    size = _size(_need(entry, "sourceSize"), "sourceSize")
    if left + frame.width > size[0] + _ROUNDING or top + frame.height > size[1] + _ROUNDING:
        raise error(
            f"its {frame.width} x {frame.height} pixels at ({left}, {top}) "
            f"do not fit its sourceSize of {size[0]} x {size[1]}",
            _EXPORT_AGAIN,
            line=kept.line,
        )
    return replace(frame, left=left, top=top, size=size)


def _read_tag(tag: MappingNode) -> Tag:
    name = read_text(_need(tag, "name"))
    first, last = (_whole(tag, key, 0, limits.ATLAS_FRAMES) for key in ("from", "to"))
    if first > last:
        raise error(f"tag {show(name)} runs from frame {first} to {last}", _EXPORT_AGAIN, line=tag.line)
    node = _get(tag, "direction")
    direction = read_text(node) if node else "forward"
    if direction not in DIRECTIONS:
        cause = f"direction {show(direction)} is unknown"
        raise error(cause, suggest(direction, DIRECTIONS, "directions"), line=(node or tag).line)
    repeat = _whole(tag, "repeat", 0, limits.CLIP_REPEATS) if _get(tag, "repeat") else 0
    return Tag(name, tag.line, range(first, last + 1), direction, repeat)


def _get(table: MappingNode, key: str) -> Node | None:
    node = table.entries.get(key)
    return None if node is None or is_null(node) else node


def _need(table: MappingNode, key: str) -> Node:
    if (node := _get(table, key)) is None:
        raise error(f'"{key}" is missing', _FORMATS, line=table.line)
    return node


def _is_empty(node: Node) -> bool:
    return not isinstance(node, Scalar) and not (node.items if isinstance(node, Items) else node.entries)


def _table(node: Node, what: str) -> MappingNode:
    if not isinstance(node, MappingNode):
        raise error(f"{what} is {describe(node)}, not a mapping", _FORMATS, line=node.line)
    return node


def _list(table: MappingNode, key: str, most: int) -> list[Node]:
    if (node := _get(table, key)) is None:
        return []
    if not isinstance(node, Items):
        raise error(f"{show(key)} is {describe(node)}, not a list", _FORMATS, line=node.line)
    if len(node.items) > most:
        raise _too_many(key, most, node.line)
    return node.items


def _names(table: MappingNode, key: str, most: int) -> list[Scalar]:
    return [Scalar(node.line, read_text(node)) for node in _list(table, key, most)]


def _too_many(key: str, most: int, line: int) -> CellEngineError:
    return error(f"{show(key)} has more than {most:,} entries, which is the limit", "Split it.", line=line)


def _unquoted(node: Node) -> Node:
    """The node without quotes. Aseprite writes "repeat" in quotes, and some packers quote every number."""
    return replace(node, quoted=False) if isinstance(node, Scalar) else node


def _whole(table: MappingNode, key: str, low: int = 0, high: int = limits.IMAGE_SIDE) -> int:
    node = _need(table, key)
    if not low <= (number := read_whole(_unquoted(node))) <= high:
        raise error(f'"{key}" is {show(number)}', f"It must be from {low} to {high:,}.", line=node.line)
    return number


def _fraction(table: MappingNode, key: str) -> float:
    node = _need(table, key)
    if not abs(number := read_number(_unquoted(node))) <= limits.IMAGE_SIDE:
        raise error(f'"{key}" is {show(number)}', "Give a fraction of the frame's size.", line=node.line)
    return float(number)


def _flag(table: MappingNode, key: str, default: bool) -> bool:
    node = _get(table, key)
    return read_bool(_unquoted(node)) if node else default


def _size(node: Node, what: str) -> tuple[int, int]:
    return _whole(_table(node, what), "w"), _whole(_table(node, what), "h")
