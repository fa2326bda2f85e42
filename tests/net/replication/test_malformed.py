"""Whatever bytes a client is sent, it refuses them whole or ends in a valid state."""

import random
import tracemalloc

import numpy as np
import pytest

from cellengine.addons.networking.plugin import net_config
from cellengine.addons.networking.wire_types import WireError
from cellengine.net.protocol.framing import varint
from cellengine.net.replication import decode_kernels
from cellengine.net.replication.layout import (
    CONTROL,
    CREATE,
    CREATE_ALIKE,
    DELETE,
    SINGLE,
    UPDATE_ALIKE,
    LaneLayout,
)


def mutated(rng, body):
    data = bytearray(body)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, roll = rng.randrange(len(data) + 1), rng.random()
        if roll < 0.6:
            data[at : at + 1] = [rng.choice([0, 1, 2, 127, 128, 255, rng.randrange(256)])]
        elif roll < 0.7:
            del data[at:]
        elif roll < 0.8:
            del data[at : at + rng.randrange(4)]
        else:
            data[at:at] = rng.choice([rng.randbytes(3), b"\xff" * 9, body[: rng.randrange(20)]])
    return bytes(data)


@pytest.fixture(scope="module")
def bodies(game, make_rig, make_churn):
    rig = make_rig(game)
    peer, churn = rig.join(1), make_churn(rig.world, 3)
    for changes in (25, 12, 12):
        churn(changes)
        rig.send()
    return peer.bodies


def test_any_bytes_are_refused_whole_or_leave_a_world_that_loads(rig, bodies, tmp_path):
    rng, peer, outcomes = random.Random(1), rig.join(), []
    peer.take(bodies[0])
    start, receiver = peer.world.snapshot(), peer.receiver
    state, digest = (receiver._mirror, receiver._ids), peer.world.hash()
    for _ in range(400):
        try:
            receiver.apply(
                mutated(rng, bodies[1]) if rng.random() < 0.9 else rng.randbytes(rng.randrange(1, 9))
            )
        except WireError:
            outcomes.append(False)
            assert receiver._mirror is state[0]
            assert peer.world.hash() == digest
        else:
            outcomes.append(True)
            if sum(outcomes) % 4 == 0:
                peer.world.save(tmp_path / "replica.json")
                assert len(rig.game.load_world(tmp_path / "replica.json")) == len(receiver.entities)
            peer.world.restore(start)
            receiver._mirror, receiver._ids = state
    assert 20 < sum(outcomes) < 380


class Strict(np.ndarray):
    """Python would take a negative index, which native code must never be given here."""

    def __getitem__(self, index):
        assert index >= 0
        return np.int64(super().__getitem__(index))


def test_the_kernel_stays_in_bounds_as_python_and_agrees_with_itself(game, bodies):
    lanes, rng, faults = LaneLayout(net_config(game)).lanes, random.Random(2), set()

    def parse(kernel, body, kind):
        outputs = np.zeros((3, len(body)), np.int64), np.zeros(len(body), np.int64), np.zeros(5, np.int64)
        fault = kernel(np.frombuffer(body, np.uint8).view(kind), lanes, 12, *outputs)
        return fault, [each.tolist() for each in outputs]

    cases = [mutated(rng, rng.choice(bodies)[:120]) for _ in range(1500)]
    native = [parse(decode_kernels.parse, body, np.ndarray) for body in cases]
    for body, expected in zip(cases, native, strict=True):
        assert parse(decode_kernels.parse.__wrapped__, body, Strict) == expected
        faults.add(expected[0])
    assert faults == set(range(len(decode_kernels.FAULTS)))


def test_each_fault_is_named(rig):
    layout, peer = LaneLayout(net_config(rig.game)), rig.join()
    first = rig.world.spawn(troll={}, transform={}, gear={}, node={})
    rig.world.spawn(troll={}, node={"parent": first})
    rig.send()

    def record(gap, code):
        return varint(gap * (layout.count + SINGLE) + code)

    def single(path, value, rank=1):
        return record(rank, SINGLE + layout.lane(path)) + value

    good, digest = single("score.red", b"\x09\x00", 0), peer.world.hash()
    for body, cause in [
        (record(0, DELETE), "does not hold"),
        (record(3, DELETE), "does not hold"),
        (record(1, UPDATE_ALIKE), "out of place"),
        (good + record(0, CONTROL) + b"\x09", "out of place"),
        (record(0, CONTROL) + b"\x02", "ids again"),
        (record(0, CREATE) + b"\x01\x7f", "a lane"),
        (single("troll.hp", b""), "too soon"),
        (single("troll.hp", b"\x01", 0), "mixes up"),
        (single("troll.state", b"\x03"), "troll.state is out of range"),
        (single("gear.worn", b"\x02"), "gear.worn is out of range"),
        (single("transform.z", b"\xff\x7f"), "not a number"),
        (single("troll.name", b"\x02\xc3\x28"), "not UTF-8"),
        (single("gear.notes", b"\x01{"), "not valid json"),
        (single("gear.notes", varint(400) + b"[" * 200 + b"]" * 200), "not valid json"),
        (single("troll.name", varint(2**16)), "too long"),
        (single("troll.gold", bytes(4)), "not meant"),
        (single("troll.target", b"\x03"), "never created"),
        (single("node.parent", b"\x02"), "own ancestor"),
        (record(1, SINGLE) + b"\x02", "neither 0 nor 1"),
    ]:
        with pytest.raises(WireError, match=cause):
            peer.take(body)
        assert peer.world.hash() == digest


def test_a_flood_of_creates_is_refused_before_it_takes_memory(rig):
    peer, body = rig.join(), bytes([CREATE, 0]) + bytes([CREATE_ALIKE]) * 1_000_000
    tracemalloc.start()
    try:
        with pytest.raises(WireError, match="can hold only"):
            peer.take(body)
        assert tracemalloc.get_traced_memory()[1] < 40 * len(body)
    finally:
        tracemalloc.stop()
