import pytest

RULES = """\
from regraft.runtime import Pattern, RuleSet

class DropCopy(Pattern):
    roots = ("t.copy",)

    def match_and_rewrite(self, root, rewriter):
        rewriter.replace(root, root.operands)
        return True

RULES = RuleSet([DropCopy])
GROUPS = {"Nothing": RuleSet([])}
"""
INPUT = """\
%0 = "t.source"() {name = "é"} : () -> i32
%1 = "t.copy"(%0) : (i32) -> i32
"t.sink"(%1) : (i32) -> ()
"""


@pytest.fixture
def project(workspace):
    """A workspace with rules.py, which drops the one `t.copy` of in.mlir."""
    workspace.write({"rules.py": RULES, "in.mlir": INPUT})
    return workspace
