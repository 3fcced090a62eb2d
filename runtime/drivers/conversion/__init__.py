"""Dialect conversion: legality, converted types, casts, and the two drivers' loops."""
