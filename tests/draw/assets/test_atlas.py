"""TexturePacker and Aseprite atlases: frames, clips, and what is refused."""

import copy
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cellengine import Assets, CellEngineError
from cellengine.core import limits

SHARED = Path(__file__).parents[4] / "shared" / "assets" / "atlases"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the sample atlases are not here")

# A pixel's red is 10 * y + x.
SHEET = np.array([[(10 * y + x, 0, 0, 255) for x in range(8)] for y in range(6)], np.uint8)


def box(x, y, w, h):
    return {"x": x, "y": y, "w": w, "h": h}


def trimmed(packed, left, top, width, height, **more):
    kept, size = box(left, top, *packed[2:]), {"w": width, "h": height}
    return {"frame": box(*packed), "trimmed": True, "spriteSourceSize": kept, "sourceSize": size, **more}


def dots(names, **meta):
    """An atlas whose frame i is the pixel (i, 0), and lasts 10 * (i + 1) ms."""
    frames = {name: {"frame": box(i, 0, 1, 1), "duration": 10 * (i + 1)} for i, name in enumerate(names)}
    return {"frames": frames, "meta": {"image": "sheet.png", **meta}}


def write(folder, files):
    for name, content in {"sheet.png": SHEET, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(folder / name, "png")
        else:
            (folder / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return Assets(folder)


@pytest.fixture
def atlas(tmp_path):
    return lambda content, files=None: write(tmp_path / "assets", {"a.json": content, **(files or {})})


def reds(assets, name):
    """-1 where it is clear."""
    pixels = assets.image(name)
    assert pixels.shape[1::-1] == assets.size(name)
    return np.where(pixels[..., 3], pixels[..., 0].astype(int), -1).tolist()


def played(assets, name):
    return [reds(assets, frame)[0][0] for frame in assets.clip(name).frames]


@pytest.mark.parametrize("form", ["hash", "array", "pages"])
@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"frame": box(1, 2, 2, 1)}, [[21, 22]]),
        (trimmed((1, 2, 2, 1), 1, 0, 3, 2), [[-1, 21, 22], [-1, -1, -1]]),
        # Turned clockwise, a picture's top row becomes its right column.
        ({"frame": box(1, 0, 3, 2), "rotated": True}, [[2, 12, 22], [1, 11, 21]]),
        (trimmed((1, 0, 2, 1), 0, 1, 3, 2, rotated=True), [[-1, -1, -1], [1, 11, -1]]),
        (trimmed((0, 0, 2, 1), 1, 0, 2, 1), [[-1, 0]]),
        (trimmed((0, 0, 2, 1), -1, 0, 2, 1), [[1, -1]]),
        (trimmed((0, 0, 0, 0), 0, 0, 2, 1), [[-1, -1]]),
        ({**trimmed((4, 4, 1, 1), 4, 4, 1, 1), "trimmed": False}, [[44]]),
        ({**trimmed((0, 0, 2, 1), 1, 0, 3, 1), "frame": box(2, 2, 4, 3), "duration": 1}, [[-1, 33, 34]]),
    ],
    ids=[
        "plain",
        "trimmed",
        "rotated",
        "both",
        "rounded-out",
        "rounded-in",
        "empty",
        "untrimmed",
        "inner-padding",
    ],
)
def test_a_frame_is_its_original_picture(atlas, form, entry, expected):
    listed, meta = [{"filename": "f", **entry}], {"image": "sheet.png"}
    content = {
        "hash": {"frames": {"f": entry}, "meta": meta},
        "array": {"frames": [*listed, {}], "meta": meta},
        "pages": {"textures": [{"frames": listed, **meta}], "meta": {}},
    }[form]
    assert reds(atlas(content), "a#f") == expected


def test_spellings_of_a_frame(atlas):
    assets = atlas(dots(["2", "b.png", "hero #walk 0.ase", "c.png", "c.jpg"]), {"x#y.png": SHEET[5:, 7:]})
    names = ["a#2", "a#1", "a.json#b", "a#b.png", "a#hero #walk 0", "a#c.jpg", "x#y"]
    assert [reds(assets, name)[0][0] for name in names] == [0, 1, 1, 1, 2, 4, 57]
    with pytest.raises(CellEngineError, match=r'assets/a.json has no frame "bb". Did you mean "b"\?'):
        assets.image("a#bb")
    with pytest.raises(CellEngineError, match='no frame "c"'):
        assets.image("a#c")


def test_pages_in_one_file_or_in_several(atlas):
    def page(name, image, **meta):
        return {"frames": {name: {"frame": box(0, 0, 1, 1)}}, "meta": {"image": image, **meta}}

    first = page("run1", "sheet.png", related_multi_packs=["b.json"]) | {
        "animations": {"r": ["run2", "run1"]}
    }
    second = page("run2", "other.png", related_multi_packs=["a.json"])
    both = {"textures": [{"frames": each["frames"], **each["meta"]} for each in (first, second)]}
    assets = atlas(first, {"b.json": second, "c.json": both, "other.png": SHEET[1:]})
    assert [played(assets, name) for name in ("a#r", "b#run", "c#run")] == [[10, 0], [0, 10], [0, 10]]


@pytest.mark.parametrize(
    ("written", "file"),
    [
        ("../art/x.png", "art/x.png"),
        ("pages\\x.png", "in/pages/x.png"),
        ("C:\\Users\\me\\x.png", "in/x.png"),
        ("/home/me/x.png", "in/x.png"),
        ("X.PNG", "in/x.png"),
        ("x.webp", "in/x.png"),
        ("x.png?v=3", "in/x.png"),
        ("renamed.png", "in/a.png"),
        (None, "in/a.png"),
    ],
)
def test_where_the_image_is_found(tmp_path, written, file):
    assets = write(tmp_path, {"in/a.json": dots("f", image=written), file: SHEET[3:]})
    assert reds(assets, "in/a#f") == [[30]]


@pytest.mark.parametrize(("written", "cause"), [("../out.png", "was not found"), ("x.pvr", "is not a PNG")])
def test_an_image_outside_the_folder_or_of_another_kind_is_refused(atlas, written, cause):
    assets = atlas(dots("f", image=written), {"../out.png": SHEET})
    with pytest.raises(CellEngineError, match=rf"assets/a.json:\d+: its image, .* {cause}"):
        assets.image("a#f")


@pytest.mark.parametrize(
    ("direction", "repeat", "frames", "length"),
    [
        ("forward", None, [1, 2, 3], 90),
        ("reverse", "2", [3, 2, 1], 180),
        ("pingpong", None, [1, 2, 3, 2], 20 + 30 + 40 + 30 + 20),
        ("pingpong", "1", [1, 2, 3, 2], 20 + 30 + 40),
        ("pingpong_reverse", 3, [3, 2, 1, 2], 40 + 30 + 20 + 30 + 40 + 30 + 20),
    ],
)
def test_tags_count_frames_in_the_order_of_the_file(atlas, direction, repeat, frames, length):
    tag = {"name": "t", "from": 1, "to": 3, "direction": direction, "repeat": repeat}
    assets = atlas(dots(["9", "z", "10", "1", "a"], frameTags=[tag]))
    clip = assets.clip("a#t")
    assert played(assets, "a#t") == frames
    assert (list(clip.durations), clip.length) == ([10 * (i + 1) for i in frames], length)
    assert clip.loops == (repeat is None)
    assert reds(assets, "a#t") == [[frames[0]]]


def test_a_hash_whose_keys_were_sorted_plays_in_the_order_of_its_numbers(atlas):
    content = dots([f"hero {i}.ase" for i in range(12)], frameTags=[{"name": "t", "from": 1, "to": 3}])
    assert played(atlas(json.dumps(content, sort_keys=True)), "a#t") == [1, 2, 3]


def test_numbered_frames_the_whole_atlas_and_one_frame_are_clips(atlas):
    assets = atlas(dots(["run_10.png", "run_9.png", "die/02", "die/01", "Hit (2).png", "Hit (1).png"]))
    names = ["a#run", "a#die", "a#Hit", "a", "a#run_9"]
    assert [played(assets, name) for name in names] == [[1, 0], [3, 2], [5, 4], [0, 1, 2, 3, 4, 5], [1]]
    with pytest.raises(CellEngineError, match=r'no clip "rum". Did you mean "run"\?'):
        assets.clip("a#rum")


def test_frames_that_share_a_name_keep_their_places(atlas):
    frames = [{"filename": "walk", "frame": box(i, 0, 1, 1)} for i in range(3)]
    tags = [{"name": name, "from": start, "to": 2} for name, start in (("walk", 1), ("x", 0), ("x", 1))]
    assets = atlas({"frames": frames, "meta": {"image": "sheet.png", "frameTags": tags}})
    assert played(assets, "a#walk") == [1, 2]
    with pytest.raises(CellEngineError, match='several different tags named "x"'):
        assets.clip("a#x")


def test_sizes_and_clips_need_no_image(atlas):
    assets = atlas(dots("fg", image="absent.png"))
    assert (assets.size("a#f"), assets.clip("a").frames) == ((1, 1), ("a#f", "a#g"))


F = '"frame": {"x": 0, "y": 0, "w": 1, "h": 1}'


@pytest.mark.parametrize(
    ("frame", "meta", "line", "cause"),
    [
        (F + ', "triangles": []', "", 2, "polygon packing is not supported"),
        (F.replace('"w": 1', '"w": -1'), "", 2, '"w" is -1'),
        (F.replace('"w": 1', '"w": 1.5'), "", 2, "not a whole number"),
        (F.replace('"x": 0', '"x": 8'), "", 2, "lies outside its 8 x 6 image"),
        (F + ', "duration": 0', "", 2, '"duration" is 0'),
        (F + ', "trimmed": true', "", 2, '"spriteSourceSize" is missing'),
        (json.dumps(trimmed((0, 0, 6, 1), 0, 0, 2, 2))[1:-1], "", 2, "do not fit its sourceSize"),
        (json.dumps(trimmed((0, 0, 1, 1), 0, 0, 9000, 9000))[1:-1], "", 2, "it has over 67,108,864 pixels"),
        (F, '"frameTags": [{"name": "t", "from": 0, "to": 1}]', 4, "the frames are 0 to 0"),
        (F, '"frameTags": [{"name": "t", "from": 0, "to": 0, "direction": "up"}]', 4, '"up" is unknown'),
        (F, '"related_multi_packs": ["b.json"]', 4, '"b.json", was not found'),
        (F, '}, "animations": {"t": ["g"]', 4, 'lists frame "g"'),
    ],
)
def test_a_mistake_has_its_file_and_line(atlas, frame, meta, line, cause):
    comma = "," * meta.startswith('"')
    assets = atlas(f'{{"frames":\n{{"f": {{{frame}}}}},\n"meta": {{"image": "sheet.png"{comma}\n{meta}}}}}')
    with pytest.raises(CellEngineError) as caught:
        assets.image("a#f")
    (problem,) = caught.value.problems
    assert (problem.file, problem.line) == ("assets/a.json", line)
    assert cause in problem.cause


def test_other_json_and_too_many_frames_are_refused(atlas, monkeypatch):
    assets = atlas({"layers": []}, {"b.json": dots("fgh")})
    monkeypatch.setattr(limits, "ATLAS_FRAMES", 2)
    with pytest.raises(CellEngineError, match=r"(?s)not an atlas.*more than 2 entries"):
        assets.load(["a#f", "b#f"])


def spots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from spots(node[key])


WHOLE = {
    "frames": [
        {"filename": "f1", **trimmed((1, 0, 2, 1), 0, 1, 3, 2, rotated=True, pivot={"x": 0.5, "y": 1})},
        {"filename": "f2", **trimmed((0, 0, 2, 1), 1, 0, 3, 1, duration=50)},
    ],
    "animations": {"run": ["f1", "f2"]},
    "meta": {
        "image": "sheet.png",
        "size": {"w": 8, "h": 6},
        "related_multi_packs": ["a.json"],
        "frameTags": [{"name": "t", "from": 0, "to": 1, "direction": "pingpong", "repeat": "2"}],
    },
}
ODD = [
    None,
    True,
    -1,
    0,
    1,
    7,
    0.5,
    1e400,
    float("nan"),
    10**400,
    "",
    "0",
    "f1",
    "\0",
    "..",
    "x" * 300,
    [],
    {},
]


@settings(max_examples=400)
@given(st.data())
def test_a_mutated_atlas_gives_a_picture_or_a_clear_error(data):
    content = copy.deepcopy(WHOLE)
    for _ in range(data.draw(st.integers(1, 3))):
        holder, key = data.draw(st.sampled_from(list(spots(content)) or [({"": 0}, "")]))
        if data.draw(st.integers(0, 3)):
            holder[key] = copy.deepcopy(data.draw(st.sampled_from([*ODD, [{}], [[1]], WHOLE["frames"][0]])))
        else:
            del holder[key]
    text = json.dumps(content)
    if not data.draw(st.integers(0, 4)):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(st.text('"{}[],:-e9\\', max_size=2)) + text[at + 1 :]
    with tempfile.TemporaryDirectory() as folder:
        assets = write(Path(folder), {"a.json": text})
        for clip in ("a", "a#t", "a#run", "a#f"):
            try:
                for frame in assets.clip(clip).frames:
                    assert assets.image(frame).shape == (*assets.size(frame)[::-1], 4)
            except CellEngineError as failure:
                assert all("a.json" in str(problem) and problem.fix for problem in failure.problems)


@needs_shared
def test_packed_frames_equal_the_files_that_they_were_packed_from():
    assets = Assets(SHARED / "tp-array-rotated")
    frames = assets.clip("cityscene#capguy/walk").frames
    assert len(frames) == 8
    for number, frame in enumerate(frames, 1):
        with Image.open(assets.folder / f"assets/cityscene/capguy/walk/{number:04}.png") as file:
            original = np.asarray(file.convert("RGBA"))
        packed, seen = assets.image(frame), original[..., 3] > 0
        assert np.array_equal(packed[..., 3], original[..., 3])
        assert np.array_equal(packed[seen], original[seen])


@needs_shared
@pytest.mark.parametrize(
    ("clip", "size", "durations"),
    [
        ("tp-hash-rotated/building1#star", (32, 32), [100] * 4),
        ("aseprite-hash-tags/16x16Deliveryman#idle", (16, 16), [1000, 50]),
        ("aseprite-array/kayahr.aseprite#Tag2", (32, 32), [100]),
        ("aseprite-durations/0123456789", (64, 64), [500, 450, 400, 360]),
    ],
)
def test_the_sample_atlases(clip, size, durations):
    assets = Assets(SHARED)
    found = assets.clip(clip)
    assert list(found.durations[:4]) == durations
    assert all(assets.size(frame) == size and assets.image(frame)[..., 3].any() for frame in found.frames)
