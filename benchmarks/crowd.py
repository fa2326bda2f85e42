"""A server with 10,000 entities holds 200 clients on loopback WebSockets, at 20 Hz for a minute.

The clients are in another process. One is a whole `Client`, whose replica is checked. The rest read every
packet's header, answer it and send input at every tick, but keep no replica: 200 of those would take the
cores that the server is being measured on.
"""

import asyncio
import contextlib
import math
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

import numpy as np
import psutil
from websockets.asyncio.client import connect as open_socket
from websockets.exceptions import ConnectionClosedOK

import cellengine
from benchmarks.harness import GAMES, Row, Timed, race, require, within
from cellengine.addons.input.own_input import InputFrame
from cellengine.hosting import checkpoint
from cellengine.net import Server, connect
from cellengine.net.protocol.framing import varint
from cellengine.net.protocol.messages import GOODBYE, SEEN, Hello
from cellengine.net.protocol.packet import read_packet
from cellengine.net.protocol.schema import Schema

CLIENTS, ENTITIES, FIELD, VIEW, RATE = 200, 10_000, 4000, 283, 20
PATIENCE = 120


async def _walk(url: str, schema: Schema, logins: asyncio.Semaphore, heading: float) -> dict[int, int]:
    """Play until the server says goodbye, and return the size of each tick's packet."""
    async with logins:
        opened = await open_socket(url, compression=None, proxy=None, max_size=None)
        await opened.send(Hello(schema.hash).write())
        await opened.recv()
    tick, sizes = 0, {}
    while (message := await opened.recv(decode=False))[0] != GOODBYE:
        tick, heading = read_packet(message, tick).tick, heading + 0.05
        sizes[tick] = len(message)
        move = cellengine.Command("move", (math.cos(heading), math.sin(heading)))
        # The server may have closed while its last packets are still to be read.
        with contextlib.suppress(ConnectionClosedOK):
            await opened.send(schema.write_input(InputFrame(tick + 2, tick - 2, (move,)), int))
            if tick % 4 == 0:
                await opened.send(varint(SEEN) + varint(tick))
    return sizes


def _clients(url: str) -> tuple[list[dict[int, int]], list[float]]:
    """The packets that each lean client got, and each x in the whole client's replica at the end."""
    game = cellengine.load(GAMES / "crowd")
    whole, schema = connect(game, url, "whole", timeout=PATIENCE), Schema(game)

    async def crowd() -> list[dict[int, int]]:
        logins = asyncio.Semaphore(16)
        walking = asyncio.gather(*(_walk(url, schema, logins, each) for each in range(CLIENTS - 1)))
        while whole.connected and not (walking.done() and walking.exception()):
            whole.poll()
            await asyncio.sleep(1 / RATE)
        return await walking

    return asyncio.run(crowd()), sorted(whole.world.query("transform").transform.x.tolist())


def _fill(server: Server, playing: Future[Any]) -> None:
    """Run until everybody is in, and spread them over the field."""
    deadline = time.perf_counter() + PATIENCE
    while len(server.clients) < CLIENTS:
        if playing.done():
            playing.result()
        require(time.perf_counter() < deadline, "every client joined")
        server.run(2)
    avatars = server.world.query("transform", "net_avatar").transform
    avatars.x, avatars.y = np.random.default_rng(2).uniform(VIEW, FIELD - VIEW, (2, CLIENTS))
    server.run(2 * RATE)


def _checkpoint(server: Server) -> list[Row]:
    """What an instance would spend on a checkpoint of this world and its players, apart from storing it."""
    world, avatars = server.world, {str(each.id): each.avatar for each in server.clients.values()}

    def take() -> list[bytes]:
        return [checkpoint.capture(world), *checkpoint.records_of(world, avatars).values()]

    name, (whole, *records) = f"a checkpoint with {len(avatars)} players", take()
    ours, bare = race(Timed(take), Timed(lambda: checkpoint.capture(world)))
    size = len(whole) + sum(map(len, records))
    return [
        Row(name, ours, bare, "the world without their records", "ms"),
        Row(name, size / 1000, len(whole) / 1000, "the world without their records", "kB"),
    ]


def rows(seconds: float = 60) -> Iterator[Row]:
    process, world = psutil.Process(), cellengine.load(GAMES / "crowd").new_world()
    x, y = np.random.default_rng(1).uniform(0, FIELD, (2, ENTITIES))
    world.add(world.spawn_many("walker", ENTITIES, transform={"x": x, "y": y})[::10], "restless")
    times: list[float] = []

    class TimedServer(Server):
        def step(self, ticks: int = 1) -> None:
            began = time.perf_counter()
            super().step(ticks)
            times.append((time.perf_counter() - began) * 1000)

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with TimedServer(world) as server:
            playing = pool.submit(_clients, server.listen())
            _fill(server, playing)
            times.clear()
            avatars = world.query("transform", "net_avatar").transform
            first, started_at = world.tick + 1, avatars.x.copy()
            memory, cpu, began = process.memory_info().rss, time.process_time(), time.perf_counter()
            server.run(round(seconds * RATE))
            cpu, took = time.process_time() - cpu, time.perf_counter() - began
            memory_after, walked = process.memory_info().rss, np.count_nonzero(avatars.x != started_at)
            held = sum(each.connected for each in server.clients.values())
            whole = next(each.id for each in server.clients.values() if each.name == "whole")
            everybody = world.query("transform")
            truth = sorted(everybody.transform.x[server.net_id(whole, everybody.ids) != 0].tolist())
            checkpoints = _checkpoint(server)
        packets, replica = playing.result(PATIENCE)
    ticks = range(first, world.tick + 1)
    require(held == CLIENTS, "every client stayed")
    require(walked == CLIENTS - 1, "every lean client's input moved its avatar")
    require(all(tick in sizes for sizes in packets for tick in ticks), "every client got every packet")
    require(len(truth) > 100 and replica == truth, "the replica is the server's view")
    period, budget, name = 1000 / RATE, f"a tick at {RATE} Hz", f"a server's step with {CLIENTS} sockets"
    for label, share in (("median", 50), ("95th percentile", 95), ("99th percentile", 99)):
        yield within(f"{name}, {label}", float(np.percentile(times, share)), period, budget, 1)
    yield Row(f"{name}, slowest", max(times), period, budget, "ms")
    yield within("its CPU time a tick, sockets included", cpu * 1000 / len(ticks), period, budget, 1)
    yield within(f"the time for {len(ticks):,} ticks", took, seconds, "real time", 1.02, "s")
    yield within("its memory at the end", memory_after / 1e6, memory / 1e6, "at the start", 1.1, "MB")
    rates = [sum(sizes[tick] for tick in ticks) / seconds / 1000 for sizes in packets]
    yield Row("sent to a client, mean", float(np.mean(rates)), max(rates), "the busiest client", "kB/s")
    yield from checkpoints
