"""The only ways for text from a rule file to reach Python: as names and as literals."""

from __future__ import annotations

import ast
import inspect
import keyword
import math
import re
import textwrap
import warnings
from collections.abc import Iterable
from typing import NamedTuple

WIDTH = 88
_LONGEST_NAME = 48


class Namer:
    """Gives out identifiers that differ from each other and from those `taken`."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._counts: dict[str, int] = {}

    def fresh(self, wanted: str, separator: str = "_") -> str:
        """An unused name: `wanted`, an identifier or keyword, with a number if needed."""
        name = f"{wanted}_" if keyword.iskeyword(wanted) else wanted
        while name in self._taken:
            self._counts[wanted] = self._counts.get(wanted, 1) + 1
            name = f"{wanted}{separator}{self._counts[wanted]}"
        self._taken.add(name)
        return name


def snake_case(text: str) -> str:
    """The words of `text` as the tail of an identifier."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text[: _LONGEST_NAME * 4])
    words = "_".join(re.findall(r"[A-Za-z0-9]+", parted)).lower()
    return words[:_LONGEST_NAME].rstrip("_") or "unnamed"


def class_name(text: str) -> str:
    words = re.findall(r"[A-Za-z0-9]+", text)
    name = "".join(word[0].upper() + word[1:] for word in words)
    return name if name[:1].isalpha() and not keyword.iskeyword(name) else f"Rule{name}"


def local_name(text: str) -> str:
    """`text` as a variable's name. Leading underscores are reserved for the module."""
    name = re.sub(r"[^A-Za-z0-9_]", "_", text).lstrip("_")
    return name if name[:1].isalpha() else f"v{name}"


def string(text: str) -> str:
    """A literal in ASCII, with the quotes that black prefers."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    escaped = text.encode("unicode_escape").decode().replace(quote, f"\\{quote}")
    return f"{quote}{escaped}{quote}"


def scalar(value: object) -> str:
    """The literal for None, a truth value, a number or a string."""
    if isinstance(value, str):
        return string(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value).replace("e+", "e")


def tuple_of(items: Iterable[str]) -> str:
    listed = list(items)
    return f"({listed[0]},)" if len(listed) == 1 else f"({', '.join(listed)})"


def docstring(text: str, depth: int) -> str:
    """`text` as a docstring that is indented `depth` times; nothing for no text."""
    margin = "    " * depth
    lines: list[str] = []
    for line in inspect.cleandoc(text).strip().split("\n"):
        shown = "".join(map(_in_docstring, line.rstrip())).replace('"""', r"\"\"\"")
        # The first line leaves room for the quotes at both ends.
        room = WIDTH - len(margin) - (0 if lines else 8)
        pieces = textwrap.wrap(
            shown, room, break_long_words=False, break_on_hyphens=False
        )
        lines += pieces or [""]
    if lines == [""]:
        return ""
    # As in black, put a space between the text and any quotes that it would touch.
    lines[0] = '"""' + " " * lines[0].startswith('"') + lines[0]
    if len(lines) == 1:
        lines[0] += " " * lines[0].endswith('"') + '"""'
    else:
        lines.append('"""')
    return "\n".join(margin + line if line else "" for line in lines)


def _in_docstring(character: str) -> str:
    if character.isprintable() and character != "\\":
        return character
    return character.encode("unicode_escape").decode()


class PythonBlock(NamedTuple):
    """The indented `body` of a function, and the `names` that it mentions."""

    body: str
    names: frozenset[str]


def python_block(code: str) -> PythonBlock:
    """The body for a checked `python` block, keeping its lines one for one.

    The body starts at the line of the block's first word.
    """
    written = re.sub(r"\A\s*\n", "", code.rstrip()).split("\n")
    dedented = textwrap.dedent("\n".join(written)).split("\n")
    lines = [f"    {line}" if line else "" for line in dedented]
    with warnings.catch_warnings(action="ignore"):
        parsed = ast.parse("\n".join(["def f():", *lines, "    pass"]))
    nodes = list(ast.walk(parsed))
    for node in nodes:
        if isinstance(node, ast.Constant | ast.JoinedStr):
            # Inside a multi-line string, indentation is part of the string.
            inside = slice(node.lineno - 1, (node.end_lineno or node.lineno) - 1)
            lines[inside] = written[inside]
    if all(line.lstrip()[:1] in ("", "#") for line in lines):
        lines.append("    pass")
    names = frozenset(node.id for node in nodes if isinstance(node, ast.Name))
    return PythonBlock("\n".join(lines), names)
