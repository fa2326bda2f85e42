"""What processors and C compilers disagree on stays out of a world's state, wherever this runs."""

import copy

import numpy as np
import pytest

import cellengine
from cellengine.math.random_state import PortableRandomState

pytestmark = pytest.mark.every_case

DRAWS = {
    "randint": (0, 100_000, 4),
    "choice": (9, 4, False, [1 / 9] * 9),
    "permutation": (4,),
    "binomial": (9, 0.5, 4),
    "geometric": (0.5, 4),
    "hypergeometric": (5, 5, 4, 4),
    "logseries": (0.5, 4),
    "multinomial": (9, [0.25] * 4),
    "negative_binomial": (3, 0.5, 4),
    "poisson": (3, 4),
    "zipf": (3, 4),
}
KEEPER = """
import numpy as np

class Keep(System):
    def __init__(self):
        self.kept, self.own = None, np.random.RandomState(1)

    def update(self):
        self.kept = {}
"""


@pytest.mark.parametrize("name", DRAWS)
def test_numpys_random_integers_are_its_own_in_64_bits(name):
    ours = getattr(copy.deepcopy(PortableRandomState(5)), name)(*DRAWS[name])
    assert ours.dtype == np.int64
    assert ours.tolist() == getattr(np.random.RandomState(5), name)(*DRAWS[name]).tolist()


def test_a_type_that_was_asked_for_is_kept():
    generator, small = PortableRandomState(5), np.arange(4, dtype=np.int8)
    drawn = (
        generator.randint(9, size=2, dtype=np.int8),
        generator.choice(small, 2),
        generator.permutation(small),
    )
    assert [each.dtype for each in drawn] == [np.int8] * 3
    assert type(generator.randint(9)) is int


def test_a_system_draws_wide_integers_before_and_after_a_save(game_with, tmp_path):
    draws = "[each.randint(2**40, 2**41, 2) for each in (np.random, self.own)]"
    game = game_with("[Keep]", KEEPER.format(draws))
    world = game.new_world()
    world.step()
    world.save(tmp_path / "a.json")
    loaded = game.load_world(tmp_path / "a.json")
    for each in (world, loaded):
        each.step()
        assert type(each.system("Keep").own) is PortableRandomState
        assert np.min(each.system("Keep").kept) >= 2**40
    assert world.hash() == loaded.hash()


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8", "c16", [("a", "f8"), ("b", [("c", "c16")], 2)]])
def test_the_sign_and_payload_of_a_nan_are_in_no_hash(game_with, dtype):
    """x86 computes a negative NaN where Arm computes a positive one."""
    game, hashes = game_with("[Keep]", KEEPER.format("0")), []
    for bits in (0x7FF8 << 48, 0xFFF8 << 48, 0x7FFC << 48, 0):
        world = game.new_world()
        world.system("Keep").kept = np.array([bits, 0], np.uint64).view(np.float64).astype(dtype)
        hashes.append(world.hash())
    assert hashes[0] == hashes[1] == hashes[2] != hashes[3]


@pytest.mark.parametrize("type", ["i8", "u8", "i32", "u32", "i64", "u64"])
def test_a_float_that_a_whole_field_cannot_hold_is_refused(make_game, type):
    """x86 casts each of these to the least integer, and Arm to the nearest or to 0."""
    world = make_game({"cells/n.json": {"v": {"type": type}}}).new_world()
    world.spawn_many(None, 1, n={"v": 1})
    past = 2.0 ** (int(type[1:]) - (type[0] == "i"))
    for value in (np.nan, np.inf, -np.inf, past, -1e30):
        with pytest.raises(cellengine.CellEngineError):
            world.query("n").n.v = np.array([value])
    assert world.query("n").n.v.tolist() == [1]
