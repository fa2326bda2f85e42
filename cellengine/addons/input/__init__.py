"""From keys, mouse and gamepads to commands, and from commands to the `input` resource."""
