from cellengine import System


class Fly(System):
    cells = ["pilot"]
    resources = ["input"]
    compiled = True

    def update(self, pilot, input):
        pilot.x += input.move_x
        pilot.y += input.move_y
        pilot.zoom += input.zoom
        if input.fire_pressed:
            pilot.shots += 1
            pilot.luck += self.random()
            pilot.aim_x, pilot.aim_y = input.pointer_x, input.pointer_y


class Shortcuts(System):
    resources = ["input"]

    def update(self, input):
        if input.quick_save_pressed:
            self.emit("loop_request", action="save")
        if input.quick_load_pressed:
            self.emit("loop_request", action="load")
        if input.leave_pressed:
            self.emit("loop_request", action="quit")
