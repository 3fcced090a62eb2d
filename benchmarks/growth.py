"""How the time of a run grows with its input, on shapes that invite quadratic work.

Each shape runs at one size and at ten times that. Linear work gives a ratio near 10, and
quadratic work one near 100. Give the names of some shapes to run only those.
"""

import gc
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from harness import print_table

from regraft.codegen import parse_rules
from regraft.runtime import (
    Operation,
    RuleSet,
    apply_conversion,
    apply_cse,
    apply_greedy,
    apply_one_shot,
    apply_to_ops,
    apply_walk,
    parse_ir,
    run_transform,
)

bottom_up = partial(apply_greedy, order="bottom-up")
transform = partial(run_transform, entry_point="t.main")

OPS = """
Op t.copy(x: Value) -> (r: Type) with pure;
Op t.many(xs: ValueRange) -> (rs: TypeRange) with pure;
Op t.scope(xs: ValueRange) -> (rs: TypeRange) with recursively_pure;
Op t.func() with isolated;
Op t.one() {value: Attr} -> (r: Type) with pure, constant;
"""
DROP = "Pattern => replace op<t.copy>(x: Value) with x;"
LOWER = "Rules Lower { Pattern => replace op<t.step>(x: Value) with op<t.low>(x); }"
FUSE = """Pattern {
  let low = op<t.low>(x: Value) -> (t: Type);
  let high = op<t.high>(x);
  rewrite low with {
    let both = op<t.both>(x) -> (t, t);
    replace high with both.1;
    replace low with both.0;
  };
}"""
LIFT = """Pattern {
  let root = op<t.step>(x: Value);
  let around = op<t.scope>;
  parent(root) is around;
  where is_defined_outside(x, around);
  rewrite root with { move root before around; };
}"""
REBUILD = """Pattern {
  let root = op<t.scope> regions(body: Region);
  replace root with op<t.rebuilt> regions(body);
}"""
FLATTEN = """Pattern {
  let root = op<t.scope> regions(body: Region);
  rewrite root with { inline body before root; erase root; };
}"""


def computing(expression: str) -> str:
    return f"""Pattern {{
      let root = op<t.table> {{data = a: Attr}};
      replace root with op<t.rebuilt> {{data = ints_attr({expression})}};
    }}"""


# The inputs. `x` is the argument of the function around them.


def op(
    name: str, *operands: str, to: str = "", results: int = 1, rest: str = ""
) -> str:
    """`to` names the results. `rest` is the successors, regions or attributes."""
    head = f"%{to}:{results} = " if to else ""
    used, given = ", ".join(f"%{v}" for v in operands), ["i32"] * results * bool(to)
    types = f"({', '.join(['i32'] * len(operands))}) -> ({', '.join(given)})"
    return f'{head}"t.{name}"({used}) {rest} : {types}\n'


def function(body: str) -> str:
    return op("func", rest=f"({{ ^entry(%x: i32):\n{body}{op('end')}}})")


def scope(body: str) -> str:
    return op("scope", rest=f"({{\n{body}}})")


def jump(n: int) -> str:
    return op("jump", rest=f"[^b{n}]") + f"^b{n}:\n"


def each(part: Callable[[int], str], n: int) -> str:
    return "".join(map(part, range(n)))


def flat(part: Callable[[int], str]) -> Callable[[int], str]:
    return lambda n: function(each(part, n))


def chain_in_scope(n: int) -> str:
    links = each(lambda i: op("step", f"v{i}", to=f"v{i + 1}"), n)
    return function(op("start", to="v0") + scope(links + op("use", f"v{n}")))


def switch(n: int) -> str:
    head = op("switch", rest=f"[{', '.join(f'^c{i}' for i in range(n))}]")
    cases = each(lambda i: f"^c{i}:\n" + op("jump", rest="[^exit]"), n)
    return function(f"{head}{cases}^exit:\n")


def nest(part: Callable[[int], str], n: int) -> str:
    opening = each(lambda i: '"t.scope"() ({\n' + part(i), n)
    return function(opening + "}) : () -> ()\n" * n)


def used_step(i: int) -> str:
    return op("step", "x", to=f"s{i}") + op("use", f"s{i}")


def scoped_step(i: int) -> str:
    return scope(used_step(i))


def used_constant(i: int) -> str:
    return op("one", to=f"c{i}", rest=f"{{value = {i // 2}}}") + op("use", f"c{i}")


def pair(i: int) -> str:
    made = op("start", to=f"v{i}") + op("high", f"v{i}", to=f"h{i}")
    return made + op("low", f"v{i}", to=f"l{i}") + op("use", f"h{i}", f"l{i}")


def pair_over_two_blocks(i: int) -> str:
    first = (
        op("start", to=f"v{i}") + op("high", f"v{i}", to=f"h{i}") + op("use", f"h{i}")
    )
    return first + jump(i) + op("low", f"v{i}", to=f"l{i}")


def wide_user(times: int, n: int) -> str:
    copies = each(lambda i: op("copy", "x", to=f"v{i}"), n)
    return function(copies + op("use", *[f"v{i}" for i in range(n)] * times))


def wide_producer(n: int) -> str:
    users = each(lambda i: op("peek", f"r#{i}"), n)
    return function(op("many", to="r", results=n) + users)


def copies_with_users(n: int) -> str:
    links = each(
        lambda i: op("copy", f"v{i}", to=f"v{i + 1}") + op("use", f"v{i + 1}"), n
    )
    return function(op("start", to="v0") + links)


def table(n: int) -> str:
    return op("table", rest=f"{{data = array<i64: {', '.join(map(str, range(n)))}>}}")


def functions(n: int) -> str:
    return function(used_step(0)) * n


def func(name: str, body: str, visibility: str = "private") -> str:
    """A `func.func` from `x` to the `y` that `body` defines."""
    own = f'sym_name = "{name}", sym_visibility = "{visibility}"'
    return (
        f'"func.func"() <{{{own}, function_type = (i32) -> i32}}> ({{ ^entry(%x: i32):\n'
        f'{body}"func.return"(%y) : (i32) -> ()\n}}) : () -> ()\n'
    )


def call(callee: str, operand: str, to: str) -> str:
    return f'%{to} = "func.call"(%{operand}) <{{callee = @{callee}}}> : (i32) -> i32\n'


def leaf(name: str) -> str:
    return func(name, op("step", "x", to="y"))


def many_callees(n: int) -> str:
    """Each public function calls a private one, and a third function is dead."""

    def three(i: int) -> str:
        caller = func(f"g{i}", call(f"f{i}", "x", "y"), "public")
        return leaf(f"f{i}") + caller + leaf(f"h{i}")

    return each(three, n)


def call_chain(n: int, *, top: str = "public", down: bool = False) -> str:
    links = [
        func(f"f{i + 1}", call(f"f{i}", "x", "v") + op("step", "v", to="y"))
        for i in range(n)
    ]
    parts = [leaf("f0"), *links, func("main", call(f"f{n}", "x", "y"), top)]
    return "".join(reversed(parts) if down else parts)


def many_calls(n: int, callee: str = leaf("f")) -> str:
    calls = each(lambda i: call("f", f"v{i}", f"v{i + 1}"), n)
    body = op("start", to="v0") + calls + op("step", f"v{n}", to="y")
    return callee + func("main", body, "public")


def twin_chains(n: int, between: Callable[[int], str] = lambda _: "") -> str:
    def link(i: int) -> str:
        first, second = (op("copy", f"{v}{i}", to=f"{v}{i + 1}") for v in "ab")
        return first + between(i) + second

    start = op("copy", "x", to="a0") + op("copy", "x", to="b0")
    return function(start + each(link, n) + op("use", f"a{n}", f"b{n}"))


def used_region(i: int) -> str:
    body = op("one", to="c", rest=f"{{value = {i // 2}}}") + op("many", "c")
    return op("scope", to=f"r{i}", rest=f"({{\n{body}}})") + op("use", f"r{i}")


class Shape(NamedTuple):
    name: str
    size: int
    build: Callable[[int], str]
    rules: str
    drive: Callable[..., object] = apply_greedy


def in_a_loop(name: str, body: str) -> Shape:
    """A transform op that runs `body` on each function, while it holds long handles."""
    rules = f"""{LOWER} {LOOK} TransformOp t.main(root: Ops) with modifies_payload {{
      let all = find op<t.step> in root;
      let values = results(all);
      for f in (find op<t.func> in root) {{ {body} }}
    }}"""
    return Shape(name, 300, functions, rules, transform)


def listed(module: Operation, rules: RuleSet) -> object:
    return apply_to_ops(module.walk()[2:], rules)


PEEK = "Pattern => erase op<t.peek>;"
STEP = "Pattern => replace op<t.step>(x: Value) with op<t.low>(x);"
RENAME_USE = "Pattern => replace op<t.use>(xs: ValueRange) with op<t.used>(xs);"
GOTO = """Pattern =>
  replace op<t.jump> successors(b: Block) with op<t.goto> successors(b);"""
NEVER = """Pattern {
  let root = op<t.use>(xs: ValueRange);
  where any([is_unused(x) for x in xs]);
  erase root;
}"""
ILLEGAL = "legal dialect t; illegal op<t.copy>; illegal op<t.jump>; illegal op<t.low>;"
LOOK = "TransformOp t.look(ops: Ops) { where len(ops) > 0; }"


def unused_functions(size: int) -> str:
    return "".join(
        f'"func.func"() <{{sym_name = "f{n}", sym_visibility = "private", '
        'function_type = () -> ()}> ({ "func.return"() : () -> () }) : () -> ()\n'
        for n in range(size)
    )


INLINE = '#include "std/inline.pdll"\n'
DCE = '#include "std/symbol_dce.pdll"\n'
BRANCHING = func("f", jump(0) + op("step", "x", to="y"))

twice = partial(wide_user, 2)
split_pairs = flat(pair_over_two_blocks)

# fmt: off
LINEAR = [
    Shape("wide-user", 500, partial(wide_user, 1), DROP),
    Shape("wide-user-twice", 500, twice, DROP),
    Shape("wide-user-walk", 500, twice, DROP, apply_walk),
    Shape("wide-user-conversion", 300, twice, ILLEGAL + DROP, apply_conversion),
    Shape("wide-user-one-shot", 300, twice, ILLEGAL + DROP, apply_one_shot),
    Shape("wide-user-tried-up", 300, twice, DROP + NEVER, bottom_up),
    Shape("wide-user-rebuilt-up", 300, twice, DROP + RENAME_USE, bottom_up),
    Shape("wide-producer", 500, wide_producer, PEEK),
    Shape("wide-producer-up", 500, wide_producer, PEEK, bottom_up),
    Shape("wide-switch", 300, switch, GOTO),
    Shape("copies", 300, copies_with_users, DROP),
    Shape("pairs", 200, flat(pair), FUSE),
    Shape("pairs-over-blocks", 100, split_pairs, FUSE),
    Shape("pairs-over-blocks-up", 100, split_pairs, FUSE, bottom_up),
    Shape("pairs-and-jumps", 100, split_pairs, FUSE + GOTO),
    Shape("pairs-conversion", 100, split_pairs, ILLEGAL + FUSE + GOTO, apply_conversion),
    Shape("jumps", 300, flat(jump), GOTO),
    Shape("jumps-up", 300, flat(jump), GOTO, bottom_up),
    Shape("lift-chain", 100, chain_in_scope, LIFT),
    Shape("lift-chain-up", 100, chain_in_scope, LIFT, bottom_up),
    Shape("rebuild-regions", 300, flat(scoped_step), REBUILD),
    Shape("flatten-regions", 300, flat(scoped_step), FLATTEN),
    Shape("listed-steps", 300, flat(used_step), STEP, listed),
    Shape("constants", 300, flat(used_constant), STEP),
    Shape("squares", 150, table, computing("[ints(a)[k] * ints(a)[k] for k in ints(a)]")),
    Shape("shares", 150, table, computing("[k for k in ints(a) if k < sum(ints(a))]")),
    Shape("cse-functions", 500, lambda n: twin_chains(2) * n, "", apply_cse),
    Shape("cse-block", 2000, twin_chains, "", apply_cse),
    Shape("cse-blocks", 1000, partial(twin_chains, between=jump), "", apply_cse),
    Shape("cse-regions", 500, flat(used_region), "", apply_cse),
    Shape("cse-with-rules", 2000, twin_chains, STEP, partial(apply_greedy, cse=True)),
    Shape("inline-functions", 200, many_callees, INLINE),
    Shape("inline-calls", 300, many_calls, INLINE),
    Shape("inline-branching-calls", 200, partial(many_calls, callee=BRANCHING), INLINE),
    Shape("inline-dead-functions", 200, unused_functions, INLINE + DCE),
    Shape("inline-chain", 200, call_chain, INLINE + DCE),
    Shape("inline-chain-down", 200, partial(call_chain, down=True), INLINE + DCE),
    Shape("dce-functions", 300, many_callees, DCE),
    Shape("dce-calls", 2000, many_calls, DCE),
    Shape("dce-live-chain", 500, call_chain, DCE),
    Shape("dce-live-chain-down", 500, partial(call_chain, down=True), DCE),
    Shape("dce-dead-chain", 500, partial(call_chain, top="private"), DCE),
    in_a_loop("try-each", "try { apply Lower to f; where len(all) == 0; }"),
    in_a_loop("apply-each", "apply Lower to f; where len(all) > 0;"),
    in_a_loop("values-each", "apply Lower to f; where len(values) > 0;"),
    in_a_loop("call-each", "apply Lower to f; t.look(all);"),
    in_a_loop("erase-each", "erase (find op<t.use> in f); where len(all) > 0;"),
    in_a_loop("annotate-each", 'annotate(f, "seen"); where len(all) > 0;'),
    in_a_loop("convert-each", "try { apply Lower to f with driver(conversion); }"),
]
QUADRATIC = [
    # No function is erased, so each gets a copy of all those below it.
    Shape("inline-chain-kept", 10, call_chain, INLINE),
    # Each replacement hands on all the uses that the ones before it gathered.
    Shape("copies-up", 100, copies_with_users, DROP, bottom_up),
    # The rule searches all the users of a value, for each of them.
    Shape("search-of-users", 100, flat(lambda i: op("low", "x", to=f"l{i}")), FUSE),
    # This shape is small because input may nest at most 1,000 deep. Some checks climb to
    # the top of the module.
    Shape("steps-in-a-nest", 90, partial(nest, used_step), STEP),
    Shape("rebuild-a-nest", 90, partial(nest, used_step), REBUILD),
]
# fmt: on


def seconds(shape: Shape, size: int) -> float:
    """The least processor time of three runs."""
    rules, text, times = parse_rules(OPS + shape.rules), shape.build(size), []
    for _ in range(3):
        module = parse_ir(text)
        gc.collect()
        start = time.process_time()
        shape.drive(module, rules)
        times.append(time.process_time() - start)
        if times[-1] > 0.5:
            break
    return min(times)


def row(shape: Shape) -> list[str]:
    small, large = seconds(shape, shape.size), seconds(shape, 10 * shape.size)
    return [
        shape.name,
        f"{10 * shape.size:,}",
        f"{large:.3f} s",
        f"{large / small:.1f}",
    ]


if __name__ == "__main__":
    for title, shapes in (("Linear", LINEAR), ("Known to be quadratic", QUADRATIC)):
        chosen = [s for s in shapes if s.name in (sys.argv[1:] or [s.name])]
        if chosen:
            print_table([title, "Larger size", "Its time", "Ratio"], map(row, chosen))
