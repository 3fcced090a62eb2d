"""What the rules in examples/ make of their inputs."""

import random

import pytest

from regraft.codegen import load_rules
from regraft.runtime import apply_greedy, parse_ir
from tests.support import arith_model as model
from tests.support.arith_programs import draw, program


@pytest.fixture
def example(checkout):
    """Applies an example's rules to its input, after the edits, or to `text`."""

    def apply(name, *edits, text=None):
        folder = checkout / "examples" / name
        text = text or (folder / "input.mlir").read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        module = parse_ir(text)
        apply_greedy(module, load_rules(folder / "rules.pdll", on_warning=pytest.fail))
        return module

    return apply


def names(ops):
    return " ".join(op.name.split(".")[1] for op in ops if op.name != "arith.constant")


def test_strength_reduction(example):
    _, function, *ops = example("strength_reduction").walk()
    assert names(ops) == (
        "shli shli addi muli mului_extended subi shrui addi shrui "
        "shrsi shrui addi shrsi return"
    )
    minus = 2**32
    assert model.run(function, [1239]) == [9912, 11151, 12390, 123, 154]
    assert model.run(function, [minus - 9])[3:] == [(minus - 9) // 10, minus - 1]


def test_strength_reduction_keeps_the_meaning(example):
    chance = random.Random(1)
    shapes = ["muli(x, c)", "divui(x, c)", "divsi(x, p)"]
    text = program(chance, [[shape] for shape in shapes * 100])
    versions = [parse_ir(text), example("strength_reduction", text=text)]
    for old, new in zip(*(m.regions[0].blocks[0].ops for m in versions), strict=True):
        [x] = old.regions[0].blocks[0].arguments
        for value in [draw(model.element_of(x.type), chance) for _ in range(10)]:
            try:
                [expected] = model.run(old, [value])
            except model.UndefinedBehaviour:
                continue
            assert model.refines(*model.run(new, [value]), expected)


def test_fusion(example):
    _, function, *ops = example("fusion").walk()
    assert names(ops) == "dense matmul add return"
    assert list(ops[0].operands) == list(function.regions[0].blocks[0].arguments[:3])
    assert ops[0].get_attr("activation").value == "nn.relu"


@pytest.mark.parametrize(
    "edit",
    [("tensor<32xf32>", "tensor<1xf32>"), ("f32", "f64"), ("64x32", "?x32")],
    ids=["a bias of one element", "another element", "dynamic weights"],
)
def test_fusion_is_guarded(example, edit):
    assert "dense" not in names(example("fusion", edit).walk())


def test_hoisting(example):
    ops = example("hoisting").walk()[1:]
    bodies = [names(op.regions[0].blocks[0].ops) for op in ops if op.regions]
    assert bodies == ["muli for return", "muli addi for yield", "divui addi yield"]
