"""The rule language: from the text of a rule file to checked rules.

Nothing here is public. `parser` makes a syntax `tree`, and `checker` makes a `model`.
"""

from regraft.dsl.checker.program import check

__all__ = ["check"]
