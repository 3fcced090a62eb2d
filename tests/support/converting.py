"""What the tests of conversions share."""

import pytest

from regraft.runtime import (
    Legality,
    apply_conversion,
    apply_one_shot,
    parse_ir,
    print_ir,
    verify,
)

both_drivers = pytest.mark.parametrize("convert", [apply_conversion, apply_one_shot])


def legal(*names, **options):
    return Legality(*(f"t.{name}" for name in names), **options)


def illegal(*names):
    return legal(*names, legal=False)


def snapshot(module):
    """The text of the IR, and every object in it with its links and uses."""
    state = [print_ir(module, locations=True)]
    for op in module.walk():
        blocks = [block for region in op.regions for block in region.blocks]
        values = [*op.results, *(a for block in blocks for a in block.arguments)]
        state += [op, op.erased, op.parent, op.operands[:], op.successors, blocks]
        state += [
            (v, v.op, v.index, v.block, {u: v.index_in(u) for u in v.uses})
            for v in values
        ]
    return state


def function(signature, body):
    """Generic form for a function, with `signature` as `%x: i32 -> i32`."""
    arguments, _, results = signature.partition("->")
    types = ", ".join(a.partition(":")[2] for a in arguments.split(",") if a.strip())
    return f"""\
"func.func"() <{{function_type = ({types}) -> ({results}), sym_name = "f"}}> ({{
^entry({arguments}):
{body}
}}) : () -> ()"""


def converted(convert, rules, text, **options):
    """The printed result, which must verify."""
    module = parse_ir(text, "input")
    convert(module, rules, **options)
    verify(module, rules)
    return print_ir(module)


def printed(text):
    return print_ir(parse_ir(text))
