"""Where a test's programs run: a directory, a fabric, an environment and a user."""

from __future__ import annotations

import atexit
import contextlib
import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Mapping, Optional, Sequence

from .ports import tcp_listening
from .process import Process, Result, was_refused
from .verdicts import TIMEOUT, check

Command = Sequence[object]
Env = Optional[Mapping[str, Optional[str]]]

_readable_copies: dict[Path, Path] = {}


def _readable_copy(build: Path) -> Path:
    """The build's programs where any user can run them: the checkout may be under /root."""
    if build not in _readable_copies:
        copy = Path(tempfile.mkdtemp(prefix="verbena-build-"))
        atexit.register(shutil.rmtree, copy, ignore_errors=True)
        for part in ("bin", "lib", "tests"):
            if (build / part).is_dir():
                shutil.copytree(build / part, copy / part, symlinks=True,
                                ignore=shutil.ignore_patterns("CMakeFiles"))
        subprocess.run(["chmod", "-R", "a+rX", copy], check=True)
        _readable_copies[build] = copy
    return _readable_copies[build]


def is_sanitized(build: Path) -> bool:
    cache = build / "CMakeCache.txt"
    return cache.exists() and bool(re.search(r"^VERBENA_SANITIZE:\w+=.", cache.read_text(), re.M))


def fixed_addresses() -> list[str]:
    """Debian 12's sanitizers cannot place their shadow memory under a recent kernel's ASLR."""
    prefix = ["setarch", "-R"]
    # Containers may forbid it, and older kernels do not need it.
    allowed = subprocess.run([*prefix, "true"], stderr=subprocess.DEVNULL).returncode == 0
    return prefix if allowed else []


# The caller's settings for Verbena and the programs that face it must not reach a test.
STEERING_VARIABLES = ("VERBENA_", "CMOCKA_", "RDMAV_", "MLX4_", "MLX5_", "UCX_", "OMPI_", "PMIX_",
                      "MPIR_", "FI_")


class Sandbox:
    """A scratch directory `dir`, a `fabric`, and the processes started on it. Use `with`."""

    def __init__(self, build: Path, unprivileged: bool = False) -> None:
        self._processes: list[Process] = []
        self._adopted: list[Sandbox] = []
        self.aborted = False
        self.origin, self.unprivileged = build, unprivileged
        self._prefix = fixed_addresses() if is_sanitized(build) else []
        self.dir = Path(tempfile.mkdtemp(prefix="verbena-"))
        self.fabric = self.dir / "fabric"
        self.fabric.mkdir(mode=0o700)
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(STEERING_VARIABLES)}
        # Open MPI warns when it knows neither the user's shell nor $SHELL.
        self.env.update(VERBENA_FABRIC=str(self.fabric), VERBENA_DEVICES="local", LC_ALL="C",
                        SHELL="/bin/sh")
        if unprivileged and os.geteuid() == 0:
            build = _readable_copy(build)
            self._become(pwd.getpwnam("nobody"))
        self.build = build
        self.bin, self.lib, self.tests = build / "bin", build / "lib", build / "tests"

    def _become(self, user: pwd.struct_passwd) -> None:
        self._prefix += ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}",
                         "--clear-groups"]
        for path in (self.dir, self.fabric):
            os.chown(path, user.pw_uid, user.pw_gid)
        self.env.update(HOME=str(self.dir), USER=user.pw_name, LOGNAME=user.pw_name,
                        PATH="/usr/bin:/bin:/usr/sbin:/sbin")
        self.env.pop("XDG_RUNTIME_DIR", None)

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end_programs()
        for other in self._adopted:
            other.__exit__(*exception)
        shutil.rmtree(self.dir, ignore_errors=True)

    def adopt(self, other: Sandbox) -> None:
        """Has another sandbox end, or be aborted, with this one."""
        self._adopted.append(other)
        check(not self.aborted, "interrupted")

    def end_programs(self) -> None:
        for process in self._processes:
            process.signal(signal.SIGKILL)  # all first: one may wait in the kernel for another
        for process in self._processes:
            process.kill()

    def abort(self) -> None:
        """From another thread: ends its programs and refuses more, so that its test unwinds."""
        self.aborted = True
        for other in self._adopted:
            other.abort()
        for process in self._processes:
            with contextlib.suppress(ProcessLookupError):
                process.signal(signal.SIGKILL)

    def launched(self, *command: object) -> list[object]:
        """The command under `verbena run`, on soft0 even where there is an adapter."""
        return [self.bin / "verbena", "run", "--local", "--", *command]

    def start(self, command: Command, env: Env = None, prefix: list[str] | None = None) -> Process:
        argv = [str(word) for word in command]
        wanted: dict[str, str | None] = dict(self.env)
        wanted.update(env or {})
        merged = {name: value for name, value in wanted.items() if value is not None}
        check(shutil.which(argv[0], path=merged.get("PATH")), f"{argv[0]}: no such program")
        settings = [f"{name}={value}" for name, value in (env or {}).items() if value is not None]
        process = Process((prefix or self._prefix) + argv, merged, self.dir,
                          shlex.join(settings + argv))
        self._processes.append(process)
        check(not self.aborted, "interrupted")
        return process

    def run(self, command: Command, env: Env = None, timeout: float = TIMEOUT) -> Result:
        return self.start(command, env).wait(timeout)

    def start_pair(self, server: Command, client: Command, *, tcp_port: int | None = None,
                   connected: Callable[[Process], object] | None = None,
                   env: Env = None, timeout: float = TIMEOUT) -> tuple[Process, Process]:
        """Starts both, and returns once `connected(client)` holds, it ends, or time is up.

        With tcp_port, the client starts when the server listens there. An rdma_cm listener
        cannot be seen from outside, so without it the client starts again while it is refused.
        """
        deadline = time.monotonic() + timeout
        listener = self.start(server, env)
        if tcp_port is not None:
            port = tcp_port
            listener.wait_until(lambda: tcp_listening(port), f"a listener on {port}", timeout)
        while True:
            # A client with several connections must not meet the server half way through
            # starting: the server would count those that got through against the next try.
            if tcp_port is None:
                listener.await_rest()
            caller = self.start(client, env)
            # With nothing to look for, sleep throughout and leave the cores to a benchmark.
            while not caller.ended(0.02 if connected else max(deadline - time.monotonic(), 0)):
                if not connected or connected(caller) or time.monotonic() > deadline:
                    return listener, caller
            refused = was_refused(caller.wait()) and tcp_port is None
            if not refused or listener.ended(0.02) or time.monotonic() > deadline:
                return listener, caller

    def pair(self, server: Command, client: Command, *, tcp_port: int | None = None,
             env: Env = None, timeout: float = TIMEOUT,
             check_status: bool = True) -> tuple[Result, Result]:
        """Runs a server and a client to the end; by default both must exit with 0."""
        listener, caller = self.start_pair(server, client, tcp_port=tcp_port, env=env,
                                           timeout=timeout)
        called = caller.wait(0)
        # A server whose client failed may wait for ever.
        served = listener.wait(timeout if called.status == 0 or not check_status else 1)
        if check_status:
            check(served.status == 0 and called.status == 0, f"{served}\n{called}")
            served.expect()
            called.expect()
        return served, called
