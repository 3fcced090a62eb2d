"""Fits generated statements to the page.

Each statement is written on one line in black's style, so black is needed only to break
those that are too long. That is many times quicker than giving it the whole module.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from regraft.codegen.python.spelling import WIDTH

# Deeply nested code gets at least this many columns, even past the margin.
_LEAST_ROOM = 24
_OPENINGS = {"elif": ["if _:", "    pass"], "except": ["try:", "    pass"]}


class Line(NamedTuple):
    """A simple statement, a compound statement's head or a blank, indented by `depth`."""

    depth: int
    text: str


class Layout:
    """Prints statements as black would if `tidy`, and otherwise on one line each."""

    def __init__(self, tidy: bool) -> None:
        self._tidy = tidy

    def statement(self, text: str, depth: int = 0) -> str:
        margin = "    " * depth
        if not self._tidy or len(margin + text) <= WIDTH or " " not in text:
            return margin + text if text else ""
        room = max(WIDTH - len(margin), _LEAST_ROOM)
        # Black formats only whole statements, so complete a head such as `elif x:` first.
        before = _OPENINGS.get(text.partition(" ")[0], [])
        after = ["    pass"] if text.endswith(":") else []
        after += ["def _():", "    pass"] if text.startswith("@") else []
        lines = _blackened("\n".join([*before, text, *after]), room)
        kept = lines[len(before) : len(lines) - len(after)]
        return "\n".join(margin + line for line in kept)

    def lines(self, lines: list[Line], depth: int = 0) -> str:
        return "\n".join([self.statement(text, depth + own) for own, text in lines])

    def entry(self, text: str, depth: int = 1) -> str:
        """An item of a list or a dict that has one item on each line."""
        margin = "    " * (depth - 1)
        if not self._tidy or len(margin) + len(text) + len("    ,") <= WIDTH:
            return f"{margin}    {text},"
        lines = _blackened(f"_ = {{{text},}}", WIDTH - len(margin))
        return "\n".join(margin + line for line in lines[1:-1])

    def row(self, function: str, arguments: list[str]) -> str:
        """A call in a long list, with as many arguments on each line as fit.

        Black would be slow over hundreds, and give each argument a line. An argument may
        hold line breaks of its own.
        """
        lines = [f"    {function}("]
        margin = " " * len(lines[0])
        for index, argument in enumerate(arguments, 1):
            first, *rest = (
                f"{argument}{'),' if index == len(arguments) else ','}".split("\n")
            )
            if index == 1:
                lines[-1] += first
            elif rest or len(lines[-1]) + len(first) >= WIDTH:
                lines.append(margin + first)
            else:
                lines[-1] += f" {first}"
            lines += [margin + line for line in rest]
        return "\n".join(lines)


@lru_cache(maxsize=4096)
def _blackened(code: str, width: int) -> list[str]:
    import black
    from black.mode import TargetVersion

    mode = black.Mode({TargetVersion.PY311}, line_length=width)
    return black.format_str(code, mode=mode).splitlines()
