"""From the text of a rule file to its syntax tree.

tokens.py splits the text, textX reads it by grammar.tx, and tree_builder.py builds the
tree. plain.py reads simple definitions of ops ahead of textX, since there may be
hundreds. If parsing fails, the declarations are read one by one, to report each broken one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from regraft.dsl.syntax import nesting, tree
from regraft.dsl.syntax.errors import explain
from regraft.dsl.syntax.plain import plain_declarations
from regraft.dsl.syntax.recovery import Outline
from regraft.dsl.syntax.tokens import Excerpt, Token, tokenize
from regraft.dsl.syntax.tree_builder import Parsed, TreeBuilder
from regraft.runtime.support.collector import paused_collector
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError, Source

_Root = TypeVar("_Root", bound=tree.Node)


def parse_file(source: Source) -> tuple[tree.File, list[Diagnostic]]:
    """The declarations of `source` that parse, and an error for each that does not."""
    reader = _Reader(source)
    try:
        return reader.whole_file(), []
    except RegraftError as error:
        recovery = _Recovery(reader)
        declarations = recovery.declarations(depth=0)
        file = tree.File(reader.whole, declarations)
        return file, recovery.errors or list(error.diagnostics)


def parse_expression(source: Source) -> tree.Expr:
    """The one expression that `source` holds. Raises RegraftError."""
    return _Reader(source).expression()


@cache
def _metamodel(start: str) -> Any:
    """The grammar with `start` put first, since textX reads only its first rule."""
    from textx import metamodel_from_str

    grammar = Path(__file__).with_name("grammar.tx").read_text(encoding="utf-8")
    return metamodel_from_str(
        f"Start: root={start};\n{grammar}", autokwd=True, auto_init_attributes=False
    )


def _docs(text: str, tokens: Sequence[Token]) -> dict[int, str]:
    """Each run of `///` lines, by the offset of the token on the line below it."""
    docs: dict[int, str] = {}
    lines: list[str] = []
    previous_end = 0
    for token in tokens:
        breaks = text.count("\n", previous_end, token.start)
        if breaks > 1:
            lines = []
        if token.text.startswith("///") and (breaks or not previous_end):
            lines.append(token.text.lstrip("/").removeprefix(" ").rstrip())
        elif lines and token.kind != "comment":
            docs[token.start] = "\n".join(lines).strip("\n")
            lines = []
        previous_end = token.end
    return docs


class _Reader:
    """Runs the grammar on tokens of one source. Each method raises RegraftError."""

    def __init__(self, source: Source) -> None:
        tokens = tokenize(source.text)
        self.source = source
        self.whole = tree.Span(source, 0, len(source.text))
        self.tokens = [token for token in tokens if token.kind != "comment"]
        self._docs = _docs(source.text, tokens)

    def whole_file(self) -> tree.File:
        """Parses all the tokens, and gives textX only those that need it."""
        found: list[tree.Declaration] = []
        for part in plain_declarations(self.source, self.tokens, self._docs):
            found += self.file(part).declarations if isinstance(part, list) else [part]
        return tree.File(self.whole, tuple(found))

    def file(
        self, tokens: Sequence[Token], following: Token | None = None
    ) -> tree.File:
        """Parses `tokens` as declarations. `following` is the next token in the file."""
        if not tokens:
            return tree.File(self.whole, ())

        def build(lowering: TreeBuilder, root: Parsed) -> tree.File:
            return tree.File(self.whole, lowering.declarations(root))

        return self._read("File", build, tokens, following)

    def expression(self) -> tree.Expr:
        def build(lowering: TreeBuilder, root: Parsed) -> tree.Evaluate:
            return tree.Evaluate(self.whole, lowering.expression(root))

        return self._read("Expression", build, self.tokens, None).value

    def _read(
        self,
        rule: str,
        build: Callable[[TreeBuilder, Parsed], _Root],
        tokens: Sequence[Token],
        following: Token | None,
    ) -> _Root:
        from textx import TextXSyntaxError

        nesting.check_tokens(self.source, tokens)
        excerpt = Excerpt(self.source, tokens)
        metamodel = _metamodel(rule)
        try:
            with nesting.room_to_recurse(), paused_collector():
                parsed = metamodel.model_from_str(excerpt.text)
                root = build(TreeBuilder(excerpt, self._docs), parsed.root)
        except TextXSyntaxError as error:
            # An excerpt is one line long, so the column gives the offset.
            offset, rules = error.col - 1, error.expected_rules
            raise explain(excerpt, offset, rules, following) from None
        except RecursionError:
            # The earlier check misses nesting without brackets, such as `=>` in `=>`.
            raise nesting.too_deep(self.source.place(tokens[0].start)) from None
        nesting.check_tree(root)
        return root


class _Recovery:
    """Parses a broken file one declaration at a time, reading each only once."""

    def __init__(self, reader: _Reader) -> None:
        self.errors: list[Diagnostic] = []
        self._reader = reader
        self._tokens = reader.tokens
        self._outline = Outline(reader.source, reader.tokens)
        self._next = 0

    def declarations(self, depth: int) -> tuple[tree.Declaration, ...]:
        """The declarations that parse, up to the end of the file or the group's `}`.

        `depth` is the number of groups and tables that are open.
        """
        outline = self._outline
        sound: list[tree.Declaration] = []
        broken: int | None = None
        while self._next < len(self._tokens):
            start = self._next
            if depth and outline.text(start) == "}":
                break
            self._next = outline.end(start)
            if broken is not None and outline.is_leftover(start, broken):
                continue
            if outline.opens_group(start) and outline.text(self._next - 1) == "{":
                read = self._group(start, depth + 1)
            else:
                read = self._read(self._tokens[start : self._next])
            sound += read
            broken = None if read else start
        return tuple(sound)

    def _read(self, tokens: Sequence[Token]) -> tuple[tree.Declaration, ...]:
        at_end = self._next >= len(self._tokens)
        following = None if at_end else self._tokens[self._next]
        try:
            return self._reader.file(tokens, following).declarations
        except RegraftError as error:
            self.errors += error.diagnostics
            return ()

    def _group(self, start: int, depth: int) -> tuple[tree.Declaration, ...]:
        """The group or table whose heading runs from `start` to the next token."""
        source = self._reader.source
        brace = self._tokens[self._next - 1]
        if depth > nesting.MAX_DEPTH:
            self.errors += nesting.too_deep(source.place(brace.start)).diagnostics
            self._next = len(self._tokens)
            return ()
        closed = [*self._tokens[start : self._next], brace._replace(text="}")]
        heading = self._read(closed)
        errors_before = len(self.errors)
        members = self.declarations(depth)
        if self._next < len(self._tokens):
            self._next += 1
        elif len(self.errors) == errors_before:
            place = source.place(brace.start)
            self.errors.append(
                Diagnostic("error", "this '{' has no closing '}'", place)
            )
        match heading:
            case [tree.Group() | tree.Table() as group]:
                span = group.span._replace(end=self._tokens[self._next - 1].end)
                return (replace(group, span=span, declarations=members),)
        return ()
