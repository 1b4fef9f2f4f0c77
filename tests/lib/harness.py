"""What every suite's `run` script shares: counting, processes, ports and a private fabric.

A suite is an executable tests/NAME/run, called as `run BUILD_DIR [FILTER]`:

    #!/usr/bin/env python3
    import sys
    from pathlib import Path

    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
    import harness

    suite = harness.Suite()

    @suite.test
    def devices_lists_soft0(box):               # each test gets a Sandbox of its own
        result = box.run([box.bin / "ibv_devices"])
        result.expect("soft0")                  # status 0, and output that matches

    def pingpong(box, size):
        port = harness.free_port()
        command = [box.bin / "ibv_rc_pingpong", "-p", port, "-s", size]
        for side in box.pair(command, command + ["127.0.0.1"], tcp_port=port):
            side.expect(r"\\d+ iters in")

    for size in (1, 4096):
        suite.add(f"pingpong {size}", pingpong, size)
    suite.cmocka("verbs_test", "soft0", env={"VERBENA_COPY": "ring"})  # in BUILD_DIR/tests
    suite.main()

A test fails by raising (`assert`, `check`, `Result.expect`) and skips by raising Skip(reason).
FILTER is a substring of the names to run. VERBENA_TEST_VERBOSE=1 lists passes too.

A Sandbox's programs get a fresh VERBENA_FABRIC, VERBENA_DEVICES=local and no other VERBENA_
variable; `env={NAME: None}` removes one. With Suite(unprivileged=True), root runs them as nobody,
from a copy of the build: name programs through `box.bin` and `box.lib`.
"""

from __future__ import annotations

import atexit
import contextlib
import errno
import os
import pwd
import random
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Mapping, NoReturn, Optional, Sequence

SOURCE = Path(__file__).resolve().parents[2]
TIMEOUT = 30.0

Command = Sequence[object]
Env = Optional[Mapping[str, Optional[str]]]

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")
# How programs say that nobody listens at an rdma_cm address. Event 8 is REJECTED, 7 UNREACHABLE.
CM_REFUSED = re.compile(r"REJECTED|UNREACHABLE|Connection refused|Unexpected CM event \D*[78]\b")
# perftest connects twice. When the second is refused, its server has no use for a new client.
CM_REFUSED_SECOND = "Failed to connect RDMA CM events"


class Failure(Exception):
    """A test failed, and the message says everything: no traceback is shown."""


class Skip(Exception):
    """A test does not apply here; the message is the reason. A missing tool is a Failure."""


def check(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def unwind_on_signals() -> None:
    """Our programs have sessions of their own: only unwinding ends them and removes their files."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, frame: sys.exit(128 + received))


def wait_until(condition: Callable[[], object], what: str, timeout: float = TIMEOUT) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        check(time.monotonic() < deadline, f"waited {timeout:g} s for {what}")
        time.sleep(0.005)


# Below the kernel's ephemeral range, so that no outgoing connection takes one before its server.
_unused_ports = random.SystemRandom().sample(range(20000, 32768), 12768)


def free_port() -> int:
    """A TCP port that nobody holds, on IPv4 or IPv6, and no other test gets. Fit for rdma_cm."""
    dual = socket.has_dualstack_ipv6()
    while True:
        port = _unused_ports.pop()
        try:
            with socket.socket(socket.AF_INET6 if dual else socket.AF_INET) as probe:
                if dual:
                    probe.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
                probe.bind(("", port))
                return port
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise


def tcp_listening(port: int, pid: object = "self") -> bool:
    """Looks without connecting, since most servers here accept only once."""
    tables = [path for name in ("tcp", "tcp6")
              if (path := Path(f"/proc/{pid}/net/{name}")).exists()]
    listener = re.compile(rf"^ *\d+: \w+:{port:04X} \w+:0000 0A ", re.MULTILINE)
    return any(listener.search(table.read_text()) for table in tables)


@dataclass
class Result:
    """How a program ended. A negative status is a signal; output is stdout and stderr together."""

    command: str
    status: int
    output: str
    timed_out: bool = False

    def __str__(self) -> str:
        ending = "timed out" if self.timed_out else f"status {self.status}"
        return f"$ {self.command}\n{self.output.rstrip()}\n[{ending}]"

    def expect(self, *patterns: str, status: int | None = 0) -> Result:
        """Requires a timely end, no sanitizer report, the status (None: any) and each regex."""
        check(not self.timed_out, str(self))
        check(not SANITIZER_REPORT.search(self.output), f"sanitizer report\n{self}")
        check(status in (None, self.status), f"expected status {status}\n{self}")
        for pattern in patterns:
            check(re.search(pattern, self.output, re.MULTILINE), f"no match for {pattern}\n{self}")
        return self


def was_refused(client: Result) -> bool:
    """Whether it found no rdma_cm listener, and may try again."""
    return bool(client.status != 0 and CM_REFUSED.search(client.output)
                and CM_REFUSED_SECOND not in client.output)


class Process:
    """A program in a process group of its own, which ends when the program does."""

    def __init__(self, argv: list[str], env: Mapping[str, str], cwd: Path, label: str) -> None:
        self.label = label
        self._result: Result | None = None
        # A file, unlike a pipe, never blocks a talkative program that nobody is reading.
        self._log = tempfile.TemporaryFile("a+b")
        self._child = subprocess.Popen(argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL,
                                       stdout=self._log, stderr=subprocess.STDOUT,
                                       start_new_session=True)
        self.pid = self._child.pid
        self._pidfd = os.pidfd_open(self.pid)

    def output(self) -> str:
        """What it has written so far. Use `stdbuf -oL` for a program that does not flush."""
        if self._result:
            return self._result.output
        fd = self._log.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    def ended(self, within: float = 0) -> bool:
        return bool(self._result or select.select([self._pidfd], [], [], within)[0])

    def members(self) -> list[int]:
        """The program and its descendants, parents first."""
        pids = [] if self._result else [self.pid]
        for pid in pids:
            try:
                for children in Path(f"/proc/{pid}/task").glob("*/children"):
                    pids += map(int, children.read_text().split())
            except (FileNotFoundError, ProcessLookupError):
                continue
        return pids

    def await_rest(self, patience: float = 2) -> None:
        """Returns once all its threads have slept through two looks, or after `patience`."""
        deadline, looks = time.monotonic() + patience, 0
        while looks < 2 and time.monotonic() < deadline and not self.ended(0.004):
            try:
                states = {stat.read_text().rpartition(")")[2].split()[0] for pid in self.members()
                          for stat in Path(f"/proc/{pid}/task").glob("*/stat")}
            except OSError:
                states = set()
            looks = looks + 1 if states == {"S"} else 0

    def cpu_seconds(self) -> float:
        """The processor time that the program has used. It must not have been waited for."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def signal(self, number: int) -> None:
        """Signals the whole group. Its id is still ours, because the leader is not yet reaped."""
        if not self._result:
            os.killpg(self.pid, number)

    def wait_until(self, condition: Callable[[], object], what: str,
                   timeout: float = TIMEOUT) -> None:
        """Fails, showing the program's output, if it ends or the time does first."""
        try:
            wait_until(lambda: condition() or self.ended(), what, timeout)
            check(condition(), f"ended before {what}")
        except Failure as failure:
            raise Failure(f"{failure}\n{self.kill()}") from None

    def wait_for_output(self, pattern: str, timeout: float = TIMEOUT) -> None:
        self.wait_until(lambda: re.search(pattern, self.output(), re.MULTILINE),
                        f"output matching {pattern}", timeout)

    def wait(self, timeout: float = TIMEOUT) -> Result:
        return self._reap(timed_out=not self.ended(timeout))

    def kill(self) -> Result:
        return self._reap(timed_out=False)

    def _reap(self, timed_out: bool) -> Result:
        if not self._result:
            self.signal(signal.SIGKILL)
            self._result = Result(self.label, self._child.wait(), self.output(), timed_out)
            self._log.close()
            os.close(self._pidfd)
        return self._result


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


class Suite:
    """The tests of one `run` script. `build` and `filter` come from its command line."""

    def __init__(self, unprivileged: bool = False) -> None:
        if len(sys.argv) not in (2, 3) or not Path(sys.argv[1]).is_dir():
            sys.exit(f"usage: {sys.argv[0]} BUILD_DIR [FILTER]")
        self.build = Path(sys.argv[1]).resolve()
        self.filter = sys.argv[2] if len(sys.argv) == 3 else ""
        self.unprivileged = unprivileged
        os.umask(0o022)  # programs that run as nobody must be able to read what a test makes
        self.passed = self.failed = self.skipped = 0
        self.jobs: list[tuple[str, Callable[[Sandbox], None]]] = []
        self._boxes: set[Sandbox] = set()
        self._lock = threading.RLock()  # covers the counts, the output and _boxes

    def qualified(self, name: str) -> str:
        """The name under which a test that is being registered is filtered and reported."""
        return name

    def sandbox(self) -> Sandbox:
        return Sandbox(self.build, self.unprivileged)

    def test(self, function: Callable[[Sandbox], None]) -> Callable[[Sandbox], None]:
        """Decorator: registers function(box) under its own name."""
        self.add(function.__name__, function)
        return function

    def add(self, name: str, function: Callable[..., object], *args: object,
            **kwargs: object) -> None:
        """Registers function(box, *args, **kwargs) as one test."""
        name = self.qualified(name)

        def job(box: Sandbox) -> None:
            function(box, *args, **kwargs)
            self.record_pass(name)

        if self.filter in name:
            self.jobs.append((name, job))

    def cmocka(self, program: str | Path, *args: object, name: str | None = None,
               env: Env = None, timeout: float = 120) -> None:
        """Registers a cmocka program, named relative to BUILD_DIR/tests; each case counts."""
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        label = self.qualified(name or " ".join([Path(program).name, *map(str, args), *settings]))

        def job(box: Sandbox) -> None:
            result = box.run([box.tests / program, *args], env, timeout)
            with self._lock:
                self.record_cmocka(label, result)

        if self.filter in label:
            self.jobs.append((label, job))

    def record_pass(self, name: str) -> None:
        with self._lock:
            self.passed += 1
            if os.environ.get("VERBENA_TEST_VERBOSE"):
                print(f"ok   {name}", flush=True)

    def record_failure(self, name: str, detail: str) -> None:
        with self._lock:
            self.failed += 1
            print(f"FAIL {name}", *detail.rstrip().splitlines(), sep="\n    ", flush=True)

    def record_skip(self, name: str, reason: str) -> None:
        if not reason.strip():
            self.record_failure(name, "skipped without printing a reason")
            return
        with self._lock:
            self.skipped += 1
            print(f"skip {name}: {reason.strip()}", flush=True)

    def record_cmocka(self, label: str, result: Result) -> None:
        """Counts each case, and one more failure for whatever no case accounts for."""
        cases = list(cmocka_cases(result.output))
        failed_before = self.failed
        for case, verdict, text in cases:
            name = f"{label}: {case}"
            if verdict == "OK" and not SANITIZER_REPORT.search(text):
                self.record_pass(name)
            elif verdict == "SKIPPED" and not SANITIZER_REPORT.search(text):
                self.record_skip(name, text)
            else:
                self.record_failure(name, text)
        finished = bool(cases) and "test(s) run." in result.output.rpartition("[ RUN ")[2]
        clean = result.status == 0 and not SANITIZER_REPORT.search(result.output)
        if result.timed_out or not finished or (not clean and self.failed == failed_before):
            tail = "".join(result.output.splitlines(keepends=True)[-80:])
            shown = Result(result.command, result.status, tail, result.timed_out)
            self.record_failure(label, f"{len(cases)} cases ended, then:\n{shown}")

    def run_job(self, name: str, job: Callable[[Sandbox], None]) -> None:
        with self._lock:
            box = self.sandbox()
            self._boxes.add(box)
        try:
            with box:
                job(box)
        except Skip as skip:
            self.record_skip(name, str(skip))
        except Failure as failure:
            if not box.aborted:
                self.record_failure(name, str(failure))
        except Exception:
            self.record_failure(name, traceback.format_exc())

    def _run_in_threads(self, count: int) -> None:
        with ThreadPoolExecutor(count) as pool:
            try:
                for future in [pool.submit(self.run_job, *job) for job in self.jobs]:
                    future.result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                with self._lock:
                    for box in self._boxes:
                        box.abort()

    def run_all(self, at_once: int = 1) -> None:
        """Starts the tests in order, `at_once` at a time."""
        unwind_on_signals()
        if at_once > 1:
            self._run_in_threads(at_once)
        else:
            for job in self.jobs:
                self.run_job(*job)

    def main(self, at_once: int = 1) -> NoReturn:
        """Runs the tests, prints the closing line and exits."""
        self.run_all(at_once)
        self.finish()

    def finish(self) -> NoReturn:
        if self.passed + self.failed + self.skipped == 0:
            self.record_failure(sys.argv[0], f"no test matches '{self.filter}'")
        print(f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped")
        sys.exit(1 if self.failed else 0)


def cmocka_cases(output: str) -> Iterable[tuple[str, str, str]]:
    """Yields the name, verdict and output of each case that reached a verdict."""
    for section in output.split("[ RUN      ] ")[1:]:
        name, _, rest = section.partition("\n")
        verdict = re.search(rf"\[ +(OK|FAILED|SKIPPED|ERROR) +\] {re.escape(name)}$", rest, re.M)
        if verdict:
            yield name, verdict[1], rest[:verdict.start()]
