"""`compare` keeps each version to its own includes and Python modules."""

import os

import pytest

ASKING = "Constraint Ok(o: Op);\nPattern P { let r = op<t.a>; Ok(r); erase r; }\n"
LATE = "def Ok(op):\n    from answers.given import OK\n    return OK\n"
EARLY = "from answers.given import OK\ndef Ok(op):\n    return OK\n"


def compare(workspace, *words):
    workspace.write(
        {"in/1.mlir": '"t.a"() : () -> ()', "in/2.mlir": '"t.a"() : () -> ()'}
    )
    return workspace.regraft("compare", *words, "in")


def write_checkouts(workspace, new, natives, table):
    for root, answer in (("old", True), (new, False)):
        files = {
            "r.pdll": ASKING,
            "asked.py": f"{natives}# {answer}\n",
            "answers/__init__.py": "",
            "answers/given.py": f"OK = {answer}\n",
            "pyproject.toml": table,
        }
        workspace.write({f"{root}/{name}": text for name, text in files.items()})


@pytest.mark.parametrize("natives", [LATE, EARLY], ids=["late", "early"])
@pytest.mark.parametrize("name", ["asked", "asked.py"])
@pytest.mark.parametrize(
    ("new", "on_path"), [("new", False), (".", False), (".", True)]
)
def test_each_version_imports_its_own(
    workspace, monkeypatch, natives, name, new, on_path
):
    write_checkouts(workspace, new, natives, f'[tool.regraft]\nnatives = "{name}"\n')
    if on_path:
        monkeypatch.syspath_prepend(os.getcwd())
    status, out, err = compare(workspace, "old/r.pdll", f"{new}/r.pdll")
    assert (status, err) == (1, "")
    assert "| `P` | 2 | 0 | -2 | 2 |" in out


@pytest.mark.parametrize("name", ["asked", "asked.py"])
def test_natives_of_the_other_checkout_get_a_warning(workspace, name):
    write_checkouts(workspace, ".", EARLY, "")
    err = compare(workspace, "old/r.pdll", "r.pdll", "--natives", name).err
    assert "uses 'asked.py', and not its own 'old/asked.py'" in err
    assert "uses 'answers/given.py', and not its own 'old/answers/given.py'" in err
    assert "__init__" not in err


def write_includes(workspace, name):
    for root, op in (("old/", "t.a"), ("", "t.b")):
        workspace.write({f"{root}rules/r.pdll": f'#include "{name}"\n'})
        workspace.write({f"{root}include/x.pdll": f"Pattern P => erase op<{op}>;\n"})


@pytest.mark.parametrize("flags", [(), ("-I", "include"), ("-I", "old/include")])
def test_each_version_reads_its_own_includes(workspace, flags):
    write_includes(workspace, "x.pdll")
    if not flags:
        workspace.write(
            {"pyproject.toml": '[tool.regraft]\ninclude-dirs = ["include"]'}
        )
    status, out, err = compare(workspace, "old/rules/r.pdll", "rules/r.pdll", *flags)
    assert (status, err) == (1, "")
    assert "| `P` | 2 | 0 | -2 | 2 |" in out


def test_an_include_from_the_working_folder_gets_a_warning(workspace):
    write_includes(workspace, "include/x.pdll")
    err = compare(workspace, "old/rules/r.pdll", "rules/r.pdll").err
    assert "uses 'include/x.pdll', and not its own 'old/include/x.pdll'" in err
