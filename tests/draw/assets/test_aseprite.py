"""Aseprite sheets of several sprites, and split by layer, tag or grid."""

import json

import numpy as np
import pytest
from PIL import Image

from cellengine import Assets, CellEngineError


def run(stem, count, ending=".aseprite"):
    return [f"{stem} {number}{ending}" for number in range(count)]


@pytest.fixture(params=["hash", "array"])
def sheet(request, tmp_path):
    """Frame i is 4 x 4 pixels whose red is i. Frames of one name are cells of a grid."""

    def write(names, *tags):
        frames = []
        for place, name in enumerate(names):
            cell, size = 4 * names[:place].count(name), {"w": 4, "h": 4}
            entry = {"frame": {"x": 4 * place, "y": 0, **size}, "trimmed": cell > 0, "duration": 100}
            frames.append(entry | {"spriteSourceSize": {"x": cell, "y": 0, **size}, "sourceSize": size})
        pairs = list(zip(names, frames, strict=True))
        text = json.dumps([{"filename": name, **entry} for name, entry in pairs])
        if request.param == "hash":
            text = "{" + ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in pairs) + "}"
        listed = [dict(zip(("name", "from", "to"), tag, strict=True)) for tag in tags]
        meta = json.dumps({"image": "s.png", "frameTags": listed})
        (tmp_path / "s.json").write_text(f'{{"frames": {text}, "meta": {meta}}}')
        reds = np.arange(len(names), dtype=np.uint8).repeat(4)
        Image.fromarray(np.tile(reds, (4, 1))).save(tmp_path / "s.png")
        return Assets(tmp_path)

    return write


def played(assets, clip):
    pictures = [assets.image(frame) for frame in assets.clip(f"s#{clip}").frames]
    assert all(picture.shape == (4, 4, 4) and (picture == picture[0, 0]).all() for picture in pictures)
    return [picture[0, 0, 0] for picture in pictures]


@pytest.mark.parametrize(
    ("names", "tags", "expected"),
    [
        (run("hero", 2) + run("bat", 2), [("walk", 0, 1), ("fly", 0, 1)], [[0, 1], [2, 3]]),
        (run("hero", 3) + run("bat", 2), [("walk", 0, 2), ("fly", 0, 1)], [[0, 1, 2], [3, 4]]),
        (run("hero", 4) + run("bat", 4), [("a", 0, 1), ("b", 2, 2), ("c", 1, 2)], [[0, 1], [2], [5, 6]]),
        (["gem2.aseprite", *run("bat", 2)], [("fly", 0, 1)], [[1, 2]]),
        (run("hero", 2) + run("bat", 3), [("fly", 1, 2)], [[3, 4]]),
        (run("a", 3) + run("b", 3), [("b-up", 0, 0), ("b-down", 1, 1)], [[3], [4]]),
        (run("hero", 2, "") + run("bat", 2, ""), [("walk", 0, 1), ("fly", 0, 1)], [[0, 1], [2, 3]]),
        (run("a (x)", 2) + run("a (y)", 2) + run("b (x)", 2), [("c", 0, 1), ("d", 0, 1)], [[0, 1], [4, 5]]),
        (run("a #all", 3) + run("a #end", 2), [("all", 1, 3), ("end", 2, 3)], [[0, 1, 2], [3, 4]]),
        (run("a #b", 2) + run("c #d", 2), [("b", 4, 5), ("d", 7, 8)], [[0, 1], [2, 3]]),
        (run("idle", 2, "") + run("walk", 2, ""), [("a", 0, 1), ("b", 2, 3)], [[0, 1], [2, 3]]),
        (run("idle", 2) + run("walk", 2), [("a", 0, 1), ("b", 2, 3)], [[0, 1], [2, 3]]),
        (["a.ase"] * 3, [("spin", 0, 0)], [[0, 1, 2]]),
    ],
)
def test_a_tag_counts_the_frames_of_its_own_sprite(sheet, names, tags, expected):
    assets = sheet(names, *tags)
    assert [played(assets, tag[0]) for tag in tags] == expected


@pytest.mark.parametrize(
    ("tags", "cause"),
    [([("walk", 0, 1)], "does not say which sprite"), ([("walk", 0, 1)] * 2, "walk")],
)
def test_a_tag_that_could_be_either_sprites_must_name_one(sheet, tags, cause):
    assets = sheet(run("hero", 2) + run("bat", 2), *tags)
    for ask in (assets.clip, assets.image):
        with pytest.raises(CellEngineError, match=f'{cause}.*"bat/walk"'):
            ask("s#walk")
    assert (played(assets, "hero/walk"), played(assets, "bat/walk")) == ([0, 1], [2, 3])


def test_each_cell_of_a_split_grid_is_a_frame_and_has_its_own_clip(sheet):
    assets = sheet([name for name in run("tiles", 3) for _ in range(3)], ("flow", 1, 2))
    assert played(assets, "") == list(range(9))
    assert (played(assets, "flow/0"), played(assets, "flow/2")) == ([3, 6], [5, 8])
    with pytest.raises(CellEngineError, match=r'which cell of the grid.*"flow/0"'):
        assets.clip("s#flow")


def test_a_key_that_is_merely_repeated_is_still_a_mistake(tmp_path):
    frame = '"a": {"frame": {"x": 0, "y": 0, "w": 1, "h": 1}}'
    (tmp_path / "s.json").write_text(f'{{"frames": {{{frame},\n{frame}}}}}')
    with pytest.raises(CellEngineError, match=r's\.json:2: .*"a"'):
        Assets(tmp_path).size("s#a")


def test_a_tag_past_a_frame_that_was_left_out_is_refused(sheet):
    assets = sheet([f"a {number}.ase" for number in (0, 1, 3, 4, 5)], ("before", 0, 1), ("after", 3, 4))
    assert played(assets, "before") == [0, 1]
    with pytest.raises(CellEngineError, match="Ignore Empty"):
        assets.clip("s#after")


def test_a_hash_with_sorted_keys_keeps_its_frames_in_order_and_guesses_no_sprite(sheet, tmp_path):
    sheet(run("hero", 12) + run("bat", 2), ("walk", 0, 11), ("fly", 0, 1))
    content = json.loads((tmp_path / "s.json").read_text())
    (tmp_path / "s.json").write_text(json.dumps(content, sort_keys=True))
    assets = Assets(tmp_path)
    assert (played(assets, "walk"), played(assets, "bat/fly")) == (list(range(12)), [12, 13])
    if isinstance(content["frames"], dict):
        with pytest.raises(CellEngineError, match="which sprite"):
            assets.clip("s#fly")
