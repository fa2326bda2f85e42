"""An atlas: its frames as whole, upright pictures, and its clips."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.draw.assets.atlas_file import AtlasFile, AtlasFrame, Page, Tag, read_atlas_file
from cellengine.draw.assets.clip import Clip, make_clip, numbered_runs, without_extension
from cellengine.draw.assets.tags import AsepriteSprite, sprites_of_tags
from cellengine.draw.formats import IMAGES, Pixels
from cellengine.draw.once import OnceCache

_EVERY_FRAME = 'Export all frames, with "Ignore Empty" off.'
_EXPORT_BOTH = "Export the image and the JSON again, together."
_ABSOLUTE = re.compile(r"/|[A-Za-z][-+.\w]*:")


class Atlas:
    """A sprite sheet and its JSON. No image is read until a frame's pixels are asked for.

    It opens no file outside `within`, if that is given. `frames` and `clips` are in the file's order, and a
    clip's frames are keys of `frames`.
    """

    def __init__(
        self, path: Path, label: Callable[[Path], str], read: Callable[[Path], Any], within: Path | None
    ) -> None:
        self._label_of, self._read, self._within, self._label = label, read, within, label(path)
        self._pages = OnceCache[Page, Pixels](self._read_page)
        self._substitutes: dict[Page, str] = {}
        problems: list[Problem] = []
        report = Report(self._label, problems)
        file = read_atlas_file(path, report)
        self._frames = file.frames + list(self._related_frames(path, file, report))
        self._single = len({frame.page for frame in self._frames}) == 1
        self._names = _unique_names(self._frames)
        self.frames = dict(zip(self._names, self._frames, strict=True))
        self._places = _spellings(self._names)
        self.clips: dict[str, Clip] = {}
        self._ambiguous: dict[str, Problem] = {}
        """The error for each tag that could mean several clips. It is raised only if that tag
        is asked for.
        """
        if not problems:
            self._gather_clips(file, report)
        if problems:
            raise CellEngineError(*problems)

    def __repr__(self) -> str:
        return f"<Atlas {self._label}: {len(self.frames)} frames, {len(self.clips)} clips>"

    def frame(self, part: str) -> AtlasFrame:
        """Find a frame by name, with or without its extension, or by number. A clip's name gives its first
        frame.
        """
        part = normal(part)
        if part in self._places:
            return self._frames[self._places[part]]
        if part in self.clips or part in self._ambiguous:
            return self.frames[self.clip(part).frames[0]]
        fix = suggest(part, [*map(without_extension, self._names), *self.clips], "frames")
        raise error(f"{self._label} has no frame {show(part)}", fix)

    def clip(self, part: str) -> Clip:
        """A clip by name. The empty name is all the frames, and a frame's name is that frame alone."""
        part = normal(part)
        if part in self._ambiguous:
            raise CellEngineError(self._ambiguous[part])
        if part in self.clips:
            return self.clips[part]
        if not part:
            return self._clip(range(len(self._frames)))
        if part in self._places:
            return self._clip([self._places[part]])
        raise error(f"{self._label} has no clip {show(part)}", suggest(part, self.clips, "clips"))

    def size(self, part: str) -> tuple[int, int]:
        return self.frame(part).size

    def image(self, part: str) -> Pixels:
        frame = self.frame(part)
        page = self._pages[frame.page]
        across, down = (frame.height, frame.width) if frame.rotated else (frame.width, frame.height)
        if frame.x + across > page.shape[1] or frame.y + down > page.shape[0]:
            cause = f"frame {show(frame.name)} lies outside its {page.shape[1]} x {page.shape[0]} image"
            raise error(cause, _EXPORT_BOTH, file=self._label_of(frame.page.file), line=frame.line)
        piece = page[frame.y : frame.y + down, frame.x : frame.x + across]
        if frame.rotated:
            piece = np.rot90(piece)  # TexturePacker turned it clockwise.
        pixels = np.zeros((frame.size[1], frame.size[0], 4), np.uint8)
        piece = piece[max(-frame.top, 0) :, max(-frame.left, 0) :]
        target = pixels[max(frame.top, 0) :, max(frame.left, 0) :][: piece.shape[0], : piece.shape[1]]
        target[...] = piece[: target.shape[0], : target.shape[1]]
        return pixels

    def warnings(self) -> Iterator[Problem]:
        """A warning for each image read so far that is not the one that the JSON names, or not its size."""
        for page in dict.fromkeys(frame.page for frame in self._frames):
            if used := self._substitutes.get(page):
                cause = f"its image, {show(page.image)}, was not found, so {show(used)} is used"
                fix = f"If that is the right picture, write {show(used)} here."
                yield Problem(cause, fix, self._label_of(page.file), page.line)
            if page in self._pages and page.size not in (None, actual := self._pages[page].shape[1::-1]):
                cause = f"the image is {actual[0]} x {actual[1]} pixels, which is not the size given here"
                yield Problem(cause, _EXPORT_BOTH, self._label_of(page.file), page.line)

    def _related_frames(self, path: Path, file: AtlasFile, report: Report) -> Iterator[AtlasFrame]:
        seen, count = {path}, len(file.frames)
        for name in file.related:
            if (other := self._beside(path, name.text)) is None:
                report.add(
                    name.line, f"its other part, {show(name.text)}, was not found", "Put it beside this."
                )
            elif other not in seen:
                seen.add(other)
                frames = read_atlas_file(other, Report(self._label_of(other), report.problems)).frames
                if (count := count + len(frames)) > limits.ATLAS_FRAMES:
                    report.add(name.line, f"the atlas has over {limits.ATLAS_FRAMES:,} frames", "Split it.")
                    return
                yield from frames

    def _gather_clips(self, file: AtlasFile, report: Report) -> None:
        steps = sum(map(len, file.animations.values()))
        for tag, sprites in sprites_of_tags(file) if file.tags else ():
            steps += sum(len(tag.frames) * len(sprite.steps[0]) for sprite in sprites)
            if steps > limits.ATLAS_STEPS:
                break
            if any(not each.tagged and tag.frames.stop > each.counted for each in sprites):
                cause = f"the tag {show(tag.name)} counts a frame that was left out of the sheet"
                self._ambiguous[normal(tag.name)] = Problem(cause, _EVERY_FRAME, self._label, tag.line)
            elif sprites:
                self._add_tag(tag, sprites)
            else:
                span = f"runs from frame {tag.frames[0]} to {tag.frames[-1]}"
                cause = f"tag {show(tag.name)} {span}, but the frames are 0 to {len(file.frames) - 1}"
                report.add(tag.line, cause, _EVERY_FRAME)
        if steps > limits.ATLAS_STEPS:
            report.add(None, f"its clips have over {limits.ATLAS_STEPS:,} frames in all", "Split the atlas.")
            return
        for name, frames in file.animations.items():
            if unknown := [frame for frame in frames if normal(frame.text) not in self._places]:
                cause = f"animation {show(name)} lists frame {show(unknown[0].text)}, which the atlas lacks"
                report.add(unknown[0].line, cause, report.suggest(unknown[0].text, self._names, "frames"))
            elif frames:
                places = [self._places[normal(frame.text)] for frame in frames]
                self.clips.setdefault(normal(name), self._clip(places))
        for name, places in numbered_runs(normal(frame.name) for frame in self._frames).items():
            if len(places) > 1:
                self.clips.setdefault(name, self._clip(places))

    def _add_tag(self, tag: Tag, sprites: Sequence[AsepriteSprite]) -> None:
        """Add the clips for a tag. They are named "sprite/tag" in a sheet of several sprites, and "tag/cell"
        in a split grid.
        """
        name, clips = normal(tag.name), dict[str, Clip]()
        for sprite in sprites:
            full, steps = normal(f"{sprite.title}/{name}") if sprite.title else name, sprite.steps_of(tag)
            if len(steps) == 1 or len(steps[0]) == 1:
                clips[full] = self._clip([*itertools.chain(*steps)], tag.direction, tag.repeat)
            else:
                for cell, places in enumerate(zip(*steps, strict=False)):
                    clips[f"{full}/{cell}"] = self._clip(places, tag.direction, tag.repeat)
        choices = " or ".join(map(show, itertools.islice(clips, 3)))
        if len(clips) > 1:
            what = "sprite" if len(sprites) > 1 else "cell of the grid"
            cause = f"the file does not say which {what} the tag {show(name)} is for"
            self._ambiguous[name] = Problem(cause, f"Write {choices} after the #.", self._label, tag.line)
        else:
            clips[name] = next(iter(clips.values()))
        for each, clip in clips.items():
            if self.clips.setdefault(each, clip) != clip:
                cause = f"there are several different tags named {show(each)}"
                fix = f"Name the sprite too, as in {choices}." if sprites[0].title else "Rename all but one."
                self._ambiguous[each] = Problem(cause, fix, self._label, tag.line)

    def _clip(self, places: Sequence[int], direction: str = "forward", repeat: int = 0) -> Clip:
        durations = [self._frames[place].duration for place in places]
        return make_clip([self._names[place] for place in places], durations, direction, repeat)

    def _read_page(self, page: Page) -> Any:
        # The written path may be from the artist's machine, or the image may have been converted or renamed.
        # So also try other formats, and the JSON file's own name.
        stem, dot, _ = (written := page.image.partition("?")[0]).rpartition(".")
        converted = [f"{stem if dot else written}{suffix}" for suffix in IMAGES]
        own = [f"{page.file.stem}{suffix}" for suffix in IMAGES] * self._single
        for name in (written, *converted, *own):
            if name.lower().endswith(IMAGES) and (path := self._beside(page.file, name)):
                if written and name not in (written, *converted):
                    self._substitutes[page] = path.name
                return self._read(path)
        if not written:
            cause = f"the atlas names no image, and there is no {show((own or converted)[0])}"
            fix = "Put it beside this."
        elif dot and not written.lower().endswith(IMAGES):
            cause = f"its image, {show(written)}, is not a PNG, a JPEG or a WebP"
            fix = f"Convert it to {show(converted[0])}."
        else:
            cause, fix = f"its image, {show(written)}, was not found", "Put it beside this file."
        raise error(cause, fix, file=self._label_of(page.file), line=page.line)

    def _beside(self, file: Path, name: str) -> Path | None:
        """The file that `name` points to from `file`, or else one of that name in the same folder."""
        name = name.replace("\\", "/")
        for way in ([] if _ABSOLUTE.match(name) else [name]) + [PurePosixPath(name).name]:
            path = Path(os.path.normpath(file.parent / way))
            if self._within is not None and not path.parent.is_relative_to(self._within):
                continue
            try:
                siblings = sorted(os.listdir(path.parent))
            except (OSError, ValueError):
                continue
            # The tool that wrote the name may have run where letter case does not count.
            alike = [other for other in siblings if normal(other).lower() == normal(path.name).lower()]
            found = path.parent / (alike[0] if alike and path.name not in alike else path.name)
            if alike and os.path.isfile(found):
                return found
        return None


def _unique_names(frames: Sequence[AtlasFrame]) -> list[str]:
    """A unique name for each frame. A frame with no name, or a duplicate one, is named by its index."""
    names = [normal(frame.name) for frame in frames]
    counts = Counter(names)
    for place, name in enumerate(names):
        if not name or counts[name] > 1:
            names[place] = str(place)
            while names[place] in counts:
                names[place] += "'"
    return names


def _spellings(names: Sequence[str]) -> dict[str, int]:
    """Each frame's index by all its names. A full name wins over a short one, and that over a number."""
    stems = Counter(map(without_extension, names))
    numbers = {str(place): place for place in range(len(names))}
    short = {stem: place for place, stem in enumerate(map(without_extension, names)) if stems[stem] == 1}
    return numbers | short | {name: place for place, name in enumerate(names)}
