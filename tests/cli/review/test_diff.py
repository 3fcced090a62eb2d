import pytest

RULES = """\
Op t.constant() {value: Attr} -> (r: Type) with pure, constant;
Op t.pure(x: Value) -> (r: Type) with pure;
Pattern DropCopy => replace op<t.copy>(x: Value) with x;
Pattern Lower => replace op<t.high>(x: Value) with op<t.low>(x);
Pattern Mute => erase op<t.noise>;
"""
FILLER = '"t.filler"() : () -> ()\n' * 7
START = '%x = "t.source"() : () -> i32\n'


@pytest.fixture
def diff(workspace):
    def run(text, *flags):
        workspace.write({"rules.pdll": RULES, "in.mlir": text})
        done = workspace.regraft("apply", "rules.pdll", "in.mlir", "--diff", *flags)
        assert (done.status, done.err) == (0, "")
        return done.out

    return run


def headings(diff):
    return [line.split("@@")[2].strip() for line in diff.split("\n") if "@@" in line]


def test_only_the_edited_lines_differ(diff):
    text = """\
func.func @area(%w: i32, %h: i32) -> i32 {
  %wide = arith.addi %w, %w : i32
  %twin = "t.copy"(%wide) : (i32) -> i32
  %area = arith.muli %twin, %h : i32
  %less = arith.subi %area, %h : i32
  return %less : i32
}
"""
    lines = diff(text).splitlines()
    assert [line for line in lines if line[0] != " "] == [
        "--- in.mlir\t(before)",
        "+++ in.mlir\t(after)",
        "@@ -1,8 +1,7 @@ DropCopy",
        '-    %twin = "t.copy"(%wide) : (i32) -> i32',
        "-    %area = arith.muli %twin, %h : i32",
        "+    %area = arith.muli %wide, %h : i32",
    ]
    assert diff(text.replace("t.copy", "t.move")) == ""


def test_each_hunk_names_its_own_authors(diff):
    parts = [
        '%dead = "t.pure"(%x) : (i32) -> i32\n',
        '"t.noise"() : () -> ()\n',
        '%y = "t.high"(%x) : (i32) -> i32\n%z = "t.copy"(%y) : (i32) -> i32\n',
        '%idle = "t.pure"(%x) : (i32) -> i32\n',
    ]
    found = headings(diff(START + FILLER.join(parts)))
    assert found == ["cleanup", "Mute", "Lower, DropCopy", "cleanup"]


def test_constants_that_are_shared_before_a_rule_are_not_its_work(diff):
    constant = (
        '%{0} = "t.constant"() {{value = 1}} : () -> i32\n"t.use"(%{0}) : (i32) -> ()\n'
    )
    parts = [
        START,
        constant.format("a"),
        constant.format("b"),
        '"t.noise"() : () -> ()',
    ]
    assert headings(diff(FILLER.join(parts))) == ["cleanup"] * 3 + ["Mute"]


def test_results_without_names_are_not_renumbered(diff):
    text = '"t.noise"() : () -> i32\n"t.other"() : () -> i32\n'
    assert [line[0] for line in diff(text).splitlines()[3:]] == list(" -  ")


def test_a_split_file_shows_only_the_chunks_that_change(diff):
    text = f'{START}// -----\n"t.noise"() : () -> ()\n{START}'
    found = diff(text, "--split-input-file")
    assert found.startswith("--- in.mlir")
    assert headings(found) == ["Mute"]


def test_a_diff_never_takes_the_place_of_the_input(project):
    done = project.regraft("apply", "rules.py", "in.mlir", "--diff", "-o", "in.mlir")
    assert done.status == 2
    assert "t.copy" in project.read("in.mlir")


def test_a_step_of_a_transform_is_an_author(workspace):
    script = """\
"builtin.module"() ({
  "transform.named_sequence"() <{sym_name = "__transform_main",
      function_type = (!transform.any_op) -> ()}> ({
  ^bb0(%root: !transform.any_op):
    "transform.annotate"(%root) <{name = "seen"}> : (!transform.any_op) -> ()
    "transform.yield"() : () -> ()
  }) : () -> ()
}) {transform.with_named_sequence} : () -> ()
"""
    workspace.write({"rules.pdll": RULES, "in.mlir": START, "script.mlir": script})
    done = workspace.regraft(
        "transform", "rules.pdll", "in.mlir", "--script", "script.mlir", "--diff"
    )
    assert headings(done.out) == ["transform.annotate"], done.err
