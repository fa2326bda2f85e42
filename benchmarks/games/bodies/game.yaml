name: bodies
systems: [Forces, Movement, Collide]
