prefab: cloud
cells:
  shape: {radius: 70, color: "#4a5068"}
