"""The back end for several machines: hashes, streams and Lua scripts on a Redis or Valkey server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from cellengine.core.errors import error
from cellengine.hosting.database.backend import GuardedWrite, Key, unavailable

_SCHEMES = {"redis": "redis", "rediss": "rediss", "valkey": "redis", "valkeys": "rediss", "unix": "unix"}
_TIMEOUT_SECONDS = 2.0
_PATIENT_SECONDS = 300.0
"""The timeout for calls that read or write every player at once."""
_SETTINGS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}

# One key and three arguments a step. Guards come first, since Redis never rolls a script back.
_APPLY = """
for i, key in ipairs(KEYS) do
  local step, a, b = ARGV[3 * i - 2], ARGV[3 * i - 1], ARGV[3 * i]
  if step == 'is' then
    if redis.call('HGET', key, a) ~= b then return 0 end
  elseif step == 'absent' then
    if redis.call('HEXISTS', key, a) == 1 then return 0 end
  elseif step == 'HLEN' or step == 'XLEN' then
    if redis.call(step, key) > tonumber(a) then return 0 end
  elseif step == 'HSET' then redis.call(step, key, a, b)
  elseif step == 'XADD' then redis.call(step, key, '*', 'entry', a)
  elseif step == 'DEL' then redis.call(step, key)
  else redis.call(step, key, a) end
end
return 1
"""

# KEYS alternates old and new names. Nothing moves if another server has renamed them first.
_RENAME = """
for i = 1, #KEYS, 2 do
  if redis.call('EXISTS', KEYS[i]) == 0 then return end
end
for i = 1, #KEYS, 2 do redis.call('RENAME', KEYS[i], KEYS[i + 1]) end
"""


class RedisBackend:
    def __init__(self, url: str, game: str, *, patient: bool = False) -> None:
        url, self.where = _parse(url)
        try:
            import redis
            from redis.backoff import NoBackoff
            from redis.retry import Retry
        except ImportError:
            raise error(
                "a cluster on Redis needs the redis package",
                'Install the extra "cluster": pip install "cellengine[cluster]".',
            ) from None
        self._errors = redis.exceptions
        self._prefix = _prefix_of(game)
        try:
            # No retries here: the worker retries, and must notice an outage at once to refuse transfers.
            self._client: Any = redis.Redis.from_url(
                url,
                socket_timeout=_PATIENT_SECONDS if patient else _TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
                **_tls_options(url),
            )
            self._client.connection_pool.make_connection()
        except (ValueError, TypeError, redis.RedisError):
            raise error(f"the options in the URL of {self.where} are not the redis package's") from None
        self._apply: Any = self._client.register_script(_APPLY)
        try:
            self.risk = self._check_settings()
        except BaseException:
            self.close()
            raise

    def _check_settings(self) -> str:
        with self._reaching():
            try:
                self._client.ping()
            except self._errors.AuthenticationError:
                raise error(
                    f"the database at {self.where} refused the login",
                    "Give it in the URL: redis://USER:PASSWORD@HOST.",
                ) from None
            try:
                found = {name: self._client.config_get(name).get(name) for name in _SETTINGS}
            except self._errors.ResponseError:
                found, cause = {}, "does not show its settings"
            else:
                cause = "can lose or duplicate players in a crash"
        if lacking := [f"{name} {value}" for name, value in _SETTINGS.items() if found.get(name) != value]:
            return f"the database at {self.where} {cause}. It needs: {', '.join(lacking)}."
        return ""

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (self._errors.RedisError, OSError) as failure:
            raise unavailable(self.where, failure) from None

    def read(self, keys: Sequence[Key]) -> tuple[float, list[bytes | None]]:
        with self._reaching():
            batch = self._client.pipeline(transaction=True).time()
            for table, name in keys:
                batch.hget(self._prefix + table, name)
            (seconds, microseconds), *values = batch.execute()
        return seconds + microseconds / 1e6, values

    def scan(self, table: str) -> dict[str, bytes]:
        return self.scan_many([table])[table]

    def scan_many(self, tables: Sequence[str]) -> dict[str, dict[str, bytes]]:
        with self._reaching():
            batch = self._client.pipeline(transaction=True)
            for table in tables:
                batch.hgetall(self._prefix + table)
            found = zip(tables, batch.execute(), strict=True)
        return {table: {name.decode(): value for name, value in rows.items()} for table, rows in found}

    def tables(self) -> list[str]:
        with self._reaching():
            keys = set(self._client.scan_iter(f"{self._prefix}*", count=1000, _type="hash"))
        return [key.decode().removeprefix(self._prefix) for key in keys]

    def names(self, table: str) -> list[str]:
        with self._reaching():
            return [name.decode() for name in self._client.hkeys(self._prefix + table)]

    def table_size(self, table: str) -> int:
        with self._reaching():
            return int(self._client.hlen(self._prefix + table))

    def queue_size(self, queue: str) -> int:
        with self._reaching():
            return int(self._client.xlen(self._prefix + queue))

    def entries(self, queue: str, most: int) -> list[tuple[str, bytes]]:
        with self._reaching():
            found = self._client.xrange(self._prefix + queue, count=most)
        return [(number.decode(), fields[b"entry"]) for number, fields in found]

    def apply(self, change: GuardedWrite) -> bool:
        steps: list[tuple[str, str, str | int | bytes, bytes]] = []
        for (table, name), value in change.expected.items():
            steps.append((table, "absent" if value is None else "is", name, value or b""))
        steps += [(table, "HLEN", most, b"") for table, most in change.table_limits.items()]
        steps += [(queue, "XLEN", most, b"") for queue, most in change.queue_limits.items()]
        for (table, name), value in change.writes.items():
            steps.append((table, "HDEL" if value is None else "HSET", name, value or b""))
        steps += [(queue, "XADD", entry, b"") for queue, entry in change.appends]
        steps += [(queue, "XDEL", number, b"") for queue, number in change.removals]
        steps += [(queue, "DEL", "", b"") for queue in change.dropped_queues]
        keys = [self._prefix + step[0] for step in steps]
        with self._reaching():
            return bool(self._apply(keys, [each for _, step, a, b in steps for each in (step, a, b)]))

    def rename_game(self, name: str) -> None:
        old, new = self._prefix.encode(), _prefix_of(name).encode()
        with self._reaching():
            keys = set(self._client.scan_iter(old + b"*", count=1000))
            pairs = [each for key in keys for each in (key, new + key.removeprefix(old))]
            self._client.eval(_RENAME, len(pairs), *pairs)
        self._prefix = new.decode()

    def close(self) -> None:
        self._client.close()


def _prefix_of(game: str) -> str:
    return f"cellengine:{quote(game, safe='')}:"


def _tls_options(url: str) -> dict[str, bool]:
    """Turn on host name checks, which the redis package leaves off before version 6."""
    parts = urlsplit(url)
    verifies = parts.scheme == "rediss" and parse_qs(parts.query).get("ssl_cert_reqs") != ["none"]
    return {"ssl_check_hostname": True} if verifies else {}


def _parse(url: str) -> tuple[str, str]:
    """Return the URL for the redis package, and a form without the password. No error quotes the URL."""
    scheme, _, rest = url.partition("://")
    if scheme.lower() not in _SCHEMES:
        raise error(
            "the cluster's URL has an unknown scheme",
            f"Start it with one of: {', '.join(name + '://' for name in _SCHEMES)}, or name a file.",
        )
    url = f"{_SCHEMES[scheme.lower()]}://{rest}"
    try:
        parts = urlsplit(url)
        # An @ beyond the host means that a / ? or # in the password has cut it short.
        sound = parts.port != 0 and url.count("@") == parts.netloc.count("@") and not parts.fragment
        # The client would take a missing host for localhost, and a mistyped database for number 0.
        sound &= bool(parts.path) if parts.scheme == "unix" else bool(parts.hostname)
        sound &= parts.scheme == "unix" or (parts.path[1:] or "0").isdecimal()
    except ValueError:
        sound = False
    if not sound:
        raise error(
            "the cluster's URL is malformed",
            "Write redis://USER:PASSWORD@HOST:PORT/NUMBER, and percent-encode the password.",
        )
    return url, f"{scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
