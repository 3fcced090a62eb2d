"""Runs the `Test` blocks of the examples and of the standard library."""

import re
from pathlib import Path

import pytest

from regraft.cli.testing.finding import files_to_test, has_tests

ROOT = Path(__file__).parents[2]
FILES = files_to_test([str(ROOT / "examples"), str(ROOT / "dsl/std")])


@pytest.mark.parametrize("path", FILES, ids=lambda p: str(Path(p).relative_to(ROOT)))
def test_file(path, workspace):
    status, out, err = workspace.regraft("test", path)
    assert (status, err) == (0, "")
    assert re.search(r"(?m)^\d+ passed$", out)


def test_every_example_has_tests():
    for folder in {path.parent for path in ROOT.glob("examples/*/*.pdll")}:
        assert any(map(has_tests, folder.iterdir())), folder


def test_every_library_file_with_rules_has_tests():
    for path in ROOT.glob("dsl/std/**/*.pdll"):
        has_rules = re.search(r"(?m)^ *(Pattern|Fold|Materializer) ", path.read_text())
        if has_rules and not path.stem.endswith("_test"):
            assert has_tests(path.with_stem(f"{path.stem}_test")), path
