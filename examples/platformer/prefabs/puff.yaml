prefab: standard/burst
cells:
  particle_emitter: {prefab: speck, burst: 10, speed: 50, speed_spread: 25, life: 0.3, end_size: 0.2}
