"""The roguelike's pixel art and font, which make_art.py draws."""
