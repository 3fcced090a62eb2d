"""Whether two modules are the same IR, and how they differ."""

from __future__ import annotations

import re
from difflib import unified_diff

from regraft.runtime import Operation, RegraftError
from regraft.runtime.bridges.syntax import Bridge, print_custom
from regraft.runtime.support.diagnostics import Source
from regraft.runtime.text import parse_ir, print_ir
from regraft.runtime.text.file_module import FileModule

_BARE_MODULE = re.compile(
    r'^(?:"builtin\.module"\(\) \(|(?:builtin\.)?module )\{\n(?:\^bb0:\n)?'
    r"((?:(?: .*)?\n)*+)\}(?:\) : \(\) -> \(\))?\n",
    re.MULTILINE,
)


def difference(expected: Operation, actual: Operation, bridge: Bridge | None) -> str:
    """A diff of the modules, or nothing if only their spelling differs.

    With a `bridge`, the diff is in custom syntax where that shows the difference.
    """
    modules = [expected, actual]
    texts = [_canonical(module) for module in modules]
    if texts[0] != texts[1] and bridge is not None:
        # Reading custom syntax fills in default attributes, which built ops may lack.
        try:
            custom = [print_custom(module, bridge, False) for module in modules]
            again = [parse_ir(bridge.to_generic(Source(text))) for text in custom]
        except RegraftError:
            return _diff(*texts)
        texts = [_canonical(module) for module in again]
        if texts[0] != texts[1] and custom[0] != custom[1]:
            texts = custom
    return _diff(*texts)


def without_module(text: str) -> str:
    """Printed IR less the module around it, if reading it would put that back."""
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


def _diff(expected: str, actual: str) -> str:
    if expected == actual:
        return ""
    old, new = (without_module(text).splitlines() for text in (expected, actual))
    return "\n".join(unified_diff(old, new, "expected", "actual", lineterm=""))
