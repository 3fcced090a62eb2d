"""Runs the lit suite in this folder."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent


def test_suite(tmp_path):
    lit = [sys.executable, "-c", "from lit.main import main; main()"]
    command = [*lit, "-v", "-j1", f"-Dscratch={tmp_path}", str(FOLDER)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("PASS: ") == len(list(FOLDER.glob("*.mlir")))
