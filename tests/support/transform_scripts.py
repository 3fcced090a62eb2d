"""Transform scripts in custom syntax, to run both here and under mlir-opt."""

import re

PAYLOAD = """
func.func @f(%x: i32, %t: tensor<2xf32>) -> i32 attributes {hot} {
  %c = arith.constant 1 : i32
  %dead = arith.muli %c, %c : i32
  %deader = arith.addi %dead, %x : i32
  %a:2 = "t.a"(%x, %c) {n = 1} : (i32, i32) -> (i32, f32)
  "t.outer"() ({
  ^bb0(%arg: i32):
    %i = "t.inner"(%a#0, %a#0) : (i32, i32) -> i32
    %unused = arith.subi %i, %arg : i32
    "t.b"(%i, %t) {n = 2} : (i32, tensor<2xf32>) -> ()
  }) : () -> ()
  "t.b"(%a#0) {n = 1} : (i32) -> ()
  return %a#0 : i32
}
func.func @g() {
  "t.b"() : () -> ()
  return
}
"""

HELPERS = """
named_sequence @eat(%h: OP {transform.consumed}) { yield }
named_sequence @eat_value(%h: VAL {transform.consumed}) { yield }
named_sequence @eat_two(%a: OP {transform.consumed}, %b: OP {transform.consumed}) { yield }
named_sequence @eat_read(%a: OP {transform.consumed}, %b: OP {transform.readonly}) { yield }
named_sequence @read_eat(%a: OP {transform.readonly}, %b: OP {transform.consumed}) { yield }
named_sequence @pass(%h: OP {transform.consumed}) -> OP { yield %h : OP }
named_sequence @is_b(%h: OP {transform.readonly}) -> OP {
  match.operation_name %h ["t.b"] : OP
  yield %h : OP
}
named_sequence @any(%h: OP {transform.readonly}) -> OP { yield %h : OP }
named_sequence @tell(%h: OP {transform.readonly}) {
  SAY(%h)
  yield
}
"""

_HANDLES = {
    "%a": "t.a",
    "%bs": "t.b",
    "%fs": "func.func",
    "%none": "t.none",
    "%outer": "t.outer",
    "%inner": "t.inner",
}
_OPS = (
    "alternatives annotate apply_cse apply_dce cast collect_matching foreach foreach_match "
    r"get_\w+ include match\.[\w.]+ merge_handles named_sequence num_associations "
    r"param\.constant print replicate select sequence split_handle yield"
)
_SHORTHANDS = {
    r"FIND\((.*?)\)": r'transform.structured.match ops{["\1"]} in %root : (OP) -> OP',
    r"MATCH ": "transform.structured.match ",
    r"SAY\((%[\w#]+)\)": r'transform.debug.emit_remark_at \1, "at \1" : OP',
    r"SAYV\((%[\w#]+)\)": r'transform.debug.emit_remark_at \1, "value" : VAL',
    r"SAYP\((%[\w#]+)\)": r"transform.debug.emit_param_as_remark \1 : PAR",
    r"EAT\((%\w+)\)": r"include @eat failures(propagate) (\1) : (OP) -> ()",
    r"EATV\((%\w+)\)": r"include @eat_value failures(propagate) (\1) : (VAL) -> ()",
    r"FAIL\((%\w+)\)": r"get_parent_op \1 {nth_parent = 99} : (OP) -> OP",
    rf"(?<![\w.@%])({'|'.join(_OPS.split())})(?=[\s;])": r"transform.\g<0>",
    r"\bOP\b": "!transform.any_op",
    r"\bVAL\b": "!transform.any_value",
    r"\bPAR\b": "!transform.any_param",
    r"\bI64\b": "!transform.param<i64>",
}


def module(script):
    """The payload with a script. Its steps are split by `;`, and `&&` ends its helpers."""
    own, _, main = script.rpartition("&&")
    finds = [f"{h} = FIND({name});" for h, name in _HANDLES.items() if h in main]
    entry = f"@__transform_main(%root: OP) {{;{''.join(finds)}{main}; yield;}}"
    text = _expand(f"{own};named_sequence {entry}")
    used = [h for h in HELPERS.split("named_sequence ")[1:] if h.split("(")[0] in text]
    text = _expand("".join(f"named_sequence {helper}" for helper in used)) + text
    return (
        f"module attributes {{transform.with_named_sequence}} {{{PAYLOAD}{text};}}".replace(
            ";", "\n"
        )
        + "\n"
    )


def _expand(text):
    for short, long in _SHORTHANDS.items():
        text = re.sub(short, long, text)
    return text


def _for_each_handle(name, script):
    return {f"{name}, {h}": script.replace("%H", h) for h in ("%a", "%bs", "%none")}


_VALUES = "%v = get_operand %inner[all] : (OP) -> VAL;"
_ARGUMENT = "%s = FIND(arith.subi); %v = get_operand %s[1] : (OP) -> VAL;"
_RESULT = "%v = get_result %inner[0] : (OP) -> VAL;"
_TWO = "%p = param.constant 2 : i64 -> I64;"

_ON_EACH = {
    "match in": "%r = MATCH in %H : (OP) -> OP; SAY(%r)",
    "remark": "SAY(%H)",
    "annotate": 'annotate %H "seen" : OP',
    "annotate one": _TWO + 'annotate %H "n" = %p : OP, I64',
    "annotate each": """%v = get_operand %bs[all] : (OP) -> VAL;
        %p = get_type %v : (VAL) -> PAR; annotate %H "type" = %p : OP, PAR""",
    "cast": '%r = cast %H : OP to !transform.op<"t.a">; %s = cast %r : !transform.op<"t.a"> to OP; SAY(%s)',
    "cast suppressed": """sequence %H : OP failures(suppress) { ^bb0(%h: OP):
        %r = cast %h : OP to !transform.op<"t.a">; SAY(%h) }""",
    "count": "%n = num_associations %H : (OP) -> I64; transform.debug.emit_param_as_remark %n : I64",
    "select": '%m = merge_handles %H, %a, %fs : OP; %r = select "t.a" in %m : (OP) -> OP; SAY(%r)',
    "merge": "%m = merge_handles %H, %a, %H : OP; SAY(%m); SAY(%H)",
    "merge deduplicate": "%m = merge_handles deduplicate %H, %a, %H : OP; SAY(%m); SAY(%H)",
    "replicate": "%r:2 = replicate num(%H) %fs, %a : OP, OP, OP; SAY(%r#0); SAY(%r#1); SAY(%fs)",
    "parent": "%r = get_parent_op %H : (OP) -> OP; SAY(%r)",
    "producer": "%r = get_producer_of_operand %H[1] : (OP) -> OP; SAY(%r)",
    "consumers": "%r = get_consumers_of_result %H[0] : (OP) -> OP; SAY(%r)",
    "name": 'match.operation_name %H ["t.x", "t.a"] : OP; SAY(%H)',
    "param at": _TWO + 'transform.debug.emit_param_as_remark %p, "is" at %H : I64, OP',
    "foreach": "%r = foreach %H : OP -> OP { ^bb0(%h: OP): SAY(%h); %p = get_parent_op %h : (OP) -> OP; yield %p : OP }; SAY(%r); SAY(%H)",
    "foreach consumes": "foreach %H : OP { ^bb0(%h: OP): SAY(%h); EAT(%h) }",
    "foreach consumed": "foreach %H : OP { ^bb0(%h: OP): EAT(%h) }; SAY(%H)",
    "foreach zip": "foreach %H, %bs : OP, OP { ^bb0(%h: OP, %b: OP): SAY(%h); SAY(%b) }",
    "foreach shortest": "foreach %H, %fs with_zip_shortest : OP, OP { ^bb0(%h: OP, %b: OP): SAY(%h); SAY(%b) }",
    "collect": "%r = collect_matching @is_b in %H : (OP) -> OP; SAY(%r)",
    "foreach_match root": "%r = foreach_match restrict_root in %H @is_b -> @tell : (OP) -> OP; SAY(%r)",
    "foreach_match no root": "%r = foreach_match in %H @is_b -> @tell : (OP) -> OP; SAY(%r)",
    "consumed": "EAT(%H); SAY(%H)",
    "consumed and returned": "%r = include @pass failures(propagate) (%H) : (OP) -> OP; SAY(%r)",
    "consumed twice at once": "include @eat_two failures(propagate) (%H, %H) : (OP, OP) -> ()",
    "sequence": "%r = sequence %H : OP -> OP failures(propagate) { ^bb0(%h: OP): SAY(%h); yield %h : OP }; SAY(%r)",
    "sequence consumes": "sequence %H : OP failures(propagate) { ^bb0(%h: OP): EAT(%h) }; SAY(%H)",
    "alternatives": "alternatives %H : OP { ^bb0(%h: OP): SAY(%h) }",
    "dce": "apply_dce to %H : OP",
    **{
        f"split {options}": f"%r:2 = split_handle %H {{{options}}} : (OP) -> (OP, OP); SAY(%r#0); SAY(%r#1); SAY(%H)"
        for options in (
            "",
            "overflow_result = 0",
            "fail_on_payload_too_small = false",
            "pass_through_empty_handle = false",
        )
    },
    **{
        f"{op}[{positions}]": f"%v = {op} %H[{positions}] : (OP) -> VAL; SAYV(%v)"
        for op in ("get_operand", "get_result")
        for positions in ("all", "1, 0", "-1", "except(0)", "2", "-3", "0, -2")
    },
}

SCRIPTS = {
    **{k: v for item in _ON_EACH.items() for k, v in _for_each_handle(*item).items()},
    **{
        f"match {filters}": f"%r = MATCH {filters} in %root : (OP) -> OP; SAY(%r)"
        for filters in (
            'ops{["t.b", "t.outer", "builtin.module"]}',
            "ops{[]}",
            "attributes {n = 1}",
            'ops{["t.b"]} attributes {n = 1}',
            'attributes {hot, sym_name = "f"}',
            "filter_result_type = i32",
            'ops{["t.a", "t.b"]} filter_operand_types = [i32]',
            'ops{["t.a", "t.inner"]} filter_operand_types = [i32, i32]',
            'ops{["t.b"]} filter_operand_types = [i32, i32]',
        )
    },
    "match typed": '%r = MATCH ops{["t.b"]} in %root : (OP) -> !transform.op<"t.a">',
    **{
        f"parent {options}": f"%r = get_parent_op %bs {{{options}}} : (OP) -> OP; SAY(%r)"
        for options in (
            "isolated_from_above",
            "isolated_from_above, deduplicate",
            'op_name = "func.func"',
            'op_name = "t.outer"',
            'op_name = "t.outer", allow_empty_results',
            "nth_parent = 2",
            "nth_parent = 3",
        )
    },
    "producer of an argument": "%r = get_producer_of_operand %a[0] : (OP) -> OP",
    "consumers overflow": "%r = get_consumers_of_result %a[2] : (OP) -> OP",
    "defining op": _VALUES + "%r = get_defining_op %v : (VAL) -> OP; SAY(%r)",
    "defining op of an argument": _ARGUMENT + "%r = get_defining_op %v : (VAL) -> OP",
    "defining op of none": "%v = get_result %none[0] : (OP) -> VAL; %r = get_defining_op %v : (VAL) -> OP; SAY(%r); %p = get_type %v : (VAL) -> PAR; SAYP(%p)",
    "types": "%v = get_operand %bs[all] : (OP) -> VAL; %p = get_type %v : (VAL) -> PAR; SAYP(%p); %q = get_type elemental %v : (VAL) -> PAR; SAYP(%q); %m = merge_handles deduplicate %p, %q : PAR; SAYP(%m); %s:3 = split_handle %m : (PAR) -> (PAR, PAR, PAR); SAYP(%s#2)",
    "merge values": _VALUES + "%m = merge_handles deduplicate %v : VAL; SAYV(%m)",
    "constant": '%p = param.constant ["x", 1 : i8] -> PAR; SAYP(%p)',
    "constant of another type": "%p = param.constant 1 : i32 -> I64",
    "constant that is no type": "%p = param.constant 1 : i32 -> !transform.type",
    **{
        f"cmpi {predicate} {n}": f"{_TWO} %q = param.constant {n} : i64 -> I64; match.param.cmpi {predicate} %q, %p : I64"
        for predicate in ("eq", "ne", "lt", "le", "gt", "ge")
        for n in (-3, 2, 3)
    },
    "cmpi lengths": _TWO + "%q = merge_handles %p, %p : I64; match.param.cmpi eq %q, %p : I64",
    "cmpi of strings": '%p = param.constant "x" -> PAR; match.param.cmpi eq %p, %p : PAR',
    "dce in functions": "%d = FIND(arith.muli); apply_dce to %fs : OP; SAY(%d); SAY(%bs)",
    "cse in functions": "%d = FIND(arith.muli); apply_cse to %fs : OP; SAY(%d); SAY(%bs)",
    "cse of the script": "apply_cse to %root : OP",
    "dce in a region": "apply_dce to %outer : OP",
    "dce of the script": "apply_dce to %root : OP",
    **{
        f"sequence {mode}": f"""%r = sequence %a : OP -> OP failures({mode}) {{ ^bb0(%h: OP):
            annotate %h "before" : OP; %f = FAIL(%h); SAY(%f); SAY(%h); yield %h : OP }}; SAY(%r)"""
        for mode in ("propagate", "suppress")
    },
    **{
        f"include {mode}": f"%r = include @is_b failures({mode}) (%a) : (OP) -> OP; SAY(%r)"
        for mode in ("propagate", "suppress")
    },
    "a failed step has empty results": """sequence %a : OP failures(suppress) { ^bb0(%h: OP):
        %r = include @is_b failures(propagate) (%h) : (OP) -> OP; SAY(%r); SAY(%h) }""",
    "a definite failure is not suppressed": """sequence %bs : OP failures(suppress) { ^bb0(%h: OP):
        match.operation_name %h ["t.b"] : OP }""",
    "sequence without operands": "sequence failures(propagate) { ^bb0(%h: OP): SAY(%h) }",
    "sequence with more operands": _VALUES
    + "sequence %a, %v : (OP, VAL) failures(propagate) { ^bb0(%h: OP, %w: VAL): SAYV(%w) }",
    "sequence consumes before it starts": "sequence %outer : OP failures(propagate) { ^bb0(%h: OP): SAY(%inner); EAT(%h) }",
    "foreach fails": "foreach %bs : OP { ^bb0(%h: OP): SAY(%h); %r = get_producer_of_operand %h[0] : (OP) -> OP }",
    "foreach over values": _VALUES + "foreach %v : VAL { ^bb0(%h: VAL): SAYV(%h) }",
    "foreach consumes nested ops": "%m = merge_handles %outer, %inner : OP; foreach %m : OP { ^bb0(%h: OP): SAY(%h); EAT(%h) }",
    "foreach consumes repeats": "%m = merge_handles %a, %a : OP; foreach %m : OP { ^bb0(%h: OP): EAT(%h) }",
    "foreach consumes from outside": "foreach %bs : OP { ^bb0(%h: OP): SAY(%h); EAT(%a) }",
    "foreach yields what it renewed": "%r = foreach %bs : OP -> OP { ^bb0(%h: OP): %n = include @pass failures(propagate) (%h) : (OP) -> OP; yield %n : OP }; SAY(%r)",
    "alternatives undo": """%r = alternatives %fs : OP -> OP {
        ^bb0(%h: OP): annotate %h "first" : OP; apply_dce to %h : OP; EAT(%h); %p = param.constant 1 : i64 -> I64;
          %q = param.constant 2 : i64 -> I64; match.param.cmpi eq %p, %q : I64;
          %x = sequence %h : OP -> OP failures(propagate) { ^bb1(%k: OP): yield %k : OP }; yield %x : OP
        }, { ^bb0(%h: OP): annotate %h "second" : OP; yield %h : OP
        }, { ^bb0(%h: OP): annotate %h "third" : OP; yield %h : OP }; SAY(%r)""",
    "alternatives all fail": "alternatives %fs : OP { ^bb0(%h: OP): %f = FAIL(%h) }, { ^bb0(%h: OP): %f = FAIL(%h) }",
    "alternatives consume": "alternatives %fs : OP { ^bb0(%h: OP): }; SAY(%a)",
    "alternatives around the script": "alternatives %root : OP { ^bb0(%h: OP): }",
    "collect all": "%r = collect_matching @any in %fs : (OP) -> OP; SAY(%r)",
    "collect too many": """named_sequence @two(%h: OP {transform.readonly}) -> OP {
        %m = merge_handles %h, %h : OP; yield %m : OP } && %r = collect_matching @two in %a : (OP) -> OP""",
    "a matcher that consumes": "%r = collect_matching @pass in %a : (OP) -> OP",
    "foreach_match takes the first": """named_sequence @mark(%h: OP {transform.readonly}) {
        annotate %h "other" : OP; yield } &&
        %r = foreach_match in %fs @is_b -> @tell, @any -> @mark : (OP) -> OP; SAY(%r)""",
    "foreach_match consumes": "%r = foreach_match in %fs @is_b -> @tell : (OP) -> OP; SAY(%a)",
    "foreach_match actions consume": "%r = foreach_match in %fs @any -> @eat : (OP) -> OP; SAY(%r)",
    "foreach_match results": "%r:2 = foreach_match in %fs @is_b -> @any : (OP) -> (OP, OP); SAY(%r#1)",
    **{
        f"foreach_match forwards {flag}": f"""named_sequence @m(%h: OP {{transform.readonly}}, %k: OP {{transform.readonly}}) -> OP {{
            match.operation_name %h ["t.inner"] : OP; yield %k : OP }} && %g = get_parent_op %fs : (OP) -> OP;
            %r:2 = foreach_match {flag} in %outer, %g @m -> @any : (OP, OP) -> (OP, OP); SAY(%r#1)"""
        for flag in ("", "flatten_results")
    },
    **{
        f"foreach_match action fails, {mode}": f"""named_sequence @bad(%h: OP {{transform.readonly}}) {{
            %f = FAIL(%h); SAY(%h); yield }} && sequence %fs : OP failures({mode}) {{ ^bb0(%h: OP):
            %r = foreach_match in %h @is_b -> @bad : (OP) -> OP; SAY(%r) }}"""
        for mode in ("propagate", "suppress")
    },
    "nested op": "EAT(%outer); SAY(%inner)",
    "the op around": "EAT(%inner); SAY(%outer); SAY(%bs)",
    "one of several": "EAT(%outer); SAY(%a); SAY(%bs)",
    "another handle": "%again = FIND(t.a); EAT(%a); SAY(%again)",
    "found again": "EAT(%outer); %again = FIND(t.inner); SAY(%again)",
    "another empty handle": "%again = FIND(t.none); EAT(%none); SAY(%again)",
    "result of a consumed op": _RESULT + "EAT(%inner); SAYV(%v)",
    "result in a consumed op": _RESULT + "EAT(%outer); SAYV(%v)",
    "argument in a consumed op": _ARGUMENT + "EAT(%outer); SAYV(%v)",
    "operand of a consumed op": _VALUES + "EAT(%outer); SAYV(%v)",
    "consumed value": _RESULT + "EATV(%v); SAYV(%v)",
    "same value": _RESULT + "%w = get_result %inner[0] : (OP) -> VAL; EATV(%v); SAYV(%w)",
    "sibling value": "%v = get_result %a[0] : (OP) -> VAL; %w = get_result %a[1] : (OP) -> VAL; EATV(%v); SAYV(%w)",
    "op of a consumed value": _RESULT + "EATV(%v); SAY(%outer); SAY(%inner)",
    "block of a consumed argument": _ARGUMENT + "EATV(%v); SAY(%outer); SAY(%inner)",
    "repeated op": "%m = merge_handles %a, %a : OP; EAT(%m)",
    "repeated value": _VALUES + "EATV(%v)",
    "nested in one handle": "%m = merge_handles %outer, %inner : OP; EAT(%m)",
    **{
        f"{callee} {operands}": f"include @{callee} failures(propagate) ({operands}) : (OP, OP) -> ()"
        for callee in ("eat_two", "eat_read", "read_eat")
        for operands in ("%outer, %inner", "%inner, %outer", "%a, %outer")
    },
    "invalid before deduplication": "EAT(%a); %m = merge_handles deduplicate %a, %a : OP",
    "recursion": """named_sequence @r(%h: OP {transform.readonly}) {
        include @r failures(propagate) (%h) : (OP) -> (); yield } && SAY(%a)""",
    "consumes what it reads": "named_sequence @r(%h: OP {transform.readonly}) { EAT(%h); yield } && SAY(%a)",
    "no effects are stated": "named_sequence @r(%h: OP) { yield } && include @r failures(propagate) (%a) : (OP) -> ()",
    "no such sequence": "SAY(%a); include @missing failures(propagate) (%a) : (OP) -> ()",
    "nested symbol": """module @lib attributes {transform.with_named_sequence} {
        named_sequence @s(%h: OP {transform.readonly}) { SAY(%h); yield } } &&
        include @lib::@s failures(propagate) (%a) : (OP) -> ()""",
}  # fmt: skip
del SCRIPTS["split overflow_result = 0, %none"]  # MLIR 22 aborts on it.
