"""Random commands, failing systems, transfers, restarts and kills lose and copy no player, and no gold."""

import random
import sqlite3
from contextlib import closing

import pytest

NAMES = ("ada", "bob", "clingy")
LAUNCHES = {"give": 25, "rob": 5, "spoil": 2, "spoil all": 2, "echo": 3, "arm": 3, "go": 8}
WEIGHTS = {**LAUNCHES, "smash": 3, "leave": 5, "join": 8, "step": 30, "restart": 1, "kill": 3}


def avatars(bank):
    """Each name that has an avatar, as often as it has one."""
    worlds = [server.world for server in bank.host.servers.values()]
    return [name for world in worlds for name in world.query("net_avatar").net_avatar.name.tolist()]


def playing(bank, name):
    return name in bank.clients and bank.clients[name].connected and bank.clients[name].avatar


def kill(bank):
    """The next host gets the database as it is now, as after kill -9 and the end of the leases."""
    left = bank.database.with_stem(bank.database.stem + "+")
    with closing(sqlite3.connect(bank.database)) as source, closing(sqlite3.connect(left)) as copy:
        source.backup(copy)
    bank.host.close()
    bank.database = left
    bank.open(take_over=True)


def log_everybody_in(bank):
    bank.clients.clear()
    for name in NAMES:
        bank.join(name)


def check_everybody(bank):
    log_everybody_in(bank)
    assert sorted(avatars(bank)) == sorted(NAMES)
    assert [bank.get(name).diary for name in NAMES] == [[name] for name in NAMES]
    assert sum(bank.get(name).gold for name in NAMES) == 300


def act(bank, chance):
    (action,), name = chance.choices(list(WEIGHTS), list(WEIGHTS.values())), chance.choice(NAMES)
    if action == "step":
        bank.step(chance.randint(1, 6))
    elif action == "kill":
        kill(bank)
        check_everybody(bank)
    elif action == "restart":
        bank.host.close()
        bank.open()
        check_everybody(bank)
    elif action == "join":
        bank.join(name)
    elif not playing(bank, name):
        return
    elif action == "smash":
        bank.clients[name].world.input.tap("smash")
    elif action == "leave":
        bank.clients[name].close()
    else:
        amount = chance.choice([1, 3, 7, 12, 40_000])
        bank.order(name, action, amount, chance.choice(["town", "caves"] if action == "go" else NAMES))


@pytest.mark.parametrize("seed", range(2))
def test_no_player_is_lost_or_copied(open_bank, tmp_path, seed):
    bank, chance = open_bank(tmp_path / "bank.sqlite"), random.Random(seed)
    try:
        log_everybody_in(bank)
        for name in NAMES:
            bank.get(name).diary = [name]
        bank.step(12)
        for _ in range(90):
            act(bank, chance)
            assert len(set(avatars(bank))) == len(avatars(bank)) and len(bank.host.servers) == 2
        bank.step(20)
        check_everybody(bank)
    finally:
        bank.host.close()
