from functools import cache

import pytest

from regraft.dsl.opdefs.ods import import_td
from regraft.runtime import Place


@pytest.fixture(scope="session")
def dialect(llvm):
    """What one of MLIR's files under mlir/Dialect defines."""

    @cache
    def read(name):
        path = f"{llvm.include}/mlir/Dialect/{name}.td"
        return import_td(path, [str(llvm.include)], None, Place("rules.pdll", 1, 1))

    return read
