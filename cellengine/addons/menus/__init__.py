"""Standard title, pause, options, controls, save and credits screens."""
