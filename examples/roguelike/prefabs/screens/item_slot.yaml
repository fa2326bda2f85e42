cells:
  slot:
    texture: "{item.icon}"
    tooltip: "{item and tr('about', name=item.name, kind=item.kind, attack=item.attack, defense=item.defense, power=item.power)}"
