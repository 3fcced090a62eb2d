"""The drivers, which decide what rule is tried on what op, and when to stop."""
