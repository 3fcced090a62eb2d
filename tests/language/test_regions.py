"""New regions and blocks, copies, uses, and attributes that are carried over."""

import pytest

DONE = "replace root with xs[0];"
BODY = "{^1: 2=neg(1,x); yield(2)}"
UNCHANGED = f"0=a(x,y,z) extra=2 own=1 {BODY}; use(0)"

CASES = {
    "a region": ("op<t.r> regions({ ^(i: Value<t>): op<t.b>(i, xs[0]); }, {}, { op<t.c>; });" + DONE, "r() {^0: b(0,x)} {} {^: c()}; use(x)"),
    "ranges of arguments": ("op<t.r> regions({ ^(a: ValueRange<type_of(xs[1:])>, b: Value<t>, c: ValueRange<[t]>): op<t.b>(c, b, a); });" + DONE, "r() {^0,1,2,3: b(3,2,0,1)}; use(x)"),
    "blocks name each other": ("op<t.r> regions({ let v = op<t.v> -> (t); op<t.br> successors(next); ^next(i: Value<t>): op<t.br>(v, i) successors(next); });" + DONE, "r() {^: 0=v(); br() >1 ^1: br(0,1) >1}; use(x)"),
    "a region takes the root's types": ("replace root with op<t.r> regions(body, { op<t.b>; });", f"0=r() {BODY} {{^: b()}}; use(0)"),
    "building goes on after a region": ("op<t.r> regions({ op<t.b>; }); op<t.c>;" + DONE, "r() {^: b()}; c(); use(x)"),
    "before and after": ("let m = op<t.m>; after m { op<t.b>; op<t.c>; } before m { op<t.d>; } op<t.e>;" + DONE, "d(); m(); b(); c(); e(); use(x)"),
    "start and end": ("at start of body { op<t.b>; op<t.c>; } at end of body { op<t.d>; }", "0=a(x,y,z) extra=2 own=1 {^1: b(); c(); 2=neg(1,x); yield(2); d()}; use(0)"),
    "the root goes while building elsewhere": ("let m = op<t.m>; before m {" + DONE + "} op<t.b>;", "m(); b(); use(x)"),
    "a copy of an op": ("let c = clone(terminator(body), operands(terminator(body)), xs[2:]); set c {k};" + DONE, "yield(z) k=unit; use(x)"),
    "copies of a region": ("replace root with op<t.r> regions(clone(body), clone(body, xs[:1], xs[2:]));", f"0=r() {BODY} {{^3: 4=neg(3,z); yield(4)}}; use(0)"),
    "a copy is inlined": ("var v = xs[1]; for _ in range(2) { v = inline clone(body) with v; } replace root with v;", "0=neg(y,x); 1=neg(0,x); use(1)"),
    "a region is inlined": ("replace root with inline body before root with xs[2];", "0=neg(z,x); use(0)"),
    "into a new region": ("replace root with op<t.r> regions({ ^(i: Value<t>): op<t.end>(inline body with i); });", "0=r() {^1: 2=neg(1,x); end(2)}; use(0)"),
    "too many arguments": ("op<t.b>; replace root with inline clone(body) with xs;", UNCHANGED),
    "all uses": ("replace xs[0] with xs[1];", "0=a(y,y,z) extra=2 own=1 {^1: 2=neg(1,y); yield(2)}; use(0)"),
    "but for the op that builds the new value": ("replace xs[0] with op<t.w>(xs[0]);", "0=w(x); 1=a(0,y,z) extra=2 own=1 {^2: 3=neg(2,0); yield(3)}; use(1)"),
    "or any op that the statement builds": ("replace xs[1] with op<t.w>(op<t.v>(xs[1]) -> (t));", "0=v(y); 1=w(0); 2=a(x,1,z) extra=2 own=1 {^3: 4=neg(3,x); yield(4)}; use(2)"),
    "a range changes at once": ("replace xs with reverse(xs);", "0=a(z,y,x) extra=2 own=1 {^1: 2=neg(1,z); yield(2)}; use(0)"),
    "a region is inlined only once": ("var v = xs[0]; for i in range(2) { if i >= 0 { v = inline body with v; } } replace root with v;", UNCHANGED),
    "except": ("replace xs[0] with xs[1] except root;", "0=a(x,y,z) extra=2 own=1 {^1: 2=neg(1,y); yield(2)}; use(0)"),
    "where": ("replace xs[:2] with [xs[2], xs[2]] where not is_inside(user, body);", f"0=a(z,z,z) extra=2 own=1 {BODY}; use(0)"),
    "an op's results": ("replace root with xs[1] where true;", f"0=a(x,y,z) extra=2 own=1 {BODY}; use(y)"),
    "discardable attributes": ("replace root with op<t.b> {..discardable(root)};", "0=b() extra=2; use(0)"),
    "a name that is given wins": ('replace root with op<t.b> {own = attr<"5">, ..attributes(root)};', "0=b() extra=2 own=5; use(0)"),
    "after set": ('let b = op<t.b> {extra, more}; set b {..attributes(root), own = attr<"5">};' + DONE, "b() extra=2 more=unit own=5; use(x)"),
    "only a dictionary spreads": ('replace root with op<t.b> {..attr<"1">};', UNCHANGED),
}  # fmt: skip


@pytest.mark.parametrize(("statements", "expected"), CASES.values(), ids=CASES)
def test_a_rewrite(outcome, statements, expected):
    assert outcome(statements) == expected


@pytest.mark.parametrize("spelling", ["<{own = 1}> {extra}", "{own = 1, extra}"])
def test_a_definition_tells_inherent_attributes_however_they_are_spelled(
    rewrites, spelling
):
    rewrites(
        """Op t.a() {own?: Attr};
        Pattern => replace root: Op<t.a> with op<t.b> {..discardable(root)};""",
        f'"t.a"() {spelling} : () -> ()',
        '"t.b"() {extra} : () -> ()',
    )


def test_segment_sizes_are_not_carried_to_another_op(rewrites):
    rewrites(
        """Op t.b(a: ValueRange);
        Pattern { let root = op<t.a>(vs: ValueRange); replace root with op<t.b>(vs) {..attributes(root)}; }""",
        '"t.a"(%x) {operandSegmentSizes = array<i32: 1, 0>, k} : (i32) -> ()',
        '"t.b"(%x) {k} : (i32) -> ()',
    )
