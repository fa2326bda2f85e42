"""A client made from docs/networking/wire-format.md and the game's files reads what the engine's does."""

import hashlib
import json
import math
import struct

import numpy as np
import pytest
import yaml

from cellengine.addons.networking.plugin import net_config
from cellengine.net.protocol.schema import schema_hash

CODES = dict(
    zip(
        ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64"],
        "bhiqBHIQefd",
        strict=True,
    )
)
CODES |= {"bool": "?", "enum": "B", "color": "4s"}
ADDED = {
    "net_owner": {"player": {"own": "u16", "type": "u16", "owner_only": True}},
    "net_prefab": {"name": {"own": "str", "type": "str"}, "node": {"own": "u32", "type": "u32"}},
    "node": {"parent": {"own": "entity", "type": "entity"}},
}


def described(files):
    """Each replicated cell's fields, in order: what game.yaml says of each, over what its cell does."""
    cells = dict(ADDED)
    for cell, listed in yaml.safe_load(files["game.yaml"])["net"]["replicate"].items():
        declared = dict.fromkeys("xyz", 0.0) if cell == "transform" else files[f"cells/{cell}.json"]
        listed = [name for name in declared if name[0] != "$"] if listed == "all" else listed
        if isinstance(listed, list):
            listed = {
                name: how
                for each in listed
                for name, how in ({each: None} if isinstance(each, str) else each).items()
            }
        cells[cell] = {}
        for name, how in sorted(listed.items()):
            own = declared[name]
            own = (
                own
                if isinstance(own, dict)
                else {"type": {str: "str", bool: "bool", float: "f32"}[type(own)]}
            )
            field = {**own, "own": own["type"], **({"type": how} if isinstance(how, str) else how or {})}
            cells[cell][name] = {"step": 1} | field if "offset" in field else field
    return dict(sorted(cells.items()))


class OtherClient:
    def __init__(self, cells):
        self.lanes = [("yours", None, {"type": "bool"}, None), ("jumped", None, {"type": "bool"}, None)]
        """The cell, the field's name, how it is written, and the only value of *yours* for which it is."""
        for cell, fields in cells.items():
            private = fields and all(field.get("owner_only") for field in fields.values())
            self.lanes.append((cell, None, {"type": "bool"}, True if private else None))
            for name, field in fields.items():
                forms = [(field, True if field.get("owner_only") else None)]
                rounded = "step" in field or (field["own"][0] == "f" and field["type"] != field["own"])
                if rounded and not field.get("owner_only") and cell != "score":
                    forms = [(field, False), ({"type": field["own"]}, True)]
                for form, yours in forms:
                    self.lanes += [(cell, name, form, yours)] * math.prod(field.get("shape", ()))
        self.rows, self.next_id = [(0, {})], 1

    def varint(self):
        number = shift = 0
        while (byte := self.take(1)[0]) > 127:
            number, shift = number | (byte - 128) << shift, shift + 7
        return number | byte << shift

    def take(self, count):
        taken, self.data = self.data[:count], self.data[count:]
        return taken

    def value(self, kind):
        if kind in CODES:
            return struct.unpack("<" + CODES[kind], self.take(struct.calcsize("<" + CODES[kind])))[0]
        return self.varint() if kind == "entity" else self.take(self.varint()).decode()

    def apply(self, body):
        self.data, cursor, deleted, listed = body, 0, set(), None
        while self.data:
            gap, code = divmod(self.varint(), len(self.lanes) + 6)
            if code == 5:
                if gap == 0:
                    self.rows, self.next_id = [(0, {})], self.varint()
                continue
            if code in (3, 4):
                self.rows.append((self.next_id, {}))
                self.next_id, rank = self.next_id + 1, -1
            else:
                rank, cursor = cursor + gap, cursor + gap + 1
            if code == 0:
                deleted.add(rank)
                continue
            if code in (1, 3):
                listed = [-1]
                for _ in range(self.varint()):
                    listed.append(listed[-1] + 1 + self.varint())
            row = self.rows[rank][1]
            for lane in [code - 6] if code >= 6 else listed[1:]:
                row[lane] = self.value(self.lanes[lane][2]["type"])
            for lane in [lane for lane in row if self.lanes[lane][3] not in (None, row.get(0, False))]:
                del row[lane]
        self.rows = [row for rank, row in enumerate(self.rows) if rank not in deleted]

    def state(self):
        """By network id, cell and field, a list of the elements."""
        state, held = {}, {id for id, _ in self.rows}
        for id, row in self.rows:
            cells = state[id] = {}
            for lane, (cell, name, form, yours) in list(enumerate(self.lanes))[2:]:
                value = row.get(lane, {"str": "", "color": bytes(4)}.get(form["type"], 0))
                if name is None and value:
                    cells[cell] = {}
                elif name and cell in cells and yours in (None, row.get(0, False)):
                    if "step" in form:
                        value = form.get("offset", 0) + value * form["step"]
                    read = {
                        "enum": form.get("values", []).__getitem__,
                        "json": json.loads,
                        "color": tuple,
                        "entity": lambda other: other * (other in held),
                    }
                    cells[cell].setdefault(name, []).append(read.get(form["type"], lambda same: same)(value))
        return state


def elements(peer, row, name, field):
    value = getattr(row, name)
    if field["own"] in ("json", "color"):
        return [tuple(value) if field["own"] == "color" else value]
    flat = np.array(value.tolist() if hasattr(value, "tolist") else value, object).ravel().tolist()
    return peer.receiver.net_ids(np.array(flat)).tolist() if field["own"] == "entity" else flat


@pytest.mark.parametrize("seed", range(2))
def test_another_client_reads_the_same(rig, game_files, make_churn, seed):
    cells, churn, peer = described(game_files), make_churn(rig.world, seed), rig.join(1, radius=70)
    other, compared = OtherClient(cells), set()
    rig.sender.set_budget(peer.id, 300)
    for turn in range(30):
        churn(10)
        if turn == 20:
            rig.sender.resync(peer.id)
        rig.send()
        other.apply(peer.body)
        state = other.state()
        assert list(state) == [0, *peer.receiver.net_ids(peer.receiver.entities).tolist()]
        for id, theirs in state.items() if turn % 3 == 2 else ():
            entity = int(peer.receiver.entities_of(np.array([id]))[0])
            assert set(theirs) == (cells.keys() & peer.world.cells_of(entity) if id else {"score"})
            for cell, fields in theirs.items():
                row = peer.world.get(entity, cell) if id else peer.world.resource(cell)
                assert fields == {name: elements(peer, row, name, cells[cell][name]) for name in fields}
                compared |= {cells[cell][name]["own"] for name in fields}
    assert compared >= {"f32", "u64", "enum", "str", "json", "color", "entity", "bool"}


def test_the_hash_is_as_the_page_says(game, game_files):
    words = []
    for cell, fields in described(game_files).items():
        words += ["resource" if cell == "score" else "cell", cell, len(fields)]
        for name, field in fields.items():
            words += [name, field["own"], field["type"], "owner" if field.get("owner_only") else "all"]
            numbers = [field.get("step"), field.get("offset", 0), field.get("min"), field.get("max")]
            words += ["" if each is None else struct.pack(">d", each).hex() for each in numbers]
            words += [
                "x".join(map(str, field.get("shape", ()))),
                len(field.get("values", ())),
                *field.get("values", ()),
            ]
    data = b"".join(struct.pack("<I", len(str(word).encode())) + str(word).encode() for word in words)
    assert schema_hash(net_config(game)) == hashlib.sha256(data).digest()[:16]


def test_the_example_on_the_page(make_game, make_rig):
    files = {
        "game.yaml": "name: a\nnet: {replicate: {troll: [hp]}}",
        "cells/troll.json": {"hp": {"type": "u8"}},
    }
    rig = make_rig(make_game(files))
    peer, (first, second) = rig.join(), rig.world.spawn_many(None, 2, troll={"hp": [7, 8]}).tolist()
    rig.send()
    rig.world.get(second, "troll").hp = 5
    rig.send()
    rig.world.despawn(first)
    rig.send()
    assert [body.hex(" ") for body in peer.bodies] == ["03 02 09 00 01 07 04 01 08", "32 05", "11"]
