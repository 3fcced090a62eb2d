"""After an edit, included files are not checked again, and nothing stale is ever used."""

import pytest

from regraft.codegen import load_rules
from regraft.dsl.checker.declarations import rules as checking
from regraft.runtime import RegraftError, apply_greedy, parse_ir, print_ir

LIBRARY = "".join(f"""Pattern {{
  let root = op<t.a{n}>(constant(c: Attr), x: Value);
  where Fits(abs(signed(c)));
  replace root with op<t.b>(x);
}}
""" for n in range(30))
MAIN = """#include "library.pdll"
#include "fits.pdll"
Op t.c() {value: Attr} -> (r: Type) with constant;
Op t.d() {value: Attr} -> (r: Type);
Pattern => erase op<t.nop>;
"""
FITS = "Constraint Fits(n: Int) => n < 5;"
IR = """%c = "t.c"() {value = 3} : () -> i64
%d = "t.d"() {value = 3} : () -> i64
%0 = "t.a7"(%c, %c) : (i64, i64) -> i64
%1 = "t.a8"(%d, %d) : (i64, i64) -> i64
"t.nop"() : () -> ()"""


@pytest.fixture
def checked(monkeypatch):
    """The patterns that the checker has looked at."""
    seen, check = [], checking.check_rule
    monkeypatch.setattr(checking, "check_rule", lambda *a: seen.append(a) or check(*a))
    return seen


def observed():
    try:
        rules = load_rules("main.pdll", on_warning=str)
    except RegraftError as error:
        return str(error)
    module = parse_ir(IR)
    apply_greedy(module, rules)
    places = [(rule.name, rule.place(), rule.place(9)) for rule in rules]
    return print_ir(module), places


@pytest.fixture
def warm(workspace, monkeypatch, tmp_path):
    monkeypatch.setenv("REGRAFT_CACHE_DIR", str(tmp_path / "warm"))
    workspace.write({"main.pdll": MAIN, "library.pdll": LIBRARY, "fits.pdll": FITS})
    return observed()


def test_only_the_edited_file_is_checked_again(warm, workspace, checked):
    workspace.write({"main.pdll": MAIN + "Pattern More => erase op<t.more>;"})
    assert observed()[0] == warm[0]
    assert len(checked) == 2


EDITS = {
    "a helper": {"fits.pdll": FITS.replace("5", "2")},
    "a helper's line": {"fits.pdll": "\n\n" + FITS},
    "a faulty helper": {"fits.pdll": FITS.replace("5", "true")},
    "a definition": {"main.pdll": MAIN.replace("(r: Type);", "(r: Type) with constant;")},
    "a hidden built-in": {"main.pdll": MAIN + "Function abs(n: Int) -> Int => 9;"},
    "a rule with its name": {"main.pdll": MAIN + "Pattern abs => erase op<t.x>;"},
    "a name that clashes": {"main.pdll": "Pattern root => erase op<t.x>;" + MAIN},
    "a rule's name": {"main.pdll": MAIN + "Pattern ReplaceTA7 => erase op<t.x>;"},
    "a conversion": {"main.pdll": MAIN + 'convert type<"i64"> to type<"i8">;'},
    "a rule on the same root": {"main.pdll": MAIN + "Pattern with benefit(2) => erase op<t.a7>;"},
    "the library": {"library.pdll": LIBRARY.replace("t.b", "t.e")},
}  # fmt: skip


@pytest.mark.parametrize("files", EDITS.values(), ids=EDITS)
def test_an_edit_gives_what_an_empty_cache_would(
    warm, workspace, monkeypatch, tmp_path, files
):
    workspace.write(files)
    found = observed()
    monkeypatch.setenv("REGRAFT_CACHE_DIR", str(tmp_path / "cold"))
    assert found == observed() != warm


def test_python_blocks_share_their_globals_across_files(workspace):
    counter = """Rewrite Next() -> Attr python [{
      global count
      count = globals().get("count", 0) + 1
      return IntegerAttr(count, IntegerType(8))
    }];"""
    rule = "Pattern => replace op<t.a{}> with op<t.b> {{id = Next()}};"
    library = counter + "".join(map(rule.format, range(10)))
    main = '#include "library.pdll"\n' + rule.format("x")
    workspace.write({"library.pdll": library, "main.pdll": main})
    module = parse_ir('"t.a1"() : () -> ()\n"t.ax"() : () -> ()')
    apply_greedy(module, load_rules("main.pdll"))
    assert [op.get_attr("id").value for op in module.walk()[1:]] == [1, 2]


def test_a_missing_native_is_reported_once_for_all_files(workspace):
    rule = "Pattern => replace op<t.a{}> with op<t.b> {{id = Next()}};"
    library = "Rewrite Next() -> Attr;" + "".join(map(rule.format, range(10)))
    main = '#include "library.pdll"\n' + rule.format("x")
    workspace.write({"library.pdll": library, "main.pdll": main})
    with pytest.raises(RegraftError) as caught:
        apply_greedy(parse_ir(IR), load_rules("main.pdll"))
    assert str(caught.value).count("has no Python function") == 1
