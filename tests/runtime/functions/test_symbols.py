"""Symbols, and the index that must follow every edit and rollback."""

import random
from contextlib import suppress

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    ArrayAttr,
    Block,
    Operation,
    Region,
    RegraftError,
    Rewriter,
    StringAttr,
    SymbolRefAttr,
    Transaction,
    apply_conversion,
    apply_greedy,
    functions as fn,
    parse_attribute,
    parse_ir,
    print_ir,
)
from regraft.runtime.ir.symbols import paths_in
from regraft.runtime.rewrite.rules import Undefined
from tests.support.rewriting import pattern, rules

NESTED = """
"t.f"() {sym_name = "f"} : () -> ()
"builtin.module"() <{sym_name = "m"}> ({
  "t.inner"() {sym_name = "f"} : () -> ()
  "t.local"() {k = @f} : () -> ()
}) {t.k = @f} : () -> ()
"t.deep"() {k = [{a = @m::@f}, "@f"]} : () -> ()
"t.own"() <{k = #t.k<"@m", @m::@f, @"f">}> : () -> ()
"t.typed"() {k = tensor<2xf32, @f>} : () -> ()
"""


def start(text):
    module = parse_ir(text)
    return module, {op.name.partition(".")[2]: op for op in module.walk()}, Rewriter()


def test_uses_follow_tables_and_nesting():
    _, ops, rewriter = start(NESTED)

    def users(name):
        return sorted(op.name for op in fn.symbol_users(rewriter, ops[name]))

    assert users("f") == ["builtin.module", "t.own", "t.typed"]
    assert users("inner") == ["t.deep", "t.local", "t.own"]
    assert users("module") == ["t.deep", "t.own"]
    assert fn.symbols_named(rewriter, ops["deep"]) == [ops["module"], ops["inner"]]
    assert not fn.has_symbol(rewriter, ops["local"], SymbolRefAttr("m"))


def test_renaming_changes_just_the_references_to_that_symbol():
    module, ops, rewriter = start(NESTED)
    fn.rename_symbol(rewriter, ops["inner"], "a b")
    expected = NESTED.replace("::@f", '::@"a b"').replace("{k = @f}", '{k = @"a b"}')
    expected = expected.replace(
        'inner"() {sym_name = "f"', 'inner"() {sym_name = "a b"'
    )
    assert print_ir(module) == print_ir(parse_ir(expected))
    with pytest.raises(Undefined, match="already"):
        fn.rename_symbol(rewriter, ops["f"], "m")
    with pytest.raises(Undefined, match="still used"):
        fn.erase_symbol(rewriter, ops["f"])


def test_inserting_renames_on_a_clash():
    module, ops, rewriter = start(NESTED)
    rewriter.begin(None, ops["local"])
    new = [rewriter.create("t.f", [], [], {"sym_name": StringAttr("f")}) for _ in "abc"]
    names = [fn.insert_symbol(rewriter, op, module) for op in new[:2]]
    names.append(fn.insert_symbol_nearby(rewriter, new[2]))
    assert list(map(str, names)) == ["@f_0", "@f_1", "@f_0"]
    assert [op.parent_op for op in new] == [module, module, ops["module"]]


def test_the_edits_of_a_nested_driver_are_seen():
    module, ops, rewriter = start(NESTED)
    assert ops["typed"] in fn.symbol_users(rewriter, ops["f"])
    apply_greedy(module, rules(pattern("typed", lambda op, r: r.erase(op))))
    assert len(fn.symbol_users(rewriter, ops["f"])) == 2


def test_dead_symbols_and_the_order_of_calls():
    calls = {"main": "a", "a": "bc", "b": "ad", "c": "d", "d": "", "x": "yd", "y": "x"}
    _, ops, rewriter = start(
        "".join(
            f'"t.{f}"() {{sym_name = "{f}", k = [{", ".join(f"@{g}" for g in gs)}]}} : () -> ()\n'
            for f, gs in calls.items()
        )
    )
    symbols = [ops[name] for name in calls]
    assert fn.dead_symbols(rewriter, symbols[1:]) == [ops["x"], ops["y"]]
    groups = fn.callees_first(rewriter, symbols)
    names = ["".join(sorted(map(fn.symbol_name, group))) for group in groups]
    assert sorted(names) == ["ab", "c", "d", "main", "xy"]
    assert [name for name in names if name != "xy"] == ["d", "c", "ab", "main"]


@pytest.mark.parametrize("text", ['"@a"', '#t.k<"\\"@a">', "dense<1> : tensor<2xi8>"])
def test_text_in_a_string_is_no_reference(text):
    assert paths_in(parse_attribute(text)) == []


NAMES = ["f", "f_0", "f_1", "m"]
HOLDERS = ["builtin.module", "builtin.module", "func.func", "t.unknown"]


def attributes(rng):
    paths = [rng.choices(NAMES, k=rng.choice([1, 1, 2, 3])) for _ in range(2)]
    found = {"k": ArrayAttr(SymbolRefAttr(path[0], path[1:]) for path in paths)}
    return found | {"sym_name": StringAttr(rng.choice(NAMES))}


def tree(rng, depth, name=None):
    if not depth:
        return Operation("t.leaf", attributes=attributes(rng))
    block = Block()
    for _ in range(3):
        block.append(tree(rng, rng.randrange(depth)))
    name = name or rng.choice(HOLDERS)
    return Operation(name, attributes=attributes(rng), regions=[Region([block])])


def edit(module, rewriter, rng):
    ops = module.walk()[1:]
    if not ops:
        return
    op, other = rng.choice(ops), rng.choice(ops)
    rewriter.begin(None, other)
    edits = [
        lambda: rewriter.insert(tree(rng, 2)),
        lambda: rewriter.create(rng.choice(HOLDERS), regions=op.regions),
        lambda: rewriter.replace_with_new(op, "t.leaf", [], None, attributes(rng)),
        lambda: rewriter.clone(op),
        lambda: rewriter.erase(op),
        lambda: rewriter.set_attrs(op, attributes(rng)),
        lambda: rewriter.unset_attr(op, "sym_name"),
        lambda: rewriter.move_before(op, other),
        lambda: rewriter.split_block(op),
        lambda: rewriter.erase_block(op.parent),
        lambda: rewriter.inline_region_before(op.parent.parent, other.parent),
        lambda: fn.rename_symbol(rewriter, op, rng.choice(NAMES)),
        lambda: fn.insert_symbol(rewriter, op, other.parent_op),
    ]
    with suppress(RegraftError, Undefined):
        rng.choice(edits)()


def member(table, name):
    if table.name == "func.func" or not (table.regions and table.regions[0].first):
        return None
    ops = table.regions[0].first.ops
    return next((op for op in ops if op.get_attr("sym_name") is StringAttr(name)), None)


def along(user, reference):
    """The symbols that a reference passes, found with no index."""
    for table in list(user.ancestors()) or [user]:
        found = [member(table, reference.root)]
        if found[0] or table.name == "builtin.module":
            break
    for name in reference.nested:
        found.append(found[-1] and member(found[-1], name))
    return found


def compare(module, rewriter):
    users = {op: set() for op in [None, *module.walk()]}
    for op in module.walk():
        for reference in getattr(op.get_attr("k"), "elements", ()):
            found = along(op, reference)
            for symbol in found:
                users[symbol].add(op)
            exists = fn.has_symbol(rewriter, op, reference)
            assert (fn.lookup_symbol(rewriter, op, reference) if exists else None) is found[-1]  # fmt: skip
    for op in module.walk():
        assert set(fn.symbol_users(rewriter, op)) == users[op]
        names = ["f", *(f"f_{n}" for n in range(20))]
        free = next(name for name in names if not member(fn.symbol_table(op), name))
        assert fn.fresh_name(rewriter, op, "f") == free
    return sum(len(found) for symbol, found in users.items() if symbol)


@pytest.mark.parametrize("logged", [False, True])
def test_the_index_agrees_with_a_fresh_walk_after_edits_and_rollbacks(logged):
    def play(depth):
        uses = 0
        for _ in range(5):
            if depth and rng.random() < 0.4:
                with rewriter.transaction() as trial:
                    uses += play(depth - 1)
                    if rng.random() < 0.6:
                        trial.rollback()
            else:
                edit(module, rewriter, rng)
            if rng.random() < 0.25:
                uses += compare(module, rewriter)
        return uses

    uses = 0
    for seed in range(40):
        rng, outer = random.Random(seed), Transaction()
        module = tree(rng, 4, "builtin.module")
        rewriter = Rewriter(transaction=outer if logged else None)
        uses += play(2)
        outer.rollback()
        uses += compare(module, rewriter)
    assert uses > 600


HELPERS = """
legal dialect func, low;
Pattern Lower {
  let root = op<high.f> {k = k: Attr};
  rewrite root with {
    let name = insert_symbol(op<low.global> {sym_name = string_attr("g")});
    if signed(k) == 0 { op<high.stuck> {k = name}; } else { op<low.f> {k = name}; }
    erase root;
  };
}
"""


def test_a_conversion_takes_back_a_symbol_and_frees_its_name():
    calls = "\n".join(f'"high.f"() {{k = {k}}} : () -> ()' for k in (0, 1, 0, 1))
    module = parse_ir(f"func.func @f() {{ {calls} return }}")
    apply_conversion(module, parse_rules(HELPERS))
    assert [fn.symbol_name(op) for op in module.regions[0].first.ops] == [
        "f",
        "g",
        "g_0",
    ]
    uses = [str(op.get_attr("k")) for op in module.walk() if op.name == "low.f"]
    assert uses == ["@g", "@g_0"]
