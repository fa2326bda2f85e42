"""Villagers walk the map's routes, and one of them keeps the lanterns lit."""

from math import hypot

from cellengine import System


def play(animation, tag):
    """Switches to another tag of the same atlas."""
    atlas, _, _ = animation.clip.partition("#")
    animation.clip = f"{atlas}#{tag}"


class Walk(System):
    """Heads for the next corner of the route, and chooses the clip that faces that way."""

    cells = ["walker", "transform", "animation"]
    compiled = False  # A route's points are a json field, which only Python can read.

    def update(self, walker, transform, animation):
        if walker.rest > 0:
            walker.rest -= self.dt
            return

        origin = self.get_cell("transform", walker.route)
        corners = self.get_cell("map_object", walker.route).points
        x, y = corners[walker.corner]
        dx, dy = origin.x + x - transform.x, origin.y + y - transform.y
        distance, step = hypot(dx, dy), walker.speed * self.dt
        if distance <= step:
            walker.corner = (walker.corner + 1) % len(corners)
            return

        transform.x += dx / distance * step
        transform.y += dy / distance * step
        # On the screen, x - y runs to the right and x + y downwards.
        transform.scale_x = 1 if dx - dy > 0 else -1
        play(animation, "front" if dx + dy > 0 else "back")


class Kindle(System):
    """A lamplighter stops at a lantern that is running low, and fills it."""

    cells = ["lamplighter", "walker", "transform", "animation"]
    oil: float = 30.0

    def update(self, lamplighter, walker, transform, animation):
        for entity in self.world.query("lantern", "transform"):
            lantern, at = self.get_cell("lantern", entity), self.get_cell("transform", entity)
            if (
                lantern.oil < self.oil / 2
                and hypot(at.x - transform.x, at.y - transform.y) < lamplighter.reach
            ):
                lantern.oil, walker.rest = self.oil, 0.8
                play(animation, "reach")


class Burn(System):
    cells = ["lantern", "animation"]

    def update(self, lantern, animation):
        lantern.oil = max(lantern.oil - self.dt, 0)
        animation.clip = "lantern#lit" if lantern.oil > 0 else "lantern#dark"


class Glow(System):
    """A lantern's light swells when it is lit, and shrinks away when it goes out."""

    cells = ["glow", "transform"]

    def update(self, glow, transform):
        lit = 1 if self.get_cell("lantern", glow.lantern).oil > 0 else 0
        glow.strength += (lit - glow.strength) * 4 * self.dt
        transform.scale_x = transform.scale_y = glow.strength


class Tally(System):
    cells = ["tally", "text"]

    def update(self, text):
        lit = [self.get_cell("lantern", entity).oil > 0 for entity in self.world.query("lantern")]
        text.value = f"{sum(lit)} of {len(lit)} lanterns lit"
