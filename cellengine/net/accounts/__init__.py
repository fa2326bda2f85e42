"""Who may log in under which name."""
