"""What is remembered of recursion and liveness agrees with a fresh search, after any edit."""

import random

import pytest

from regraft.runtime import (
    Rewriter,
    StringAttr,
    SymbolRefAttr,
    Transaction,
    functions,
    parse_ir,
)

COUNT = 7


def reached(start, edges):
    found, pending = set(), list(edges[start])
    while pending:
        if (op := pending.pop()) not in found:
            found.add(op)
            pending += edges[op]
    return found


def edit(rewriter, symbols, chance):
    symbol, other = chance.choice(symbols), chance.choice(symbols)
    name = SymbolRefAttr(f"f{chance.randrange(COUNT)}")
    calls, end = symbol.walk()[1:-1], other.walk()[-1]
    match chance.randrange(8):
        case 0 | 1:
            rewriter.set_insertion_point_before(end)
            rewriter.create("t.call", [], [], {"callee": name})
        case 2 | 3 if calls:
            rewriter.erase(chance.choice(calls))
        case 4 if calls:
            rewriter.move_before(chance.choice(calls), end)
        case 5 if calls:
            rewriter.set_attr(chance.choice(calls), "callee", name)
        case 6:
            word = chance.choice(["private", "private", "public"])
            rewriter.set_attr(symbol, "sym_visibility", StringAttr(word))
        case 7:
            names = symbol.get_attr("sym_name"), other.get_attr("sym_name")
            rewriter.set_attr(symbol, "sym_name", names[1])
            rewriter.set_attr(other, "sym_name", names[0])


@pytest.mark.parametrize("seed", range(20))
def test_answers_follow_edits_and_rollbacks(seed):
    chance = random.Random(seed)
    function = """"func.func"() ({ "t.end"() : () -> () })
        {sym_name = "f#", sym_visibility = "private"} : () -> ()\n"""
    module = parse_ir("".join(function.replace("#", str(n)) for n in range(COUNT)))
    symbols, transaction = module.regions[0].first.ops, Transaction()
    rewriter = Rewriter(transaction=transaction)
    for _ in range(150):
        edit(rewriter, symbols, chance)
        if chance.random() < 0.02:
            transaction.rollback()
        named = {functions.symbol_name(s): s for s in symbols}
        callees = {
            s: [named[call.get_attr("callee").root] for call in s.walk()[1:-1]]
            for s in symbols
        }
        for symbol in chance.sample(symbols, 3):
            is_recursive = symbol in reached(symbol, callees)
            assert functions.is_recursive(rewriter, symbol) == is_recursive
            above = {symbol, *(s for s in symbols if symbol in reached(s, callees))}
            is_dead = all(functions.visibility(s) == "private" for s in above)
            dead = set(functions.dead_with(rewriter, symbol))
            assert dead == (above if is_dead else set())
