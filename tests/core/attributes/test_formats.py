"""Files that a release has written must open for ever. Never regenerate those under formats/.

Both folders hold one run of a game that keeps state on `self`. The release that wrote `without_systems`
left that state out of saves and hashes.
"""

import json
from pathlib import Path

import pytest

import cellengine

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(scope="module")
def siege():
    return cellengine.load(FORMATS / "game")


def health(world):
    return world.query("health").health.hp.tolist()


@pytest.mark.parametrize("folder", ["without_systems", "with_systems"])
def test_the_replay_matches(siege, folder):
    result = cellengine.replay(siege, FORMATS / folder / "run.replay")
    assert (result.ending, result.hashes, result.differs_at) == ("end", 15, None)
    assert (health(result.world), result.world.system("Waves").sent) == ([0, 1, 2, 4], [3, 4, 5, 6])


def test_a_save_without_systems_opens_with_them_as_they_start(siege):
    world = siege.load_world(FORMATS / "without_systems/save.json")
    assert (world.tick, health(world)) == (14, [0, 1, 2, 4])
    world.step(3)
    assert health(world) == [0, 1, 2, 4, 1] and world.get(7, "node").parent == world.find("gate")


def test_a_save_with_systems_goes_on_as_it_would_have(siege):
    world = siege.load_world(FORMATS / "with_systems/save.json")
    assert world.hash() == "22c0a307289be0ad7da0f1863ee28709085c0cb244ee6469439477b2b0fd4524"
    gun = world.system("Gun")
    assert (gun.hit, gun.heat.tolist(), list(gun.latest)) == ({3, 4, 5}, [1.5, 1.5], [(5, 4), (10, 5)])
    world.step(6)
    assert health(world) == [0, 1, 2, 4, 5, 6]
    assert world.hash() == "a56523067c443637e0380a87a5d503e59356a9aff7332776ab3258f4489258f9"


@pytest.mark.parametrize("tree", [{"$fraction": "1e9999999"}, {"$date": "soon"}, {"$queue": [0]}])
def test_a_damaged_attribute_is_named(siege, tmp_path, tree):
    saved = json.loads((FORMATS / "with_systems/save.json").read_bytes())
    saved["systems"]["Waves"]["attributes"]["timer"] = tree
    (tmp_path / "a.json").write_text(json.dumps(saved))
    with pytest.raises(cellengine.CellEngineError, match=r"a\.json: Waves\.timer: .* damaged"):
        siege.load_world(tmp_path / "a.json")


def test_systems_are_still_written_in_that_form(siege, tmp_path):
    saved = FORMATS / "with_systems/save.json"
    siege.load_world(saved).save(tmp_path / "a.json")
    assert (
        json.loads((tmp_path / "a.json").read_bytes())["systems"] == json.loads(saved.read_bytes())["systems"]
    )
