"""Whether two modules are the same IR, and how they differ."""

from __future__ import annotations

import re
from difflib import unified_diff

from regraft.runtime import Operation, RegraftError
from regraft.runtime.bridges.reader import Reader
from regraft.runtime.text import print_ir
from regraft.runtime.text.file_module import FileModule

_BARE_MODULE = re.compile(
    r'^(?:"builtin\.module"\(\) \(|(?:builtin\.)?module )\{\n(?:\^bb0:\n)?'
    r"((?:(?: .*)?\n)*+)\}(?:\) : \(\) -> \(\))?\n",
    re.MULTILINE,
)


def difference(expected: Operation, actual: Operation, reader: Reader | None) -> str:
    """A diff of the modules, or nothing if only their spelling differs."""
    texts = differing_texts(expected, actual, reader)
    if texts is None:
        return ""
    old, new = (text.splitlines() for text in texts)
    return "\n".join(unified_diff(old, new, "expected", "actual", lineterm=""))


def differing_texts(
    expected: Operation, actual: Operation, reader: Reader | None
) -> tuple[str, str] | None:
    """The modules as text, or None if only their spelling differs.

    With a `reader`, the texts are in custom syntax where that shows the difference.
    """
    modules = [expected, actual]
    texts = [_canonical(module) for module in modules]
    if texts[0] != texts[1] and reader is not None:
        # Reading custom syntax fills in default attributes, which built ops may lack.
        try:
            custom, again = reader.respell(modules)
        except RegraftError:
            return _unless_equal(*texts)
        texts = [_canonical(module) for module in again]
        if texts[0] != texts[1] and custom[0] != custom[1]:
            texts = custom
    return _unless_equal(*texts)


def without_module(text: str) -> str:
    """Printed IR without its outer module, if parsing would add that module again."""
    found = _BARE_MODULE.search(text)
    if found is None:
        return text
    inside = re.sub(r"(?m)^  ", "", found[1])
    ops = re.findall(r"(?m)^[^\s}].*", inside)
    if len(ops) == 1 and re.match(r'"?(builtin\.)?module\b', ops[0]):
        return text
    return text[: found.start()] + inside + text[found.end() :]


def _canonical(module: Operation) -> str:
    """Generic form without aliases, and with properties among the attributes."""
    copy = module.clone()
    if isinstance(copy, FileModule):
        copy.aliases, copy.resources = {}, ()
    for op in copy.walk():
        op.attributes = dict(sorted({**op.attributes, **op.properties}.items()))
        op.properties = {}
    return print_ir(copy)


def _unless_equal(old: str, new: str) -> tuple[str, str] | None:
    if old == new:
        return None
    bare = without_module(old), without_module(new)
    return (old, new) if bare[0] == bare[1] else bare
