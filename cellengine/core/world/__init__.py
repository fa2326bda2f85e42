"""The World, which is what a game's code talks to, and the code that builds one."""
