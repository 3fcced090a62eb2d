"""A rule that fails halfway through a loop leaves the IR as it was, under every driver."""

import random
from contextlib import suppress

import pytest

from regraft import runtime
from regraft.codegen import parse_rules
from regraft.runtime import Listener, RegraftError, parse_ir, print_ir, verify

EDITS = [
    "op<low.new>(x) -> (type_of(x));",
    "replace x with op<low.wrap>(x) -> (type_of(x));",
    "replace x with xs[0] except root;",
    "set root(reverse(xs));",
    'set root {turn = int_attr(i, type<"i8">)};',
    "set root {..discardable(parent(root))};",
    "unset root {mark};",
    "clone(terminator(body), operands(terminator(body)), [x]);",
    "inline clone(body) with xs[0];",
    "op<low.loop> regions({ ^(a: Value<type_of(x)>): op<low.end>(a, x); }, clone(body));",
    "at start of body { op<low.first>(x); }",
    "let (head, tail) = split_block(root); add_arguments(tail, type_of(xs)); at end of head { op<low.br>(xs) successors(tail); }",
    "let spare = op<low.spare> regions({ op<low.end>; }); erase spare;",
    "let copy = op<low.copy> regions(clone(body)); move copy after root;",
]  # fmt: skip
LAST_EDITS = [
    "",
    "replace root with op<low.done>(xs);",
    "replace root with op<low.done> regions(body);",
    "replace root with inline body with xs[0];",
]
FAILURES = ["where i < 2;", "op<low.b>(xs[i + 1]);", "let unused = 1 / (2 - i);"]
TEXT = """
"t.func"() ({
^entry(%a: index, %b: index):
  %c = "t.source"() : () -> index
  %r = "high.op"(%a, %b, %c) ({
  ^body(%i: index):
    %n = "t.inner"(%i, %b) : (index, index) -> index
    "t.yield"(%n) : (index) -> ()
  }) {mark} : (index, index, index) -> index
  "t.use"(%r, %c, %a) : (index, index, index) -> ()
}) {note} : () -> ()"""
DRIVERS = ["apply_greedy", "apply_walk", "apply_conversion", "apply_one_shot"]


def failing_rule(chance):
    edits = " ".join(f"if true {{ {edit} }}" for edit in chance.choices(EDITS, k=3))
    converts = 'convert type<"index"> to type<"i64">;' * (chance.random() < 0.5)
    return f"""{converts}
    illegal dialect high;
    Pattern {{
      let root = op<high.op>(xs: ValueRange) regions(body: Region);
      rewrite root with {{
        for (i, x) in enumerate(xs) {{
          {edits}
          if i == 2 {{ {chance.choice(LAST_EDITS)} }}
          {chance.choice(FAILURES)}
        }}
      }};
    }}"""


class Deaf(Listener):
    """Must hear of no edit."""

    def op_inserted(self, op, *_):
        pytest.fail(f"heard of {op}")

    op_erased = op_edited = op_moved = op_replaced = op_inserted


def state(module):
    ops = module.walk()
    values = [value for op in ops for value in (*op.operands, *op.results)]
    return print_ir(module, locations=True), ops, [set(value.uses) for value in values]


@pytest.mark.parametrize("seed", range(30))
def test_a_rule_that_fails_in_a_loop_leaves_no_trace(seed):
    rules = parse_rules(failing_rule(random.Random(seed)), on_warning=lambda _: None)
    for driver in DRIVERS:
        for listener in (None, Deaf()):
            module = parse_ir(TEXT)
            before, result = state(module), None
            try:
                result = getattr(runtime, driver)(module, rules, listener=listener)
            except RegraftError as error:
                stuck = "failed to legalize operation 'high.op'"
                assert error.diagnostics[0].message.startswith(stuck)  # noqa: PT017
            assert not (result and result.changed)
            assert state(module) == before
            verify(module)


def test_the_next_rule_applies_after_one_is_undone():
    fallback = """
    legal dialect low;
    Pattern => replace op<high.op>(xs: ValueRange) with op<low.plain>(xs);"""
    for seed in range(10):
        failing = failing_rule(random.Random(seed))
        alone = failing[: failing.index("Pattern")] + fallback
        for driver in DRIVERS:
            modules = parse_ir(TEXT), parse_ir(TEXT)
            for module, text in zip(modules, (failing + fallback, alone), strict=True):
                with suppress(RegraftError):
                    getattr(runtime, driver)(module, parse_rules(text, on_warning=str))
            assert "low.plain" in print_ir(modules[0])
            assert print_ir(modules[0]) == print_ir(modules[1])
