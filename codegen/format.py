"""The format number of generated modules."""

FORMAT = 2
"""The format that this release writes, and the newest that it can run."""
