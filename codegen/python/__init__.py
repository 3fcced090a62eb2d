"""From checked rules to the text of a Python module."""
