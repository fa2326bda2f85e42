children:
  - cells:
      plan: {building: cottage, title: Cottage, cost: [30, 12], wanted: 5, hint: A cottage brings five more settlers.}
  - cells:
      plan: {building: store, title: Store, cost: [16, 16], wanted: 2, hint: A store near trees or rocks makes for shorter trips.}
  - cells:
      plan: {building: windmill, title: Windmill, cost: [40, 60], wanted: 2, hint: "With each windmill, everybody carries one more."}
  - cells:
      plan: {building: wall, title: Wall, cost: [0, 4], size: 1, hint: "Drag to draw a wall, and watch them find a way round."}
