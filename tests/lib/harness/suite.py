"""The tests of one `run` script: registering, running and counting them."""

from __future__ import annotations

import os
import re
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterable, NoReturn

from .process import SANITIZER_REPORT, Result
from .sandbox import Env, Sandbox
from .verdicts import Failure, Skip


def unwind_on_signals() -> None:
    """Our programs have sessions of their own: only unwinding ends them and removes their files."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            # As under nohup or `&`. Programs would inherit SIG_IGN, but not a handler.
            signal.signal(number, lambda received, frame: None)
        else:
            signal.signal(number, lambda received, frame: sys.exit(128 + received))


class Suite:
    """The tests of one `run` script. `build` and `filter` come from its command line."""

    def __init__(self, unprivileged: bool = False) -> None:
        if len(sys.argv) not in (2, 3) or not Path(sys.argv[1]).is_dir():
            sys.exit(f"usage: {sys.argv[0]} BUILD_DIR [FILTER]")
        self.build = Path(sys.argv[1]).resolve()
        self.filter = sys.argv[2] if len(sys.argv) == 3 else ""
        self.unprivileged = unprivileged
        self.env: dict[str, str] = {}  # for every program that its tests run
        os.umask(0o022)  # programs that run as nobody must be able to read what a test makes
        self.passed = self.failed = self.skipped = 0
        self.jobs: list[tuple[str, Callable[[Sandbox], None]]] = []
        self._boxes: set[Sandbox] = set()
        self._lock = threading.RLock()  # covers the counts, the output and _boxes

    def qualified(self, name: str) -> str:
        """The name under which a test that is being registered is filtered and reported."""
        return name

    def sandbox(self) -> Sandbox:
        box = Sandbox(self.build, self.unprivileged)
        box.env.update(self.env)
        return box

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
