"""What build tools call: the hooks for hatch and textX, and writing outputs."""
