"""Applies the tick's hit, pickup and spawn events."""

from cellengine import System

from .effects import COOL, burst, play


class ApplyHits(System):
    def update(self):
        for hit in self.read("hit"):
            bullet, health = self.get_cell("bullet", hit.bullet), self.get_cell("health", hit.target)
            health.hp -= bullet.damage
            if health.flash == 0:
                if self.world.has(hit.target, "player"):
                    self.emit("play_sound", clip="sounds/hurt")
                    self.emit("shake", strength=4, seconds=0.2)
                else:
                    play(self, "sounds/hit", self.get_cell("transform", hit.target))
            health.flash = 5
            if health.hp <= 0:
                self.get_cell("collider", hit.target).mask = 0
            if enemy := self.get_cell("enemy", hit.target):
                velocity, knock = self.get_cell("velocity", hit.target), self.get_cell("velocity", hit.bullet)
                velocity.x += knock.x * 0.1
                velocity.y += knock.y * 0.1
                if health.hp <= 0:
                    enemy.state = "dying"
                elif bullet.stun:
                    enemy.state, enemy.stun = "stunned", bullet.stun


class ApplyPickups(System):
    resources = ["sparks"]

    def update(self, sparks):
        for pickup in self.read("pickup"):
            item = self.get_cell("item", pickup.item)
            health, player = self.get_cell("health", pickup.player), self.get_cell("player", pickup.player)
            if health.hp > 0:
                health.hp = min(health.hp + item.hp, health.most)
            player.energy = min(player.energy + item.energy, 100)
            burst(sparks, self.get_cell("transform", pickup.item), 40, COOL)
            self.emit("play_sound", clip="sounds/pickup", pitch=1 if item.hp else 1.5)
            self.despawn(pickup.item)


class ApplySpawns(System):
    def update(self):
        for spawn in self.read("spawn"):
            self.spawn(spawn.prefab, transform={"x": spawn.x, "y": spawn.y})
