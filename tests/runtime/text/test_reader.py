import pytest

from regraft.runtime import Operation, RegraftError, Value, place_of
from regraft.runtime.text import CustomSyntax, parse_ir, print_ir

# After these lines the reader knows the names and types, and takes its short path.
KNOWN = """\
%a = "t.a"() : () -> i1
%b = "t.a"(%a) : (i1) -> i8
%c = "t.a"(%a, %a) : (i1, i1) -> i1
%d = "t.a"(%a, %a, %a) : (i1, i1, i1) -> i1
"t.a"() : () -> ()
"""

# A `$` marks the place of the error.
FAULTS = [
    ('%x = "t.a"($%y) : (i1) -> i8', "undefined value '%y'"),
    ('$%a = "t.a"() : () -> i1', "redefinition of '%a'"),
    ('%x = "t.a"($%b) : (i1) -> i8', "'%b' is used as 'i1', but its type is 'i8'"),
    ('%x = "t.a"(%a, $%b) : (i1, i1) -> i1', "'%b' is used as 'i1', but"),
    ('%x = "t.a"(%a, %a, $%b) : (i1, i1, i1) -> i1', "'%b' is used as 'i1', but"),
    ('"t.a"($%x) : (i8) -> ()\n%x = "t.a"() : () -> i1', "'%x' is used as 'i8', but"),
    ('"t.a"(%x, $%x) : (i8, i1) -> ()', "'%x' is used as 'i1' here, but as 'i8'"),
    ('"t.a"($%a#1) : (i1) -> ()', "'%a' has no result #1"),
    ('"t.a"($%x#1) : (i1) -> ()\n%x = "t.a"() : () -> i1', "'%x' has no result #1"),
    ('%x = "t.a"(%a) $: () -> i1', "the op has 1 operand, but its type lists 0"),
    ('%x = "t.a"(%a, %a) $: (i1) -> i8', "the op has 2 operands, but its type lists 1"),
    ('%x = "t.a"(%a) $: (i1, i1) -> i1', "the op has 1 operand, but its type lists 2"),
    ('$%x = "t.a"() : () -> ()', "this names 1 result, but the op's type lists 0"),
    ('$%x:2 = "t.a"() : () -> i1', "this names 2 results, but the op's type lists 1"),
    ('$%x:0 = "t.a"() : () -> ()', "'%x' must name at least one result"),
    ('$= "t.a"() : () -> ()', "expected an op, found '='"),
    ('"t.a"() : $i1', "an op's type must be like"),
    ('$""() : () -> ()', "an op's name cannot be empty"),
    ('"t.a"(%a, $) : (i1) -> ()', "expected a value, found ')'"),
    ('"t.a"() <$1> : () -> ()', "an op's properties must be a dictionary"),
    ('"t.a"() : () -> () loc($#gone)', "undefined alias '#gone'"),
    ('"t.a"() : () -> () loc($#n)\n#n = 1', "this attribute is not a location"),
    ('#l = loc("a":1:1)\n$#l = loc("a":1:1)', "redefinition of the alias '#l'"),
    ('"t.a"() ({ "t.a"()[$^b] : () -> () }) : () -> ()', "undefined block '^b'"),
    ('"t.a"() ({ ^b: $^b: }) : () -> ()', "redefinition of the block '^b'"),
    ('"t.a"() ({ ^b($%a: i1): }) : () -> ()', "redefinition of '%a'"),
    (
        '"t.a"() ({ ^b(%x: i1): }) : () -> ()\n"t.a"($%x) : (i1) -> ()',
        "undefined value",
    ),
    ('"t.a"() ({$', "expected '}', found the end of the text"),
    ("$}", "expected an op, found '}'"),
    ("{-# $other: {} #-}", "expected 'dialect_resources' or 'external_resources'"),
]


def refusal(text):
    with pytest.raises(RegraftError) as caught:
        parse_ir(text, "in.mlir")
    [error] = caught.value.diagnostics
    return error


@pytest.mark.parametrize(("text", "message"), FAULTS)
def test_a_fault_is_located(text, message):
    before = (KNOWN + text).partition("$")[0].split("\n")
    error = refusal(KNOWN + text.replace("$", "") + "\n")
    assert error.message.startswith(message)
    assert str(error.place) == f"in.mlir:{len(before)}:{len(before[-1]) + 1}"


def test_a_note_points_at_the_definition():
    [note] = refusal(KNOWN + '"t.a"(%b) : (i1) -> ()').notes
    assert (note.message, note.place.line) == ("it is defined here", 2)


def test_custom_syntax_is_told_apart():
    with pytest.raises(
        CustomSyntax, match=r"6:6: error: 'arith\.addi' is not in generic"
    ):
        parse_ir(KNOWN + "%x = arith.addi %a, %a : i1\n")


def test_text_cut_off_anywhere_is_read_or_refused():
    text = KNOWN + '"t.f"() <{a = [1.5, "s"]}> ({\n^b(%x: tensor<1xi1>):\n}) : () -> ()'
    for end in range(len(KNOWN) + 1, len(text)):
        assert refusal(text[:end]).place.line > 5


def test_the_short_path_fills_every_slot():
    general, short = parse_ir(KNOWN + '%e = "t.a"() : () -> i1\n').walk()[1::5]
    own = {"location", "next", "prev", "results"}
    for slot in set(Operation.__slots__) - own:
        assert getattr(short, slot) == getattr(general, slot), slot
    for slot in set(Value.__slots__) - {"_block", "_location", "op", "uses"}:
        assert getattr(short.results[0], slot) == getattr(general.results[0], slot)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", []),
        ('"builtin.module"() ({\n"t.a"() : () -> ()\n}) : () -> ()', ["t.a"]),
        ('"builtin.module"() ({^b:}) : () -> ()' * 2, ["builtin.module"] * 2),
    ],
)
def test_anything_but_one_module_is_wrapped(text, names):
    module = parse_ir(text)
    assert module.parent is None
    assert [op.name for op in module.walk()] == ["builtin.module", *names]


def test_uses_may_come_first_and_results_in_groups():
    text = """
    "t.use"(%p#1, %q, %p, %q#0) : (i2, i3, i1, i3) -> ()
    %p:2, %q = "t.make"() : () -> (i1, i2, i3)
    """
    _, user, maker = parse_ir(text).walk()
    assert user.operands == [maker.results[n] for n in (1, 2, 0, 2)]
    assert [(v.op, v.index, v.users) for v in maker.results] == [
        (maker, n, [user]) for n in range(3)
    ]


@pytest.mark.parametrize(
    "vary",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace("\n", " // größe\n"),
        str.rstrip,
    ],
)
def test_file_variants_read_alike(vary):
    clean, varied = parse_ir(KNOWN), parse_ir(vary(KNOWN))
    assert print_ir(varied, locations=True) == print_ir(clean, locations=True)
    assert place_of(varied.walk()[-1].location).line == 5


def test_regions_nest_to_the_limit():
    def nest(depth):
        return '"t.a"() ({\n' * depth + "}) : () -> ()\n" * depth

    assert len(parse_ir(print_ir(parse_ir(nest(1000)))).walk()) == 1001
    error = refusal(nest(1001))
    assert (error.message, error.place.line) == ("regions nest at most 1000 deep", 1001)


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        ('"', "a", "this string is not closed"),
        ('"t.a"(', "%a, ", "expected a value, found the end of the text"),
        ('"t.a"() {a = dense<', "1, ", "expected '>', found the end of the text"),
        ('"t.a"() : () -> !t.a', "<", "this '<' is not closed"),
    ],
)
def test_a_long_unclosed_line_is_refused(start, filler, message):
    assert refusal(start + filler * 50_000).message == message
