"""The limit on depth. A grammar that backtracked would never finish these tests."""

import sys

import pytest

from regraft.dsl.syntax.parser import parse_file
from regraft.runtime.support.diagnostics import Source

# The text before and after what is nested, for one level.
LEVELS = [
    ("op<a.b>(", ")"),
    ("op<a.b> {k = ", "}"),
    ("op<a.b> -> (", ")"),
    ("f(", ")"),
    ("constant<a>(", ")"),
    ("(", ")"),
    ("[", "]"),
    ("xs[", "]"),
    ("xs[:", "]"),
    ("[x for x in ", "]"),
    ("v: Value<", ">"),
    ("not ", ""),
    ("a if b else ", ""),
    ("", " + 1"),
    ("", ".x"),
    ("Constraint() => ", ""),
    ("Constraint() { ", "; }"),
    ("Constraint() { where ", "; }"),
]


def errors(level, depth, core="x"):
    before, after = level
    text = f"Pattern {{ erase {before * depth}{core}{after * depth}; }}"
    return parse_file(Source(text))[1]


@pytest.mark.parametrize("level", LEVELS, ids="".join)
def test_the_limit_is_100(level):
    limit = sys.getrecursionlimit()
    assert errors(level, 100) == []
    for depth in (101, 3000):
        [error] = errors(level, depth)
        assert "nested more than 100 deep" in error.message
        assert error.place.line == 1
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize(
    "level",
    [
        *LEVELS,
        ("Constraint() => f(", ")"),
        ("Constraint() => a + (", ")"),
        ("Constraint() { set(", "); }"),
        ("Constraint() { move(", "); }"),
        ("Constraint() { let v: [Constraint() => ", "]; }"),
        ("Rewrite() { rewrite Rewrite() => fold a to b with { ", "; } with {}; }"),
    ],
    ids="".join,
)
def test_a_fault_deep_inside_is_found(level):
    [error] = errors(level, 30, core="@")
    assert error.message == "unexpected character '@'"


@pytest.mark.parametrize(
    ("outer", "before", "after"),
    [("Pattern { %s }", "rewrite x with { ", "};"), ("%s", "Rules G { ", "}")],
)
def test_nested_bodies(outer, before, after):
    assert parse_file(Source(outer % (before * 100 + after * 100)))[1] == []
    for depth in (101, 3000):
        [error] = parse_file(Source(outer % (before * depth + after * depth)))[1]
        assert "nested more than 100 deep" in error.message


def test_length_is_not_depth():
    assert errors(("", " and f(x.y)"), 1200) == []
