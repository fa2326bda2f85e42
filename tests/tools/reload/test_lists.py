"""List fields in a game whose files are edited while it runs."""

PAIRS = {"type": "list", "of": {"type": "i16", "shape": [2]}, "capacity": 3}
FRIENDS = {"type": "list", "of": "entity", "capacity": 2}


def test_lists_follow_their_prefab_unless_the_game_changed_them(run):
    def pond(school):
        cells = f"cells: {{school: {school}}}"
        return f"children: [{{name: carp, {cells}}}, {{name: koi, {cells}}}]"

    game = run(
        {
            "cells/school.json": {"path": PAIRS, "friends": FRIENDS},
            "prefabs/pond.yaml": pond("{path: [[1, 1]]}"),
        }
    )
    game.get("koi", "school").path.append((2, 2))
    game.edit({"prefabs/pond.yaml": pond("{path: [[5, 5]], friends: [/koi, /carp]}")})
    friends = [game.world.find("koi"), game.world.find("carp")]
    assert [game.get(name, "school").path for name in ("carp", "koi")] == [[(5, 5)], [(1, 1), (2, 2)]]
    game.refuse({"cells/school.json": {"path": PAIRS | {"capacity": 1}, "friends": FRIENDS}}, "with 2 items")
    game.edit(
        {
            "cells/school.json": {"path": PAIRS | {"capacity": 9}, "friends": FRIENDS},
            "cells/pack.json": {"friends": FRIENDS},
            "prefabs/pond.yaml": ("{school:", "{pack: {friends: [/koi]}, school:"),
        }
    )
    koi = game.get("koi", "school")
    assert (koi.path, koi.path.capacity, koi.friends) == ([(1, 1), (2, 2)], 9, friends)
    assert game.get("carp", "pack").friends == friends[:1]
