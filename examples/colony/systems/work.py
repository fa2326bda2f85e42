"""Workers find their way, gather, haul and build. Goods only ever move, so their sum never changes."""

import numpy as np

from cellengine import NO_ENTITY, System

from .land import BUILDERS, CREWS, tiles_under

WOOD, STONE = 0, 1


class Route(System):
    """Points each walker at the nearest place that suits it. A few flow fields serve any number of them."""

    cells = ["worker", "transform"]

    def __init__(self):
        self.places = self.world.query("footprint", "transform", "inventory", optional=["site", "deposit"])

    def errands(self, crews, fetching, hauling):
        """Pairs of masks: some of the workers, and the places that they may go to."""
        places, has = self.places, self.world.has
        goods, cost, share = map(np.array, (places.inventory.goods, places.site.cost, places.deposit.share))
        deposits, stores = has(places.ids, "deposit"), has(places.ids, "store") & ~has(places.ids, "site")
        yield hauling & (crews >= BUILDERS), stores
        for good in WOOD, STONE:
            wanting, stocked = goods[:, good] < cost[:, good], goods[:, good] > 0
            yield hauling & (crews == good), wanting if wanting.any() else stores
            yield fetching & (crews == good), stocked & (deposits | stores & wanting.any())
            for crew in range(BUILDERS + good, CREWS, 2):
                yield fetching & (crews == crew), stocked & deposits & (share == crew // 2)

    def update_all(self, worker, transform):
        places = self.places
        goal_x, goal_y = tiles_under(places.transform.x, places.transform.y, places.footprint.size)
        x, y, crews, fetching = transform.x, transform.y, np.array(worker.crew), worker.task == "fetch"
        errands = list(self.errands(crews, fetching, worker.task == "haul"))
        # A heading stays good for a few steps, so each tick sees to a third of the errands.
        for walkers, suitable in errands[self.tick % 3 :: 3]:
            (rows,) = walkers.nonzero()
            field = self.world.grid.flow(goal_x[suitable].ravel(), goal_y[suitable].ravel())
            at = x[rows], y[rows]
            worker.heading_x[rows], worker.heading_y[rows] = field.direction(*at)
            nearest = field.goal(*at) // 4  # Each place has four tiles. With no way to any, it is -1.
            worker.goal[rows] = np.append(places.ids[suitable], NO_ENTITY)[nearest]
            if len(idle := rows[(nearest < 0) & fetching[rows]]):
                worker.crew[idle] = (crews[idle] + 1) % CREWS


def hand_over(giver, taker, good, most):
    amount = min(giver.goods[good], most)
    giver.goods[good] -= amount
    taker.goods[good] += amount


class Work(System):
    """Fetch, gather, haul, unload, and round again. A worker sees what those before it took or brought."""

    cells = ["worker", "inventory", "transform", "velocity"]
    resources = ["colony"]
    compiled = True

    def update(self, worker, inventory, transform, velocity):
        velocity.x = velocity.y = 0
        if not self.world.alive(worker.goal):  # Its job is done, or others felled its tree. Route is next.
            worker.task = "haul" if sum(inventory.goods) else "fetch"
        elif worker.task in ("gather", "unload"):
            worker.busy -= self.dt
            if worker.busy <= 0:
                self.finish(worker, inventory, worker.crew % 2)
                if self.tick >= self.colony.quiet_until:
                    self.colony.quiet_until = self.tick + 9
                    clip = "sounds/stone" if worker.crew % 2 else "sounds/wood"
                    self.emit("play_sound", clip=clip, x=transform.x, y=transform.y, variation=0.15, range=1)
        elif self.touches(transform, worker.goal):
            worker.task = "gather" if worker.task == "fetch" else "unload"
            at_store = self.world.has(worker.goal, "store") and not self.world.has(worker.goal, "site")
            worker.busy = 0.3 if at_store else 1.5 + self.random()
        else:
            if self.random() < self.dt:
                worker.veer = (self.random() - 0.5) * 1.6
            x, y = worker.heading_x * worker.pace, worker.heading_y * worker.pace
            velocity.x, velocity.y = x - y * worker.veer, y + x * worker.veer

    def touches(self, here, place):
        there, reach = self.get_cell("transform", place), self.get_cell("footprint", place).size / 2 + 0.35
        return abs(there.x - here.x) < reach and abs(there.y - here.y) < reach

    def finish(self, worker, inventory, good):
        there, site = self.get_cell("inventory", worker.goal), self.get_cell("site", worker.goal)
        if worker.task == "gather":
            hand_over(there, inventory, good, self.colony.load)
        elif site is not None:
            hand_over(inventory, there, good, site.cost[good] - there.goods[good])
        elif self.world.has(worker.goal, "store"):
            hand_over(inventory, there, good, inventory.goods[good])
        worker.task = "haul" if inventory.goods[good] else "fetch"
        worker.goal = NO_ENTITY


class Raise(System):
    """A site grows with what is brought to it, and then becomes its building."""

    cells = ["site", "inventory", "benefit", "footprint", "transform", "animation"]
    resources = ["colony"]
    compiled = True

    def update(self, site, inventory, benefit, footprint, transform, animation):
        brought, cost = sum(inventory.goods), sum(site.cost)
        if brought < cost:
            animation.clip = f"site_{footprint.size}#{3 * brought // cost}"
            return
        self.colony.built_in += inventory.goods
        inventory.goods = 0
        self.colony.arriving += benefit.settlers
        self.colony.load += benefit.load
        animation.clip = site.clip
        self.spawn("dust", transform={"x": transform.x, "y": transform.y})
        self.emit("play_sound", clip="sounds/built", x=transform.x, y=transform.y)
        self.remove("site")


class Dress(System):
    """Chooses the clip that shows what a worker is doing, and which way it faces."""

    cells = ["worker", "velocity", "transform", "animation"]
    compiled = True

    def update(self, worker, velocity, transform, animation):
        # On the screen, x - y runs to the right and x + y downwards.
        right, down = velocity.x - velocity.y, velocity.x + velocity.y
        if abs(right) > 0.5:
            transform.scale_x = 1 if right > 0 else -1
        if worker.task in ("gather", "unload"):
            pose = "work"
        else:
            side = "back" if down < -0.5 else "front"
            pose = f"laden_{side}" if worker.task == "haul" else side
        animation.clip = f"worker_{worker.crew % 4}#{pose}"
