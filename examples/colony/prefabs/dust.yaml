prefab: standard/burst
cells:
  particle_emitter:
    {prefab: puff, burst: 18, radius: 0.8, speed: 1.6, speed_spread: 0.6, life: 0.7, start_color: "#fff4e0",
     end_color: "#fff4e040", end_size: 0.3}
