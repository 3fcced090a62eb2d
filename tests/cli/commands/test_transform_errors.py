"""How `regraft transform` reports a failure."""


def test_a_failed_step_is_a_located_error(workspace):
    rules = "TransformOp t.main(root: Ops) {\n  where len(root) == 2;\n}"
    workspace.write({"r.pdll": rules, "i.mlir": '"t.a"() : () -> ()'})
    status, out, err = workspace.regraft("transform", "r.pdll", "i.mlir")
    assert (status, out) == (1, "")
    assert err.startswith("r.pdll:2:")
    assert "error: expected that len(root) == 2" in err


def test_custom_syntax_in_an_embedded_script_gets_advice(workspace):
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        transform.debug.emit_remark_at %root, "here" : !transform.any_op
        transform.yield
      }
    }"""
    workspace.write({"r.pdll": "", "i.mlir": script})
    status, _, err = workspace.regraft("transform", "r.pdll", "i.mlir")
    assert status == 1
    assert err.startswith("i.mlir:3:")
    assert "little of the transform dialect" in err
    assert "--mlir-opt PROGRAM" in err
