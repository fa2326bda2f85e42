"""The player's settings, which are kept in their own folder and outside every save."""
