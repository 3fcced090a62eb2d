import json

import pytest

FILES = {
    "rules.pdll": """illegal dialect high; illegal dialect mid; legal dialect low;
        Pattern DeadEnd with benefit(2) => replace op<high.a> with op<mid.stuck>;
        Pattern Lower => replace op<high.a> with op<low.a>;
        Fold Forward => fold op<high.copy>(x: Value) to x;""",
    "input.mlir": '%0 = "high.a"() : () -> i32\n%1 = "high.copy"(%0) : (i32) -> i32\n',
}


def run(workspace, options):
    workspace.write(FILES)
    return workspace.regraft("apply", "rules.pdll", "input.mlir", *options.split())


def test_trace_and_stats_leave_out_what_was_rolled_back(workspace):
    status, _, err = run(workspace, "--driver conversion --trace --stats stats.json")
    assert status == 0
    assert "applied Lower" in err
    assert "DeadEnd" not in err
    with open("stats.json") as file:
        assert json.load(file)["applied"] == {"Lower": 1, "Forward": 1}


def test_folding_can_be_turned_off(workspace):
    status, out, err = run(workspace, "--driver conversion --fold never")
    assert (status, out) == (1, "")
    assert "input.mlir:2:6: error: failed to legalize operation 'high.copy'" in err


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--mode full", "--mode does not go with --driver greedy"),
        ("--fold never", "--fold does not go with --driver greedy"),
        ("--driver one-shot --order top-down", "--order does not go with"),
        ("--driver conversion --no-cleanup", "--no-cleanup does not go with"),
        ("--driver conversion --max-iterations 2", "--max-iterations does not go with"),
        ("--driver one-shot --mode analysis --trace", "--trace does not go with"),
    ],
)
def test_options_must_fit_the_driver(workspace, options, says):
    status, _, err = run(workspace, options)
    assert status == 2
    assert says in err
