# ruff: noqa: F821
"""Run with `lit tests/lit`. lit itself defines `config` and `lit_config`."""

import os
import shlex
import sys
import tempfile

import lit.formats

config.name = "regraft"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params.get("scratch") or tempfile.mkdtemp()
config.environment["REGRAFT_CACHE_DIR"] = os.path.join(config.test_exec_root, "cache")

python = shlex.quote(sys.executable)
config.substitutions += [
    ("%regraft", f"{python} -m regraft.cli"),
    ("%filecheck", f"{python} -m filecheck"),
]
