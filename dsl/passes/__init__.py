"""Analyses and reorderings of checked rules."""
