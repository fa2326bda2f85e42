"""What tick systems keep on `self`, as part of the world's state."""
