import os
import subprocess
import sys

import pytest

from regraft.codegen import (
    RuleWarning,
    compile_file,
    compile_text,
    compiling,
    load_rules,
    parse_rules,
)
from regraft.runtime import RegraftError, apply_greedy, parse_ir
from regraft.runtime.support import cache
from regraft.runtime.support.cache import cache_folder

HAND_WRITTEN = """\
from regraft.runtime import Pattern, RuleSet

class Drop(Pattern):
    roots = ("t.a",)

RULES = RuleSet([Drop])
"""
TYPO = '#include "std/arith.pdll"\nPattern Typo => erase op<arith.mulii>;\n'


def rule(name):
    return f"Pattern {name} => erase op<t.a>;\n"


def names(rules):
    return [rule.name for rule in rules]


def refusal(path, **options):
    with pytest.raises(RegraftError) as caught:
        load_rules(path, **options)
    error = caught.value.diagnostics[0]
    return f"{error.place}: {error.message}"


@pytest.fixture
def compilations(monkeypatch, tmp_path_factory):
    """The sources that reach the checker, starting from an empty cache."""
    monkeypatch.setenv("REGRAFT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    seen, check = [], compiling.check_source

    def counting(source, *arguments, **options):
        seen.append(source)
        return check(source, *arguments, **options)

    monkeypatch.setattr(compiling, "check_source", counting)
    return seen


def test_a_module_of_ones_own_may_import_its_neighbours(workspace):
    workspace.write(
        {"lib/drop.py": HAND_WRITTEN, "lib/all.py": "from drop import RULES"}
    )
    assert names(load_rules("lib/all.py")) == ["Drop"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("x = 1", "r.py:1:1: this is not a module of rules: RULES is not defined"),
        (
            "RULES = []",
            "r.py:1:1: this is not a module of rules: RULES is not a RuleSet",
        ),
        ("\nx = = 1", "r.py:2:5: cannot load 'r.py': SyntaxError: invalid syntax"),
        ("\n\n{}['k']", "r.py:3: cannot load 'r.py': KeyError: 'k'"),
        ("raise SystemExit(0)", "r.py:1: cannot load 'r.py': SystemExit: 0"),
        (
            "from regraft.runtime.future import Thing\nFORMAT = 3\n",
            "r.py:2:1: this module has format 3, and this regraft runs format 2",
        ),
    ],
)
def test_a_module_that_does_not_load(workspace, text, error):
    workspace.write({"r.py": text})
    assert refusal("r.py") == error


def test_natives_that_do_not_load(workspace):
    workspace.write({"r.py": HAND_WRITTEN, "broken.py": "\nimport absent_module"})
    assert refusal("r.py", natives="broken").startswith(
        f"{workspace.folder / 'broken.py'}:2: cannot load 'broken': ModuleNotFoundError"
    )
    assert "No module named 'nowhere'" in refusal("r.py", natives="nowhere")


def test_cached_bytecode_is_never_stale(workspace, compilations):
    text = HAND_WRITTEN + "# Padding.\n" * 2000
    for name in ("Drop", "Drop", "Skip"):
        workspace.write({"r.py": text.replace("Drop", name)})
        os.utime("r.py", (1, 1))
        assert names(load_rules("r.py")) == [name]
    assert len(list((cache_folder() / "bytecode").iterdir())) == 2


def test_text_and_file_compile_alike_and_load(workspace):
    workspace.write({"r.pdll": rule("A")})
    module = compile_file("r.pdll")
    assert module == compile_text(rule("A"), "r.pdll")
    workspace.write({"r.py": module})
    assert names(load_rules("r.py")) == names(load_rules("r.pdll")) == ["A"]


def test_groups():
    text = rule("A") + "Rules Lower {" + rule("B") + "}"
    assert names(parse_rules(text, group="Lower")) == ["B"]
    with pytest.raises(ValueError, match="no group 'Lowr'; did you mean 'Lower'"):
        parse_rules(text, group="Lowr")


def test_natives_from_a_mapping():
    text = "Constraint Yes(o: Op);\nPattern A { let r = op<t.a>; Yes(r); erase r; }"
    rules = parse_rules(text, natives={"Yes": lambda op: True})
    assert apply_greedy(parse_ir('"t.a"() : () -> ()'), rules).applied == {"A": 1}


def test_the_cache_follows_content_and_not_time(workspace, compilations):
    for name in ("A", "A", "B"):
        workspace.write({"r.pdll": '#include "more.pdll"', "more.pdll": rule(name)})
        assert names(load_rules("r.pdll")) == [name]
    assert len(compilations) == 2


def test_the_cache_sees_a_new_file_that_shadows_an_include(workspace, compilations):
    workspace.write({"r.pdll": '#include "more.pdll"', "b/more.pdll": rule("B")})
    assert names(load_rules("r.pdll", include_dirs=["a", "b"])) == ["B"]
    workspace.write({"a/more.pdll": rule("A")})
    assert names(load_rules("r.pdll", include_dirs=["a", "b"])) == ["A"]
    assert names(load_rules("r.pdll", include_dirs=["b", "a"])) == ["B"]


@pytest.mark.parametrize("hider", ["near/ops.td", "ops.td"])
def test_the_cache_sees_a_new_file_that_shadows_one_in_ods(
    workspace, compilations, llvm, hider
):
    ops = """include "mlir/IR/OpBase.td"
        def T : Dialect { let name = "t"; }
        def Wanted : I<%d>;"""
    workspace.write(
        {
            "r.pdll": '#include "all.td"\nPattern A => erase op<t.a> -> (_: Wanted);',
            "all.td": 'include /* A comment may stand here. */ "ops.td"',
            "far/ops.td": ops % 8,
        }
    )

    def applied():
        rules = load_rules("r.pdll", include_dirs=["near", "far", llvm.include])
        return apply_greedy(parse_ir('"t.a"() : () -> i16'), rules).applied

    assert applied() == applied() == {}
    assert len(compilations) == 1
    workspace.write({hider: ops % 16})
    assert applied() == {"A": 1}
    os.remove(hider)
    assert applied() == {}


@pytest.mark.parametrize("target", ["a.pdll", "r.pdll"])
def test_the_cache_sees_a_link_become_a_file(workspace, compilations, target):
    text = '#include "a.pdll"\n#include "b.pdll"\n'
    workspace.write({"r.pdll": text, "a.pdll": rule("A")})
    os.symlink(target, "b.pdll")
    assert names(load_rules("r.pdll")) == ["A"]
    os.remove("b.pdll")
    workspace.write({"b.pdll": rule("B")})
    assert names(load_rules("r.pdll")) == ["A", "B"]


def test_the_cache_sees_a_link_become_a_copy(workspace, compilations):
    text = '#include "a.pdll"\n#include "b.pdll"\n'
    workspace.write({"r.pdll": text, "a.pdll": rule("")})
    os.symlink("a.pdll", "b.pdll")
    assert len(names(load_rules("r.pdll"))) == 1
    os.remove("b.pdll")
    workspace.write({"b.pdll": rule("")})
    assert len(names(load_rules("r.pdll"))) == 2


def test_the_cache_sees_a_change_to_the_compiler(compilations, monkeypatch):
    parse_rules(rule("A"))
    monkeypatch.setattr(cache, "compiler_digest", lambda: "another")
    parse_rules(rule("A"))
    assert len(compilations) == 2


def test_warnings_are_replayed_from_the_cache(compilations):
    heard = []
    parse_rules(TYPO, on_warning=heard.append)
    with pytest.warns(RuleWarning, match=r"<rules>:2:\d+: warning: .*mulii") as caught:
        parse_rules(TYPO)
    assert [str(w.message) for w in caught] == [str(warning) for warning in heard]
    assert caught[0].filename == __file__
    assert len(compilations) == 1


def test_processes_share_the_cache_and_a_hit_needs_no_compiler(workspace, compilations):
    workspace.write({"r.pdll": rule("A")})
    script = (
        "import sys; from regraft.codegen import load_rules; "
        "print(*load_rules('r.pdll'), sorted({'textx', 'black'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    for racer in racers:
        assert racer.communicate()[0] in (b"<rule A> ['textx']\n", b"<rule A> []\n")
    assert subprocess.check_output(command) == b"<rule A> []\n"
