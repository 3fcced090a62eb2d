"""What only a real process shows: signals, pipes, terminals, locales and imports."""

import os
import pty
import resource
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

REGRAFT = [sys.executable, "-m", "regraft.cli"]
APPLY = [*REGRAFT, "apply", "rules.py", "in.mlir"]
MANY_OPS = '"t.filler"() : () -> ()\n' * 20_000


def run(command, **options):
    return subprocess.run(command, **{"stdout": PIPE, "stderr": PIPE, **options})


def before_the_edit(project, statement):
    edit = "rewriter.replace("
    rules = project.read("rules.py").replace(edit, f"{statement}; {edit}")
    project.write({"rules.py": "import sys, time\n" + rules})


def test_applying_a_module_imports_nothing_heavy(project):
    done = run([sys.executable, "-X", "importtime", *APPLY[1:]], text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "regraft.runtime.ir" in imported
    heavy = {"black", "jinja2", "regraft.dsl", "rich", "textx", "xdsl"}
    assert imported & heavy == set()


def test_non_ascii_paths_and_text_in_the_c_locale(project):
    os.rename("in.mlir", "größe.mlir")
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [*APPLY[:-1], "größe.mlir", "--print-locations"]
    done = run([*command, "--trace"], env=os.environ | plain)
    assert done.returncode == 0, done.stderr
    assert done.stdout == run(command).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_traceback_and_no_file(project, number):
    before_the_edit(project, "print(flush=True); time.sleep(60)")
    with subprocess.Popen(
        [*APPLY, "-o", "out", "--stats", "stats"],
        stdout=PIPE,
        stderr=PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.communicate()[1].strip() == b""
    assert process.returncode == 128 + number
    assert sorted(os.listdir()) == ["in.mlir", "rules.py"]


@pytest.mark.parametrize("text", ["", MANY_OPS], ids=["short", "long"])
def test_a_closed_pipe_is_quiet(project, text):
    project.write({"in.mlir": text})
    reader, writer = os.pipe()
    os.close(reader)
    done = run(APPLY, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("output", ["-", "out"])
def test_no_room_to_write(project, output, unbuffered):
    project.write({"out": "precious"})
    with open("stdout", "wb") as stdout:
        done = run(
            [sys.executable, "-B", *APPLY[1:], "-o", output],
            stdout=stdout,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
        )
    assert done.returncode == 1
    [line] = done.stderr.decode().splitlines()
    assert ": error: cannot write" in line
    assert project.read("out") == "precious"
    assert sorted(os.listdir()) == ["in.mlir", "out", "rules.py", "stdout"]


def test_dev_stdout_adds_to_a_redirected_file(project):
    project.write({"log": "first\n"})
    with open("log", "ab") as log:
        assert run([*APPLY, "-o", "/dev/stdout"], stdout=log).returncode == 0
    assert project.read("log") == "first\n" + run(APPLY, encoding="utf-8").stdout


def test_a_long_run_shows_progress_on_a_terminal_and_clears_it(project):
    before_the_edit(project, "sys.stdin.read()")
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*APPLY, "-o", "out"],
        stdin=PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(terminal)
        shown = b""
        while b"rewriting... " not in shown or not shown.endswith(b" s"):
            shown += os.read(screen, 1000)
        process.stdin.close()
        while not shown.endswith(b"\r\x1b[K"):
            shown += os.read(screen, 1000)
    os.close(screen)
    assert process.returncode == 0
