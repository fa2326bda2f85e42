prefab: standard/panel
cells:
  shape: {color: "#2a2140"}
