import pytest

from regraft.codegen import parse_rules
from regraft.runtime import apply_greedy, parse_ir, verify

HEADER = '%x, %y, %z = "t.args"() : () -> (i32, i32, i32)\n'


@pytest.fixture
def rewrites(assert_same_ir):
    """Asserts what rules make of some ops, which may use `%x`, `%y` and `%z: i32`.

    Without `after`, they must leave the ops alone.
    """

    def check(rules, before, after=None, **options):
        module = parse_ir(HEADER + before)
        result = apply_greedy(module, parse_rules(rules, **options))
        verify(module)
        assert_same_ir(module, HEADER + (before if after is None else after))
        return result

    return check
