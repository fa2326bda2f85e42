name: old
start: level
systems: [Look, Movement]
