prefab: standard/burst
cells:
  particle_emitter:
    {prefab: ember, burst: 90, radius: 20, speed: 230, speed_spread: 210, life: 0.9, life_spread: 0.3,
     start_color: "#ff9038", end_color: "#ff2050", start_size: 2.2, end_size: 0.1}
