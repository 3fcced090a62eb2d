"""Generated modules: what they look like, and that any rule file gives a sound one."""

import os
import subprocess
import sys
import traceback
from difflib import ndiff
from pathlib import Path

import black
import pytest

from regraft.codegen import compile_file, compile_text, load_rules, parse_rules
from regraft.runtime import (
    RegraftError,
    Rewriter,
    apply_greedy,
    parse_attribute,
    parse_ir,
    print_ir,
)

WIDE = Path(__file__).with_name("wide.pdll")


def assert_tidy(text):
    assert black.format_str(text, mode=black.Mode()) == text


def run_module(text):
    names = {}
    exec(compile(text, "<generated>", "exec"), names)
    return names["RULES"]


def rewritten(rules, text):
    module = parse_ir(text)
    apply_greedy(module, rules)
    return module


def explain(rules, text, index=-1):
    (rule,) = rules
    return rule.explain(parse_ir(text).walk()[index], Rewriter(rules))


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    path = tmp_path_factory.mktemp("generated") / "wide_rules.py"
    path.write_text(compile_file(WIDE), encoding="utf-8")
    return path


def test_black_has_nothing_to_change(wide):
    assert_tidy(wide.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Op t.a();",
        "Rules Empty {}",
        "Constraint C(v: Value);\nPattern => erase op<t.a>(_: C);",
        "Constraint C(v: Value) python [{ return True }];\nPattern => erase op<t.a>(_: C);",
        f"Pattern {'Long' * 20} => erase op<t.{'a' * 70}>(op<t.b>.0);",
        f"Op t.a() {{{', '.join(f'attribute{n}: Attr' for n in range(9))}}};",
    ],
)
def test_modules_that_lack_a_part_are_tidy(text):
    module = compile_text(text)
    assert_tidy(module)
    assert len(list(run_module(module))) == text.count("Pattern")


def test_ruff_and_mypy_pass(wide, checkout):
    for tool in (
        ["ruff", "check", "--no-cache", "--config", checkout / "pyproject.toml"],
        ["mypy", "--strict", "--follow-imports=silent", "--cache-dir", os.devnull],
    ):
        command = [sys.executable, "-m", *tool, wide]
        done = subprocess.run(command, cwd=wide.parent, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_bytes_do_not_depend_on_the_hash_seed(wide):
    script = (
        "import sys, regraft.codegen as c; print(ascii(c.compile_file(sys.argv[1])))"
    )
    for seed in "12":
        printed = subprocess.check_output(
            [sys.executable, "-c", script, WIDE],
            env={**os.environ, "PYTHONHASHSEED": seed},
            text=True,
        )
        assert printed.strip() == ascii(wide.read_text(encoding="utf-8"))


def test_a_new_line_changes_only_the_closing_table():
    text = WIDE.read_text(encoding="utf-8")
    before, after = (compile_text(t).split("\nlocate(") for t in (text, f"\n{text}"))
    assert before[0] == after[0]
    assert before[1] != after[1]


def test_a_change_to_one_rule_makes_a_small_diff():
    text = WIDE.read_text(encoding="utf-8")
    edited = text.replace('attr<"42 : i32">', 'attr<"43 : i32">')
    lines = ndiff(*(compile_text(t).splitlines() for t in (text, edited)))
    assert sum(line.startswith("+") for line in lines) <= 3


NAMES = "class None len list fn self rewriter Mismatch Undefined missed _x __debug__ v"


@pytest.mark.parametrize("name", [*NAMES.split(), "RULES", "locate", "location", "lhs"])
def test_any_name_will_do(name, assert_same_ir):
    text = f"""
    Op t.add(a: Value, b: Value) -> (r: Type) with commutative;
    Constraint Yes({name}: Value) python [{{ return True }}];
    Function Same({name}: Int) -> Int => {name} / 1;
    Pattern Variable with commutative {{
      let root = op<t.add>({name}: Yes, op<t.one>.0) -> (ts: TypeRange);
      where Same(1) == 1;
      replace root with op<t.inc>({name}) -> (ts);
    }}
    Pattern {name} => erase op<t.dead>;
    """
    rules = run_module(compile_text(text))
    assert [rule.name for rule in rules] == ["Variable", name]
    start = '%x = "t.x"() : () -> i32\n%1 = "t.one"() : () -> i32\n'
    assert_same_ir(
        rewritten(
            rules, start + '"t.add"(%1, %x) : (i32, i32) -> i32\n"t.dead"() : () -> ()'
        ),
        start + '"t.inc"(%x) : (i32) -> i32',
    )


@pytest.mark.parametrize(
    "words",
    [
        '"""',
        '"quoted"',
        "back\\",
        "\\N{x} \\u12",
        "{x} {{ y }} {% z %}",
        "é\u2028\x0c\x1b'",
    ],
)
def test_text_stays_text(words):
    escaped = "".join(f"\\{byte:02X}" for byte in words.encode())
    text = f"""
    /// {words}
    Pattern P {{
      let root = op<t.a> {{label = s: Attr}};
      where string(s) == "{words.replace(chr(92), chr(92) * 2).replace('"', chr(92) + '"').replace(chr(12), chr(92) + '0C')}";
      rewrite root with {{ unset root {{label}}; }};
    }}
    """
    module = compile_text(text, name=f"{words}.pdll")
    assert_tidy(module)
    (rule,) = rules = run_module(module)
    assert rule.__doc__.strip() == words
    assert rule.place().file == f"{words}.pdll"
    ir = rewritten(rules, f'"t.a"() {{label = "{escaped}"}} : () -> ()')
    assert "label" not in print_ir(ir)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("block", "line"),
    [("[{ return 1 // 0 }]", 2), ("[{\n\n  n = 0\n  return 1 // n\n}]", 5)],
)
def test_a_traceback_points_at_the_rule_file(workspace, compiled, block, line):
    text = f"\nConstraint C(v: Value) python {block};\nPattern => erase op<t.a>(_: C);"
    workspace.write({"rules.pdll": text})
    rules = (
        run_module(compile_file("rules.pdll")) if compiled else load_rules("rules.pdll")
    )
    with pytest.raises(
        RegraftError, match="native 'C' raised ZeroDivisionError"
    ) as caught:
        rewritten(rules, '%0 = "t.x"() : () -> i32\n"t.a"(%0) : (i32) -> ()')
    frame = traceback.extract_tb(caught.value.__cause__.__traceback__)[-1]
    assert (frame.filename, frame.lineno) == ("rules.pdll", line)


def test_a_string_in_a_python_block_keeps_its_margin():
    rules = parse_rules(
        "Rewrite Label() -> Attr python [{\n"
        '  return StringAttr("""a\n  b\n    c""")\n'
        "}];\n"
        "Pattern => replace op<t.a> with op<t.b> {label = Label()};"
    )
    op = rewritten(rules, '"t.a"() : () -> ()').walk()[-1]
    assert op.get_attr("label") is parse_attribute(r'"a\n  b\n    c"')


def test_a_native_cannot_change_the_operands_through_its_list():
    rules = parse_rules(
        "Constraint Clears(vs: ValueRange) python [{ vs.clear() }];\n"
        "Pattern => erase op<t.a>(_: Clears);"
    )
    module = rewritten(rules, '%0 = "t.x"() : () -> i32\n"t.a"(%0) : (i32) -> ()')
    assert len(module.walk()[-1].operands) == 1


def test_a_range_is_as_it_was_before_the_edits(assert_same_ir):
    rules = parse_rules("""
    Pattern {
      let root = op<t.use>(all: ValueRange);
      let old = op<t.old>(x: Value);
      defining_op(all[0]) is old;
      rewrite root with {
        replace old with op<t.new>(x);
        replace root with op<t.count>(all[1:]);
      };
    }""")
    start = '%x = "t.x"() : () -> i32\n'
    before = '%0 = "t.old"(%x) : (i32) -> i32\n"t.use"(%0, %0) : (i32, i32) -> ()'
    with pytest.raises(RegraftError, match=r"'t\.old' has been erased or replaced"):
        rewritten(rules, start + before)
    assert_same_ir(
        rewritten(rules, start + before.replace("(%0, %0)", "(%0, %x)")),
        start + '"t.new"(%x) : (i32) -> i32\n"t.count"(%x) : (i32) -> ()',
    )


def test_a_search_reports_the_order_that_got_furthest():
    rules = parse_rules(
        "Op t.add(a: Value, b: Value) -> (r: Type) with commutative;\n"
        "Pattern with commutative {\n"
        "  let root = op<t.add>(op<t.one>.0, x: Value);\n"
        "  where is_unused(x);\n"
        "  erase root;\n"
        "}"
    )
    missed = explain(
        rules,
        '%x = "t.x"() : () -> i32\n%1 = "t.one"() : () -> i32\n'
        '"t.add"(%x, %1) : (i32, i32) -> i32',
    )
    assert (missed.test, missed.found["x"].op.name) == ("is_unused(x)", "t.x")
    assert next(iter(rules)).place(missed.step)[1:3] == (4, 9)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("float(f) < 1.0", False),
        ("not (float(f) < 1.0)", True),
        ("not (float(f) >= 1.0) and float(f) != float(f)", True),
        ("1 - (2 - 3) == 2 and (1 | 2) & 2 == 2 and -(1 + n) == -4", True),
        ("(n < 4) == (n < 5) and (n == 3) != false", True),
        ("(1 if n == 3 else 2) + 1 == 2", True),
        ("not (n == 3 or 1 / 0 == 1)", False),
        ("not (n == 3 and 1 / 0 == 1)", False),
        ("2 < n and 4 >= n and [3] == [n]", True),
        ("root[0:] == results(root) and type_of(root[:1]) == [type_of(root.0)]", True),
    ],
)
def test_expressions_keep_their_meaning(condition, holds):
    text = f"""Pattern {{
      let root = op<t.a> {{f = f: Attr}};
      let n = 3;
      where {condition};
      erase root;
    }}"""
    module = compile_text(text)
    assert_tidy(module)
    missed = explain(run_module(module), '"t.a"() {f = 0x7FC00000 : f32} : () -> i32')
    assert (missed is None) == holds


def chain(name, count):
    links = [f'%{n + 1} = "{name}"(%{n}) : (i32) -> i32' for n in range(count)]
    return "\n".join(['%0 = "t.x"() : () -> i32', *links])


def test_ops_nested_to_the_limit():
    nested = "op<t.n>(" * 99 + "x: Value" + ")" * 99
    rules = run_module(compile_text(f"Pattern => replace {nested} with x;"))
    assert explain(rules, chain("t.n", 98)) is not None
    assert len(rewritten(rules, chain("t.n", 99)).walk()) == 2 + 98


def test_searches_nested_to_the_limit():
    users = "".join(f"let u{n + 1} = op<t.n>(u{n}.0);" for n in range(16))
    text = f"""Pattern {{
      let u0 = op<t.x>; {users} where width(type_of(u16.0)) == 32;
      rewrite u0 with {{ set u16 {{last}}; }};
    }}"""
    rules = run_module(compile_text(text))
    assert explain(rules, chain("t.n", 15), 1).test.endswith("users of its operand")
    assert rewritten(rules, chain("t.n", 16)).walk()[-1].get_attr("last")


def test_expressions_nested_through_helpers():
    def deep(inner):
        return "reverse(" * 80 + inner + ")" * 80

    text = f"""
    Rewrite A(t: Type) => {deep('shape(t)')};
    Rewrite B(t: Type) => {deep('A(t)')};
    Rewrite C(t: Type) => {deep('B(t)')};
    Pattern => replace op<t.a> -> (t: Type) with op<t.b> {{shape = ints_attr(C(t))}};
    """
    rules = run_module(compile_text(text))
    op = rewritten(rules, '"t.a"() : () -> tensor<2x3xi8>').walk()[-1]
    assert "2, 3" in str(op.get_attr("shape"))
