cells: {wolf: {}, transform: {}, animal: {fertility: 0.2, meal: 13}, collider: {radius: 0, layer: 2}}
