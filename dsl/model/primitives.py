"""The primitives that an `Apply` term can name, and what each pass must know of them.

Every field is required, so a new primitive cannot be taken for harmless by default.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Primitive:
    can_fail: bool
    """It may not apply to its arguments, and then the rule does not match."""

    volatile: bool
    """An edit may change its value, so code must not read it later than the rule does."""

    local: bool
    """It sees only its op and that op's producers. See `passes/locality.py`."""

    copies: bool
    """It takes as long as a list is, so a loop should not work it out again and again."""

    python: Literal["syntax", "field", "rewriter", "function"]
    """How generated code spells it.

    That is Python's own syntax, a field of its argument, a method of the rewriter, or a
    function of `runtime.generated`. The last three have the primitive's name.
    """


def _each(names: str, primitive: Primitive) -> dict[str, Primitive]:
    return dict.fromkeys(names.split(), primitive)


PRIMITIVES = {
    # Arithmetic and logic. `if` takes a condition and two values, and `among` takes an
    # item and the choices.
    **_each(
        "and or not negate ~ + - * & | ^ == != < <= > >= if is_present among",
        Primitive(
            can_fail=False, volatile=False, local=True, copies=False, python="syntax"
        ),
    ),
    # `list` and `tuple` take the items. `item` takes a list and an index that an earlier
    # test has shown to be in range.
    **_each(
        "list tuple len item",
        Primitive(
            can_fail=False, volatile=False, local=True, copies=False, python="syntax"
        ),
    ),
    # `concat` takes lists, `slice` a list and two bounds, and `types` a list of values.
    **_each(
        "concat slice types",
        Primitive(
            can_fail=False, volatile=False, local=True, copies=True, python="syntax"
        ),
    ),
    # The results of a list of ops.
    "all_results": Primitive(
        can_fail=False, volatile=False, local=True, copies=True, python="function"
    ),
    # What `..dictionary` spreads among attributes. It takes the names to leave out too.
    "entries": Primitive(
        can_fail=True, volatile=False, local=True, copies=True, python="function"
    ),
    # A call of the function that a `Define` made, which is the first argument.
    "invoke": Primitive(
        can_fail=False, volatile=True, local=False, copies=False, python="syntax"
    ),
    # The item of a list that must have exactly one.
    "only": Primitive(
        can_fail=True, volatile=False, local=True, copies=False, python="function"
    ),
    # `+` on lists or strings, which fails past the limit on lengths.
    "join": Primitive(
        can_fail=True, volatile=False, local=True, copies=True, python="function"
    ),
    # What an op or a value keeps for as long as it lives.
    **_each(
        "name dialect results type",
        Primitive(
            can_fail=False, volatile=False, local=True, copies=False, python="field"
        ),
    ),
    "operands": Primitive(
        can_fail=False, volatile=True, local=True, copies=False, python="field"
    ),
    **_each(
        "regions successors",
        Primitive(
            can_fail=False, volatile=False, local=False, copies=False, python="field"
        ),
    ),
    # `producer` and `position` are the op of a result and its number there. `attribute`
    # takes an op, a name and perhaps a default, and is absent if there is neither.
    **_each(
        "producer position attribute",
        Primitive(
            can_fail=False, volatile=True, local=True, copies=False, python="syntax"
        ),
    ),
    # The groups of an op's operands or results, which are absent if they are ill-formed.
    "split": Primitive(
        can_fail=False, volatile=True, local=True, copies=True, python="function"
    ),
    # `both_orders` takes two operands. `segment_sizes` takes the lengths of groups.
    **_each(
        "both_orders segment_sizes",
        Primitive(
            can_fail=False, volatile=False, local=True, copies=False, python="function"
        ),
    ),
    # The users of a value, and the ops of a region.
    **_each(
        "users ops_in",
        Primitive(
            can_fail=False, volatile=True, local=False, copies=False, python="function"
        ),
    ),
    # A region for a built op. It stays empty, or later actions fill it.
    **_each(
        "empty_region new_region",
        Primitive(
            can_fail=False, volatile=False, local=False, copies=False, python="syntax"
        ),
    ),
    # Those of a block.
    "arguments": Primitive(
        can_fail=False, volatile=True, local=False, copies=False, python="field"
    ),
    # The materializer of a dialect that accepts an attribute and a type.
    "find_materializer": Primitive(
        can_fail=True, volatile=False, local=False, copies=False, python="rewriter"
    ),
    # Questions about a conversion. `Rewriter` documents them.
    "converted_types": Primitive(
        can_fail=False, volatile=True, local=False, copies=True, python="rewriter"
    ),
    **_each(
        "uncast visible types_legal",
        Primitive(
            can_fail=False, volatile=True, local=False, copies=False, python="rewriter"
        ),
    ),
    # These three mark something for one stage. `group` holds the values that replace one
    # result, until the checker sees the `replace`. `unconnected` is a test of an op that
    # cannot be found, in a rule that is only checked. `hoisted` is the work that codegen
    # took out of a comprehension.
    **_each(
        "group unconnected hoisted",
        Primitive(
            can_fail=False, volatile=False, local=True, copies=False, python="syntax"
        ),
    ),
}
