"""A suite whose tests are in modules, and whose programs see only the hosts that it makes.

Each test_TOPIC.py in its folder has a function register(suite), whose tests are named
"TOPIC: NAME". FILTER is a part of such a name. With "whole" before it, or alone, `suite.whole` is
true, and a module adds what takes too long for every run. Programs run as nobody; a test that root
must run as itself is added with `suite.add_as_caller`.
"""

import importlib
import os
import traceback
from pathlib import Path
from typing import Callable, NoReturn

import harness
import hosts


class Suite(harness.Suite):
    def __init__(self) -> None:
        super().__init__(unprivileged=True)
        self.topic = ""
        self.whole = self.filter.split()[:1] == ["whole"]
        if self.whole:
            self.filter = self.filter.strip().removeprefix("whole").strip()

    def qualified(self, name: str) -> str:
        return f"{self.topic}: {name}"

    def add_as_caller(self, name: str, function: Callable[..., object], *args: object,
                      **kwargs: object) -> None:
        def test(box: harness.Sandbox) -> None:
            own = harness.Sandbox(self.build)
            box.adopt(own)
            function(own, *args, **kwargs)

        self.add(name, test)


def main(folder: Path) -> NoReturn:
    suite = Suite()
    for path in sorted(folder.glob("test_*.py")):
        suite.topic = path.stem.removeprefix("test_")
        try:
            importlib.import_module(path.stem).register(suite)
        except Exception:
            suite.record_failure(path.name, traceback.format_exc())
    # Only now, since a module may have had something to download.
    try:
        hosts.prepare()
    except harness.Failure as failure:
        suite.record_failure("hosts", str(failure))
        suite.finish()
    # The first call copies the build for nobody, which threads must not race to do.
    with suite.sandbox():
        pass
    suite.main(at_once=len(os.sched_getaffinity(0)))
