"""`regraft test`."""

import pytest

RULES = """\
#include "std/arith.pdll"
Pattern Drop => replace op<t.copy>(x: Value) with x;
Pattern Square => replace op<t.square>(x: Value) with op<arith.muli>(x, x);
Pattern Stop => replace op<t.stop> with op<func.return>() -> ();
Rules Lower { illegal op<t.copy>; }
"""
SOURCE = '%x = "t.source"() {a = 1, b = 2} : () -> i32'
COPY = f'{SOURCE}\n%y = "t.copy"(%x) : (i32) -> i32\n"t.sink"(%y) : (i32) -> ()'
DROPPED = f'{SOURCE}\n"t.sink"(%x) : (i32) -> ()'
CUSTOM = """func.func @f(%x: i32) -> i32 {
  %y = "t.square"(%x) : (i32) -> i32
  return %y : i32
}"""


def block(ir, outcome="", options=""):
    """A test whose heading is line 6 of the file, and whose IR starts on line 7."""
    heading = f"Test T with {options}" if options else "Test T"
    return f'{heading} {{ input """\n{ir}\n""";\n{outcome}\n}}\n'


def output(ir):
    return f'output """\n{ir}\n""";'


@pytest.fixture
def run(workspace):
    def run(text, *flags):
        workspace.write({"r.pdll": RULES + text})
        return workspace.regraft("test", "r.pdll", *flags)

    return run


RESPELLED = """!t = i32
"builtin.module"() ({
  %other = "t.source"() <{b = 0x2}> {a = 1 : i64} : () -> !t loc("a":1:1)
  "t.sink"( %other ) : (!t) -> ()
}) : () -> ()"""
SQUARE = f'{SOURCE}\n%y = "t.square"(%x) : (i32) -> i32\n"t.sink"(%y) : (i32) -> ()'


@pytest.mark.parametrize(
    "text",
    [
        block(COPY, output(RESPELLED), "fires(Drop), never(Square)"),
        block(SQUARE, output(SQUARE.replace('"t.square"(%x) : (i32) ->', "arith.muli %x, %x :"))),
        block(DROPPED, "unchanged;"),
        block("%c = arith.constant 1 : i8", "unchanged;", "no_cleanup, order(bottom_up)"),
        block(COPY, 'error "to legalize";', "rules(Lower), driver(conversion)"),
        block(COPY, 'error "Drop";', "max_rewrites(0)"),
    ],
)  # fmt: skip
def test_passes(run, text):
    status, out, err = run(text)
    assert (status, err) == (0, "")
    assert out.endswith("\n1 passed\n")


STOP = '"t.box"() ({\n"t.stop"() : () -> ()\n"t.end"() : () -> ()\n}) : () -> ()'
LOWER = "rules(Lower), driver(one_shot)"


@pytest.mark.parametrize(
    ("text", "said", "updates"),
    [
        (block(COPY, output(COPY)), '\n-%1 = "t.copy"(%0)', True),
        (block(COPY, output(DROPPED.replace("2}", "3}"))), "other IR", True),
        (block(CUSTOM, output(CUSTOM)), "\n+  %0 = arith.muli %arg0, %arg0", True),
        (block(COPY, "unchanged;"), "6:6: error: test 'T' changes its input", True),
        (block(COPY), "does not say what to expect", True),
        (block(DROPPED), "does not say what to expect", True),
        (block(COPY, "", LOWER), "r.pdll:8:6: error: failed to legalize", True),
        (block(COPY, output("%")), "r.pdll:12:", True),
        (block(COPY, 'error "no";'), "expects an error, but gives this IR", True),
        (block(COPY, 'error "(i32) -> i32";', LOWER), "another error", True),
        (block(COPY, "unchanged;", LOWER), "ends in an error", False),
        (block(COPY, "", "fires(Square)"), "6:19: error: test 'T' does not fire", False),
        (block(COPY, "", "never(Drop)"), "r.pdll:8:6: note: it applies to this", False),
        (block('"t.a"(%u) : (i8) -> ()', 'error "%u";'), "7:7: error: undefined", False),
        (block("\narith.nothing"), "r.pdll:8:1: error: xDSL cannot read", False),
        ('Test T { input "\\n\\n%"; }', "r.pdll:6:17: <string>:3:", False),
        (block(STOP), "r.pdll:8:1: error: 'func.return' ", False),
    ],
)  # fmt: skip
def test_fails(run, workspace, text, said, updates):
    status, out, err = run(text)
    assert status == 1
    assert said in err
    assert out.endswith("\n1 failed\n")
    assert run(text, "--update").status == int(not updates)
    assert (workspace.read("r.pdll") != RULES + text) == updates
    assert workspace.regraft("test", "r.pdll").status == int(not updates)


def test_update_touches_nothing_else(workspace):
    before = (
        "\ufeff// é\r\nRules G {\r\n\tTest A {\r\n"
        '\t\tinput """\r\n\t\t\t"t.a"() : () -> ()\r\n\t\t""";  // why\r\nNEW\t}\r\n'
        '\tTest B { input ""; output  /* */ OLD ; }\r\n}'
    ).replace("/* */", "// stays\r\n")
    stale = '"""\r\n"t.b"() : () -> ()"""'
    workspace.write({"r.pdll": before.replace("NEW", "").replace("OLD", stale)})
    status, out, _ = workspace.regraft("test", "r.pdll", "--update")
    assert (status, out) == (0, "r.pdll: updated G.A\nr.pdll: updated G.B\n2 updated\n")
    after = before.replace("NEW", "\t\tunchanged;\r\n").replace("OLD", '"""\r\n\t"""')
    assert (workspace.folder / "r.pdll").read_bytes() == after.encode()


@pytest.mark.parametrize("route", ["xdsl", "mlir-opt"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_update_writes_the_syntax_of_the_input(run, workspace, request, route, wrapped):
    flags = []
    if route == "mlir-opt":
        flags = ["--mlir-opt", request.getfixturevalue("llvm").tool("mlir-opt")]
    ir = f"builtin.module {{ {CUSTOM} }}" if wrapped else CUSTOM
    assert run(block(f"    {ir}"), "--update", *flags).status == 0
    written = workspace.read("r.pdll").partition("output")[2]
    assert f"\n{' ' * (8 if wrapped else 6)}%0 = arith.muli %arg0, %arg0" in written
    assert ("module" in written) == wrapped
    assert workspace.regraft("test", "r.pdll").status == 0


def test_folders_includes_and_unfired_rules(workspace):
    table = "for A in [t.a, t.b] { Pattern NAME => erase op<A>; }\n"
    one = 'Test One with fires(Some) { input """ "t.a"() : () -> () """; output ""; }'
    two = 'Test Two { input """ "t.z"() : () -> () """; output ""; }'
    workspace.write(
        {
            "a/lib.pdll": table.replace("NAME", "Some")
            + table.replace("NAME", "None").replace("t.", "u.")
            + "Pattern Z => erase op<t.z>;\n"
            + one,
            "b.pdll": f'#include "a/lib.pdll"\n#include "std/simplify/casts.pdll"\n{two}',
            "fragment.pdll": "not tested",
            ".hidden/c.pdll": "Test {",
        }
    )
    unfired = (
        "No test fires these rules:\n  a/lib.pdll:1: Some[t.b]\n  a/lib.pdll:2: None\n"
    )
    assert workspace.regraft("test", ".", "b.pdll") == (0, f"{unfired}2 passed\n", "")
    assert workspace.regraft("test", "b.pdll").out.endswith("\n1 passed\n")
    assert workspace.regraft("test", ".", "-k", "two") == (0, "1 passed\n", "")
    assert workspace.regraft("test", ".", "-k", "three").status == 1


def test_a_faulty_file_does_not_stop_the_others(run):
    status, out, err = run(block(DROPPED, "unchanged;"), "missing.pdll")
    assert (status, out.splitlines()[-1]) == (1, "1 passed, 1 file with errors")
    assert err.startswith("missing.pdll: error: cannot read the file")


def test_natives(run, workspace):
    workspace.write({"mine.py": "def Yes(op): return True"})
    text = "Constraint Yes(o: Op); Pattern N { let r = op<t.n>; Yes(r); erase r; }\n"
    text += block('"t.n"() : () -> ()', 'output "";')
    assert "native constraint 'Yes'" in run(text).err
    assert run(text, "--natives", "mine").status == 0
