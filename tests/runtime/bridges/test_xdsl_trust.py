"""All that xDSL is trusted with is read and printed as mlir-opt does it.

The files in `samples/` hold one sample at each line that is not indented, under
comments that name their dialects:

    arith.$(addi|subi) %a{$(i8|i32)}, %b{$2} : $2

`$(x|y)` stands for each choice in turn, and `$2` repeats the second such choice. A
sample is the body of a function, with `%a{i8}` declaring an argument. The indices `%i`,
`%j` and `%n` and the condition `%c` are always there. After `top` comes a whole module.
"""

import itertools
import re
import subprocess
from pathlib import Path

import pytest

from regraft.runtime import RegraftError, UnitAttr, parse_ir, print_ir
from regraft.runtime.bridges.xdsl import trust
from regraft.runtime.bridges.xdsl.text import Xdsl
from regraft.runtime.support.diagnostics import Source

FILES = sorted(Path(__file__).with_name("samples").glob("*.txt"))
NESTED = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
CHOICE = re.compile(rf"\$\(((?:[^()]|{NESTED})*)\)")
ARGUMENT = re.compile(r"(%\w+)\{([^{}]*)\}")
SEPARATOR = "// -----\n"
XDSL = Xdsl()


def samples(path):
    text = re.sub(r"(?m)^(//.*)?\n", "", path.read_text(encoding="utf-8"))
    for template in re.split(r"\n(?=\S)", text):
        pieces = CHOICE.split(template)
        for chosen in itertools.product(*(p.split("|") for p in pieces[1::2])):
            sample = "".join(map("".join, zip(pieces[::2], [*chosen, ""], strict=True)))
            for number, choice in enumerate(chosen, 1):
                sample = sample.replace(f"${number}", choice)
            yield module_of(sample)


def module_of(sample):
    if sample.startswith("top "):
        return sample.removeprefix("top ") + "\n"
    types = {"%i": "index", "%j": "index", "%n": "index", "%c": "i1"}
    types.update(ARGUMENT.findall(sample))
    arguments = ", ".join(map(": ".join, types.items()))
    body = ARGUMENT.sub(r"\1", sample)
    return f"func.func @sample({arguments}) {{\n{body}\nfunc.return\n}}\n"


def through_mlir(llvm, modules, *flags):
    """What mlir-opt prints for each of `modules`, which is "" if it refuses."""
    flags += ("--allow-unregistered-dialect", "--split-input-file")
    done = subprocess.run(
        [llvm.tool("mlir-opt"), "--mlir-print-local-scope", *flags],
        input=("\n" + SEPARATOR).join(modules),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    printed = [text.strip() for text in done.stdout.split(SEPARATOR)]
    assert len(printed) == len(modules), done.stderr
    return printed


def meanings(llvm, modules):
    return through_mlir(llvm, modules, "--mlir-print-op-generic")


def read(text):
    return print_ir(parse_ir(XDSL.to_generic(Source(text))))


def write(text):
    return XDSL.to_custom(text, False)


def write_with_locations(text):
    return XDSL.to_custom(text, True)


def tagged(generic, terminators):
    """`generic` with one more attribute on its ops, as a rule may set."""
    module = parse_ir(generic)
    for op in module.walk()[1:]:
        if terminators or op is not op.parent.ops[-1]:
            op.attributes = {**op.attributes, "t.tag": UnitAttr()}
    return print_ir(module)


def trials(llvm, modules):
    """Each way to take `modules` through xDSL, with the text to give it."""
    generic = meanings(llvm, modules)
    assert [m for m, text in zip(modules, generic, strict=True) if not text] == []
    tags = [tagged(text, ends) for text in generic for ends in (False, True)]
    custom = through_mlir(llvm, generic + tags)
    yield from ((read, text) for text in dict.fromkeys(modules + custom) if text)
    yield from ((write, text) for text in dict.fromkeys(generic + tags))
    yield from ((write_with_locations, text) for text in generic)


def outcomes(llvm, trials):
    """The text and result of each trial that xDSL accepts, and what both mean."""
    texts, results = [], []
    for way, text in trials:
        try:
            results.append(way(text))
        except RegraftError:
            continue
        texts.append(text)
    both = meanings(llvm, texts), meanings(llvm, results)
    return [row for row in zip(texts, results, *both, strict=True) if row[2]]


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_samples_mean_to_xdsl_what_they_mean_to_mlir(path, llvm):
    modules = list(samples(path))
    accepted = outcomes(llvm, trials(llvm, modules))
    for text, result, meant, found in accepted:
        assert found == meant, f"xDSL made\n{result}\nof\n{text}"
    # A refusal changes nothing, but nor does it show that an op deserves trust.
    dialects = re.findall(r"\w+", " ".join(re.findall("//.*", path.read_text())))
    sampled = {name for name in trust.OPS if name.partition(".")[0] in dialects}
    assert sampled - names("".join(meant for _, _, meant, _ in accepted)) == set()


def names(text):
    """The ops, types and attributes in `text`, with `#a<b ...>` as `a.b`."""
    return {n.replace("<", ".") for n in re.findall(r'["#!](\w+[.<][\w.]+)', text)}


def test_all_that_is_trusted_has_a_sample(llvm):
    modules = [module for path in FILES for module in samples(path)]
    sampled = names("".join(meanings(llvm, modules)))
    assert (trust.OPS | trust.TYPES_AND_ATTRIBUTES) - sampled == set()


def test_each_dialect_of_mlir_is_known_to_be_shared(llvm):
    dialects = re.findall(r"\w+", llvm.opt("", "--show-dialects").partition(":")[2])
    assert set(dialects) - trust.SHARED_DIALECTS == {"arm_neon"}
