"""The contract through which every feature attaches, and the loading of plugins' and games' code."""
