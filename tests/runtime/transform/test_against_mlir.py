"""Each script gives the same payload, remarks and verdict as under mlir-opt."""

import re
import subprocess

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import RegraftError, parse_ir, run_transform
from tests.support.transform_scripts import SCRIPTS, module

SEPARATOR = "// -----\n"
MESSAGE = re.compile(r"^<stdin>:(\d+):\d+: (\w+): (.*)", re.M)
INVALIDATED = "op uses a handle"


def opt(llvm, text, *flags):
    command = [llvm.tool("mlir-opt"), "--allow-unregistered-dialect", *flags]
    command += ["--mlir-print-op-generic", "--mlir-print-op-on-diagnostic=false"]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    assert done.returncode in (0, 1), done.stderr[-3000:]
    return done


@pytest.fixture(scope="module")
def reference(llvm):
    """For each script: its generic form, mlir-opt's result, and what it said."""
    text = SEPARATOR.join(map(module, SCRIPTS.values()))
    unverified = (
        "--mlir-very-unsafe-disable-verifier-on-parsing",
        "--verify-each=false",
    )
    read = opt(llvm, text, "--split-input-file", "--mlir-print-debuginfo", *unverified)
    done = opt(llvm, text, "--split-input-file", "--transform-interpreter")
    said = [
        (kind, int(line), text) for line, kind, text in MESSAGE.findall(done.stderr)
    ]
    found, end = {}, 0
    chunks = (it.split(SEPARATOR) for it in (text, read.stdout, done.stdout))
    for name, source, generic, result in zip(SCRIPTS, *chunks, strict=True):
        assert generic.strip(), (name, re.findall(".*error.*\n.*", read.stderr))
        start, end = end, end + source.count("\n") + 1
        found[name] = generic, result, [it for it in said if start < it[1] <= end]
    return found


@pytest.fixture(scope="module")
def rules():
    return parse_rules('#include "std/arith.pdll"')


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(name, reference, rules, assert_same_ir):
    generic, result, said = reference[name]
    payload, remarks, error = parse_ir(generic), [], None
    try:
        run_transform(payload, rules, on_remark=remarks.append)
    except RegraftError as raised:
        error = raised.diagnostics[0]
    errors = [(line, text) for severity, line, text in said if severity == "error"]
    assert bool(error) == bool(errors), (str(error), errors)
    assert [(r.place.line, r.message) for r in remarks] == [
        (line, text) for severity, line, text in said if severity == "remark"
    ]
    notes = {(line, text) for severity, line, text in said if severity == "note"}
    assert {(n.place.line, n.message) for r in remarks for n in r.notes} <= notes
    if not errors:
        assert_same_ir(payload, result)
    else:
        stale = errors[0][1].startswith(INVALIDATED)
        assert error.message.startswith(INVALIDATED) == stale
        assert error.place.line == errors[0][0]


@pytest.mark.parametrize(
    "step", ['print %bs {name = "b"} : OP', "print %none : OP", "print {skip_regions}"]
)
def test_print(step, llvm):
    text = module(f"{step}; print %outer : OP")
    theirs = opt(llvm, text, "--transform-interpreter", "-o", "/dev/null").stdout
    printed = []
    run_transform(parse_ir(opt(llvm, text).stdout), on_print=printed.append)

    def gist(output):
        return re.findall(r'\[\[\[.*|"[\w.]+"(?=\()', output)

    assert gist("".join(printed)) == gist(theirs)
