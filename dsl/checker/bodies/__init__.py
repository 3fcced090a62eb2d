"""The statements and expressions of a body."""
