"""The code for rules that are about to run, in parts that are cached apart.

After an edit of one rule file, the code of the files that it includes is only loaded.
"""

from __future__ import annotations

import marshal
import sys
from dataclasses import replace
from types import CodeType
from typing import TYPE_CHECKING

from regraft.codegen.python.emit import Exports, emit_part, emit_python
from regraft.runtime.support import cache

if TYPE_CHECKING:
    from regraft.dsl.model.program import Program
    from regraft.dsl.model.rules import Rule

_PRELUDE = """\
import marshal as _marshal, types as _types
def _load(code):
    exec(_marshal.loads(code), vars(part := _types.ModuleType(__name__)))
    return part
"""


def code_of(program: Program) -> CodeType:
    """The code of the module for checked rules."""
    # This code never leaves the machine, so its messages can name the real paths.
    program = replace(program, labels={read: read.name for read in program.labels})
    linked, loads = {}, [_PRELUDE] if program.kept else []
    for number, (key, rules) in enumerate(program.kept.items()):
        code, exports = _part(program, key, rules)
        linked[f"_part_{number}"] = rules, exports
        loads.append(f"_part_{number} = _load({code!r})\n")
    text = emit_python(program, tidy=False, linked=linked)
    return _compiled("".join([*loads, text]), program.source.name)


def _part(program: Program, key: str, rules: tuple[Rule, ...]) -> tuple[bytes, Exports]:
    key = cache.digest(key, sys.version, *(rule.name for rule in rules))
    if (entry := cache.fetch("parts", key)) is None:
        text, exports = emit_part(program, rules)
        code = marshal.dumps(_compiled(text, rules[0].span.source.name))
        entry = marshal.dumps((code, *exports))
        cache.store("parts", key, entry)
    code, *names = marshal.loads(entry)
    return code, Exports(*names)


def _compiled(text: str, name: str) -> CodeType:
    return compile(text, f"<generated from {name}>", "exec", dont_inherit=True)
