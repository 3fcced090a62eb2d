"""Keeping one object for each type, attribute, location and affine expression."""
