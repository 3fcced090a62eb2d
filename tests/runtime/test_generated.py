"""The helpers that generated modules import."""

import pytest

from regraft.runtime import generated, parse_ir

# Modules of earlier releases import these, so the list may only grow.
STABLE = (
    "Folded Native Shortlist Undefined both_orders define further join join_text "
    "locate only ops_in segment_sizes split those_present users"
)


def test_no_name_is_lost():
    assert [name for name in STABLE.split() if not hasattr(generated, name)] == []


@pytest.mark.parametrize(
    ("sizes", "arities", "expected"),
    [
        ("array<i32: 1, 0, 3>", "1?*", [[0], [], [1, 2, 3]]),
        ("array<i32: 1, 2, 1>", "1?*", None),
        ("array<i32: 0, 1, 3>", "1?*", None),
        ("array<i32: 5, -1>", "**", None),
        ("array<i32: 1, 1>", "**", None),
        ("array<i32: 4>", "**", None),
        ("array<i64: 2, 2>", "**", None),
        ("unit", "**", None),
        (None, "**", [[0, 1], [2, 3]]),
        (None, "1*1*", [[0], [1], [2], [3]]),
        (None, "1**", None),
        (None, "11111**", None),
    ],
)
def test_split(sizes, arities, expected):
    attribute = f"{{resultSegmentSizes = {sizes}}}" if sizes else ""
    op = parse_ir(f'"t.a"() {attribute} : () -> (i1, i1, i1, i1)').walk()[-1]
    groups = generated.split(op, "results", arities, sizes is None)
    assert (groups and [[value.index for value in g] for g in groups]) == expected


def test_a_join_past_the_limit_does_not_apply():
    half = [0] * 40_000
    with pytest.raises(generated.Undefined, match="more than 65536 elements"):
        generated.join(half, half)
