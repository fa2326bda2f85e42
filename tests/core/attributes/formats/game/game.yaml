name: siege
draw: []
start: level
input: {actions: {fire: space}}
systems: [{system: Waves, with: {pause: 0.05}}, Gun]
