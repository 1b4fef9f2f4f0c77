"""A program that runs, and how it ended."""

from __future__ import annotations

import os
import re
import select
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping

from .verdicts import TIMEOUT, Failure, check, wait_until

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")
# How programs say that nobody listens at an rdma_cm address. Event 8 is REJECTED, 7 UNREACHABLE.
CM_REFUSED = re.compile(r"REJECTED|UNREACHABLE|Connection refused|Unexpected CM event \D*[78]\b")
# perftest connects twice. When the second is refused, its server has no use for a new client.
CM_REFUSED_SECOND = "Failed to connect RDMA CM events"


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
