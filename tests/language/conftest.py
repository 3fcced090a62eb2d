import pytest

from regraft.codegen import parse_rules
from regraft.runtime import apply_greedy, apply_walk, parse_ir, verify

HEADER = '%x, %y, %z = "t.args"() : () -> (i32, i32, i32)\n'


@pytest.fixture
def rewrites(assert_same_ir):
    """Asserts what rules make of some ops, which may use `%x`, `%y` and `%z: i32`.

    Without `after`, they must leave the ops alone.
    """

    def check(rules, before, after=None, ordered=True, **options):
        module = parse_ir(HEADER + before)
        result = apply_greedy(module, parse_rules(rules, **options))
        verify(module)
        assert_same_ir(
            module, HEADER + (before if after is None else after), ordered=ordered
        )
        return result

    return check


@pytest.fixture
def outcome():
    """Runs statements as the rewrite of `root = t.a(xs)`, and spells the IR briefly.

    `xs` are the values x, y and z, `t` is i32, and `t.use` takes the root's result. The
    root's region `body` has an argument, and yields `t.neg` of that and x. In the answer,
    new values are numbered, and a region stands in braces.
    """

    def run(statements, helpers=""):
        rules = f"""{helpers}
        Pattern {{
          let root = op<t.a>(xs: ValueRange) regions(body: Region) -> (t: Type);
          rewrite root with {{ {statements} }};
        }}"""
        module = parse_ir(HEADER + ROOT)
        apply_walk(module, parse_rules(rules, on_warning=lambda _: None))
        verify(module, thorough=True)
        first, *ops = module.regions[0].blocks[0].ops
        return _brief(ops, dict(zip(first.results, "xyz", strict=True)))

    return run


ROOT = """%0 = "t.a"(%x, %y, %z) <{own = 1}> ({ ^a(%i: i32):
  %n = "t.neg"(%i, %x) : (i32, i32) -> i32
  "t.yield"(%n) : (i32) -> () }) {extra = 2} : (i32, i32, i32) -> i32
"t.use"(%0) : (i32) -> ()"""


def _brief(ops, names):
    def listed(values):
        return ",".join(names.setdefault(v, str(len(names) - 3)) for v in values)

    lines = []
    for op in ops:
        line = f"{op.name[2:]}({listed(op.operands)})"
        line = f"{listed(op.results)}={line}" if op.results else line
        for name, value in sorted({**op.attributes, **op.properties}.items()):
            line += f" {name}={str(value).partition(' :')[0]}"
        line += "".join(f" >{b.parent.blocks.index(b)}" for b in op.successors)
        for region in op.regions:
            blocks = [
                f"^{listed(b.arguments)}: {_brief(b.ops, names)}" for b in region.blocks
            ]
            line += f" {{{' '.join(blocks)}}}"
        lines.append(line)
    return "; ".join(lines)
