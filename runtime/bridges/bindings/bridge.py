"""The bridge through a package of MLIR's Python bindings."""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from threading import Lock

from regraft.runtime.bridges.mlir import Mlir
from regraft.runtime.bridges.request import Reply, Request
from regraft.runtime.support.diagnostics import Diagnostic, note

PACKAGES = {
    "jaxlib": "jaxlib.mlir",
    "torch-mlir": "torch_mlir",
    "circt": "circt",
    "iree-base-compiler": "iree.compiler",
    "mlir": "mlir",
}
"""The module that each known distribution is imported as, in the order to try them.

Those with fewer dialects come first, because IREE has its own copies of JAX's and
torch-mlir's dialects, which may be of another version.
"""

_SHORT_NAMES = {"jax": "jaxlib.mlir", "iree": "iree.compiler"}
# The worker finds modules where this process does, and in the working folder.
_START = (
    "import sys; sys.path[:] = sys.argv[2:];"
    "from regraft.runtime.bridges.bindings.worker import serve; serve(sys.argv[1])"
)

# Importing a package takes longer than most translations, so its worker is kept for the
# next translation. The key includes the process id, since a forked process must not
# share its parent's pipes.
_workers: dict[tuple[str, int], subprocess.Popen[bytes]] = {}
_lock = Lock()


class Bindings(Mlir):
    """The bridge through the package `name`: a distribution, or a dotted name."""

    flag = "--bindings"
    input_name = "-"

    def answer(self, request: Request) -> Reply:
        module = (PACKAGES | _SHORT_NAMES).get(self.name, self.name.removesuffix(".ir"))
        key = (module, os.getpid())
        with _lock:
            worker = _workers.pop(key, None) or _start(module)
            assert worker.stdin is not None
            assert worker.stdout is not None
            try:
                pickle.dump(request, worker.stdin)
                worker.stdin.flush()
                reply: Reply = pickle.load(worker.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                message = f"{self.name} crashed on this, with status {_stop(worker)}"
                return Diagnostic("error", message)
            except BaseException:
                _stop(worker)
                raise
            if isinstance(reply, Diagnostic):
                _stop(worker)
                known = ", ".join(PACKAGES)
                hint = (
                    "--bindings, REGRAFT_BINDINGS or [tool.regraft] names this package; "
                    f"install it, or name one of {known}, or another by its dotted name"
                )
                return reply._replace(notes=(note(hint),))
            _workers[key] = worker
            return reply


def _start(module: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-c", _START, module, *map(str, sys.path), os.getcwd()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _stop(worker: subprocess.Popen[bytes]) -> int:
    """End `worker` if it has not ended, and give its exit status."""
    # Leaving the block closes the pipes and waits for the process.
    with suppress(OSError), worker:
        worker.kill()
    return worker.wait()


@atexit.register
def _stop_all() -> None:
    for (_, owner), worker in _workers.items():
        if owner == os.getpid():
            _stop(worker)
