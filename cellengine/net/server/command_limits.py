"""How often a client may send each command, and how much text one may hold."""

import math
from collections.abc import Mapping
from typing import Any

from cellengine.core.errors import show
from cellengine.net.log import log
from cellengine.net.protocol.schema import Schema
from cellengine.net.server.session import Session
from cellengine.net.transport.link import BURST_SECONDS, TokenBucket

_BYTES_FOR_ONE = 64
"""Games often relay a command to every player, so by default each this many bytes count as one command."""
_LEAST_RATE = 30


class CommandLimits:
    def __init__(self, schema: Schema, tick_rate: float) -> None:
        self._schema, limits = schema, schema.options.limits
        self._rate = limits.command_rate or max(tick_rate, _LEAST_RATE)
        self._messages = limits.messages_a_second(tick_rate) * BURST_SECONDS
        self._logged: set[tuple[str, str]] = set()

    def allow(self, session: Session, name: str, values: Mapping[str, Any], size: int, now: float) -> bool:
        if (fault := self._schema.text_fault(name, values)) is not None:
            return self._refuse(session, name, "text_length", fault)
        own = self._schema.options.commands[name].rate
        if name not in session.buckets:
            # Allow a large burst: ordering many units sends many small commands at once.
            deep = not (own or self._schema.options.limits.command_rate or self._schema.text_fields(name))
            session.buckets[name] = TokenBucket(own or self._rate, now, self._messages if deep else None)
        if session.buckets[name].spend(now, 1 if own else max(math.ceil(size / _BYTES_FOR_ONE), 1)):
            return True
        return self._refuse(session, name, "rate", "it came too often")

    def _refuse(self, session: Session, name: str, key: str, cause: str) -> bool:
        """Log each cause only once, so that a client cannot fill the log. Returns False."""
        if (name, key) not in self._logged:
            self._logged.add((name, key))
            log.warning(
                "A %s from client %d was thrown away: %s. To allow more, set net.commands.%s.%s.",
                *(show(name), session.seat.client, cause, name, key),
            )
        return False
