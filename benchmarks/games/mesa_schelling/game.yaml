name: mesa_schelling
systems: [MoveHouse, Judge]
