cells:
  transform:
  particle_emitter:
    {prefab: spark, burst: 12, speed: 1.6, speed_spread: 1.2, life: 0.35, life_spread: 0.15,
     start_color: "#ffe890", end_color: "#e0402000", despawn: true}
