"""Dialect conversion: legality, and the loops of the rollback and one-shot drivers."""
