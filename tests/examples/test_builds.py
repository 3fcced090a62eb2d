"""Make and Ninja build the examples, and build again just when they should."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

NINJA = """\
rule regraft
  command = {} compile $in -o $out -d $out.d --write-if-changed
  depfile = $out.d
  deps = gcc
  restat = 1
build rules.py: regraft rules.pdll
"""


def run(*command, cwd):
    if not shutil.which(command[0]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {command[0]}")
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("tool", ["make", "ninja", "cmake"])
def test_a_build_follows_includes(tool, checkout, tmp_path):
    example = "build_cmake" if tool == "cmake" else "build_make"
    source = shutil.copytree(checkout / "examples" / example, tmp_path / "my rules")
    log, program = tmp_path / "log", tmp_path / "regraft"
    python = shlex.quote(sys.executable)
    program.write_text(f'#!/bin/sh\necho >> {log}\nexec {python} -m regraft.cli "$@"\n')
    program.chmod(0o755)
    awkward = "a b#c$d:é/more.pdll"
    if tool == "make":
        command, module = ["make", f"REGRAFT={program}"], source / "rules.py"
    elif tool == "ninja":
        (source / "build.ninja").write_text(NINJA.format(program))
        command, module = ["ninja"], source / "rules.py"
    else:
        # CMake rewrites a depfile, and loses the other escapes.
        awkward = "a bé/more.pdll"
        run("ninja", "--version", cwd=source)
        run("cmake", "-GNinja", "-Bbuild", f"-DREGRAFT={program}", cwd=source)
        command, module = ["ninja", "-Cbuild"], source / "build/rules.py"

    def compiles():
        log.write_text("")
        run(*command, cwd=source)
        return bool(log.read_text())

    ops, more = source / "ops.pdll", source / awkward
    original = ops.read_text()
    more.parent.mkdir()
    more.write_text("")
    ops.write_text(f'{original}#include "{awkward}"\n')
    assert compiles()
    assert not compiles()

    more.write_text("Pattern Added => erase op<t.added>;\n")
    assert compiles()
    assert "t.added" in module.read_text()

    ops.write_text(original)
    more.unlink()
    assert compiles()
    assert "t.added" not in module.read_text()
    assert not compiles()


@pytest.mark.parametrize("name", ["a;b.pdll", "a|b.pdll", "a=b.pdll"])
def test_make_follows_a_file_with_its_own_marks_in_the_name(name, tmp_path):
    command = f"{shlex.quote(sys.executable)} -m regraft.cli compile r.pdll"
    (tmp_path / "Makefile").write_text(
        f"out.py:\n\t{command} -o out.py -d out.d\n-include out.d\n"
    )
    (tmp_path / "r.pdll").write_text(f'#include "{name}"\n')
    for op in ("t.first", "t.second"):
        (tmp_path / name).write_text(f"Pattern => erase op<{op}>;\n")
        assert "compile" in run("make", cwd=tmp_path)
        assert op in (tmp_path / "out.py").read_text()
        assert "compile" not in run("make", cwd=tmp_path)
