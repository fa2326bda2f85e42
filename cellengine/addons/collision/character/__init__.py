"""The character mover: the steps that the solver takes for a body with `character_mover`."""
