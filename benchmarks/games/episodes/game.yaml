name: episodes
systems: [Populate, Movement]
