"""Maps in a world: as prefabs, as tiles that systems read and change, and as pictures."""
