name: mesa_wolves
systems: [Sheep, Wolves]
