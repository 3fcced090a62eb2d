"""The transform interpreter: ops with declared effects, handles, and scripts."""
