import re

import pytest

from regraft.runtime.bridges.kept_names import KeptNames
from regraft.runtime.bridges.xdsl.text import Xdsl
from regraft.runtime.support.diagnostics import Source
from regraft.runtime.text import parse_ir

RULES = """\
from regraft.runtime import Pattern, RuleSet

class Lower(Pattern):
    roots = ("t.high",)

    def match_and_rewrite(self, root, rewriter):
        types = [result.type for result in root.results]
        first = rewriter.create("t.first", root.operands, types)
        rewriter.replace(root, rewriter.create("t.low", first.results, types))
        return True

class Unwrap(Pattern):
    roots = ("t.scope",)

    def match_and_rewrite(self, root, rewriter):
        for op in root.regions[0].first.ops:
            rewriter.move_before(op, root)
        rewriter.erase(root)
        return True

RULES = RuleSet([Lower, Unwrap])
"""
GENERIC = """\
"builtin.module"() ({
  %7:2, %last = "t.three"() {note = "%7 ^exit"} : () -> (i32, i32, i32)
  %x = "t.body"(%7#1) ({
  ^entry(%n: i32):
    %x = "t.inner"(%n, %last) : (i32, i32) -> i32
    "t.br"(%x)[^exit] : (i32) -> ()
  ^exit:
    "t.end"(%7#0) : (i32) -> ()
  }) : (i32) -> i32
}) : () -> ()
"""
CUSTOM = """\
func.func @f(%n: index, %flag: i1) -> index {
  %5 = arith.constant 1 : index  // not %this
  %r:2 = scf.for %i = %5 to %n step %5 iter_args(%a = %n, %b_2 = %n) -> (index, index) {
    %sum = arith.addi %a, %i : index
    scf.yield %sum, %b_2 : index, index
  }
  %sum = "t.high"(%r#1) : (index) -> index
  cf.cond_br %flag, ^more, ^done(%sum : index)
^more:
  cf.br ^done(%r#0 : index)
^done(%result: index):
  return %result : index
}
"""


@pytest.fixture
def kept(workspace):
    def run(text, *flags):
        workspace.write({"rules.py": RULES, "in.mlir": text})
        done = workspace.regraft("apply", "rules.py", "in.mlir", "--keep-names", *flags)
        assert (done.status, done.err) == (0, "")
        return done.out

    return run


def names(text):
    return " ".join(re.findall(r"[%^][\w#]+(?::\d)?", re.sub("//.*", "", text)))


def test_generic_form_comes_out_as_it_went_in(kept):
    assert kept(GENERIC) == GENERIC
    located = GENERIC.replace("-> i32\n", '-> i32 loc("a.py":1:1)\n')
    assert kept(located.replace("%n: i32", "%n: i32 loc(unknown)")) == GENERIC


def test_a_replacement_takes_the_name_and_other_new_values_get_numbers(kept):
    text = '%3 = "t.a"() : () -> i32\n%r:2 = "t.high"(%3) : (i32) -> (i32, i32)\n'
    assert names(kept(text)) == "%3 %4:2 %3 %r:2 %4#0 %4#1"


def test_a_value_that_moves_yields_its_name(kept):
    text = """\
"t.scope"() ({
  %x = "t.inner"() : () -> i32
  "t.use"(%x) : (i32) -> ()
}) : () -> ()
%x = "t.outer"() : () -> i32
"""
    assert names(kept(text)) == "%x_1 %x_1 %x"


def check_custom_syntax(kept, *flags):
    expected = names(CUSTOM).replace("%sum %r#1", "%6 %r#1 %sum %6")
    assert names(kept(CUSTOM, *flags)) == expected
    located = CUSTOM.replace("%i : index", '%i : index loc("a.py":1:1)')
    assert names(kept(located, "--print-locations", *flags)) == expected
    assert set(names(kept(CUSTOM, "--generic", *flags)).split()) == {
        "^bb0",
        *expected.split(),
    }


def test_through_xdsl(kept):
    check_custom_syntax(kept, "--bindings", "xdsl")


def test_through_mlir(kept, llvm):
    flags = "--mlir-opt", llvm.tool("mlir-opt")
    check_custom_syntax(kept, *flags)
    assert "// 2 preds: ^bb0, ^more" in kept(CUSTOM, *flags)


@pytest.mark.parametrize(
    ("label", "second", "entry"),
    [("^start:", "^a", "^start"), ("", "^a", "^bb0"), ("", "^bb0", "^bb1")],
)
def test_comments_name_the_predecessors_as_kept(kept, llvm, label, second, entry):
    body = f"{label} cf.br {second}\n{second}:\n cf.br ^end\n^end:\n return"
    out = kept(f"func.func @f() {{\n{body}\n}}", "--mlir-opt", llvm.tool("mlir-opt"))
    assert re.findall(r"(\S+): +// pred: (\S+)", out) == [
        (second, entry),
        ("^end", second),
    ]


def test_a_jax_model_changes_only_where_the_rule_applies(jax, workspace):
    def model(x):
        def step(_, x):
            return x * x.sum()

        return jax.lax.fori_loop(0, 3, step, -x).sum()

    text = jax.jit(model).lower(jax.numpy.ones(4)).as_text()
    rule = "Pattern => replace op<stablehlo.negate>(x: Value) with x;"
    workspace.write({"rules.pdll": rule, "in.mlir": text})
    flags = "--keep-names", "--bindings", "jaxlib"
    done = workspace.regraft("apply", "rules.pdll", "in.mlir", *flags)
    assert done.err == ""
    line, name = re.search(r"( *(%\w+) = stablehlo.negate.*\n)", text).groups()
    assert done.out == text.replace(line, "").replace(f"= {name})", "= %arg0)", 1)


def test_names_that_would_change_the_meaning_are_not_kept():
    class Naming(Xdsl):
        """Takes an attribute from a value's name, as some dialects do."""

        def to_generic(self, source):
            text = re.sub(r"%(\w+) = \S+", r'\g<0> {name = "\1"}', source.text)
            return super().to_generic(Source(text))

    text, warnings = '%wire = "t.wire"() : () -> i1\n', []
    printed = text.replace("%wire", "%0")
    names = KeptNames(parse_ir(text), text, None, warnings.append)
    assert names.custom(printed, Naming()).text == printed
    assert "would not read the same IR" in str(*warnings)
