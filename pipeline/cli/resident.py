"""Lets the stages of one DVC command share their imports, which take longer than many a stage.

The first stage leaves a resident process behind, which imports the libraries and starts none of
them. Each later stage runs in a fork of it, so no stage can affect another. The stage's own process
only waits for that fork, and passes signals on to it. The resident process ends when DVC does.
"""

import contextlib
import functools
import gc
import hashlib
import importlib
import json
import os
import resource
import select
import signal
import socket
import struct
import sys
import sysconfig
import threading
from collections.abc import Callable
from pathlib import Path

import psutil

from pipeline.artifacts import code
from pipeline.cli.environment import DVC_STAGE

_AT_ONCE = "pipeline.cli.app", "pipeline.check"
_WHEN_IDLE = (
    *("pipeline.collect", "pipeline.train", "pipeline.track", "scipy.linalg"),
    *("mlflow.store.tracking.sqlalchemy_store", "mlflow.store.model_registry.sqlalchemy_store"),
    *("sqlalchemy.dialects.sqlite", "pipeline.evaluate", "scipy.optimize", "pipeline.gate"),
    *("pipeline.report.figures", "pipeline.report.pages", "fontTools.subset"),
    *("matplotlib.backends.backend_pdf", "matplotlib.backends.backend_svg"),
)
"""In the order in which the stages need them, with what our modules' libraries import late."""
_STREAMS = 0, 1, 2
_TICK = 0.01
"""The seconds between two looks at whether DVC is still there."""


def share_imports() -> None:
    """Returns in the process that is to run `sys.argv`. Where a fork has run that, it exits."""
    try:
        dvc = next(x for x in psutil.Process().parents() if DVC_STAGE not in x.environ())
        address = _address(dvc)
    except (psutil.Error, StopIteration):
        return
    with socket.socket(socket.AF_UNIX) as line:
        if not line.connect_ex(address) and _is_ours(line):
            _hand_over(line)
        else:
            _leave_resident(address, dvc)


def _leave_resident(address: str, dvc: psutil.Process) -> None:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:
            return
        listener.listen()
        for module in _AT_ONCE:
            importlib.import_module(module)
        if not os.fork():
            try:
                _reside(listener, dvc)
            except BaseException:
                # Or else this process would go on to run the first stage again.
                os._exit(1)


def _address(dvc: psutil.Process) -> str:
    """A fork inherits all this, so a stage that has any of it otherwise needs its own process."""
    variables = sorted(x for x in os.environ.items() if x[0] != DVC_STAGE)
    limits = resource.getrlimit(resource.RLIMIT_AS), os.sched_getaffinity(0), os.nice(0)
    software = sorted(code.SOURCES.items()), Path(sysconfig.get_path("purelib")).stat().st_mtime_ns
    inherited = [dvc.pid, dvc.create_time(), sys.path, Path.cwd(), variables, limits, software]
    # A name that begins with a zero byte is no file, and goes when its process does.
    return f"\0rnad-{hashlib.sha256(repr(inherited).encode()).hexdigest()}"


def _is_ours(line: socket.socket) -> bool:
    """Any user of the machine could listen at the address, or call it."""
    peer = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", peer)[1] == os.getuid())


def _hand_over(line: socket.socket) -> None:
    """Returns only if the resident process could not begin the stage."""
    answers = line.makefile()
    try:
        socket.send_fds(line, [b"\n"], _STREAMS)
        line.sendall(json.dumps([os.environ[DVC_STAGE], sys.argv]).encode() + b"\n")
        fork = int(answers.readline())
    except (OSError, ValueError):
        return

    def pass_on(number: int, _: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(fork, signal.SIGSTOP if number == signal.SIGTSTP else number)
        if number == signal.SIGTSTP:
            signal.raise_signal(signal.SIGSTOP)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGTSTP, signal.SIGCONT):
        signal.signal(number, pass_on)
    status = int(answers.readline() or -signal.SIGKILL)
    sys.exit(status if status >= 0 else 128 - status)


def _reside(listener: socket.socket, dvc: psutil.Process) -> None:
    """Returns only in a fork that is to run a stage."""
    # The terminal's signals then reach a stage once, through the process that DVC started.
    os.setsid()
    for stream in _STREAMS:
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    ended = os.pidfd_open(dvc.pid)
    # A timer, so that it also ends in the middle of an import.
    signal.signal(signal.SIGALRM, lambda *_: _is_ready(ended) and os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    chores = _chores()
    while True:
        while chores and not _is_ready(listener):
            # A stage that needs a broken library meets the error again, and reports it.
            with contextlib.suppress(Exception):
                chores.pop(0)()
        line = listener.accept()[0]
        if _is_ours(line) and not os.fork():
            listener.close()
            return _in_a_fork(line)
        line.close()


def _chores() -> list[Callable[[], object]]:
    imports = [functools.partial(importlib.import_module, module) for module in _WHEN_IDLE]
    return [code.read_all, *imports, _keep_everything]


def _keep_everything() -> None:
    """In a frozen circle, it is not taken apart at each fork's exit, which copies every page."""
    everything = gc.get_objects()
    everything.append(everything)
    gc.freeze()


def _is_ready(file: int | socket.socket) -> bool:
    return bool(select.select([file], [], [], 0)[0])


def _in_a_fork(line: socket.socket) -> None:
    """Forks again, since only a parent can learn how a process has ended."""
    for number in (signal.SIGALRM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    streams = socket.recv_fds(line, 1, len(_STREAMS))[1]
    os.environ[DVC_STAGE], sys.argv = json.loads(line.makefile().readline())
    if not (fork := os.fork()):
        for theirs, ours in zip(streams, _STREAMS, strict=True):
            os.dup2(theirs, ours)
            os.close(theirs)
        line.close()
        return

    def kill_if_abandoned() -> None:
        with contextlib.suppress(OSError):
            line.recv(1)
        os.kill(fork, signal.SIGKILL)

    try:
        threading.Thread(target=kill_if_abandoned).start()
        line.sendall(f"{fork}\n".encode())
        line.sendall(f"{os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])}\n".encode())
    finally:
        os._exit(0)
