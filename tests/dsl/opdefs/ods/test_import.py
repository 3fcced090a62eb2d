"""Ops and constraints from MLIR's own .td files."""

import subprocess
from dataclasses import replace

import pytest

from regraft.codegen import parse_rules
from regraft.dsl import check
from regraft.dsl.opdefs.ods import import_td
from regraft.runtime import Place, apply_greedy, parse_attribute, parse_ir
from regraft.runtime.support.diagnostics import Source

FILES = {
    "arith": "Arith/IR/ArithOps",
    "cf": "ControlFlow/IR/ControlFlowOps",
    "complex": "Complex/IR/ComplexOps",
    "func": "Func/IR/FuncOps",
    "linalg": "Linalg/IR/LinalgStructuredOps",
    "llvm": "LLVMIR/LLVMOps",
    "math": "Math/IR/MathOps",
    "memref": "MemRef/IR/MemRefOps",
    "scf": "SCF/IR/SCFOps",
    "tensor": "Tensor/IR/TensorOps",
    "tosa": "Tosa/IR/TosaOps",
    "vector": "Vector/IR/VectorOps",
}


@pytest.fixture
def op(dialect):
    def find(name):
        [found] = [o for o in dialect(FILES[name.split(".")[0]]).ops if o.name == name]
        return found

    return find


def includes(*names):
    return "".join(f'#include "mlir/Dialect/{FILES[name]}.td"\n' for name in names)


def test_groups(op):
    view = op("memref.subview")
    assert [(group.name, group.arity) for group in view.operands] == [
        ("source", "single"),
        *((name, "variadic") for name in ("offsets", "sizes", "strides")),
    ]
    assert view.operand_segments
    assert op("vector.transfer_read").operands[-1].arity == "optional"
    assert [group.name for group in op("scf.while").regions] == ["before", "after"]
    assert [group.arity for group in op("cf.switch").successors] == [
        "single",
        "variadic",
    ]
    assert view.place.file.endswith("MemRefOps.td")


@pytest.mark.parametrize(
    ("name", "traits"),
    [
        ("arith.addi", "commutative pure same_type"),
        ("llvm.mlir.constant", "constant pure"),
        ("func.func", "isolated"),
        ("func.call", ""),
        ("memref.load", ""),
        ("memref.store", ""),
        ("memref.alloc", ""),
        ("llvm.load", ""),
        ("linalg.matmul", "single_block"),
        ("scf.for", "recursively_pure single_block"),
        ("scf.yield", "pure terminator"),
        ("tensor.extract", "pure"),
    ],
)
def test_traits(op, name, traits):
    assert op(name).traits == set(traits.split())


@pytest.mark.parametrize(
    ("name", "attribute", "default"),
    [
        ("arith.addi", "overflowFlags", "#arith.overflow<none>"),
        ("llvm.fadd", "fastmathFlags", "#llvm.fastmath<none>"),
        ("llvm.add", "overflowFlags", "0 : i32"),
        ("llvm.load", "ordering", "0 : i64"),
        ("linalg.matmul", "cast", "#linalg.type_fn<cast_signed>"),
        ("linalg.conv_2d_nhwc_hwcf", "strides", "dense<1> : tensor<2xi64>"),
        ("memref.load", "nontemporal", "false"),
        ("tosa.maximum", "nan_mode", "#tosa.nan_mode<PROPAGATE>"),
        ("vector.contract", "kind", "#vector.kind<add>"),
        ("arith.divsi", "isExact", None),
    ],
)
def test_defaults(op, llvm, name, attribute, default):
    declared = op(name).attribute(attribute)
    assert declared.optional
    assert declared.default is (default and parse_attribute(default))
    if default:
        assert default in llvm.opt(f'"a.b"() {{k = {default}}} : () -> ()')


@pytest.mark.parametrize(
    ("built", "type"),
    [
        ("op<arith.addi>(v, v)", "vector<2xi8>"),
        ('op<arith.cmpi>(v, v) {predicate = attr<"0">}', "vector<2xi1>"),
        ('op<arith.constant> {value = attr<"1.0 : f16">}', "f16"),
        ("op<memref.rank>(m)", "index"),
        ("op<memref.load>(m, ())", "f32"),
    ],
)
def test_result_types(llvm, built, type):
    rule = f"""Pattern {{
      let root = op<a.root>(v: Value, m: Value);
      rewrite root with {{ op<a.use>({built}) -> (); erase root; }};
    }}"""
    rules = parse_rules(includes("arith", "memref") + rule, include_dirs=[llvm.include])
    module = parse_ir("""%0:2 = "a.make"() : () -> (vector<2xi8>, memref<f32>)
        "a.root"(%0#0, %0#1) : (vector<2xi8>, memref<f32>) -> ()""")
    apply_greedy(module, rules)
    assert str(module.walk()[-1].operands[0].type) == type


def test_only_cpp_knows_some_result_types(op):
    assert op("tosa.concat").infers_natively
    assert not op("arith.select").infers_natively


@pytest.mark.parametrize("name", ["arith", "cf", "complex", "func", "math", "scf"])
def test_std_agrees_with_mlir(dialect, name):
    def essence(op):
        attributes = sorted(op.attributes, key=lambda attribute: attribute.name)
        ignored = {"summary": "", "place": None, "infers_natively": False}
        return replace(op, attributes=attributes, **ignored)

    program = check(Source(f'#include "std/{name}.pdll"', "rules.pdll"))
    ours = {
        n: essence(op) for n, op in program.definitions.items() if n.startswith(name)
    }
    theirs = {op.name: essence(op) for op in dialect(FILES[name]).ops}
    assert ours.keys() == theirs.keys()
    assert [(op, theirs[n]) for n, op in ours.items() if op != theirs[n]] == []


def test_every_condition_checks(dialect, llvm):
    subjects = {
        constraint.name: constraint.subject
        for file in FILES.values()
        for constraint in dialect(file).constraints
        if constraint.condition or constraint.ops
    }
    assert len(subjects) > 600
    helpers = "".join(
        f"Constraint Try{name}(it: {subject}) {{ {name}(it); }}\n"
        for name, subject in subjects.items()
    )
    source = Source(includes(*FILES) + helpers, "rules.pdll")
    assert check(source, include_dirs=[str(llvm.include)]).diagnostics == ()


# A constraint, then what meets it, then what does not. Each of the latter would make a
# careless translation not apply, which `not` would show.
MEANINGS = [
    ("I32", "i32", "si32; index; vector<1xi32>"),
    ("AnyFloat", "bf16; f64", "i8; complex<f32>"),
    ("AnyTensor", "tensor<*xi1>; tensor<2xf32>", "memref<2xf32>; i1"),
    ("AnyStaticShapeTensor", "tensor<f32>", "tensor<?xf32>; tensor<*xf32>; i1"),
    ("SignlessIntegerLike", "i1; vector<2xi8>", "ui8; memref<2xi8>; tensor<f32>"),
    ("F32MemRef", "memref<?xf32>", "memref<2xf16>; f32"),
    ("LLVM_AnyPointer", "!llvm.ptr; !llvm.ptr<1>", "i64; !llvm.void"),
    ("LLVM_DefaultPointer", "!llvm.ptr; !llvm.ptr<0>", "!llvm.ptr<1>; i64"),
    ("LLVM_AnyFloat", "bf16; f80", "tf32; f8E5M2; vector<2xf32>"),
    ("F32Attr", "1.0 : f32", '1.0; 1; "a"'),
    ("BoolAttr", "true", "1; unit"),
    ("I64ArrayAttr", "[]; [1, 2]", '[1 : i32]; [1, "a"]; array<i64: 1>'),
    ("DenseI64ArrayAttr", "array<i64: 1>", "array<i32: 1>; [1]"),
    ("FlatSymbolRefAttr", "@a", '@a::@b; "a"'),
    ("ConstBoolAttrTrue", "true", "false; 1"),
    ("Arith_CmpIPredicateAttr", "0; 9", "10; -1; 1 : i32; unit"),
    ("Arith_RUpward", "2 : i32", "1 : i32; 2"),
    ("Arith_IntegerOverflowFlags", "0 : i32; 3 : i32", "4 : i32; []"),
    ("Arith_FastMathAttr", "#arith.fastmath<fast>", "#arith.overflow<nsw>; 0"),
]


def test_meanings(dialect, llvm):
    known = (*dialect(FILES["arith"]).constraints, *dialect(FILES["llvm"]).constraints)
    types = {constraint.name for constraint in known if constraint.subject == "Type"}
    text, ops, expected = includes("arith", "llvm"), "", []
    for name, *sides in MEANINGS:
        subject = "type_value(it)" if name in types else "it"
        for verdict, word, samples in zip(
            ("yes", "no"), ("", "not "), sides, strict=True
        ):
            text += f"""Pattern {{ let root = op<a.{name}> {{k = it: Attr}};
                {word}{name}({subject}); replace root with op<b.{verdict}> {{k = it}}; }}
            """
            for sample in samples.split("; "):
                ops += f'"a.{name}"() {{k = {sample}}} : () -> ()\n'
                expected.append((f"b.{verdict}", parse_attribute(sample)))
    module = parse_ir(ops)
    apply_greedy(module, parse_rules(text, include_dirs=[llvm.include]))
    assert [(op.name, op.get_attr("k")) for op in module.walk()[1:]] == expected


def meets(llvm, file, constraint, types):
    """For each of `types`, whether a constraint from mlir/Dialect/`file` holds."""
    rules = parse_rules(
        f"""#include "mlir/Dialect/{file}.td"
        Pattern => replace op<a.x> -> (t: [Type, {constraint}]) with op<a.y> -> (t);""",
        include_dirs=[llvm.include],
    )
    module = parse_ir("\n".join(f'"a.x"() : () -> ({type})' for type in types))
    apply_greedy(module, rules)
    return [op.name == "a.y" for op in module.walk()[1:]]


_TENSORS = [
    *("f32", "tensor<2x0xf32>", "tensor<*xi8>", "tensor<?xui8>", "tensor<2xsi8>"),
    *("tensor<2xindex>", "tensor<2x!quant.uniform<i8:f32, 0.5>>"),
    "tensor<2x!quant.uniform<u4<1:9>:f32:0, {0.5, 0.25}>>",
    "tensor<2x!quant.uniform<i3:f32, 0.5>>",
    *("tensor<2x!quant.any<i16>>", "tensor<2x!quant.any<i24:f32>>"),
]
_TILES = ["vector<[4]x[4]xf32>", "vector<[4]x4xf32>", "vector<[8]x[8]xf32>", "f32"]
_HANDLES = ["!gpu.async.token", "!gpu.sparse.spmat_handle", "i32"]
_COMPOSITES = [
    *("!spirv.array<2 x f32>", "!spirv.rtarray<f32>", "!spirv.struct<(f32)>", "f32"),
    *("!spirv.matrix<2 x vector<2xf32>>", "!spirv.arm.tensor<2xi8>", "vector<5xf32>"),
    *("!spirv.coopmatrix<8x8xf32, Subgroup, MatrixA>", "!spirv.ptr<f32, Function>"),
]


@pytest.mark.parametrize(
    ("file", "constraint", "op", "types"),
    [
        ("Tosa/IR/TosaOps", "Tosa_Tensor", "tosa.identity", _TENSORS),
        ("ArmSME/IR/ArmSMEOps", "SMETile", "arm_sme.copy_tile", _TILES),
        ("GPU/IR/GPUOps", "GPU_AsyncToken", "gpu.wait", _HANDLES),
        (
            "SPIRV/IR/SPIRVBase",
            "SPIRV_Composite",
            "spirv.CompositeExtract",
            _COMPOSITES,
        ),
    ],
)
def test_a_constraint_holds_where_mlir_says(llvm, file, constraint, op, types):
    """The first operand of `op` has the constraint, which MLIR checks before most else."""
    indices = "<{indices = [0 : i32]}>" * op.endswith("Extract")
    refused = []
    for type in types:
        text = f"""%0 = "a.x"() : () -> ({type})
            "{op}"(%0) {indices} : ({type}) -> ({type})"""
        command = [llvm.tool("mlir-opt"), "--allow-unregistered-dialect"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        refused.append("operand #0 must be" in done.stderr)
    assert set(refused) == {True, False}
    assert meets(llvm, file, constraint, types) == [not no for no in refused]


def test_a_dialects_type_is_not_asked_for_a_builtin_shape(dialect):
    found = {c.name: c.condition for c in dialect("AMX/AMX").constraints}
    assert found["AMXTileF32"] is None


def test_an_interface_holds_for_the_ops_of_every_included_file(llvm):
    rule = "Pattern { let root = op<> {mark}; LoopLikeOpInterface(root); erase root; }"
    text = includes("tosa", "scf", "arith") + rule
    names = ["scf.while", "tosa.while_loop", "func.call"]
    module = parse_ir("\n".join(f'"{n}"() {{mark}} : () -> ()' for n in names))
    apply_greedy(module, parse_rules(text, include_dirs=[llvm.include]), cleanup=False)
    assert [op.name for op in module.walk()[1:]] == ["func.call"]


def test_a_users_dialect(llvm, workspace):
    workspace.write({"toy.td": """include "mlir/IR/OpBase.td"
        def Toy : Dialect { let name = "toy"; }
        def Pick : Op<Toy, "pick", [AllTypesMatch<["b", "out"]>]> {
          let arguments = (ins I1:$a, AnyType:$b, DefaultValuedAttr<F32Attr, "0.5">:$k);
          let results = (outs AnyType:$out, I8:$count);
        }
        def Odd : Type<CPred<"isOdd($_self)">>;"""})  # fmt: skip
    found = import_td("toy.td", [str(llvm.include)], None, Place("rules.pdll", 1, 1))
    [pick] = found.ops
    assert [str(result.type) for result in pick.results] == ["b", "i8"]
    assert pick.attribute("k").default is parse_attribute("0.5 : f32")
    assert [c.condition for c in found.constraints if c.name == "Odd"] == [None]
    assert found.files[0] == "toy.td"


def test_the_files_of_the_corpus(llvm, shared):
    paths = sorted((shared / "corpus" / "pdll").rglob("*.td"))
    names = set()
    for path in paths:
        folders = [str(path.parent.parent), str(llvm.include)]
        names |= {
            op.name for op in import_td(str(path), folders, None, Place("a", 1)).ops
        }
    assert {"test.with_results", "test.all_empty"} <= names
