"""Corners that are kept from one tick to the next are those that would be worked out again."""

import numpy as np

from cellengine.addons.collision import contacts


def test_every_change_to_a_polygon_is_seen(physics, monkeypatch):
    def checked(store, scratch, *rest):
        kept, fresh = colliders(store, scratch, *rest), colliders(store, scratch)
        for name in "corners", "hull_at", "width", "height":
            assert getattr(kept.stored, name).tobytes() == getattr(fresh.stored, name).tobytes()
        placed.append(kept.stored.corners)
        return kept

    placed, colliders = [], contacts.Colliders
    monkeypatch.setattr(contacts, "Colliders", checked)
    world, points = physics.new_world(), [[0, 0], [8, 0], [0, 8]]
    collider = {"shape": "polygon", "points": points, "response": "fixed"}
    ids = world.spawn_many(None, 6, transform={"x": np.arange(6) * 30}, collider=collider).tolist()
    world.step(2)
    assert np.shares_memory(*placed)
    world.set_parent(ids[4], ids[5])
    for index, cell, field, value in (
        (1, "collider", "points", [[0, 0], [8, 0], [0, 9]]),
        (1, "collider", "points", [*points, [-1, 4]]),
        (5, "transform", "rotation", 1),
        (2, "transform", "scale_y", -2),
        (0, "collider", "shape", "capsule"),
        (0, "collider", "shape", "polygon"),
        (0, "collider", "shape", "box"),
        (3, "transform", "scale_x", 3e38),
        (3, "transform", "scale_x", 1),
    ):
        setattr(world.get(ids[index], cell), field, value)
        world.step(2)
    world.despawn(ids[1])
    world.step(2)
    assert len(placed) == 22
