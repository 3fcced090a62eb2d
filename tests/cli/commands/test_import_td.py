"""`regraft import-td`."""

TOY = """include "mlir/IR/OpBase.td"
include "mlir/IR/EnumAttr.td"
def Toy : Dialect { let name = "toy"; let cppNamespace = "toy"; let usePropertiesForAttributes = 0; }
def Mode : I32EnumAttr<"Mode", "", [I32EnumAttrCase<"Fast", 3, "fast">]> { let cppNamespace = "toy"; }
def Zip : Op<Toy, "zip", [SameVariadicOperandSize]> {
  let summary = "Pairs values up";
  let arguments = (ins Variadic<I32>:$a, Variadic<I32>:$b, OptionalAttr<Mode>:$mode);
  let results = (outs I1:$ok);
}
"""
RULES = """#include "FILE"
Pattern {
  let root = op<toy.zip>(a: ValueRange, b: ValueRange) {not mode} -> (_: I1);
  replace root with op<toy.zip>(b, a) {mode = case<fast>};
}
"""
IR = """%0:2 = "toy.two"() : () -> (i32, i32)
%1 = "toy.zip"(%0#0, %0#1) : (i32, i32) -> i1
"""


def test_rules_do_the_same_with_the_file_and_need_no_tblgen(
    workspace, llvm, monkeypatch
):
    files = {
        f"{kind}.pdll": RULES.replace("FILE", f"toy.{kind}") for kind in ("td", "pdll")
    }
    workspace.write({"toy.td": TOY, "in.mlir": IR, **files})
    found = ("-I", llvm.include)
    assert workspace.regraft("import-td", "toy.td", "-o", "toy.pdll", *found)[0] == 0
    assert "/// Pairs values up\nOp toy.zip(" in workspace.read("toy.pdll")
    expected = workspace.regraft("apply", "td.pdll", "in.mlir", *found)
    assert "#1, %0#0) {mode = 3 : i32}" in expected[1]
    workspace.write({"both.pdll": '#include "toy.td"\n' + files["pdll.pdll"]})
    assert workspace.regraft("apply", "both.pdll", "in.mlir", *found) == expected
    monkeypatch.setenv("REGRAFT_TBLGEN", "absent")
    assert workspace.regraft("apply", "pdll.pdll", "in.mlir") == expected
    assert workspace.regraft("fmt", "--check", "toy.pdll")[0] == 0


def test_bad_input_writes_nothing(workspace, llvm):
    workspace.write({"toy.td": TOY, "bad.td": "def X : Nothing;"})
    for name, output in (
        ("bad.td", "o.pdll"),
        ("absent.td", "o.pdll"),
        ("toy.td", "toy.td"),
    ):
        status, _, err = workspace.regraft(
            "import-td", name, "-o", output, "-I", llvm.include
        )
        assert status
        assert name in err or "the definitions come from" in err
    assert workspace.read("toy.td") == TOY
    assert not (workspace.folder / "o.pdll").exists()
