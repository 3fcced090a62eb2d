"""Types that a rule file declares `shaped`."""

import pytest

from regraft.runtime import functions as fn, parse_attribute, parse_type
from regraft.runtime.rewrite.rules import Undefined

T = parse_type
DECLARED = parse_attribute(
    '{torch.vtensor = [0, 1], llvm.array = [0, 0], a.b = ["dims", "of"], a.c = [0, 0]}'
)


@pytest.mark.parametrize(
    ("text", "sizes", "changed"),
    [
        ("!torch.vtensor<[2,?],f32>", [2, -1], "!torch.vtensor<[7],i8>"),
        ("!llvm.array<4 x f32>", [4], "!llvm.array<7 x i8>"),
        (
            "!a.b<of = f32, dims = 2x?, k = 1>",
            [2, -1],
            "!a.b<of = i8, dims = 7, k = 1>",
        ),
        ("!a.c<f32, 1>", [], "!a.c<7xi8, 1>"),
        ("tensor<3xf32>", [3], "tensor<7xi8>"),
    ],
)
def test_a_shape_is_read_and_changed(text, sizes, changed):
    type = T(text)
    assert fn.shaped_shape(DECLARED, type) == sizes
    assert fn.shaped_has_static_shape(DECLARED, type) == (-1 not in sizes)
    assert fn.shaped_scalar_type(DECLARED, type) is T("f32")
    assert fn.shaped_with_shape(DECLARED, type, sizes) is type
    resized = fn.shaped_with_shape(DECLARED, type, [7])
    assert fn.shaped_with_element_type(DECLARED, resized, T("i8")) is T(changed)


def test_what_is_unknown_is_not_guessed():
    assert not fn.shaped_has_rank(DECLARED, T("!torch.vtensor"))
    assert not fn.shaped_has_rank(DECLARED, T("!a.c<*xf32>"))
    with pytest.raises(Undefined):
        fn.shaped_scalar_type(DECLARED, T("!torch.vtensor<[2],unk>"))
    with pytest.raises(Undefined):
        fn.shaped_has_rank(DECLARED, T("!torch.vtensor<[n],f32>"))


def test_a_declaration_holds_only_for_its_own_file(workspace):
    rule = """Pattern { let root = op<t.a> -> (t: Type); where is_shaped(t);
    replace root with op<t.b> {rank = int_attr(rank(t), type<"i8">)}; }"""
    workspace.write(
        {
            "with.pdll": rule + "shaped a.c with shape(0), element(0);",
            "without.pdll": rule,
            "in.mlir": '%0 = "t.a"() : () -> !a.c<2x3xf32>',
        }
    )
    assert "rank = 2" in workspace.regraft("apply", "with.pdll", "in.mlir").out
    assert '"t.a"' in workspace.regraft("apply", "without.pdll", "in.mlir").out


def test_std_keeps_its_own_meaning_of_shaped(workspace):
    rules = """#include "std/arith.pdll"
    shaped a.c with shape(0), element(0);
    Pattern { let root = op<t.a> -> (t: Type); where has_rank(t); erase root; }"""
    workspace.write({"r.pdll": rules})
    code = workspace.regraft("compile", "r.pdll").out
    assert "fn.shaped_has_rank(" in code
    assert "fn.is_shaped(" in code
    assert "fn.shaped_is_shaped(" not in code


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shaped a with shape(0), element(1);", "dialect and name"),
        ("shaped a.b with shape(0);", "one 'shape' and one 'element'"),
        ("shaped a.b with shape(x), element(1);", "position, or its key"),
        ("Rules R { shaped a.b with shape(0), element(1); }", "top level"),
        (
            "shaped a.b with shape(0), element(1); shaped a.b with shape(1), element(0);",
            "already shaped",
        ),
    ],
)
def test_a_bad_declaration_is_a_located_error(workspace, text, message):
    workspace.write({"r.pdll": text})
    status, _, err = workspace.regraft("check", "r.pdll")
    assert status == 1
    assert err.startswith("r.pdll:1:")
    assert message in err
