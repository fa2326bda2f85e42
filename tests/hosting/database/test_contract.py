"""What both stores promise."""

import pytest

from benchmarks import instances_stored
from benchmarks.instances_stored import InstanceStatus, PlayerLocation
from cellengine import CellEngineError
from cellengine.hosting.database import messages
from cellengine.hosting.database.backend import GuardedWrite
from cellengine.hosting.database.cluster import open_cluster
from cellengine.hosting.database.events import (
    Admitted,
    Cleared,
    CloseRequested,
    Denied,
    Evict,
    LeaseLost,
    Message,
    Opened,
    Reason,
    Redirected,
    Refused,
    Saved,
    Transferred,
    Undelivered,
    Watching,
)

FAULTS = ["lost", "reply lost", "late"]


@pytest.fixture
def town(rig):
    db = rig.open("town")
    rig.join(db, "ann")
    return db


@pytest.fixture
def caves(rig):
    return rig.open("caves", capacity=1)


def denial(rig, db, ticket):
    db.redeem(ticket)
    return rig.one(db, Denied).reason


def test_the_directory(rig, town, caves):
    rig.now += 5
    town.poll(load=0.5)
    town.pump()
    rig.now += 6
    assert instances_stored.instances(rig.cluster) == [
        InstanceStatus("caves", "ws://caves", 2, 1, 0, 0.0, live=False, accepting=False),
        InstanceStatus("town", "ws://town", 1, 1000, 1, 0.5, live=True, accepting=True),
    ]


def test_a_stuck_tick_does_not_renew(rig, town):
    for _ in range(6):
        rig.now += 3
        town.pump()
    assert not instances_stored.instances(rig.cluster)[0].live


def test_an_instance_resumes_from_its_checkpoint(rig, town):
    town.save(b"\0\xff", {"ann": b""})
    assert town.close()
    again = rig.db("town")
    assert rig.one(again, Opened) == Opened(2, b"\0\xff")
    assert rig.join(again, "ann").record == b""


@pytest.mark.parametrize("taker", ["successor", "login"])
def test_a_paused_instance_cannot_write(rig, town, caves, taker):
    town.save(b"old", {"ann": b"old"})
    rig.turn(town)
    other = rig.db("town") if taker == "successor" else caves
    rig.now += 11
    if taker == "login":
        caves.login("ann")
    assert rig.turn(other) == []
    rig.now += 5
    assert rig.one(other, Opened | Admitted)
    town.save(b"new", {"ann": b"new"})
    assert rig.turn(town) == [LeaseLost()]
    assert (
        instances_stored.checkpoint(rig.cluster, "town"),
        instances_stored.locate(rig.cluster, "ann").record,
    ) == (b"old", b"old")
    assert not town.players


def test_close_says_when_a_save_was_not_written(rig, town):
    rig.cluster.revoke("town", "ws://elsewhere")
    assert rig.turn(town) == []
    rig.cluster.revoke("town")
    assert instances_stored.locate(rig.cluster, "ann").state == "offline"
    town.save(b"", {"ann": b""})
    assert not town.close()


def test_a_transfer(rig, town, caves):
    ticket = rig.depart(town, "ann", "caves", "gate")
    assert instances_stored.locate(rig.cluster, "ann") == PlayerLocation("moving", "town", b"sword", "town")
    request = caves.redeem(ticket)
    assert rig.turn(caves) == [Admitted(request, "ann", b"sword", "town", "gate")]
    assert rig.turn(town) == [Transferred("ann", "caves")]
    assert denial(rig, caves, ticket) == Reason.USED
    assert [each.players for each in instances_stored.instances(rig.cluster)] == [1, 0]
    assert town.idle


@pytest.mark.parametrize(
    "reason", [Reason.FULL, Reason.UNKNOWN, Reason.UNREACHABLE, Reason.CLOSED, Reason.ALREADY_THERE]
)
def test_a_refusal_leaves_the_player(rig, town, caves, reason):
    target = {Reason.UNKNOWN: "moon", Reason.ALREADY_THERE: "town"}.get(reason, "caves")
    rig.join(caves, "bob")
    if reason == Reason.CLOSED:
        caves.drain()
        rig.turn(caves)
    rig.now += 11 * (reason == Reason.UNREACHABLE)
    assert town.transfer("ann", target)
    assert not town.transfer("ann", target)
    assert rig.turn(town) == [Refused("ann", target, reason, None)]
    assert town.players == {"ann"}
    assert reason.text


def test_the_last_seat_goes_to_one_of_two_who_race(rig, town, caves):
    rig.freeze(town, "ann", "caves")
    rig.wires[town].before_next_write(lambda: rig.join(caves, "bob"))
    assert rig.one(town, Refused) == Refused("ann", "caves", Reason.FULL, b"sword")
    assert town.players == {"ann"}


@pytest.mark.parametrize("how", ["recall", "expiry"])
def test_a_player_who_cannot_arrive_comes_back(rig, town, caves, how):
    ticket = rig.depart(town, "ann", "caves")
    if how == "recall":
        town.cancel_transfer("ann")
    else:
        rig.now += 10
        rig.turn(caves)
    assert rig.turn(town) == [Refused("ann", "caves", Reason.UNREACHABLE, b"sword")]
    assert denial(rig, caves, ticket) == (Reason.USED if how == "recall" else Reason.EXPIRED)


def test_the_seat_of_one_who_never_comes_is_freed(rig, town, caves):
    rig.depart(town, "ann", "caves")
    rig.cluster.revoke("town")
    caves.login("bob")
    assert rig.one(caves, Denied).reason == Reason.FULL
    rig.now += 10
    assert rig.join(caves, "bob")
    assert instances_stored.locate(rig.cluster, "ann") == PlayerLocation("offline", "town", b"sword", "town")


def test_bad_tickets(rig, town, caves):
    ticket = rig.depart(town, "ann", "caves")
    altered = [ticket[:at] + chr(ord(ticket[at]) ^ 1) + ticket[at + 1 :] for at in (0, 1, 9, len(ticket) - 2)]
    for text in [*altered, "", "1..", "é\ud800", ticket + "=", ticket[:-1], "1." * 9999, None, b"x"]:
        assert denial(rig, caves, text) == Reason.BAD_TICKET
    assert denial(rig, town, ticket) == Reason.BAD_TICKET
    caves.close()
    assert denial(rig, rig.open("caves", secret=b"another secret.."), ticket) == Reason.BAD_TICKET


def test_a_watch_ticket_is_used_once_and_moves_nobody(rig, town, caves):
    tickets = []
    for _ in range(2):
        town.watch("ann", "caves")
        tickets.append(rig.one(town, Redirected).ticket)
    request = caves.redeem(tickets[0])
    assert rig.turn(caves) == [Watching(request, "ann")]
    assert denial(rig, caves, tickets[0]) == Reason.USED
    assert instances_stored.locate(rig.cluster, "ann").instance == "town"
    rig.now += 10
    assert denial(rig, caves, tickets[1]) == Reason.EXPIRED


@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_a_second_login_evicts_the_first(rig, town, caves, where):
    second = town if where == "here" else caves
    second.login("ann")
    assert rig.turn(second) + rig.turn(town) == [Evict("ann")]
    town.save(b"", {"ann": b"latest"}, leaving=["ann"])
    events = rig.turn(town) + rig.turn(second)
    assert [event.record for event in events if isinstance(event, Admitted)] == [b"latest"]
    assert [*town.players, *caves.players] == ["ann"]


def test_of_two_logins_at_once_the_later_stays(rig, town, caves):
    town.login("bob")
    rig.wires[town].before_next_write(lambda: rig.join(caves, "bob"))
    assert rig.turn(town) == []
    assert rig.turn(caves) == [Evict("bob")]
    caves.save(b"", {"bob": b"torch"}, leaving=["bob"])
    rig.turn(caves)
    assert rig.one(town, Admitted).record == b"torch"


def test_a_login_that_stalls_through_a_whole_visit_does_not_get_the_older_record(rig, town, caves):
    def leave(record):
        town.save(b"", {"ann": record}, leaving=["ann"])
        rig.turn(town)

    leave(b"sword")
    caves.login("ann")
    rig.wires[caves].before_next_write(lambda: (rig.join(town, "ann"), leave(b"empty hands")))
    assert rig.one(caves, Admitted).record == b"empty hands"


def test_a_recall_that_races_the_arrival_loses(rig, town, caves):
    caves.redeem(rig.depart(town, "ann", "caves"))
    town.cancel_transfer("ann")
    rig.wires[town].before_next_write(lambda: rig.one(caves, Admitted))
    assert rig.turn(town) == [Transferred("ann", "caves")]
    assert (town.players, caves.players) == (set(), {"ann"})


def test_a_login_can_go_home(rig, town, caves):
    town.save(b"", {"ann": b"sword"}, leaving=["ann"])
    rig.turn(town)
    caves.login("ann", entry="caves")
    town.redeem(rig.one(caves, Redirected).ticket)
    assert rig.one(town, Admitted).record == b"sword"


@pytest.mark.parametrize("survives", [True, False])
def test_a_login_after_an_outage_gives_its_home_time_to_renew(rig, town, caves, survives):
    town.save(b"", {"ann": b"sword"}, leaving=["ann"])
    rig.turn(town)
    rig.now += 100
    caves.login("ann", entry="caves")
    assert rig.turn(caves) == []
    if survives:
        rig.turn(town)
        assert rig.one(caves, Redirected).target == "town"
    else:
        rig.now += 2.5
        assert rig.one(caves, Admitted).record == b"sword"
        assert rig.turn(town) == []


def test_an_outage_longer_than_the_lease_loses_nothing(rig, town, caves):
    rig.freeze(town, "ann", "caves")
    rig.down, rig.now = True, rig.now + 3
    assert rig.turn(town) == [Refused("ann", "caves", Reason.UNAVAILABLE, b"sword")]
    town.transfer("ann", "caves")
    assert rig.turn(town) == [Refused("ann", "caves", Reason.UNAVAILABLE, None)]
    assert not town.database_up
    assert "switched off" in town.last_error
    last = town.save(b"later", {"ann": b"shield"})
    rig.down, rig.now = False, rig.now + 100
    standby = rig.db("town")
    assert rig.turn(standby) + rig.turn(standby) == []
    assert rig.turn(town) == [Saved(last)]
    rig.now += 6
    assert rig.turn(standby) == []
    assert town.database_up and town.epoch
    assert instances_stored.locate(rig.cluster, "ann").record == b"shield"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_login_that_was_given_up_holds_no_seat(rig, caves, fault):
    request = caves.login("bob")
    rig.wires[caves].fail_once(fault)
    rig.turn(caves)
    rig.down, rig.now = True, rig.now + 20
    assert rig.turn(caves) == [Denied(request, Reason.UNAVAILABLE)]
    rig.down = False
    rig.turn(caves)
    assert not any(rig.backend.apply(change) for change in rig.late)
    assert rig.join(caves, "cy")


@pytest.mark.parametrize("fault", FAULTS)
def test_messages_come_once_and_in_order(rig, town, caves, fault):
    sent = [bytes([0, number]) for number in range(5)]
    for payload in sent:
        assert town.send("caves", payload)
    for db in town, caves:
        rig.wires[db].fail_once(fault)
    events = [event for _ in range(5) for event in rig.turn(town) + rig.turn(caves)]
    assert not any(rig.backend.apply(change) for change in rig.late)
    assert events == [Message("town", payload) for payload in sent]


def test_messages_are_bounded(rig, town, caves, monkeypatch):
    monkeypatch.setattr(messages, "MOST_WAITING", 2)
    assert [town.send("caves", b"a") for _ in range(3)] == [True, True, False]
    assert rig.turn(town) == []
    town.send("caves", b"b")
    town.send("moon", b"c")
    assert rig.turn(town) == [
        Undelivered("caves", b"b", Reason.FULL),
        Undelivered("moon", b"c", Reason.UNKNOWN),
    ]


@pytest.mark.parametrize("discard", [False, True])
def test_an_ordered_instance_opens_and_closes(rig, town, discard):
    cluster = rig.cluster
    assert [cluster.open_instance("crypt", kind) for kind in ("dungeon", "dungeon", "x")] == [
        True,
        True,
        False,
    ]
    assert not cluster.open_instance("town", "dungeon")
    town.transfer("ann", "crypt")
    assert rig.turn(town) == []
    assert cluster.claim("a", ["arena"]) is None
    launch = cluster.claim("a", ["dungeon"])
    assert cluster.claim("b", ["dungeon"]) is None
    assert cluster.claim("a", ["dungeon"]) == launch
    crypt = rig.open("crypt", launch=launch)
    assert rig.turn(town) == [Cleared("ann", "crypt")]
    cluster.close_instance("crypt", discard=discard)
    assert rig.turn(crypt) == [CloseRequested()]
    crypt.save(b"bones", {})
    assert crypt.close()
    assert (
        instances_stored.launches(cluster),
        [each.name for each in instances_stored.instances(cluster)],
    ) == ([], ["town"])
    assert instances_stored.checkpoint(cluster, "crypt") == (None if discard else b"bones")


def test_a_fenced_instance_opens_and_closes_nothing(rig, town):
    rig.cluster.open_instance("crypt", "dungeon")
    rig.cluster.revoke("town")
    town.close_instance("crypt")
    town.open_instance("vault", "dungeon")
    assert rig.turn(town) == [LeaseLost()]
    assert [launch.name for launch in instances_stored.launches(rig.cluster)] == ["crypt"]


def test_closing_waits_out_an_outage(rig, town):
    town.open_instance("crypt", "dungeon")
    rig.turn(town)
    crypt = rig.open("crypt", launch=rig.cluster.claim("a", ["dungeon"]))
    rig.down = True
    town.close_instance("crypt")
    rig.turn(town)
    rig.down = False
    assert rig.turn(town) + rig.turn(crypt) == [CloseRequested()]


def test_an_order_passes_to_another_host(rig):
    rig.cluster.open_instance("crypt", "dungeon")
    slow = rig.cluster.claim("a", ["dungeon"])
    rig.now += 10
    rig.open("crypt", launch=rig.cluster.claim("b", ["dungeon"]))
    assert rig.turn(rig.db("crypt", launch=slow)) == [CloseRequested()]
    rig.now += 10
    assert rig.cluster.claim("c", ["dungeon"]) is None
    rig.now += 5
    assert rig.cluster.claim("c", ["dungeon"]).host == "c"


def test_games_are_apart(rig, town, store):
    with open_cluster(store, rig.game + ":seats") as other:
        assert (instances_stored.instances(other), instances_stored.locate(other, "ann")) == ([], None)


def test_another_format_is_refused(cluster, store):
    cluster.backend.apply(GuardedWrite(writes={("meta", "format"): b"2"}))
    with pytest.raises(CellEngineError, match='has format "2"'):
        open_cluster(store, cluster.game)
