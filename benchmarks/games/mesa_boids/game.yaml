name: mesa_boids
systems: [Flock]
