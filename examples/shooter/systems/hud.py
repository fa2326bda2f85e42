"""Draw systems: they read the world and add to the frame, and need no entities of their own."""

from cellengine import System, add_text

PANEL, TRACK, PALE, DIM = "#080a14f0", "#262d48", "#e8f0ff", "#8794bc"
CYAN, GREEN, GOLD, PINK = "#50e0ff", "#60f0a0", "#ffc850", "#ff4f8b"
TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT, MIDDLE = (0, 0), (1, 0), (0, 1), (0.5, 0.5)
CONTROLS = "WASD  move      Mouse or arrows  shoot      Q  weapon\nEsc  pause      F5  save      F9  load"
BANNERS = {
    "menu": ("HIVEBREAKER", CYAN, "Five hives have taken the station. Destroy them.", "start"),
    "paused": ("PAUSED", PALE, "Level {level}      Score {score}", "go on"),
    "level_complete": ("LEVEL COMPLETE", GREEN, "Score {score}. The next hives breed faster.", "go on"),
    "game_over": ("GAME OVER", PINK, "You scored {score}, and reached level {level}.", "try again"),
}


class Painter(System):
    """`screen` is the point of the window that x and y count from."""

    services = ["draw_list", "assets", "scene"]
    resources = ["mission", "game_state"]

    def box(self, screen, x, y, width, height, color, layer=10):
        self.draw_list.add_rectangles(
            x, y, width=width, height=height, color=color, anchor_x=0, anchor_y=0, screen=screen, layer=layer
        )

    def text(self, screen, x, y, value, color=PALE, **more):
        add_text(self.draw_list, self.assets, x, y, value=value, color=color, screen=screen, layer=11, **more)


class HiveBars(Painter):
    cells = ["hive", "health", "transform"]

    def update(self, hive, health, transform):
        x, y = transform.x - 32, transform.y - 60
        self.box(None, x, y, 64, 5, PANEL)
        self.box(None, x, y, 64 * max(health.hp, 0) / health.most, 5, PINK)


class Hud(Painter):
    cells = ["player", "health", "gun"]

    def update(self, player, health, gun):
        self.box(BOTTOM_LEFT, 12, -98, 256, 86, PANEL)
        self.bar(-86, "HULL", health.hp / health.most, GREEN if health.hp > 0.3 * health.most else PINK)
        self.bar(-66, "ENERGY", player.energy / 100, GOLD)
        for x, mode in (24, "blaster"), (103, "scatter"), (182, "lance"):
            paper, ink = (CYAN, PANEL) if mode == gun.mode else (TRACK, DIM)
            self.box(BOTTOM_LEFT, x, -45, 74, 22, paper)
            self.text(BOTTOM_LEFT, x + 37, -42, mode.upper(), ink, size=13, align="center")

        hives = len(self.world.query("hive"))
        self.box(TOP_LEFT, 12, 12, 150, 60, PANEL)
        self.text(TOP_LEFT, 24, 16, f"{self.mission.score:06}", size=26)
        self.text(TOP_LEFT, 24, 49, f"LEVEL {self.mission.level}     HIVES {hives}", DIM, size=13)
        self.radar()

    def bar(self, y, label, share, color):
        self.text(BOTTOM_LEFT, 24, y - 2, label, DIM, size=12)
        self.box(BOTTOM_LEFT, 80, y, 176, 11, TRACK)
        self.box(BOTTOM_LEFT, 80, y, 176 * max(share, 0), 11, color)

    def radar(self):
        """It has two pixels for a tile."""
        self.box(TOP_RIGHT, -144, 12, 132, 132, PANEL)
        rows, columns = (~self.world.grid.solid).nonzero()
        self.box(TOP_RIGHT, columns * 2 - 142, rows * 2 + 14, 2, 2, TRACK)
        for cell, size, color in ("enemy", 2, GOLD), ("hive", 7, PINK), ("player", 5, CYAN):
            at = self.world.query(cell, "transform").transform
            self.box(TOP_RIGHT, at.x / 16 - 142 - size / 2, at.y / 16 + 14 - size / 2, size, size, color)


class Banner(Painter):
    def update(self, mission, game_state):
        title, color, line, verb = BANNERS[game_state.current]
        line = line.format(level=mission.level, score=mission.score)
        self.box(MIDDLE, -270, -260, 540, 216, PANEL)
        self.box(MIDDLE, -270, -260, 540, 2, color)
        self.box(MIDDLE, -270, -46, 540, 2, color)
        self.text(MIDDLE, 0, -248, title, color, size=52, align="center")
        self.text(MIDDLE, 0, -180, line, size=17, align="center")
        self.text(MIDDLE, 0, -142, f"Press Enter to {verb}", GOLD, size=22, align="center")
        self.text(MIDDLE, 0, -97, CONTROLS, DIM, size=14, align="center")
