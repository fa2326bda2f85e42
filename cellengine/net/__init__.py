"""Networked games: a `Server` ticks the world, and each `Client` holds a replica of its view."""

from cellengine.net.client.client import Client, connect
from cellengine.net.server.server import Server
from cellengine.net.server.session import Player

__all__ = ["Client", "Player", "Server", "connect"]
