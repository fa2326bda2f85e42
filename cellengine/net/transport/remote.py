"""Who is at the other end of a connection, as far as addresses and headers tell."""

import ipaddress
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from cellengine.core.errors import error, show
from cellengine.net.transport.keys import IN_PROCESS, address_at, address_of

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_HOME_PREFIX = 56
"""Bits. A household is usually given this much of IPv6, and can use any address in it."""
_PRIVATE = "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"


@dataclass(frozen=True)
class Remote:
    """The default is a client in this process."""

    network: str = IN_PROCESS
    """Its IPv4 address or IPv6 prefix."""
    limited: str = ""
    """The network that its seats, logins and rooms are counted against. Empty if they are not limited."""
    server_addresses: Collection[str] = (IN_PROCESS,)
    """Those that are known to lead here, and so cannot be another server's."""


class Proxies:
    """The machines whose X-Forwarded-For is believed."""

    def __init__(self, networks: Iterable[str]) -> None:
        self._networks = [ipaddress.ip_network(each, strict=False) for each in networks]

    def __contains__(self, host: str) -> bool:
        address = _parse(host)
        return address is not None and any(address in each for each in self._networks)

    def remote(self, peer: str, forwarded: Iterable[str], local: tuple[str, int], own: list[str]) -> Remote:
        """`local` is this end of the socket, and `own` are the addresses that the server was told it has."""
        hops = [hop for line in forwarded for hop in map(str.strip, line.split(",")) if hop]
        if not hops and peer not in self:
            own = [*own, address_at(*local), *[address_at("localhost", local[1])] * _is_loopback(local[0])]
        # Each proxy adds its caller at the end. What stands before the first unlisted one may be made up.
        while peer in self and hops and _parse(hops[-1]) is not None:
            peer = hops.pop()
        # An unlisted proxy on this machine is believed only where that takes an exemption away.
        counted = hops[-1] if hops and _is_loopback(peer) and _parse(hops[-1]) else peer
        # A listed proxy that adds no header speaks for all its players at once.
        exempt = _is_loopback(counted) or (counted in self and not hops)
        return Remote(network_of(peer), "" if exempt else network_of(counted), own)


def proxies_for(listed: Collection[str], tls: bool, advertise: str | None) -> Proxies:
    """A server that advertises TLS and has none is behind a proxy, which is on a private network."""
    behind_one = not tls and urlsplit(advertise or "").scheme == "wss"
    return Proxies(listed or (_PRIVATE if behind_one else ()))


def network_of(host: str) -> str:
    address = _parse(host)
    if isinstance(address, ipaddress.IPv6Address) and not address.is_loopback:
        return str(ipaddress.ip_network((int(address), _HOME_PREFIX), strict=False))
    return str(address or host)


def check_advertised(url: str) -> str:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("ws", "wss") and parts.hostname and parts.port != 0 and url.isprintable()
    except (ValueError, AttributeError):
        sound = False
    if not sound:
        raise error(
            f"{show(url)} is not an address to advertise", "Write ws://host:port, or wss://host:port."
        )
    return url


def may_open(origin: str, allowed: Collection[str], own: Collection[str]) -> bool:
    """Whether a page may connect: it is listed, or is at one of the server's `own` addresses.

    The Host header is no guide to those, as any site can point its name at the server.
    """
    if "*" in allowed or origin.lower() in allowed:
        return True
    try:
        scheme = urlsplit(origin).scheme
        address = address_of(origin.replace("http", "ws", 1))
    except ValueError:
        return False
    return scheme in ("http", "https") and any(address == each.partition("/")[0] for each in own)


def _parse(host: str) -> Address | None:
    """Some proxies add the port."""
    for text in host, host.rpartition(":")[0].strip("[]"):
        try:
            address = ipaddress.ip_address(text)
        except ValueError:
            continue
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _is_loopback(host: str) -> bool:
    address = _parse(host)
    return address is not None and address.is_loopback
