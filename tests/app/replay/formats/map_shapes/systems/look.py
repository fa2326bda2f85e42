from cellengine import System


class Look(System):
    def update_all(self):
        seen = len(self.world.spatial.within(12, 8, 20))
        self.spawn(transform={"y": seen}, velocity={"x": 30}, collider={})
