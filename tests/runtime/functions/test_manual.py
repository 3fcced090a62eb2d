"""The tables of docs/functions.md come from the functions. Run this file to renew them."""

from pathlib import Path

from regraft.runtime import functions as fn
from regraft.runtime.functions.registry import builtins, merged

PAGE = Path(__file__).resolve().parents[3] / "docs" / "functions.md"
MARK = "<!-- The rest is written by tests/runtime/functions/test_manual.py. -->\n"
SECTIONS = {
    "attributes": "Attributes",
    "enums": "Enums and flags",
    "types": "Types",
    "layouts": "Layouts and encodings",
    "parameters": "Parameters of a dialect's types and attributes",
    "parameter_values": "Values of parameters",
    "affine_expressions": "Affine expressions",
    "affine_maps": "Affine maps and sets",
    "ops": "Ops and values",
    "structure": "Looking around",
    "locations": "Locations",
    "symbols": "Symbols",
    "editing": "Editing blocks, and copying",
    "outlining": "Outlining",
    "signatures": "Signatures",
    "numbers": "Numbers",
    "lists": "Lists and strings",
    "texts": "Text",
}


def tables():
    rows = {module: [] for module in SECTIONS}
    for overloads in builtins().values():
        for first, choices in merged(overloads):
            builtin = first._replace(parameters=[r" \| ".join(c) for c in choices])
            module = getattr(fn, builtin.python).__module__.rpartition(".")[2]
            fails = "" if builtin.total else "yes"
            rows[module].append(
                f"| `{builtin.signature}` | {builtin.doc} | {fails} |\n"
            )
    head = "| Function | Gives | May not apply |\n|---|---|---|\n"
    return "".join(
        f"\n## {title}\n\n{head}{''.join(rows[module])}"
        for module, title in SECTIONS.items()
    )


def test_the_manual_is_current():
    assert PAGE.read_text().partition(MARK)[2] == tables()


def test_every_function_has_its_line():
    assert all(b.doc.endswith((".", "`")) for o in builtins().values() for b in o)


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + tables())
