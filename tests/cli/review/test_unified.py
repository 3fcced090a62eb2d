import difflib
import io
import random
import re

import pytest

from regraft.cli.review.unified import coloured_for, unified_diff


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def diff(old, new):
    return unified_diff(text(old), text(new), "a", "b")


def patched(old, patch):
    new, at = [], 0
    for line in patch.splitlines()[2:]:
        if header := re.match(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?", line):
            start = int(header[1]) - (not header[2])
            new += old[at:start]
            at = start
            assert len(new) == int(header[3]) - (not header[4])
            continue
        if line[0] != "+":
            assert old[at] == line[1:]
            at += 1
        if line[0] != "-":
            new.append(line[1:])
    return new + old[at:]


def test_the_format_is_the_usual_one():
    old = [f"line {n}" for n in range(30)]
    new = ["first", *old[:10], *old[11:16], "other", *old[17:29]]
    usual = difflib.unified_diff(old, new, "a", "b", lineterm="")
    assert diff(old, new) == text(usual)
    assert diff(old, old) == ""


def test_a_diff_turns_the_old_text_into_the_new():
    rng = random.Random(0)
    for _ in range(300):
        kinds, most = rng.choice([2, 5, 200]), rng.choice([3, 20, 300])
        old, new = (
            [str(rng.randrange(kinds)) for _ in range(rng.randrange(most))]
            for _ in range(2)
        )
        assert patched(old, diff(old, new)) == new


def test_a_long_repetitive_text_has_a_short_diff():
    old = ["a", "b", "c", "d"] * 5000
    new = [line for number, line in enumerate(old) if number % 101]
    signs = [line[0] for line in diff(old, new).splitlines()[2:]]
    assert (signs.count("-"), signs.count("+")) == (len(old) - len(new), 0)


def test_a_line_that_moves_past_equal_lines_is_the_only_change():
    same = ["same"] * 20
    signs = [it[0] for it in diff([*same, "a"], ["a", *same]).splitlines()[2:]]
    assert (signs.count("-"), signs.count("+")) == (1, 1)


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"),
    [(True, "", True), (True, "1", False), (False, "", False)],
)
def test_colour(monkeypatch, terminal, no_color, coloured):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    assert ("\x1b[31m-x" in coloured_for(stream, diff(["x"], ["y"]))) == coloured
