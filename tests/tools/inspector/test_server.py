"""Who the server answers, and what bad requests and idle pages cost the game."""

import http.client
import json
import socket
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

import cellengine
from cellengine.tools.inspector import inspector, server


def get(run, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(run.url).netloc, timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()
    finally:
        connection.close()


def test_only_its_own_page_with_the_token_is_answered(start):
    run, other = start(), start()
    home, port = urlsplit(run.url).path, urlsplit(run.url).port
    assert urlsplit(run.url).hostname == "127.0.0.1"
    status, headers, body = get(run, home)
    assert status == 200 and b"<!doctype html>" in body
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert get(run, f"{home}main.js", Host=f"localhost:{port}")[0] == 200
    assert get(run, home[:-1])[1]["Location"] == home

    for path in ("/", "/main.js", "/socket", home[:-2] + "/", "/%ff/", urlsplit(other.url).path):
        status, _, body = get(run, path)
        assert status == 403 and home.strip("/").encode() not in body
    for host in ("game.example", f"localhost.example:{port}", f"127.0.0.1:{port}@game.example", ""):
        assert get(run, home, Host=host)[0] == 403
    for name in ("../gate.py", "..%2fgate.py", "missing.js"):
        assert get(run, home + name)[0] == 404
    assert get(run, home, Origin="http://game.example")[0] == 403
    for origin in (None, "null", "http://game.example", other.origin):
        with pytest.raises(InvalidStatus, match="403"):
            run.connect(origin=origin)


def test_bad_requests_are_refused_and_change_nothing(start):
    run = start()
    before, crate = run.world.hash(), run.world.find("crate")
    kit = {"entity": crate, "cell": "kit"}
    refused = [
        ("dance", {}, "not something that can be asked"),
        ("look", {"tree": {"count": 10**6}}, "tree.count"),
        ("look", {"selected": "1"}, "selected"),
        ("picture", {"width": 10**6, "height": 1}, "width"),
        ("picture", {"width": 9, "height": 9, "overlays": ["auras"]}, "auras"),
        ("command", {"do": "__class__"}, "not a command"),
        ("command", {"do": "scene", "name": "celar"}, "cellar"),
        ("command", {"do": "despawn", "entity": 999}, "not alive"),
        ("edit", {**kit, "field": "hq", "text": "1"}, "has no field"),
        ("edit", {**kit, "field": "slots", "box": 4, "text": "1"}, "no element 4"),
        ("edit", {**kit, "field": "wave", "text": "[1, 2]"}, "shape"),
        ("edit", {**kit, "field": "hp", "entity": 1, "text": "1"}, "no longer has"),
        ("edit", {"entity": 1, "cell": "node", "field": "parent", "text": str(crate)}, "own ancestor"),
    ]
    with run.client() as ask:
        for what, given, cause in refused:
            assert cause in ask(what, **given)["error"]
    for message, code in (("[", 1008), ('{"id": 1}', 1008), ("x" * (server.MOST_BYTES + 1), 1009)):
        with run.connect() as page, pytest.raises(ConnectionClosed) as closed:
            page.send(message)
            page.recv(60)
        assert closed.value.rcvd is None or closed.value.rcvd.code == code
    assert run.world.hash() == before and run.failure is None


def test_a_watched_game_ends_as_an_unwatched_one_does(start, yard, wait_for):
    run = start(paused=False)
    cart = run.world.find("cart")
    watched = {"entity": cart, "cell": "transform", "field": "x"}
    panels = ["entity", "resources", "systems", "events", "pools", "memory"]
    with run.client() as ask:
        wait_for(
            lambda: ask("look", selected=cart, watched=watched, panels=panels)["result"]["writes"]["known"]
        )
        seen = ask("look", panels=panels)["result"]
    assert (seen["events"][-1]["event"], seen["events"][-1]["items"]) == ("tugged", [{"by": 2}])
    assert [(row["name"], row["matches"]) for row in seen["systems"]["rows"][:2]] == [
        ("Push", 1),
        ("Pull", 1),
    ]
    run.end()
    alone = yard.new_world()
    alone.step(run.world.tick)
    assert alone.hash() == run.world.hash()


def test_dead_ids_are_dropped(start):
    run = start()
    crate = run.world.find("crate")
    with run.client() as ask:
        ask("command", do="despawn", entity=crate)
        seen = ask("look", selected=crate, tree={"expanded": [1, crate], "start": 50, "count": 10})["result"]
    assert (seen["selected"], seen["expanded"]) == (0, [1])
    assert [row["name"] for row in seen["tree"]["rows"]] == ["yard", "cart", "marker"]


def test_a_page_that_stops_reading_is_soon_not_served_and_holds_nothing_up(start, monkeypatch, wait_for):
    monkeypatch.setattr(inspector, "IDLE_SECONDS", 0.2)
    run = start(paused=False)
    controller, answered = run.inspector._bridge._controller, []
    timeline = controller.timeline
    # Replies so large that the system's buffers cannot hide that they are not read.
    monkeypatch.setattr(controller, "look", lambda look: answered.append(look) or "x" * 2**20)
    with run.connect(max_queue=1, close_timeout=0.1) as stalled:
        for number in range(200):
            stalled.send(json.dumps({"id": number, "ask": "look", "with": {}}))
        wait_for(lambda: len(answered) > 1)
        wait_for(lambda: not timeline.watching)
        tick = run.world.tick
        wait_for(lambda: run.world.tick > tick + 2)
        run.end()
    assert len(answered) < 100 and run.failure is None and run.loop.tools == []


def test_there_is_a_limit_to_pages(start, monkeypatch):
    monkeypatch.setattr(server, "MOST_PAGES", 1)
    run = start()
    with run.client() as ask:
        ask("look")
        with run.connect() as second, pytest.raises(ConnectionClosed, match="open already"):
            second.recv(60)


def test_a_port_that_cannot_be_had(yard):
    loop = cellengine.Loop(yard.new_world())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port, cause in ((taken.getsockname()[1], "cannot listen on port"), (70_000, "is not a port")):
            with pytest.raises(cellengine.CellEngineError, match=cause):
                cellengine.Inspector(loop, port=port)
    assert loop.tools == []
    with cellengine.Inspector(loop) as attached:
        assert repr(attached) == f"<Inspector of 'yard', on port {urlsplit(attached.url).port}>"
    attached.close()
    assert repr(attached) == "<Inspector of 'yard', closed>"
