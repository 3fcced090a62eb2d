"""regraft."""
