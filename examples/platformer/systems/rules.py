"""Levels, what the fox touches in them, and coming back after a fall."""

from cellengine import System


class Levels(System):
    resources = ["progress", "game_state", "input"]

    def start(self):
        self.begin(1)

    def update(self, progress, input):
        if input.restart_pressed or progress.at_goal:
            self.begin(progress.level + progress.at_goal)

    def begin(self, level):
        self.progress.at_goal = False
        if f"level_{level}" not in self.world.game.prefabs:
            self.game_state.next = "won"
            self.get_cell("sound", self.world.find("stage")).clip = ""
            self.get_cell("velocity", self.world.find("fox")).x = 0
            return
        self.world.switch_scene(f"level_{level}")
        _, _, columns, rows = self.world.tiles("ground").bounds
        camera = self.world.find("camera")
        self.add(camera, "camera", follow=self.world.find("ahead"), bounds=[0, 0, columns * 16, rows * 16])
        self.progress.level, self.progress.bottom = level, rows * 16
        if self.tick:
            self.emit("fade", direction="in")


class Touch(System):
    resources = ["progress"]

    def update(self, progress):
        for met in self.read("contact_enter"):
            if self.world.has(met.a, "hero"):
                self.touch(met.a, met.b, from_above=met.normal_y < -0.5)
            elif self.world.has(met.b, "hero"):
                self.touch(met.b, met.a, from_above=met.normal_y > 0.5)

    def touch(self, hero, thing, from_above):
        touchable, home = self.get_cell("touchable", thing), self.get_cell("home", hero)
        if not touchable:
            return
        place = self.get_cell("transform", thing)
        if touchable.kind == "coin":
            self.progress.coins += 1
            self.burst(thing, place, "#ffd84a", "sounds/coin")
        elif touchable.kind == "enemy" and from_above:
            self.get_cell("velocity", hero).y = -self.get_cell("hero", hero).jump_speed
            self.burst(thing, place, "#9a52c8", "sounds/stomp")
        elif touchable.kind == "checkpoint":
            if home.x != place.x:
                self.emit("play_sound", clip="sounds/checkpoint")
            home.x, home.y = place.x, place.y
            self.get_cell("animation", thing).clip = "checkpoint#up"
        elif touchable.kind == "goal":
            self.progress.at_goal = True
            self.emit("play_sound", clip="sounds/goal")
        else:
            home.hurt = True

    def burst(self, thing, place, color, clip):
        self.emit("play_sound", clip=clip)
        colors = {"start_color": color, "end_color": color}
        self.spawn("puff", transform={"x": place.x, "y": place.y}, particle_emitter=colors)
        self.despawn(thing)


class Rescue(System):
    cells = ["home", "transform", "velocity"]
    resources = ["progress"]

    def on_enter(self, home, transform):
        home.x, home.y = transform.x, transform.y

    def update(self, home, transform, velocity, progress):
        if home.hurt or transform.y > progress.bottom + 64:
            self.spawn("puff", transform={"x": transform.x, "y": transform.y})
            self.emit("play_sound", clip="sounds/hurt")
            self.emit("shake")
            transform.x, transform.y, home.hurt = home.x, home.y, False
            velocity.x = velocity.y = 0
            self.world.teleport(self.eid)
