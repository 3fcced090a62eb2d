"""The syntax tree of a rule file: what was written, with no meaning given to it yet.

Words that are keywords only where they stand, such as `true`, `keep`, `constant` or
`Int`, arrive as plain names. The checker resolves them, so a user's name can shadow them.
"""

# ruff: noqa: F403
from regraft.dsl.syntax.tree.bodies import *
from regraft.dsl.syntax.tree.declarations import *
