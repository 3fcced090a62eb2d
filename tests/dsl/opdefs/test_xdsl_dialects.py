"""Op definitions from xDSL's dialects, and from a user's."""

import pytest

from regraft.dsl.opdefs.xdsl_dialects import import_dialect
from regraft.runtime import Place, RegraftError, parse_attribute

HERE = Place("rules.pdll", 2, 1)
TOY = '''
from typing import ClassVar
from xdsl.dialects.builtin import IntegerAttr, StringAttr, i1
from xdsl.ir import Dialect
from xdsl.irdl import *
from xdsl.traits import Commutative, Pure

@irdl_op_definition
class Add(IRDLOperation):
    """Adds two numbers.

    More words."""
    name = "toy.add"
    T: ClassVar = VarConstraint("T", AnyAttr())
    lhs = operand_def(T)
    rhs = operand_def(T)
    sum = result_def(T)
    mode = prop_def(StringAttr, default_value=StringAttr("wrap"))
    traits = traits_def(Pure(), Commutative())

@irdl_op_definition
class Loop(IRDLOperation):
    name = "toy.loop"
    inits = var_operand_def()
    mask = opt_operand_def()
    done = result_def(i1)
    count = prop_def(IntegerAttr)
    body = region_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

Toy = Dialect("toy", [Add, Loop])
'''


def ops_of(name, quoted=False):
    return {op.name: op for op in import_dialect(name, quoted, HERE).ops}


def test_arith():
    ops = ops_of("arith")
    assert ops["arith.addi"].traits == {"pure", "commutative", "same_type"}
    flags = ops["arith.addi"].attribute("overflowFlags")
    assert flags.default is parse_attribute("#arith.overflow<none>")
    assert ops["arith.constant"].traits == {"pure", "constant"}
    assert ops["arith.constant"].results[0].type == "value"
    assert ops["arith.select"].results[0].type == "lhs"
    assert ops["arith.extui"].results[0].type is None


@pytest.mark.parametrize(
    ("name", "traits"),
    [
        ("func.func", {"isolated"}),
        ("scf.if", {"recursively_pure"}),
        ("memref.store", set()),
        ("vector.print", set()),
        ("llvm.call", set()),
    ],
)
def test_traits(name, traits):
    assert ops_of(name.split(".")[0])[name].traits == traits


def test_a_users_dialect(workspace):
    workspace.write({"toys/dialect.py": TOY})
    add, loop = ops_of("toys.dialect:Toy", True).values()
    assert add.traits == {"pure", "commutative", "same_type"}
    assert add.attribute("mode").default is parse_attribute('"wrap"')
    assert add.summary == "Adds two numbers."
    assert [group.arity for group in loop.operands] == ["variadic", "optional"]
    assert [(a.name, a.optional) for a in loop.attributes] == [("count", False)]
    assert loop.operand_segments
    assert str(loop.results[0].type) == "i1"
    files = import_dialect("toys.dialect:Toy", True, HERE).files
    assert files[0] == str(workspace.folder / "toys" / "dialect.py")


def test_rules_use_it(workspace, assert_same_ir):
    rules = """import dialect "toy_dialect:Toy";
        Pattern => replace op<a.twice>(x: Value) with op<toy.add>(op<toy.add>(x, x), x);"""
    workspace.write({"toy_dialect.py": TOY, "rules.pdll": rules})
    frame = '%x = "a.in"() : () -> i8\n{}\n"a.out"(%y) : (i8) -> ()'
    given = frame.format('%y = "a.twice"(%x) : (i8) -> i8')
    status, out, err = workspace.regraft("apply", "rules.pdll", "-", stdin=given)
    assert status == 0, err
    adds = """%0 = "toy.add"(%x, %x) : (i8, i8) -> i8
        %y = "toy.add"(%0, %x) : (i8, i8) -> i8"""
    assert_same_ir(out, frame.format(adds))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("arit", "xDSL has no dialect 'arit'; did you mean 'arith'?"),
        ("zzzz", 'name your own as "module:Name"'),
        ('"toy_dialect"', 'expected "module:Name"'),
        ('"nowhere:Toy"', "cannot import 'nowhere': ModuleNotFoundError"),
        ('"toy_dialect:Toys"', "no xDSL Dialect called 'Toys'; did you mean 'Toy'?"),
        ('"broken:Toy"', "broken.py:2"),
    ],
)
def test_errors(workspace, name, said):
    workspace.write({"toy_dialect.py": TOY, "broken.py": "\n1 / 0"})
    with pytest.raises(RegraftError) as raised:
        ops_of(name.strip('"'), name.startswith('"'))
    assert str(raised.value).startswith("rules.pdll:2:1: error: ")
    assert said in str(raised.value)
