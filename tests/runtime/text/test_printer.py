import enum

import pytest

from regraft.runtime import Block, Operation, Region, StringAttr, SymbolRefAttr
from regraft.runtime.text import parse_ir, print_ir, printer, write_ir

MODULE = """\
#map = affine_map<(d0) -> (d0 + 1)>
!box = !t.box<#map>
"builtin.module"() ({
  "t.func"() <{name = "f"}> ({
  ^bb0(%arg0: i1):
    %0:2 = "t.pair"(%arg0, %1#1) {flag, map = #map} : (i1, i8) -> (i1, !box)
    "t.jump"(%0#0)[^bb2, ^bb1] : (i1) -> ()
  ^bb1(%2: i1):
    %1:2 = "t.pair"() : () -> (i1, i8)
    %3 = "t.late"(%4) : (i1) -> ((i1) -> i1)
  ^bb2:
    %4 = "t.one"(%2) : (i1) -> i1
    %5 = "t.one"(%4) <{a = 1 : i8}> {a = 2 : i8} : (i1) -> i1
  }, {
  }, {
  ^bb0:
  }) {after} : () -> ()
  "t.func"() ({
    %0 = "t.data"() {value = dense_resource<blob> : tensor<1xi8>} : () -> i1
  }) : () -> ()
}) : () -> ()

{-#
  dialect_resources: {builtin: {blob: "0x010000002A"}}
#-}
"""


def test_printed_text_is_a_fixed_point():
    assert print_ir(parse_ir(MODULE)) == MODULE


def test_a_clone_keeps_aliases_and_resources():
    assert print_ir(parse_ir(MODULE).clone()) == MODULE


def test_an_inner_op_prints_alone():
    text = '%0:2 = "t.pair"(%1, %2#1) {flag, map = affine_map<(d0) -> (d0 + 1)>}'
    assert print_ir(parse_ir(MODULE).walk()[2]).startswith(text)


def test_an_alias_of_a_scalar_is_spelled_out():
    assert "!bit" not in print_ir(parse_ir('!bit = i1\n"t.a"() : () -> !bit'))


@pytest.mark.parametrize("locations", [False, True])
def test_a_large_module_streams_with_its_aliases_first(monkeypatch, locations):
    module = parse_ir(MODULE + '"t.a"() : () -> () loc(#l)\n#l = loc("l")')
    whole = print_ir(module, locations=locations)
    monkeypatch.setattr(printer, "_CHUNK_LINES", 2)
    monkeypatch.setattr(printer, "_MOST_HELD", 1)
    chunks = []
    write_ir(module, chunks.append, locations=locations)
    monkeypatch.undo()
    assert len(chunks) > 8
    assert print_ir(parse_ir("".join(chunks)), locations=locations) == whole


def test_shared_terms_do_not_blow_up():
    aliases = "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(200))
    op = parse_ir(f'#a0 = 1\n{aliases}"t.a"() {{a = #a200}} : () -> ()').walk()[1]
    text = print_ir(op)
    assert len(text) < 100_000
    assert parse_ir(text).walk()[1].attributes == op.attributes


def test_regions_deeper_than_the_reader_allows_are_printed():
    op = Operation("t.leaf")
    for _ in range(2000):
        block = Block()
        block.append(op)
        op = Operation("t.nest", regions=[Region([block])])
    assert print_ir(op).splitlines()[2000] == " " * 4000 + '"t.leaf"() : () -> ()'


@pytest.mark.parametrize("most_held", [1, 10**9])
def test_weights_are_written_without_a_copy(monkeypatch, most_held):
    monkeypatch.setattr(printer, "_MOST_HELD", most_held)
    a, b = (f'"0x{digits * 5000}"' for digits in ("0102", "0304"))
    text = f"""\
!t = tensor<10000xi8>
"builtin.module"() ({{
  %0 = "t.c"() <{{a = dense<{a}> : !t}}> {{b = dense<{b}> : !t}} : () -> i1
  %1 = "t.c"() {{a = dense<{a}> : !t}} : () -> i1
}}) : () -> ()
"""
    chunks = []
    write_ir(parse_ir(text), chunks.append)
    assert "".join(chunks) == text
    assert [chunk for chunk in chunks if len(chunk) > 1000] == [a, b, a]


def test_a_member_of_an_enum_of_strings_is_printed_as_its_text():
    class Word(str, enum.Enum):  # noqa: UP042 - a StrEnum formats as its text anyway.
        OP, KEY, TEXT = "t.op", "key", "enum text"

    attributes = {Word.KEY: StringAttr(Word.TEXT), "to": SymbolRefAttr(Word.KEY)}
    printed = print_ir(Operation(Word.OP, attributes=attributes))
    assert printed == '"t.op"() {key = "enum text", to = @key} : () -> ()\n'
