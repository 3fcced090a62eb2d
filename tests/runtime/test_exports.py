import ast
from pathlib import Path

import pytest

from regraft import runtime


def test_type_checkers_see_the_names_that_exist():
    tree = ast.parse(Path(runtime.__file__).read_text())
    declared = {
        alias.asname: node.module
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname
    }
    assert sorted(declared) == sorted(runtime.__all__) == dir(runtime)
    for name, module in declared.items():
        assert getattr(runtime, name).__module__.startswith(module)


def test_an_unknown_name_is_an_import_error():
    with pytest.raises(ImportError, match="Nothing"):
        from regraft.runtime import Nothing  # noqa: F401
