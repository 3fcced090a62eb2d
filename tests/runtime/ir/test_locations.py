import pytest

from regraft.runtime import RegraftError, parse_attribute, parse_ir, place_of, print_ir
from regraft.runtime.ir.locations import as_attribute

OPS = '"t.a"() : () -> ()\n  %0 = "t.a"() : () -> i1\n  %1 = "t.a"() : () -> i1\n'


def test_an_op_without_a_loc_is_where_its_name_is():
    ops = parse_ir(OPS, "in.mlir").walk()[1:]
    places = [str(place_of(op.location)) for op in ops]
    assert places == ["in.mlir:1:1", "in.mlir:2:8", "in.mlir:3:8"]


def test_ops_of_two_files_keep_their_own():
    one, other = (parse_ir(OPS, name).walk()[1].location for name in "ab")
    fused = as_attribute((one, None, (other, one)))
    assert str(fused) == 'loc(fused["a":1:1, "b":1:1])'


def test_an_argument_is_where_its_name_is():
    op = parse_ir('"t.f"() ({\n^a(%x: i1, %y: i1):\n}) : () -> ()').walk()[1]
    assert str(place_of(op.regions[0].first.arguments[1].location)) == "<input>:2:12"


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("loc(unknown)", "None"),
        ('loc("name")', "None"),
        ('loc("a.c":3)', "a.c:3"),
        ('loc("a.c":3:4 to 5:6)', "a.c:3:4"),
        ('loc("name"("a.c":3:4))', "a.c:3:4"),
        ('loc(callsite("a.c":3:4 at "b.c":1:1))', "a.c:3:4"),
        ('loc(fused<"why">["name", "a.c":3:4])', "a.c:3:4"),
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n", " // why\n", "\n// why\n"])
def test_a_stated_location_is_kept(text, place, gap):
    plain = '"t.a"() : () -> ()'
    module = parse_ir(f"{plain}\n{plain}\n{plain}{gap}{text}\n{plain}\n")
    location = module.walk()[3].location
    assert location is parse_attribute(text)
    assert str(place_of(location)) == place
    assert f"{plain} {text}\n" in print_ir(module, locations=True)
    assert "loc(" not in print_ir(module)


def test_an_alias_may_be_defined_after_its_use():
    text = '"t.a"() : () -> () loc(#here)\n' * 3 + '#here = loc("a.c":1:2)\n'
    module = parse_ir(text)
    assert {str(place_of(op.location)) for op in module.walk()[1:]} == {"a.c:1:2"}
    assert print_ir(module, locations=True).startswith('#here = loc("a.c":1:2)\n')


DEFINITIONS = """\
#a = loc("a.py":1:2)
#b = loc("a.py":1:2 to :9)
#c = loc("a.py":1:2 to 3:4)
#d = loc("")
#e = loc("f"(#b))
#f = loc(callsite(#e at #c))
#g = loc(fused[#f, #a, #d])
#h = loc(fused<"why">[#g])
#i = loc("\\22"(#h))
"""


def test_aliases_of_every_form_print_back():
    ops = "".join(f'  "t.a"() : () -> () loc(#{name})\n' for name in "abcdefghi")
    module = f'"builtin.module"() ({{\n{ops}}}) : () -> () loc(#a)\n'
    plain = parse_ir(module + DEFINITIONS)
    assert print_ir(plain, locations=True) == DEFINITIONS + module
    # With the extra blanks, nothing takes the reader's short paths.
    spaced = parse_ir((module + DEFINITIONS).replace("loc(", "loc( "))
    assert [op.location for op in spaced.walk()] == [op.location for op in plain.walk()]


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ('#a = loc("f"(#b))', "1:14", "undefined alias '#b'"),
        ('#b = 1\n#a = loc("f"(#b))', "2:14", "this attribute is not a location"),
        ("#b = 1\n#a = loc(fused[#b])", "2:16", "this attribute is not a location"),
        ('#a = loc("f")\n#a = loc("g")', "2:1", "redefinition of the alias '#a'"),
        (OPS + '"t.a"() : () -> () loc(#b)', "4:24", "undefined alias '#b'"),
    ],
)
def test_a_bad_alias_is_located(text, place, message):
    with pytest.raises(RegraftError) as caught:
        parse_ir(text + "\n", "in")
    [error] = caught.value.diagnostics
    assert (str(error.place), error.message) == (f"in:{place}", message)
