import pytest

OP = '"t.a"() : () -> ()\n'
BROKEN = '"t.a"(%x) : (i32) -> ()\n'


@pytest.mark.parametrize(
    ("flag", "marker"),
    [
        ("--split-input-file", "// -----"),
        ("--split-input-file=", "// -----"),
        ("--split-input-file=// (*)", "// (*)"),
        ("--split-input-file=@", "@"),
    ],
)
def test_markers(project, flag, marker):
    project.write({"in.mlir": f"{OP}{marker}\n{OP}"})
    done = project.regraft("apply", "rules.py", flag, "in.mlir")
    assert (done.status, done.err) == (0, "")
    assert [part.count("t.a") for part in done.out.split("// -----\n")] == [1, 1]


def test_another_marker_replaces_the_usual_one_and_has_near_misses(project):
    project.write({"in.mlir": f"{OP}// -----\n// ==\n{OP}"})
    done = project.regraft("apply", "rules.py", "in.mlir", "--split-input-file=// ====")
    assert done.out.count("builtin.module") == 1
    assert "in.mlir:3:1: warning: near miss" in done.err


@pytest.mark.parametrize(
    ("value", "comment", "status"),
    [
        ("", "", 1),
        ("=all", "", 1),
        ("=only-expected", "", 0),
        ("", "// expected-error @below {{undefined}}", 0),
        ("=only-expected", "// expected-error @below {{undefined}}", 0),
        ("=only-expected", "// expected-error @below {{other}}", 1),
        ("=only-expected", "// expected-warning @below {{undefined}}", 1),
        ("=some", "", 2),
    ],
)
def test_levels_of_verifying(project, value, comment, status):
    project.write({"in.mlir": f"{comment}\n{BROKEN}"})
    flag = f"--verify-diagnostics{value}"
    assert project.regraft("apply", "rules.py", flag, "in.mlir").status == status


def test_the_value_of_another_option_is_left_alone(project):
    project.regraft("apply", "rules.py", "in.mlir", "-o", "--split-input-file")
    assert "t.sink" in project.read("--split-input-file")
