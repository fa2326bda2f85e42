name: steering
tick_rate: 64
systems: [Steer]
