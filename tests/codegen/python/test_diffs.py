"""Generated modules diff and merge as their rules do."""

import difflib
import shutil
import subprocess

import pytest

from regraft.codegen import compile_text, load_rules, parse_rules

RULE = """Pattern Drop{0} {{
  let root = op<demo.a{0}>(x: Value) {{k = k: Attr}};
  // Guards of {0}.
  replace root with x;
}}

"""
RULES = "".join(RULE.format(n) for n in range(6))


def guarded(text, number, guard):
    return text.replace(f"  // Guards of {number}.\n", f"  where {guard};\n\n")


def changed_lines(text):
    old, new = (compile_text(each).splitlines() for each in (RULES, text))
    lines = list(difflib.unified_diff(old, new, n=0))[2:]
    return [line for line in lines if line[0] in "+-"]


def test_a_comment_changes_one_line():
    assert len(changed_lines("// A note.\n" + RULES)) == 2
    assert (
        len(changed_lines(RULES.replace("Pattern Drop3", "// A note.\nPattern Drop3")))
        == 2
    )


def test_a_guard_changes_only_its_own_rule():
    lines = changed_lines(guarded(RULES, 2, "signed(k) > 0"))
    assert 0 < len(lines) < 16
    assert not any(
        "import" in line or f"Drop{n}" in line
        for line in lines
        for n in (0, 1, 3, 4, 5)
    )


def test_messages_keep_their_places(workspace):
    helper = "Constraint Small(k: Attr) {\n\n    where signed(k) < 3;\n}\n"
    table = "Rules R { for A in [t.a, t.b] {\n Pattern => erase op<A>(); Pattern => erase op<A>(_: Value); } }"
    text = guarded(RULES, 4, "Small(k)") + helper + table
    workspace.write({"rules.py": compile_text(text, "rules.pdll")})
    for group in (None, "R"):
        compiled = load_rules("rules.py", group=group)
        direct = parse_rules(text, "rules.pdll", group=group)
        assert [r.places for r in compiled] == [r.places for r in direct]
    assert "rules.pdll:40:11" in list(load_rules("rules.py"))[4].places.values()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("signed(k) > 0", "has_one_use(x)"),
        ('is_integer(type<"i64">)', 'is_float(type<"i64">)'),
        ('k != attr<"dense<[1, 2]> : tensor<2xi8>">', 'k != attr<"dense<[-1, 2]> : tensor<2xi8>">'),
        ("Function Ok(n: Int) => n > 1;Ok(signed(k))", "Function Ok(n: Int) => n < 9;Ok(signed(k))"),
    ],
)  # fmt: skip
def test_two_branches_that_edit_neighbours_merge(workspace, ours, theirs):
    def git(*arguments):
        settings = [
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@example.com",
            "-c",
            "commit.gpgsign=false",
        ]
        subprocess.run(["git", *settings, *arguments], check=True, capture_output=True)

    def edited(text, number, edit):
        helper, _, guard = edit.rpartition(";")
        return guarded(
            text, number, f"true; {helper}; where {guard}" if helper else guard
        )

    def commit(text):
        workspace.write({"rules.pdll": text, "rules.py": compile_text(text)})
        git("add", ".")
        git("commit", "-m", "Edit")

    git("init", "-b", "main")
    commit(RULES)
    git("switch", "-c", "other")
    commit(
        edited(RULES, 3, theirs).replace("Pattern Drop3", "/// Drops.\nPattern Drop3")
    )
    git("switch", "main")
    commit(edited(RULES, 2, ours))
    git("merge", "other", "-m", "Merge")
    merged = (workspace.folder / "rules.pdll").read_text()
    assert merged.count("Guards") == 4
    assert (workspace.folder / "rules.py").read_text() == compile_text(merged)
