"""Runs jobs in processes of their own, any of which may die."""

from __future__ import annotations

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable, Generator, Iterable
from multiprocessing.connection import Connection, wait
from typing import Generic, NamedTuple, TypeVar

R = TypeVar("R")


class Death(NamedTuple):
    """A job's process died. `alarm` means that its own time-out killed it."""

    alarm: bool
    cause: str


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Worker(Generic[R]):
    """A forked process, so only a job's number and its result need to be pickled."""

    def __init__(self, work: Callable[[int], R]) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.job = -1
        self._process = context.Process(
            target=self._serve, args=(work, theirs), daemon=True
        )
        # Block Ctrl-C until the new process has set itself to ignore it.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        theirs.close()

    def _serve(self, work: Callable[[int], R], pipe: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in (signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        self.pipe.close()
        try:
            while True:
                pipe.send(_attempt(work, pipe.recv()))
        except (EOFError, OSError):
            return

    def stop(self) -> Death:
        self._process.kill()
        self._process.join()
        self.pipe.close()
        status = self._process.exitcode
        return Death(
            status == -signal.SIGALRM, f"its process ended with status {status}"
        )


def _attempt(work: Callable[[int], R], job: int) -> R | Death:
    try:
        return work(job)
    except Exception as error:
        return Death(False, traceback.format_exception_only(error)[-1].strip())


def run_jobs(
    work: Callable[[int], R], jobs: Iterable[int], most: int
) -> Generator[tuple[int, R | Death], None, None]:
    """Each job with its result, as they finish. A job is taken only when one can start."""
    waiting = iter(jobs)
    workers: list[_Worker[R]] = []
    idle: list[_Worker[R]] = []
    try:
        while True:
            while (idle or len(workers) < most) and (
                job := next(waiting, None)
            ) is not None:
                if not idle:
                    workers.append(_Worker(work))
                    idle.append(workers[-1])
                worker = idle.pop()
                worker.job = job
                worker.pipe.send(job)
            busy = {worker.pipe: worker for worker in workers if worker not in idle}
            if not busy:
                return
            ready = wait(list(busy))
            for worker in (worker for pipe, worker in busy.items() if pipe in ready):
                try:
                    result = worker.pipe.recv()
                    idle.append(worker)
                except (EOFError, OSError):
                    workers.remove(worker)
                    result = worker.stop()
                yield worker.job, result
    finally:
        for worker in workers:
            worker.stop()
