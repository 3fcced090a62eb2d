import random

from regraft.runtime.text import parse_ir, print_ir
from regraft.runtime.text.named_printer import print_named
from regraft.runtime.text.naming import blocks_of, choose_names
from regraft.runtime.text.written_names import without_locations

NESTED = """\
"t.graph"() ({
  %0:3 = "t.a"(%9) : (i32) -> (i32, i32, i32)
  %1 = "t.b"(%0#1) ({
  ^bb0(%2: i32, %3: i32):
    %4 = "t.c"(%2, %1, %0#2) : (i32, i32, i32) -> i32
    "t.br"(%4)[^bb2] : (i32) -> ()
  ^bb1:
    %5:2 = "t.d"(%6, %9) : (i32, i32) -> (i32, i32)
    "t.br"(%5#0)[^bb1] : (i32) -> ()
  ^bb2(%6: i32):
    "t.br"(%3)[^bb1] : (i32) -> ()
  }, {
    %7 = "t.e"() ({
      %8 = "t.f"(%0#0) : (i32) -> i32
    }) : () -> i32
  }) : (i32) -> i32
  %9 = "t.g"(%1) : (i32) -> i32
}) : () -> ()
"""


def test_whatever_names_are_wished_for_the_text_means_the_same():
    rng, module = random.Random(0), parse_ir(NESTED)
    blocks = [block for op in module.walk() for block in blocks_of(op)]
    values = [value for op in module.walk() for value in op.results]
    values += [value for block in blocks for value in block.arguments]
    pool = ["%a", "%a#0", "%a#1", "%a#2", "%a_1", "%0", "%0#1", "%1"]
    for _ in range(500):
        wishes = {it: rng.choice(pool) for it in values if rng.random() < 0.8}
        for block in rng.sample(blocks, 4):
            wishes[block] = rng.choice(["^a", "^bb0", "^bb1"])
        first = set(rng.sample([*values, *blocks], 6))
        names = choose_names(module, wishes, first.__contains__, ())
        text = print_named(module, names, locations=False).text
        assert print_ir(parse_ir(text)) == print_ir(module), text


def test_tied_arguments_get_a_name_that_is_free_for_both():
    module = parse_ir("""\
"t.while"() ({
^bb0(%a: i32):
}, {
^bb0(%a: i32):
  %b = "t.use"(%a) : (i32) -> i32
}) : () -> ()
""")
    _, loop, use = module.walk()
    first, second = (block.arguments[0] for block in blocks_of(loop))
    wishes = {first: "%a", use.results[0]: "%a"}
    names = choose_names(module, wishes, lambda _: True, (), {second: first})
    assert [names[it] for it in (first, second, *use.results)] == ["%a", "%a", "%a_1"]


def test_only_the_locations_of_ops_and_arguments_are_blanked():
    kept = '#l = loc("f":1:1)\nt.alloc(%x) {a = [loc(#l)], b = " loc(x)"}'
    assert without_locations(f'{kept} loc("n)"(#l))').rstrip() == kept
