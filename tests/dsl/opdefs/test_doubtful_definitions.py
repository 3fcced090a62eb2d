"""Warnings of what a rule leaves out of an op, and of what regraft cannot take from ODS."""

import pytest

LOOP = "Op toy.loop() regions(body) with isolated;\n"
TD = """\
include "mlir/IR/OpBase.td"
include "mlir/IR/PatternBase.td"
def Toy : Dialect { let name = "toy"; }
def Odd : Type<CPred<"isOdd($_self)">>;
def Copy : Op<Toy, "copy"> { let arguments = (ins I8:$x); let results = (outs I8:$y); }
"""
USES_ODD = '#include "toy.td"\n{}Pattern => erase op<a.x>(_: Value<_: Odd>);\n'
INPUT = '%0 = "a.make"() : () -> i3\n"a.x"(%0) : (i3) -> ()\n'


@pytest.mark.parametrize(
    ("rules", "warns"),
    [
        (LOOP + "Pattern => replace op<a.x> with op<toy.loop>;", True),
        (
            LOOP + "Rewrite Loop() -> Op => op<toy.loop>;\n"
            "Pattern => replace op<a.x> with Loop();",
            True,
        ),
        (
            LOOP + "Pattern => replace op<a.x> regions(r: Region) "
            "with op<toy.loop> regions(r);",
            False,
        ),
        (
            LOOP + "Rewrite Fill(loop: Op);\nPattern { let root = op<a.x>; "
            "rewrite root with { Fill(op<toy.loop>); erase root; }; }",
            False,
        ),
        (
            (
                "Op toy.func() {sym_name: Attr} regions(body);\n"
                "Pattern => replace op<a.x> {n = n: Attr} with op<toy.func> {sym_name = n};"
            ),
            False,
        ),
    ],
    ids=["left out", "in a helper", "given", "filled by a native", "a declaration"],
)
def test_an_op_that_is_built_without_its_regions(workspace, rules, warns):
    workspace.write({"r.pdll": rules})
    status, _, err = workspace.regraft("check", "r.pdll", "--strict")
    assert status == warns, err
    said = "'toy.loop' has 1 region, which this leaves empty [missing-regions]"
    assert (said in err) == warns


@pytest.fixture
def run(workspace, llvm):
    workspace.write({"toy.td": TD, "in.mlir": INPUT})
    return lambda line: workspace.regraft(*line.split(), "-I", llvm.include)


def test_patterns_in_tablegen_are_said_to_be_ignored(workspace, run):
    workspace.write({"r.pdll": '#include "toy.td"\n'})
    assert run("check r.pdll --strict").status == 0
    pattern = "def Once : Pat<(Copy (Copy $x)), (Copy $x)>;\n"
    workspace.write({"toy.td": TD + pattern})
    for line in ("check r.pdll", "apply r.pdll in.mlir", "apply r.pdll in.mlir"):
        status, _, err = run(line)
        assert status == 0
        assert "'toy.td' has 1 rewrite pattern in TableGen" in err
        assert "toy.td:6" in err
        assert "'Once' is ignored" in err


def test_a_constraint_in_cpp_is_traced_to_its_definition(workspace, run):
    workspace.write({"r.pdll": USES_ODD.format("")})
    status, _, err = run("check r.pdll --strict")
    assert status == 1
    assert "[unread-constraint]" in err
    assert "toy.td:4" in err
    run("compile r.pdll -o r.py")
    for rules in ("r.pdll", "r.py"):
        status, _, err = run(f"apply {rules} in.mlir")
        assert status == 1
        assert "Odd" in err
        assert "toy.td:4" in err


@pytest.mark.parametrize(
    ("declared", "options"),
    [
        ("Constraint Odd(it: Type);\n", "--natives odd.py"),
        ("Constraint Odd(it: Type) { where width(it) % 2 == 1; }\n", ""),
    ],
)
def test_a_constraint_in_cpp_can_be_supplied(workspace, run, declared, options):
    native = "def Odd(type):\n    return type.width % 2 == 1\n"
    workspace.write({"r.pdll": USES_ODD.format(declared), "odd.py": native})
    assert run("check r.pdll --strict").status == 0
    status, out, err = run(f"apply r.pdll in.mlir {options}")
    assert (status, err) == (0, "")
    assert "a.x" not in out
