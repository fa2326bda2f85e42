"""Agents without threads on a real store, with a clock that the test moves and a wire that it can break."""

from cellengine.hosting.database.backend import unavailable
from cellengine.hosting.database.client import DatabaseClient
from cellengine.hosting.database.cluster import Cluster
from cellengine.hosting.database.events import Admitted, Cleared, Departed, Opened
from cellengine.hosting.database.shared_state import Timing

TIMING = Timing(lease=10, ticket=10, patience=20)


class Wire:
    """A back end on the rig's clock. `fault(change)` may give "lost", "reply lost" or "late" for a write."""

    def __init__(self, rig):
        self.rig, self.backend, self.where = rig, rig.backend, rig.backend.where
        self.fault = lambda change: None

    def __getattr__(self, name):
        if self.rig.down:
            raise unavailable(self.where, "switched off")
        return getattr(self.backend, name)

    def read(self, keys):
        return self.rig.now, self.__getattr__("read")(keys)[1]

    def apply(self, change):
        fault = self.fault(change) if change.alters else None
        apply = self.__getattr__("apply")
        if fault == "late":
            self.rig.late.append(change)
        elif fault != "lost":
            applied = apply(change)
            if applied and change.alters:
                self.rig.after_write()
        if fault:
            raise unavailable(self.where, fault)
        return applied

    def before_next_write(self, action):
        def fault(change):
            self.fail_once(None)
            action()

        self.fault = fault

    def fail_once(self, fault):
        faults = iter([fault])
        self.fault = lambda change: next(faults, None)


class Rig:
    def __init__(self, cluster):
        self.backend, self.game = cluster.backend, cluster.game
        self.now, self.down, self.late, self.wires = 1000.0, False, [], {}
        self.cluster = Cluster(Wire(self), self.game)

    def after_write(self):
        pass

    def db(self, name, secret=None, **options):
        wire = Wire(self)
        cluster = Cluster(wire, self.game, secret)
        db = DatabaseClient(
            cluster, name, f"ws://{name}", timing=TIMING, clock=lambda: self.now, threaded=False, **options
        )
        self.wires[db] = wire
        return db

    def turn(self, db):
        """The events of a round of the worker between two ticks."""
        events = db.poll()
        db.pump()
        return events + db.poll()

    def one(self, db, kind):
        (event,) = [event for event in self.turn(db) if isinstance(event, kind)]
        return event

    def open(self, name, **options):
        db = self.db(name, **options)
        self.one(db, Opened)
        self.turn(db)
        return db

    def join(self, db, player):
        db.login(player)
        return self.one(db, Admitted)

    def freeze(self, db, player, target, note=""):
        db.transfer(player, target, note)
        self.one(db, Cleared)
        db.save(b"world", dict.fromkeys(db.players, b"sword"), departing=[player])

    def depart(self, db, player, target, note=""):
        self.freeze(db, player, target, note)
        return self.one(db, Departed).ticket
