"""What a branch, a return or a call passes is what its receiver takes."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import Listener, parse_ir
from tests.support.converting import both_drivers, converted, function, printed

CAST = '"builtin.unrealized_conversion_cast"'
BRANCHES = """
#include "std/cf.pdll"
convert type<"index"> to type<"i32">;
convert type<"i64"> to (type<"i32">, type<"i8">);
convert type<"i16"> to ();
illegal op<cf.br>;
legal dialect low;
"""


def types(values):
    return [str(value.type) for value in values]


@both_drivers
@pytest.mark.parametrize("listener", [None, Listener()])
@pytest.mark.parametrize("passed", ["parts(a), parts(b)", "original(a), parts(b)"])
@pytest.mark.parametrize(
    ("type", "parts"), [("index", ["i32"]), ("i64", ["i32", "i8"]), ("i16", [])]
)
def test_a_block_follows_its_lowered_branch(convert, listener, passed, type, parts):
    rules = parse_rules(f"""{BRANCHES} Pattern {{
          let root = op<cf.br>(a: Value, b: Value) successors(next: Block);
          replace root with op<low.br>({passed}) successors(next);
        }}""")
    body = f""""cf.br"(%n, %x)[^loop] : (index, {type}) -> ()
    ^loop(%m: index, %y: {type}):
      "t.stays"(%m, %y)[^loop] : (index, {type}) -> ()"""
    text = function(f"%n: index, %x: {type} ->", body)
    module = parse_ir(converted(convert, rules, text, listener=listener))
    lowered, stays = (op for op in module.walk() if op.successors)
    assert types(lowered.successors[0].arguments) == ["i32", *parts]
    assert types(lowered.operands) == types(stays.operands) == ["i32", *parts]


@both_drivers
def test_a_block_stays_if_its_branch_passes_the_originals(convert):
    rules = parse_rules(f"""{BRANCHES} Pattern {{
          let root = op<cf.br>(xs: ValueRange) successors(next: Block);
          replace root with op<low.br>(original(xs)) successors(next);
        }}""")
    body = '"cf.br"(%n)[^a] : (index) -> () ^a(%m: index): "func.return"() : () -> ()'
    text = function("%n: index ->", body)
    assert converted(convert, rules, text) == printed(text.replace("cf.br", "low.br"))


BY_VALUE = """
convert v: Value<type<"!t.n">> to int_type(signed(get_attr(defining_op(v), "bits")));
retype op<t.make | func.func | func.return | func.call | cf.br | scf.if | scf.yield>;
"""


def make(name, bits, type="!t.n"):
    return f'%{name} = "t.make"() {{bits = {bits}}} : () -> {type}\n'


@both_drivers
def test_a_function_and_its_calls_give_what_it_returns(convert):
    text = """
    "func.func"() <{{function_type = () -> {t}, sym_name = "f"}}> ({{
      {make} "func.return"(%x) : ({t}) -> ()
    }}) : () -> ()
    %r = "func.call"() <{{callee = @f}}> : () -> {t}
    {cast} "t.use"(%{used}) : (!t.n) -> ()"""
    before = text.format(t="!t.n", make=make("x", 12), cast="", used="r")
    cast = f"%s = {CAST}(%r) : (i12) -> !t.n"
    after = text.format(t="i12", make=make("x", 12, "i12"), cast=cast, used="s")
    assert converted(convert, parse_rules(BY_VALUE), before) == printed(after)


RETURN_X = '"func.return"(%x) : (!t.n) -> ()'


@both_drivers
@pytest.mark.parametrize(
    ("body", "beside"),
    [
        (f'"t.br"()[^a, ^b] : () -> () ^a: {RETURN_X} ^b: {make("y", 5)} "func.return"(%y) : (!t.n) -> ()', ""),
        (RETURN_X, '%f = "func.constant"() <{value = @f}> : () -> ((i1) -> !t.n)'),
        ('"cf.br"(%x)[^a] : (!t.n) -> () ^a(%y: !t.n): "func.return"(%y) : (!t.n) -> ()', ""),
        (
            ('%r = "scf.if"(%c) ({ "scf.yield"(%x) : (!t.n) -> () }, { "scf.yield"(%x) : (!t.n) -> () }) : (i1) -> !t.n'
            ' "func.return"(%r) : (!t.n) -> ()'),
            "",
        ),
        (
            '%r = "func.call"(%x) <{callee = @g}> : (!t.n) -> !t.n "func.return"(%r) : (!t.n) -> ()',
            '"func.func"() <{function_type = (!t.n) -> !t.n, sym_name = "g", sym_visibility = "private"}> ({}) : () -> ()',
        ),
    ],
    ids=["returns differ", "address taken", "branch", "yield", "call"],
)  # fmt: skip
def test_a_receiver_that_cannot_follow_gets_a_cast(convert, llvm, body, beside):
    text = function("%c: i1 -> !t.n", make("x", 12) + body) + beside
    result = converted(convert, parse_rules(BY_VALUE), text)
    assert "(i12) -> !t.n" in result
    assert "function_type = (i1) -> !t.n" in result
    llvm.opt(result)
