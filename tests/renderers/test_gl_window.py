"""A real window, on an X server of the test's own, driven and looked at from outside."""

import contextlib
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageGrab

# glfw reads the display once for each process, so the windows live in a child that runs what it is sent.
CHILD = """
import sys
import glfw
import cellengine
from cellengine import Color, DrawList
from cellengine import Assets
from cellengine.draw import View
from cellengine.draw.renderer import open_renderer
from cellengine.draw.window_config import WindowConfig

def start(title, window=True, **options):
    view = View(size=(120, 80), background=Color(0, 0, 255))
    return open_renderer("gl", view, Assets("."), window=window, config=WindowConfig(title), **options)

def frame(renderer, color="#ff0000"):
    keys = renderer.poll()
    sprites = DrawList()
    sprites.add_sprites(20, -10, width=10, height=6, color=color)
    renderer.render(sprites)
    renderer.present()
    return keys

for line in sys.stdin:
    print(eval(line), flush=True)
"""


@pytest.fixture(scope="module")
def display(x_server):
    return x_server("400x300")


class Desktop:
    def __init__(self, display, child):
        self.display, self.child = display, child

    def run(self, expression):
        print(expression, file=self.child.stdin, flush=True)
        answer = self.child.stdout.readline()
        assert answer, self.child.stderr.read()
        return answer.strip()

    def xdotool(self, *words):
        environment = os.environ | {"DISPLAY": self.display}
        return subprocess.check_output(["xdotool", *map(str, words)], env=environment, text=True, timeout=30)

    def window(self, title):
        return self.xdotool("search", "--sync", "--name", f"^{title}$").split()[0]

    def box(self, color):
        """The left, top, right and bottom of what has this colour on the screen."""
        rows, columns = np.nonzero((np.asarray(ImageGrab.grab(xdisplay=self.display)) == color).all(axis=-1))
        return (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if len(rows) else None

    def shows(self, expression, color, box):
        """Whether drawing frames brings that about; the X server takes its own time."""
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            self.run(expression)
            if self.box(color) == box:
                return True
        return False


@contextlib.contextmanager
def desktop_on(display, **environment):
    environment = os.environ | {"DISPLAY": display, "XDG_SESSION_TYPE": "x11"} | environment
    environment.pop("WAYLAND_DISPLAY", None)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", CHILD], env=environment, text=True, **pipes) as child:
        yield Desktop(display, child)


def test_a_window_shows_the_frame_follows_resizes_hears_keys_and_shuts_down(display):
    with desktop_on(display) as desktop:
        desktop.run("(a := start('first')).set_title('renamed')")
        window = desktop.window("renamed")
        desktop.xdotool("windowmove", window, 0, 0)
        for width, height in [(120, 80), (300, 200), (90, 50)]:
            desktop.xdotool("windowsize", window, width, height)
            x, y = width // 2, height // 2
            assert desktop.shows("frame(a)", (255, 0, 0), (x + 15, y - 13, x + 25, y - 7))
            assert desktop.shows("frame(a)", (0, 0, 255), (0, 0, width, height))
            assert desktop.run("a.pixels().shape") == f"({height}, {width}, 4)"
            assert desktop.run(f"a.pixels()[{y - 10}, {x + 20}].tolist()") == "[255, 0, 0, 255]"

        desktop.xdotool("windowfocus", "--sync", window, "key", "space", "p", "period", "Escape", "Left")
        assert desktop.run("glfw.wait_events_timeout(5), a.poll()") == str(
            (None, ["space", "p", "period", "escape", "left"])
        )
        assert desktop.run("a.poll(), a.closed") == "([], False)"
        # What a window manager's close button does; this X server has no window manager.
        assert (
            desktop.run("glfw.set_window_should_close(a._window._handle, True), a.closed") == "(None, True)"
        )
        assert desktop.run("a.close(), a.closed, a.poll()") == "(None, True, [])"
        assert desktop.shows("None", (0, 0, 255), None)
        assert desktop.child.communicate(timeout=30) == ("", "")
        assert desktop.child.returncode == 0


def test_two_windows_and_a_headless_renderer_share_a_process(display):
    with desktop_on(display) as desktop:
        desktop.run("(a := start('one')), (h := start('', window=False)), (b := start('two'))")
        desktop.xdotool("windowmove", desktop.window("one"), 0, 0)
        desktop.xdotool("windowmove", desktop.window("two"), 200, 100)
        frames = "frame(a), frame(h, '#ffff00'), frame(b, '#00ff00')"
        assert desktop.shows(frames, (255, 0, 0), (75, 27, 85, 33))
        assert desktop.shows(frames, (0, 255, 0), (275, 127, 285, 133))
        assert desktop.run("h.pixels()[30, 80].tolist()") == "[255, 255, 0, 255]"
        desktop.run("a.close(), h.close()")
        assert desktop.shows("frame(b, '#ffffff')", (255, 255, 255), (275, 127, 285, 133))
        desktop.run("b.close(), frame(c := start('again'))")
        assert desktop.run("c.pixels()[30, 80].tolist()") == "[255, 0, 0, 255]"
        assert desktop.child.communicate(timeout=30) == ("", "")


def test_a_games_title_icon_cursor_and_first_size(display, write_game):
    window = "{title: Höhle, icon: dot, cursor: dot, cursor_anchor: [1, 0.5]}"
    folder = write_game({"game.yaml": f"name: g\nview: {{size: [320, 240], scale: fit}}\nwindow: {window}"})
    (folder / "assets").mkdir()
    Image.new("RGB", (4, 4), "#010203").save(folder / "assets/dot.png")
    with desktop_on(display) as desktop:
        desktop.run("(made := []), (create := glfw.create_cursor)")
        desktop.run(
            "setattr(glfw, 'create_cursor', lambda *a: made.append((a[0].size, *a[1:])) or create(*a))"
        )
        desktop.run(f"(a := cellengine.load({str(folder)!r}).open_renderer(window=True))")
        window = desktop.window("H.+hle")
        xprop = ["xprop", "-display", display, "-id", window, "-f"]
        icon, title = (
            subprocess.check_output([*xprop, name, form, " $0+", name], timeout=30).decode()
            for form, name in (("32c", "_NET_WM_ICON"), ("8x", "_NET_WM_NAME"))
        )
        assert icon.split(" ", 1)[1] == ", ".join(map(str, [4, 4, *[0xFF010203] * 16]))
        assert title.split(" ", 1)[1] == ", ".join(map(hex, "Höhle".encode()))
        assert desktop.run("a.pixels().shape, made") == "((480, 640, 4), [((8, 8), 7, 4)])"
        desktop.xdotool("windowsize", "--sync", window, 320, 240)
        assert desktop.run("frame(a), frame(a), made[1:]") == "([], [], [((4, 4), 3, 2)])"
        mode = "glfw.get_input_mode(a._window._handle, glfw.CURSOR) == glfw.CURSOR_HIDDEN"
        assert desktop.run(f"a.set_cursor('hidden'), {mode}") == "(None, True)"
        assert desktop.run(f"a.set_cursor('hand'), {mode}") == "(None, False)"
        assert desktop.child.communicate(timeout=30) == ("", "")


def test_a_display_without_opengl_says_what_to_install(display):
    with desktop_on(display, MESA_GL_VERSION_OVERRIDE="2.1") as desktop:
        errors = desktop.child.communicate("start('old')\n", timeout=60)[1]
    assert "CellEngineError: a window with OpenGL 3.3 cannot be opened" in errors
    assert "libgl1-mesa-dri" in errors and "--headless" in errors


def test_full_screen_fills_the_display_and_goes_back(display):
    with desktop_on(display) as desktop:
        desktop.run("(a := start('full', fullscreen=True))")
        assert desktop.shows("frame(a)", (0, 0, 255), (0, 0, 400, 300))
        assert desktop.shows("frame(a)", (255, 0, 0), (215, 137, 225, 143))
        desktop.run("setattr(a, 'fullscreen', False)")
        desktop.xdotool("windowmove", desktop.window("full"), 30, 20)
        assert desktop.shows("frame(a)", (0, 0, 255), (30, 20, 150, 100))
        assert desktop.run("a.fullscreen, a.close()") == "(False, None)"
        assert desktop.child.communicate(timeout=30) == ("", "")


def test_vsync_is_asked_for_unless_it_is_turned_off(display):
    with desktop_on(display) as desktop:
        desktop.run("setattr(glfw, 'swap_interval', (asked := []).append)")
        assert desktop.run("start('on').close(), start('off', vsync=False).close(), asked").endswith(
            "[1, 0])"
        )


def test_a_dense_display_gets_more_pixels_for_the_same_picture(display):
    def set_resources(text):
        command = ["xprop", "-root", "-f", "RESOURCE_MANAGER", "8s", "-set", "RESOURCE_MANAGER", text]
        subprocess.run(command, env=os.environ | {"DISPLAY": display}, check=True, timeout=30)

    set_resources("Xft.dpi: 192")
    try:
        with desktop_on(display) as desktop:
            desktop.run("(a := start('dense'))")
            desktop.xdotool("windowmove", desktop.window("dense"), 0, 0)
            assert desktop.shows("frame(a)", (0, 0, 255), (0, 0, 240, 160))
            assert desktop.shows("frame(a)", (255, 0, 0), (150, 54, 170, 66))
    finally:
        set_resources("Xft.dpi: 96")
