"""What rules build and edit."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import RegraftError, apply_greedy, parse_ir, print_ir

ARITH = '#include "std/arith.pdll"\n'
USE = '\n"t.use"(%0) : (i32) -> ()'
A_OF_X = '%0 = "t.a"(%x) : (i32) -> i32' + USE


def test_result_types_come_from_the_rule_the_definition_or_the_replaced_op(rewrites):
    rewrites(
        """
        Op t.same(a: Value) -> (r: Type) with same_type;
        Op t.flag(a: Value) -> (r: Type = type<"i1">);
        Op t.wider(a: Value) -> (r: Type = int_type(2 * width(type_of(a))));
        Pattern => replace op<t.a>(v: Value) with
          op<t.b>(op<t.same>(v), op<t.flag>(v), op<t.wider>(v), op<t.c> -> (type<"f16">));
        """,
        A_OF_X,
        """
        %1 = "t.same"(%x) : (i32) -> i32
        %2 = "t.flag"(%x) : (i32) -> i1
        %3 = "t.wider"(%x) : (i32) -> i64
        %4 = "t.c"() : () -> f16
        %0 = "t.b"(%1, %2, %3, %4) : (i32, i1, i64, f16) -> i32""" + USE,
    )


def test_a_rewrite_helper_can_build_the_replacement(rewrites):
    rewrites(
        """
        Rewrite Wrap(v: Value, tag: Attr) -> Op => op<t.b>(v) {tag = tag};
        Rewrite Swap(old: Op, v: Value) => replace old with Wrap(v, attr<"1">);
        Pattern => rewrite root: Op<t.a> with { Swap(root, operands(root)[0]); };
        """,
        A_OF_X,
        '%0 = "t.b"(%x) {tag = 1} : (i32) -> i32' + USE,
    )


def test_segment_sizes_are_written_for_the_author(rewrites):
    rewrites(
        """
        Op t.b(a: ValueRange, b?: Value, c: ValueRange) -> (r: Type);
        Pattern => replace op<t.a>(vs: ValueRange) with op<t.b>((vs, vs), (), vs);
        """,
        A_OF_X,
        '%0 = "t.b"(%x, %x, %x) <{operandSegmentSizes = array<i32: 2, 0, 1>}>'
        " : (i32, i32, i32) -> i32" + USE,
    )


def test_a_replacement_of_another_length_is_no_match(rewrites):
    rules = "Pattern => replace op<t.a>(vs: ValueRange) with vs;"
    rewrites(rules, '%0 = "t.a"(%x, %y) : (i32, i32) -> i32' + USE)
    rewrites(rules, A_OF_X, '"t.use"(%x) : (i32) -> ()')


@pytest.mark.parametrize(
    "last",
    [
        "op<t.c> {k = int_attr(1 / (len(vs) - 1), t)} -> ();",
        "op<t.c>(vs[1]) -> ();",
        "op<t.c>(first[1]) -> ();",
        "op<t.c>(first.0 if len(vs) == 0 else vs[2]) -> ();",
        'op<t.c>(constant<arith>(attr<"unit">, t)) -> ();',
    ],
)
def test_whatever_can_fail_does_so_before_the_first_edit(rewrites, last):
    rules = f"""{ARITH}
    Pattern {{
      let root = op<t.a>(vs: ValueRange) -> (t: Type);
      rewrite root with {{ let first = op<t.b> -> (type_of(vs)); {last} replace root with vs; }};
    }}"""
    assert not rewrites(rules, A_OF_X).changed


def test_the_side_of_an_if_that_is_not_taken_cannot_fail(rewrites):
    rewrites(
        """Pattern {
          let root = op<t.a>(vs: ValueRange) -> (t: Type);
          rewrite root with {
            let b = op<t.b> -> (t);
            replace root with b.0 if len(vs) == 1 else vs[1];
          };
        }""",
        A_OF_X,
        '%0 = "t.b"() : () -> i32' + USE,
    )


def test_functions_see_the_ir_as_it_was(rewrites):
    rewrites(
        """Pattern {
          let root = op<t.a>(v: Value) {not done};
          rewrite root with {
            set root(v, v) {done};
            set root {n = int_attr(len(operands(root)), type<"i8">)};
          };
        }""",
        A_OF_X,
        '%0 = "t.a"(%x, %x) {done, n = 1 : i8} : (i32, i32) -> i32' + USE,
    )


def test_an_edit_that_changes_nothing_is_no_progress(rewrites):
    rules = """Pattern {
      let root = op<t.a>(v: Value);
      rewrite root with { set root(v); unset root {k}; move root before root; };
    }"""
    assert not rewrites(rules, A_OF_X).changed


def test_a_producer_can_be_erased_after_its_user(rewrites):
    rules = """Pattern Both {
      let inner = op<t.b>;
      let root = op<t.a>(inner.0);
      rewrite root with { op<t.c> -> (); erase root; erase inner; };
    }"""
    pair = '%0 = "t.b"() : () -> i32 "t.a"(%0) : (i32) -> ()'
    rewrites(rules, pair, '"t.c"() : () -> ()')
    module = parse_ir(pair + USE)
    before = print_ir(module)
    with pytest.raises(
        RegraftError, match=r"'Both'.*'t\.b', which 't\.use' still uses"
    ):
        apply_greedy(module, parse_rules(rules))
    assert print_ir(module) == before


LOOP = """%0 = "t.a"(%x) ({
^bb0(%in: i32):
  %1 = "t.b"(%in) : (i32) -> i32
  "t.yield"(%1) : (i32) -> ()
}) : (i32) -> i32""" + USE


def test_a_region_moves_into_a_built_op(rewrites):
    rules = "Pattern => replace op<t.a>(v: Value) regions(r: Region) with op<t.c>(v) regions(r);"
    rewrites(rules, LOOP, LOOP.replace("t.a", "t.c"))


def test_inlining_leaves_the_terminator_behind(rewrites):
    rules = """Pattern {
      let root = op<t.a>(vs: ValueRange) regions(body: Region);
      terminator(body) is op<t.yield>(out: ValueRange);
      rewrite root with { inline body before root with vs; replace root with out; };
    }"""
    rewrites(rules, LOOP, '%0 = "t.b"(%x) : (i32) -> i32' + USE)
    rewrites(rules, LOOP.replace('"t.yield"(%1)', '"t.yield"(%in)'), '%0 = "t.b"(%x) : (i32) -> i32 "t.use"(%x) : (i32) -> ()')  # fmt: skip
    rewrites(rules, LOOP.replace("(%x) ({", "() ({").replace("}) : (i32)", "}) : ()"))


def test_successors_are_matched_and_built(rewrites):
    before = """"t.f"() ({
      "t.if"() [^a, ^a] : () -> ()
    ^a:
      "t.end"() : () -> ()
    }) : () -> ()"""
    rules = "Pattern => replace op<t.if> successors(b: Block, b) with op<t.br> successors(b);"
    rewrites(rules, before, before.replace('"t.if"() [^a, ^a]', '"t.br"() [^a]'))


def test_a_fold_may_choose_what_a_result_becomes(rewrites):
    rules = f"""{ARITH}
    Fold => fold op<arith.addi>(v: Value, constant(c: Attr)) to
      (v if signed(c) == 0 else c if signed(c) == 1 else keep);
    """
    before = '%c = "arith.constant"() <{value = N : i32}> : () -> i32\n'
    add = '%0 = "arith.addi"(%x, %c) : (i32, i32) -> i32' + USE
    use_c = '"t.use"(%c) : (i32) -> ()'
    for number, after in (("0", None), ("1", use_c), ("2", add)):
        module = parse_ir(
            '%x = "t.x"() : () -> i32\n' + before.replace("N", number) + add
        )
        apply_greedy(module, parse_rules(rules))
        used = module.regions[0].first.last.operands[0].op.name
        assert used == {None: "t.x", use_c: "arith.constant", add: "arith.addi"}[after]


def test_native_rewrites_get_the_rewriter_and_give_results(rewrites):
    def pair(rewriter, value):
        made = rewriter.create("t.b", [value], [value.type])
        return made, [value, value]

    rewrites(
        """
        Rewrite Pair(v: Value) -> (made: Op, both: ValueRange);
        Pattern {
          let root = op<t.a>(v: Value);
          rewrite root with { let p = Pair(v); replace root with op<t.c>(p.made.0, p.both); };
        }""",
        A_OF_X,
        '%1 = "t.b"(%x) : (i32) -> i32 %0 = "t.c"(%1, %x, %x) : (i32, i32, i32) -> i32'
        + USE,
        natives={"Pair": pair},
    )


def in_function(ops):
    return f"""
    "func.func"() <{{sym_name = "f", function_type = () -> ()}}> ({{
      %v = "t.v"() : () -> i32
      {ops}
      "func.return"() : () -> ()
    }}) : () -> ()"""


def test_ops_built_from_later_values_follow_them_in_order(rewrites):
    rules = """Pattern {
      let root = op<t.a>(v: Value);
      let user = op<t.u>(root.0, w: Value);
      rewrite root with { op<t.first>(w); replace user with op<t.n>(v, w); erase root; };
    }"""
    before = """%a = "t.a"(%v) : (i32) -> i32
    %w = "t.w"() : () -> i32
    %0 = "t.u"(%a, %w) : (i32, i32) -> i32"""
    after = """%w = "t.w"() : () -> i32
    "t.first"(%w) : (i32) -> ()
    %0 = "t.n"(%v, %w) : (i32, i32) -> i32"""
    rewrites(rules, in_function(before + USE), in_function(after + USE))


def test_an_op_built_from_the_roots_result_follows_the_root(rewrites):
    rules = """Pattern {
      let root = op<t.a> {not seen};
      rewrite root with { set root {seen}; op<t.use>(root.0); };
    }"""
    before, after = '%0 = "t.a"() : () -> i32', '%0 = "t.a"() {seen} : () -> i32'
    rewrites(rules, in_function(before), in_function(after + USE))


@pytest.mark.parametrize(
    "rest",
    [
        USE + ' "t.loop"() ({ ROOT "t.end"() : () -> () }) : () -> ()',
        '"t.if"() [^a, ^b] : () -> () ^a: ROOT "t.br"() [^b] : () -> () ^b:' + USE,
    ],
)
def test_what_replaces_a_producer_precedes_all_its_users(rewrites, rest):
    rules = """Pattern {
      let producer = op<t.p>(v: Value);
      let root = op<t.a>(producer.0);
      rewrite root with {
        erase root;
        replace producer with op<t.n>(op<t.m>(v) -> (type_of(v)));
      };
    }"""
    before = '%0 = "t.p"(%v) : (i32) -> i32'
    before += rest.replace("ROOT", '"t.a"(%0) : (i32) -> ()')
    after = '%m = "t.m"(%v) : (i32) -> i32 %0 = "t.n"(%m) : (i32) -> i32'
    rewrites(rules, in_function(before), in_function(after + rest.replace("ROOT", "")))


def test_a_removed_op_is_not_also_matched_as_one_that_is_used_later(rewrites):
    rules = """Pattern {
      let root = op<t.a>(v: Value);
      let twin = op<t.a>(v);
      rewrite root with { erase twin; replace root with op<t.both>(v); };
    }"""
    one = '"t.a"(%x) : (i32) -> ()'
    rewrites(rules, one)
    rewrites(rules, one + one, '"t.both"(%x) : (i32) -> ()')


def test_a_result_of_a_removed_op_is_not_matched_as_a_value_used_later(rewrites):
    rules = """Pattern {
      let producer = op<t.p>(v: Value);
      let root = op<t.a>(producer.0, w: Value);
      rewrite root with { replace producer with v; replace root with op<t.b>(w); };
    }"""
    before = '%p = "t.p"(%x) : (i32) -> i32 "t.a"(%p, W) : (i32, i32) -> ()'
    rewrites(rules, before.replace("W", "%p"))
    rewrites(rules, before.replace("W", "%y"), '"t.b"(%y) : (i32) -> ()')


@pytest.mark.parametrize(
    ("declared", "results"),
    [("let t: Type;", "t"), ("let t: TypeRange;", "t"), ("", "t: Type")],
)
def test_a_type_declared_in_a_rewrite_is_inferred(rewrites, declared, results):
    rules = f"""Pattern {{
      let root = op<t.a>(v: Value);
      rewrite root with {{
        {declared}
        let new = op<t.b>(v) -> ({results});
        op<t.c> -> (t);
        replace root with new;
      }};
    }}"""
    after = '%0 = "t.b"(%x) : (i32) -> i32 %1 = "t.c"() : () -> i32'
    rewrites(rules, A_OF_X, after + USE)


def test_no_op_is_built_without_a_required_attribute(rewrites):
    rules = """Op t.b() {k: Attr};
    Pattern => replace op<t.a> {k? = k: Attr} with op<t.b> {k? = k};"""
    rewrites(rules, '"t.a"() : () -> ()')
    rewrites(rules, '"t.a"() {k} : () -> ()', '"t.b"() <{k}> : () -> ()')
