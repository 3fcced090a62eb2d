"""What xDSL is trusted with, in the dialects that MLIR has too.

xDSL has its own version of many of MLIR's ops, and some differ: one forgets a flag,
another gives a property a different name. So an op, type or attribute of such a dialect
is trusted only if it is listed here. All else is kept as the text that it is in generic
form, and has no custom syntax.

To list one more, give it samples in `tests/runtime/bridges/samples/`.
`test_xdsl_trust.py` compares those with mlir-opt, and fails for a name that has none.
"""

from __future__ import annotations

from xdsl.dialects import builtin
from xdsl.ir import Attribute, Operation

# The dialects that xDSL shares with MLIR and StableHLO. xDSL's `arm_neon` has only its
# name in common with MLIR's.
_SHARED = """
    acc affine amdgpu amx arith arm_sme arm_sve async bufferization builtin cf chlo
    complex dlti emitc func gpu index irdl linalg llvm math memref mhlo ml_program mpi
    nvgpu nvvm omp pdl pdl_interp ptr quant rocdl scf shape shard smt sparse_tensor spirv
    stablehlo tensor test test_dyn test_irdl_to_cpp tosa transform ub vector vhlo wasmssa
    x86vector xegpu xevm
    """
SHARED_DIALECTS = frozenset(_SHARED.split())


def _names(**dialects: str) -> frozenset[str]:
    return frozenset(
        f"{dialect}.{name}"
        for dialect, names in dialects.items()
        for name in names.split()
    )


OPS = _names(
    acc="""atomic.read atomic.update atomic.write attach bounds cache copyin copyout
        create data declare_device_resident declare_enter declare_exit declare_link
        delete detach deviceptr enter_data exit_data getdeviceptr kernels nocreate
        parallel present serial terminator update update_device update_host use_device
        yield""",
    affine="apply for if load min parallel store vector_load vector_store yield",
    arith="""addf addi addui_extended andi bitcast ceildivsi ceildivui cmpf cmpi
        constant divf divsi divui extf extsi extui floordivsi fptosi fptoui index_cast
        maximumf maxnumf maxsi maxui minimumf minnumf minsi minui mulf muli
        mulsi_extended mului_extended negf ori remsi remui select shli shrsi shrui
        sitofp subf subi truncf trunci uitofp xori""",
    bufferization="alloc_tensor clone materialize_in_destination to_buffer to_tensor",
    builtin="module unrealized_conversion_cast",
    cf="assert br cond_br switch",
    complex="""abs add angle atan2 bitcast conj constant cos create div eq exp expm1 im
        log log1p mul neg neq pow re rsqrt sign sin sqrt sub tan tanh""",
    emitc="add apply call_opaque",
    func="call func return",
    irdl="""all_of any any_of attribute dialect is operands operation parameters results
        type""",
    linalg="""add broadcast copy exp fill generic index log matmul max min mul reduce
        select sqrt sub transpose yield""",
    llvm="""add alloca and ashr bitcast br call cond_br extractvalue fadd fcmp fdiv fmul
        fneg fpext fptrunc frem fsub func getelementptr icmp insertelement insertvalue
        intr.ceil intr.copysign intr.cos intr.exp intr.exp2 intr.fabs intr.floor
        intr.fma intr.log intr.log2 intr.masked.store intr.maxnum intr.minnum intr.pow
        intr.sin intr.sqrt intr.stackrestore intr.stacksave inttoptr load lshr
        mlir.addressof mlir.constant mlir.undef mlir.zero mul or ptrtoint return sdiv
        select sext shl shufflevector sitofp srem store sub trunc udiv unreachable urem
        xor zext""",
    math="""absf absi acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh
        ctlz ctpop cttz erf exp exp2 expm1 floor fma fpowi ipowi log log10 log1p log2
        powf round roundeven rsqrt sin sinh sqrt tan tanh trunc""",
    memref="""alloc alloca alloca_scope alloca_scope.return assume_alignment
        collapse_shape dealloc dim dma_wait expand_shape extract_strided_metadata
        get_global global load reinterpret_cast store subview view""",
    ml_program="global",
    pdl="""apply_native_constraint apply_native_rewrite attribute erase operand operands
        operation pattern range replace result results rewrite type types""",
    scf="""condition execute_region for if index_switch parallel reduce reduce.return
        while yield""",
    smt="""and apply_func assert bv.add bv.and bv.ashr bv.constant bv.lshr bv.mul bv.neg
        bv.not bv.or bv.sdiv bv.shl bv.smod bv.srem bv.udiv bv.urem bv.xor constant
        declare_fun distinct eq implies ite not or xor""",
    tensor="""cast collapse_shape concat dim empty expand_shape extract extract_slice
        from_elements insert insert_slice pad reshape splat yield""",
    tosa="""add avg_pool2d clamp concat const cos matmul max_pool2d mul reciprocal
        reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum sin
        sub""",
    transform="""apply_registered_pass named_sequence structured.match
        structured.tile_using_for yield""",
    ub="poison unreachable",
    vector="""bitcast broadcast create_mask extract fma insert load maskedload
        maskedstore reduction shuffle store transfer_read transfer_write""",
)

TYPES_AND_ATTRIBUTES = _names(
    acc="""data_bounds_ty data_clause data_clause_modifier declare_token defaultvalue
        device_type""",
    arith="fastmath overflow",
    complex="number",
    emitc="array lvalue opaque ptr ptrdiff_t size_t ssize_t",
    irdl="attribute variadicity_array",
    linalg="iterator_type",
    llvm="""array cconv fastmath framePointerKind func linkage overflow ptr struct
        tailcallkind target_features void""",
    pdl="attribute operation range type value",
    smt="bool bv func",
    tosa="nan_mode",
    transform="any_op any_param any_value op param",
    ub="poison",
    vector="kind",
)

# xDSL builds the bodies of these without the casts that MLIR puts between types.
_NAMED_LINALG = _names(
    linalg="add copy exp fill log matmul max min mul select sqrt sub"
)
# xDSL prints the attributes of these where MLIR does not look for them.
_MISPLACE_ATTRIBUTES = _NAMED_LINALG - {"linalg.matmul"} | _names(
    bufferization="to_buffer",
    linalg="yield",
    llvm="return",
    memref="dim",
    tensor="reshape yield",
    transform="yield",
    tosa="clamp max_pool2d reduce_max reduce_min",
)


def is_shared(name: str) -> bool:
    """Whether MLIR has the dialect of the op, type or attribute `name`."""
    dialect, dot, _ = name.partition(".")
    return bool(dot) and dialect in SHARED_DIALECTS


def objection(op: Operation) -> str | None:
    """Why xDSL is not trusted with `op` although its name is listed, or else None."""
    if op.name in _NAMED_LINALG:
        condition = op.name == "linalg.select"
        first, *others = (element_type(type) for type in op.operand_types[condition:])
        if any(other != first for other in others):
            return "with mixed element types"
        if op.name not in ("linalg.copy", "linalg.fill") and not _is_plain(first):
            return f"with elements of type {first}"
        if "cast" in op.attributes:
            return "with a cast"
    elif op.name.startswith("acc."):
        if "waitOperandsDeviceType" in op.properties:
            return "with operands to wait for"
        if {"asyncOnly", "asyncOperandsDeviceType"} <= op.properties.keys():
            return "with two kinds of async"
        for key in op.properties.keys() & {"asyncOnly", "waitOnly"}:
            if str(op.properties[key]) != "[#acc.device_type<none>]":
                return f"with this value of '{key}'"
    elif op.name == "seq.compreg":
        return "whose name CIRCT takes from its result"
    elif op.name == "llvm.alloca":
        if op.properties.get("alignment") == builtin.IntegerAttr(0, builtin.i64):
            return "with an alignment of 0"
    elif op.name == "llvm.shufflevector":
        type = op.operand_types[0]
        if isinstance(type, builtin.VectorType) and type.get_num_scalable_dims():
            return "on scalable vectors"
    elif op.name == "llvm.getelementptr" and "inbounds" in op.properties:
        return "with a property that MLIR does not have"
    return None


def is_printable(op: Operation) -> bool:
    """Whether MLIR reads the custom syntax of `op` as xDSL does."""
    if op.name in _MISPLACE_ATTRIBUTES and op.attributes and op.operands:
        return False
    if op.name == "scf.reduce" and len(op.regions) > 1:
        return False  # xDSL 0.72 leaves out the commas between them.
    return objection(op) is None


def element_type(type: Attribute) -> Attribute:
    """The type of the elements of `type`, or a scalar `type` itself."""
    if isinstance(type, builtin.ContainerType):
        element: Attribute = type.get_element_type()
        return element
    return type


def _is_plain(type: Attribute) -> bool:
    """Whether `type` is a float, or a signless integer of more than one bit."""
    if isinstance(type, builtin.IntegerType):
        signless = type.signedness.data is builtin.Signedness.SIGNLESS
        return signless and type.bitwidth > 1
    return isinstance(type, builtin.AnyFloat)
