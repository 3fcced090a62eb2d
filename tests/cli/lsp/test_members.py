import pytest

DEFINITIONS = """\
Enum t.Mode {wrap, trap = 4, "round-up"} with integer(32);
Enum t.Hints {none = 0, hot, small} with spelled("#t.hints<{}>"), flags(", ");
Op t.div(x: Value) {mode: t.Mode, hints?: t.Hints, tag?: Attr} -> (quot: Type, rest: Type);
"""
MODES = {"wrap", "trap", '"round-up"'}
HINTS = {"none", "hot", "small"}
ALL = {f"t.Mode.{name}" for name in MODES} | {f"t.Hints.{name}" for name in HINTS}


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("let d = op<t.div> {$", {"mode", "hints", "tag"}),
        (
            "let d = op<t.div>(op<t.x>(y: Value)) {mode = case<wrap>, h$",
            {"hints", "tag"},
        ),
        ("let d = op<t.div> {tag, not $", {"mode", "hints"}),
        ("let d = op<t.div>; erase op<t.use>(d.$", {"d.quot", "d.rest"}),
        ("let d: Op<t.div>; erase op<t.use>(d.re$", {"d.quot", "d.rest"}),
        ("let d = op<t.unknown>; erase op<t.use>(d.$", set()),
        ("let d = op<t.div> {mode = case<$", MODES),
        ("let d = op<t.div> {mode = case<wrap>, hints = case<hot | s$", HINTS),
        ("let d = op<t.div>; rewrite d with { set d.mode = case<$", MODES),
        ("where x == case<$", ALL),
        ("where x == case<t.Mo$", ALL),
        ("where x == case<t.Hints.hot | $", HINTS),
        ("where contains([case<Mode.wrap>, case<$", MODES),
    ],
)
def test_completion(editor, line, offered):
    items = editor.ask("completion", f"{DEFINITIONS}Pattern {{ {line}\n}}")
    assert {item.label for item in items} == offered


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("Pattern => erase op<t.div> {mode = case<tr$ap>};", "case<t.Mode.trap> = 4"),
        ("Function F(a: Attr) => a == case<Hints.h$ot>;", "Enum t.Hints {none = 0, "),
        (
            "Op t.other {m: t.Mo$de};",
            'Enum t.Mode {wrap = 0, trap = 4, "round-up" = 5}',
        ),
        ("Pattern => erase op<t.d$iv>;", "{mode: t.Mode, hints?: t.Hints, tag?: Attr}"),
    ],
)
def test_hover(editor, line, shown):
    assert shown in editor.ask("hover", DEFINITIONS + line).contents.value
