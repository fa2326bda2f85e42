prefab: standard/burst
cells:
  particle_emitter:
    {prefab: spark, burst: 5, speed: 130, speed_spread: 90, life: 0.3, life_spread: 0.1,
     start_color: "#fff0a0", end_color: "#ff6030", start_size: 1.1, end_size: 0.1}
