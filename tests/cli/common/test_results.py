"""`apply` and `transform` verify what the rules made, and only that."""

import pytest

from regraft.runtime import Operation

FUNCTION = """\
"func.func"() <{sym_name = "f", function_type = (i32) -> i64}> ({
^entry(%x: i32):
  %wide = "t.widen"(%x) : (i32) -> i64
  BODY
}) : () -> ()
"""
RETURN = '"func.return"(%wide) : (i64) -> ()'
DROP = "Pattern Drop => replace op<t.widen>(x: Value) with x;\n"
USES = {
    "returns (i32), but the function's type says (i64)": RETURN,
    "passes (i32), but successor 0 takes (i64)": """\
"cf.br"(%wide)[^next] : (i64) -> ()
^next(%y: i64):
  "func.return"(%y) : (i64) -> ()""",
    "yields (i32), but 'scf.execute_region' gives (i64)": """\
%r = "scf.execute_region"() ({ "scf.yield"(%wide) : (i64) -> () }) : () -> i64
  "func.return"(%r) : (i64) -> ()""",
    "passes (i32), but @g takes (i64)": """\
%r = "func.call"(%wide) <{callee = @g}> : (i64) -> i64
  "func.return"(%r) : (i64) -> ()
}) : () -> ()
"func.func"() <{sym_name = "g", sym_visibility = "private", function_type = (i64) -> i64}> ({""",
}


@pytest.fixture
def run(workspace):
    def run(rules, text, *flags, command="apply"):
        workspace.write({"r.pdll": rules, "in.mlir": text})
        return workspace.regraft(command, "r.pdll", "in.mlir", *flags)

    return run


@pytest.mark.parametrize("message", USES)
def test_a_value_of_another_type_is_caught_where_it_is_passed(run, message):
    text = FUNCTION.replace("BODY", USES[message])
    status, out, err = run(DROP, text)
    assert (status, out) == (1, "")
    assert message in err
    assert "in.mlir:4:" in err
    assert "--verify-each" in err
    assert (
        "r.pdll:1:1: note: rule 'Drop' caused" in run(DROP, text, "--verify-each").err
    )
    assert run(DROP, text, "--no-verify").status == 0


@pytest.mark.parametrize("driver", ["greedy", "conversion", "one-shot"])
def test_the_rule_is_named_under_each_driver(run, driver):
    rules = """illegal op<t.other>; illegal op<t.end>; legal dialect u; legal dialect func;
Pattern Drop => replace op<t.end> with op<func.return>;
Pattern Harmless => replace op<t.other> with op<u.other>;"""
    text = FUNCTION.replace("BODY", '"t.other"() : () -> ()\n"t.end"() : () -> ()')
    status, _, err = run(rules, text, "--driver", driver, "--verify-each")
    assert status == 1
    assert "'Drop'" in err
    assert "Harmless" not in err


def test_verify_each_catches_damage_that_a_later_rule_hides(run):
    rules = f"""{DROP}Pattern Mend {{
  let root = op<func.return>(x: Value<type<"i32">>);
  replace root with op<func.return>(op<t.extend>(x) -> (type<"i64">));
}}"""
    text = FUNCTION.replace("BODY", RETURN)
    assert run(rules, text).status == 0
    assert "'Drop'" in run(rules, text, "--verify-each").err


def test_a_terminator_that_moves_to_another_op_is_blamed_on_its_rule(run):
    rules = """Pattern Wrap {
  let root = op<scf.execute_region> regions(body: Region);
  replace root with op<scf.execute_region> regions(body) -> (type<"i8">);
}"""
    text = """\
%x = "t.x"() : () -> i64
%r = "scf.execute_region"() ({ "scf.yield"(%x) : (i64) -> () }) : () -> i64
"""
    assert "rule 'Wrap' caused" in run(rules, text, "--verify-each").err


def test_what_the_input_had_wrong_is_no_error(run):
    text = FUNCTION.replace("BODY", '"func.return"(%x) : (i32) -> ()')
    rules = "Pattern => replace op<t.widen>(x: Value) with op<t.wider>(x);"
    for flags in [], ["--verify-each"]:
        status, out, err = run(rules, text, *flags)
        assert (status, err) == (0, "")
        assert "t.wider" in out


def test_a_use_before_its_definition(run):
    rules = """Rewrite Last(o: Op) -> Value python [{ return o.next.next.results[0] }];
Pattern { let root = op<t.widen>; replace root with Last(root); }"""
    body = f'%late = "t.late"() : () -> i64\n{RETURN}'
    body = f'"t.early"(%wide) : (i64) -> ()\n{body}'
    status, _, err = run(rules, FUNCTION.replace("BODY", body))
    assert status == 1
    assert "dominate" in err


@pytest.mark.parametrize(
    ("built", "message"),
    [
        ('[x], [], {"n": n}', "has 1 operand, but its definition says at least 2"),
        ('[x, x], [], {"n": n}', "needs the attribute 'operandSegmentSizes'"),
        ('[x, x], [], {"operandSegmentSizes": sizes(1, 1, 0, 0)}', "attribute 'n'"),
        ('[x, x], [], {"n": n, "operandSegmentSizes": sizes(1, 1, 1, 0)}', "up to 3"),
    ],
)
def test_a_native_builds_an_op_that_its_definition_forbids(run, built, message):
    rules = f"""\
Op t.new(a: Value, b: Value, c: ValueRange, d: ValueRange) {{n: Attr}};
Rewrite Build(x: Value) python [{{
  from regraft.runtime import parse_attribute
  n = parse_attribute("1")
  sizes = lambda *sizes: parse_attribute(f"array<i32: {{str(sizes)[1:-1]}}>")
  rewriter.create("t.new", {built})
}}];
Pattern {{ let root = op<t.old>(x: Value); rewrite root with {{ Build(x); erase root; }}; }}
"""
    status, _, err = run(rules, '%x = "t.x"() : () -> i1\n"t.old"(%x) : (i1) -> ()')
    assert status == 1
    assert message in err


def test_a_transform_names_the_rule_or_the_step(run):
    rules = f"""Rules Dropping {{ {DROP} }}
TransformOp t.patterns(root: Ops) with modifies_payload {{ apply Dropping to root; }}
TransformOp t.steps(root: Ops) with modifies_payload {{
  let returns = find op<func.return> in root;
  erase returns;
  apply Dropping to root;
}}"""
    text = FUNCTION.replace(
        "BODY",
        f'%z = "func.constant"() <{{value = @f}}> : () -> ((i32) -> i64)\n{RETURN}',
    )

    def transform(name, *flags):
        return run(rules, text, "--entry-point", name, *flags, command="transform")

    assert transform("t.patterns").status == 1
    assert transform("t.patterns", "--no-verify").status == 0
    assert "rule 'Drop' caused" in transform("t.patterns", "--verify-each").err
    said = transform("t.steps", "--verify-each").err
    assert "r.pdll:6:3: note: this step of 't.steps' caused this" in said


def test_an_invalid_result_has_no_custom_syntax(run):
    text = """func.func @f(%x: i32) -> i64 {
  %wide = "t.widen"(%x) : (i32) -> i64
  return %wide : i64
}"""
    status, out, err = run(DROP, text, "--no-verify")
    assert status == 0
    assert '"func.return"(%arg0)' in out
    assert "printed in generic form" in err


def test_the_two_flags_exclude_each_other(run):
    assert run(DROP, "", "--no-verify", "--verify-each").status == 2


def test_a_test_block_fails_only_for_what_its_rules_break(workspace):
    text = FUNCTION.replace("BODY", USES["passes (i32), but successor 0 takes (i64)"])
    sloppy = text.replace("^next(%y: i64)", "^next(%y: i64, %more: i1)")
    workspace.write(
        {
            "broken.pdll": f'{DROP}Test T {{ input """{text}"""; unchanged; }}',
            "sloppy.pdll": f'Test T {{ input """{sloppy}"""; unchanged; }}',
        }
    )
    status, out, err = workspace.regraft("test", "broken.pdll")
    assert status == 1
    assert "successor 0 takes" in out + err
    assert workspace.regraft("test", "sloppy.pdll").status == 0


def holder(name, body, head=""):
    return f'"{name}"() {head} ({{\n{body}\n}}) : () -> ()\n'


def function(name, body=""):
    head = f'<{{sym_name = "{name}", function_type = () -> ()}}>'
    return holder("func.func", f'{body}\n"func.return"() : () -> ()', head)


PAIR = '%a = "t.def"() : () -> i32\n"t.use"(%a) : (i32) -> ()\n'
SWAP = """Pattern {
  let p = op<t.def>; let root = op<t.use>(p.0) {not done};
  rewrite root with { move p after root; set root {done}; };
}"""
ENDS = {
    "scf.execute_region": "scf.yield",
    "llvm.func": "llvm.return",
    "linalg.generic": "linalg.yield",
    "gpu.launch": "gpu.terminator",
}


@pytest.mark.parametrize("flags", [[], ["--verify-each"]])
@pytest.mark.parametrize("name", ENDS)
def test_the_ops_of_mlir_need_no_definition(run, name, flags):
    end = f'"{ENDS[name]}"() : () -> ()'
    status, _, err = run(SWAP, holder(name, PAIR + end), *flags)
    assert status == 1
    assert "does not dominate" in err
    assert "graph_regions" not in err
    erase = f"Pattern => erase op<{ENDS[name]}>;"
    text = holder(name, f'"memref.dealloc"() : () -> ()\n{end}')
    assert "without a terminator" in run(erase, text, *flags).err
    # An op of an unknown dialect may be a terminator.
    assert run(erase, holder(name, PAIR + end), *flags).status == 0


def test_a_loop_must_end_in_its_own_terminator(run):
    text = holder("affine.for", PAIR + '"affine.yield"() : () -> ()')
    assert "needs 'affine.yield'" in run("Pattern => erase op<affine.yield>;", text).err


def test_an_llvm_function_is_isolated(run):
    rules = """Pattern {
      let root = op<t.def> {not done}; let f = parent(root);
      rewrite root with { move root before f; set root {done}; };
    }"""
    text = holder("llvm.func", PAIR + '"llvm.return"() : () -> ()')
    assert "outside the isolated 'llvm.func'" in run(rules, text).err


@pytest.mark.parametrize("flags", [[], ["--verify-each"]])
def test_a_region_that_was_out_of_order_is_a_graph(run, flags):
    rules = f"Op t.graph() regions(body);\n{SWAP}"
    early = '"t.early"(%a) : (i32) -> ()\n'
    assert run(rules, holder("t.graph", early + PAIR), *flags).status == 0
    other = holder("t.graph", early + '%a = "t.late"() : () -> i32')
    status, _, err = run(rules, other + holder("t.graph", PAIR), *flags)
    assert status == 1
    assert "if 't.graph' allows that, define it `with graph_regions`" in err


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("erase r;", "@g is not defined"),
        ('set r {sym_name = attr<"\\"h\\"">};', "@g is not defined"),
        ('set r {sym_name = attr<"\\"f\\"">};', "defines the symbol 'f' again"),
        ('set r {function_type = attr<"() -> i1">};', "@g gives (i1)"),
    ],
)
def test_an_edit_of_a_function_is_blamed_for_what_it_does_to_others(run, edit, message):
    rules = f"""Pattern Edit {{
      let r = op<func.func> {{sym_name = attr<"\\"g\\"">}};
      rewrite r with {{ {edit} }};
    }}"""
    text = function("f", '"func.call"() <{callee = @g}> : () -> ()') + function("g")
    err = run(rules, text, "--verify-each").err
    assert message in err
    assert err.count("rule 'Edit' caused this") == err.count("error:")


def test_verify_each_is_linear_in_the_number_of_functions(run, monkeypatch):
    reads = []
    get_attr = Operation.get_attr
    monkeypatch.setattr(
        Operation, "get_attr", lambda *given: reads.append(1) or get_attr(*given)
    )
    rules = "Pattern { let r = op<func.func> {not seen}; rewrite r with { set r {seen}; }; }"

    def cost(count):
        reads.clear()
        call = '"func.call"() <{{callee = @f{}}}> : () -> ()'.format
        text = "".join(function(f"f{n}", call(n // 2)) for n in range(count))
        assert run(rules, text, "--verify-each").status == 0
        return len(reads)

    assert 0 < cost(200) < 12 * cost(20)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('o.attributes = {"a": 3}', "3 is not an attribute"),
        ('o.properties = {"a": "b c"}', "'b c' is not an attribute"),
        ('o.next.attributes = {"a": 3}', "'t.use' holds 3 as 'a'"),
        ("o.results[0].type = 3", "defines a value whose type is 3"),
        ("raise GeneratorExit", "native 'Edit' raised GeneratorExit"),
        ("raise BaseException", "r.pdll:2: error: a rule raised BaseException"),
    ],
)
def test_a_native_that_misbehaves_gets_a_located_error(run, code, message):
    rules = f"""Rewrite Edit(o: Op) python [{{\n  {code}\n}}];
Pattern {{ let r = op<t.def>; rewrite r with {{ Edit(r); }}; }}"""
    status, _, err = run(rules, PAIR)
    assert status == 1
    assert message in err


def test_a_return_may_be_lowered_to_llvm_before_its_function(run):
    rules = "Pattern => replace op<func.return> with op<llvm.return>;"
    assert run(rules, function("f")).status == 0
