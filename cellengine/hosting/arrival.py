"""Where a player is sent in a transfer, and where their avatar is put on arrival."""

from dataclasses import dataclass
from urllib.parse import urlsplit

import orjson
import pydantic

from cellengine.addons.networking.plugin import net_config
from cellengine.core.errors import show
from cellengine.hosting.database.events import Departed, Redirected
from cellengine.hosting.log import log
from cellengine.hosting.options import EVERY_NETWORK
from cellengine.standard.api import World


@dataclass(frozen=True)
class Arrival:
    """What the source of a transfer tells the target. At a seam, `offset` converts source coordinates."""

    origin: str
    at: str = ""
    offset: tuple[float, float] | None = None

    def write(self) -> str:
        return orjson.dumps(self).decode()

    @property
    def for_client(self) -> dict[str, float | bool]:
        return {} if self.offset is None else {"seam": True, "dx": self.offset[0], "dy": self.offset[1]}


_NOTE = pydantic.TypeAdapter(Arrival)


def read_arrival(note: str, origin: str) -> Arrival:
    """Parse a transfer's note. If it is empty or damaged, return a plain arrival from `origin`."""
    try:
        return _NOTE.validate_json(note)
    except pydantic.ValidationError:
        return Arrival(origin)


def place(world: World, avatar: int, arrival: Arrival, default: str | None) -> None:
    """Position an avatar: by the seam's offset, or else at `arrival.at`, at `default`, or as its prefab."""
    if not world.has(avatar, "transform"):
        return
    transform = world.get(avatar, "transform")
    if arrival.offset is not None:
        transform.x += arrival.offset[0]
        transform.y += arrival.offset[1]
        return
    for name in filter(None, (arrival.at, default)):
        if (node := world.find(name)) is not None:
            transform.x, transform.y, transform.z = world.world_position(node)
            return
        log.warning("%s has no node %s for a player to arrive at.", world.game.config.variant, show(name))
    net = net_config(world.game)
    if net.session.avatar is not None:
        given = world.game.prefabs[net.session.avatar].nodes[0].get("transform", {})
        transform.x, transform.y, transform.z = (given.get(axis, 0) for axis in "xyz")


def destination_of(event: Departed | Redirected) -> dict[str, str]:
    """The fields of a redirect. The address is empty, meaning the same one, for a host on every network."""
    address = "" if urlsplit(event.address).hostname in EVERY_NETWORK else event.address
    return {"instance": event.target, "address": address, "ticket": event.ticket}
