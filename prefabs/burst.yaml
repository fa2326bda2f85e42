# One burst of particles, after which it despawns.
cells:
  transform:
  particle_emitter: {burst: 20, despawn: true}
