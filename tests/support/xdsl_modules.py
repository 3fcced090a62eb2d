"""xDSL modules for the tests of the pass: reading them, and checking their links."""

from collections import Counter
from io import StringIO

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser
from xdsl.printer import Printer


def context(*dialects, unregistered=True):
    made = Context(allow_unregistered=unregistered)
    for name, load in get_all_dialects().items():
        made.register_dialect(name, load)
    for dialect in dialects:
        made.load_dialect(dialect)
    return made


def read(text, *dialects, unregistered=True):
    """A context, and the module in `text`."""
    made = context(*dialects, unregistered=unregistered)
    return made, Parser(made, text).parse_module()


def generic(module):
    stream = StringIO()
    Printer(stream, print_generic_format=True).print_op(module)
    return stream.getvalue()


def objects(module):
    """Every op, block and value, in order."""
    found = []
    for op in module.walk():
        found += [op, *op.results]
        for region in op.regions:
            for block in region.blocks:
                found += [block, *block.args]
    return found


def assert_linked(module):
    """Parents, indices and uses agree, and nothing outside is used or is a user."""
    expected, listed = Counter(), Counter()
    for op in module.walk():
        for index, used in [*enumerate(op.operands), *enumerate(op.successors)]:
            expected[used, op, index] += 1
        owners = [(op, op.results)]
        for region in op.regions:
            assert region.parent is op
            assert list(region.blocks) == list(reversed(region.blocks))[::-1]
            for block in region.blocks:
                assert block.parent is region
                assert all(inner.parent is block for inner in block.ops)
                assert list(block.ops) == list(reversed(block.ops))[::-1]
                listed.update((block, use.operation, use.index) for use in block.uses)
                owners.append((block, block.args))
        for owner, values in owners:
            for index, value in enumerate(values):
                assert (value.owner, value.index) == (owner, index)
                listed.update((value, use.operation, use.index) for use in value.uses)
    assert listed == expected
