"""Definitions of ops, and how they are read from ODS and from xDSL's dialects."""
