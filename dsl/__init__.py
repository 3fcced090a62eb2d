"""The rule language: from the text of a rule file to checked rules.

Nothing here is public. `syntax` makes a tree of the text, and `checker` a `model`.
"""

from regraft.dsl.checker.program import check

__all__ = ["check"]
