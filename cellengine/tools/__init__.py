"""The command line, and what helps to write a game."""
