"""What cells and fields are, and which values fit them."""
