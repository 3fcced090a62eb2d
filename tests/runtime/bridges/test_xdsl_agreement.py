"""The pass gives the IR that the same driver gives on text."""

import random

import pytest

from regraft import runtime
from regraft.codegen import load_rules, parse_rules
from regraft.runtime import IntegerAttr, IntegerType, Pattern, RegraftError
from tests.support.xdsl_modules import assert_linked, generic, objects, read

DRIVERS = {
    "greedy": runtime.apply_greedy,
    "conversion": runtime.apply_conversion,
    "one-shot": runtime.apply_one_shot,
    "transform": runtime.run_transform,
}
RULES = [
    "Pattern => replace op<u.a>(x: Value, y: Value) with op<v.a>(y, x);",
    "Pattern => replace op<u.a>(x: Value, x) with op<v.one>(op<v.two>(x) -> (type<\"i8\">));",
    "Pattern => replace op<u.b>(x: Value, _: Value) -> (t: Type) with op<u.a>(x, x) -> (t);",
    "Pattern => replace op<u.b>(op<u.a>(x: Value, _: Value), y: Value) {k = k: Attr} with op<v.b>(x, y) {j = k};",
    "Pattern { let r = op<u.c>(x: Value, y: Value) {not done}; rewrite r with { set r(y, x, y); set r {done}; }; }",
    "Pattern => replace op<u.nest>(x: Value) regions(r: Region) with op<v.nest>(x) regions(r);",
    "Pattern { let r = op<u.nest>; where is_unused(r.0); erase r; }",
    "Op u.c(xs: ValueRange) -> (r: Type) with pure;",
    'convert type<"i32"> to type<"i64">; retype op<u.br | u.end>;',
    'convert type<"i16"> to (type<"i8">, type<"i8">); retype op<u.nest>;',
    "illegal op<u.b>;",
]  # fmt: skip


def random_region(chance, values, depth, names):
    """Blocks of unregistered ops, which xDSL verifies whatever their shape."""
    labels = [f"^b{next(names)}" for _ in range(chance.randint(1, 3))]
    lines = []
    for label in labels:
        own = [(f"%v{next(names)}", chance.choice(["i16", "i32"])) for _ in range(2)]
        lines.append(f"{label}({', '.join(': '.join(value) for value in own)}):")
        visible = [*values, *own]
        for _ in range(chance.randint(0, 4)):
            name = chance.choice(["a", "a", "b", "c", "nest" if depth else "b"])
            used = chance.choices(visible, k=1 if name == "nest" else 2)
            operands, types = (", ".join(column) for column in zip(*used, strict=True))
            inner = ""
            if name == "nest":
                inner = f"({random_region(chance, visible, depth - 1, names)})"
            result = f"%v{next(names)}", chance.choice(["i16", "i32"])
            lines.append(
                f'{result[0]} = "u.{name}"({operands}) {inner} '
                f"{{k = {chance.randrange(2)}}} : ({types}) -> {result[1]}"
            )
            visible.append(result)
        value, kind = chance.choice(visible)
        targets = ", ".join(chance.choices(labels[1:], k=2)) if labels[1:] else ""
        end = f'"u.br"({value})[{targets}]' if targets else f'"u.end"({value})'
        lines.append(f"{end} : ({kind}) -> ()")
        if label is labels[0]:
            values = visible
    return "{\n" + "\n".join(lines) + "\n}"


def random_module(chance):
    region = random_region(chance, [], 2, iter(range(10**6)))
    return f'"builtin.module"() ({{ "u.top"() ({region}) : () -> () }}) : () -> ()'


def agree(text, rules, driver, assert_same_ir):
    """Checks one run both ways, and says whether it changed the IR."""
    ctx, module = read(text)
    before = generic(module)
    expected, made = runtime.parse_ir(before), runtime.module_pass(
        rules(), driver=driver
    )
    try:
        DRIVERS[driver](expected, rules())
    except RegraftError as error:
        things, said = objects(module), error.diagnostics[0].message
        with pytest.raises(RegraftError) as caught:
            made().apply(ctx, module)
        assert caught.value.diagnostics[0].message == said
        assert (objects(module), generic(module)) == (things, before)
        return False
    made().apply(ctx, module)
    assert_linked(module)
    module.verify()
    # By way of xDSL, which fills in default values.
    assert_same_ir(generic(module), generic(read(runtime.print_ir(expected))[1]))
    return generic(module) != before


@pytest.mark.parametrize("driver", ["greedy", "conversion", "one-shot"])
def test_random_rules(driver, assert_same_ir):
    changed = 0
    for seed in range(8):
        chance = random.Random(seed)
        rules = parse_rules("\n".join(["legal dialect v;", *chance.sample(RULES, 6)]))
        for _ in range(2):
            changed += agree(
                random_module(chance), lambda r=rules: r, driver, assert_same_ir
            )
    assert changed >= 6


class Shuffle(Pattern):
    """Makes random edits of structure inside `u.top`, once."""

    roots = ("u.top",)

    def __init__(self, seed):
        self.chance = random.Random(seed)

    def match_and_rewrite(self, root, rewriter):
        if root.get_attr("done"):
            return False
        rewriter.set_attr(root, "done", IntegerAttr(1, IntegerType(8)))
        for _ in range(6):
            ops = root.walk()[1:]
            self.edit(self.chance.choice(ops), self.chance.choice(ops), rewriter)
        return True

    def edit(self, op, other, rewriter):
        block, action = op.parent, self.chance.randrange(8)
        inner = [o for o in block.ops[:-1] if not o.contains(other)]
        rewriter.set_insertion_point_before(op)
        if action == 0 and inner and other.parent is block:
            rewriter.move_before(self.chance.choice(inner), other)
        elif action == 1:
            head, tail = rewriter.split_block(op)
            rewriter.set_insertion_point_to_end(head)
            rewriter.create("v.br", successors=[tail])
        elif action == 2:
            added = rewriter.add_argument(block, IntegerType(7))
            rewriter.set_operands(op, [*op.operands, added] * 3)
        elif action == 3 and block.arguments and not block.arguments[0].uses:
            rewriter.erase_argument(block.arguments[0])
        elif action == 4 and op.successors:
            rewriter.set_successors(op, [block.parent.last])
        elif action == 5 and op.regions:
            copy = rewriter.insert(op.clone())
            rewriter.replace(op, copy.results)
        elif action == 6 and op.regions:
            rewriter.inline_region_before(op.regions[0], block.parent)
        elif action == 7 and op.next and not op.results[0].uses:
            wrapper = rewriter.create("v.wrap", regions=[runtime.Region()])
            body = rewriter.create_block(wrapper.regions[0])
            rewriter.set_insertion_point_to_end(body)
            rewriter.move_before(op, rewriter.create("v.end"))


def test_random_edits_of_structure(assert_same_ir):
    for seed in range(30):
        text = random_module(random.Random(seed))
        assert agree(text, lambda s=seed: [Shuffle(s)], "greedy", assert_same_ir)


@pytest.mark.parametrize(
    ("example", "driver"),
    [
        ("demo", "greedy"),
        ("fusion", "greedy"),
        ("hoisting", "greedy"),
        ("strength_reduction", "greedy"),
        ("complex_to_pairs", "conversion"),
        ("complex_to_pairs", "one-shot"),
        ("scf_to_cf", "conversion"),
        ("scf_to_cf", "one-shot"),
        ("hot_functions", "transform"),
    ],
)
def test_examples(example, driver, checkout, assert_same_ir):
    folder = checkout / "examples" / example
    rules = load_rules(folder / "rules.pdll")
    text = (folder / "input.mlir").read_text()
    assert agree(text, lambda: rules, driver, assert_same_ir)
