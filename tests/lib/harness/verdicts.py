"""How a test fails or skips, and how long it waits."""

from __future__ import annotations

import time
from typing import Callable

TIMEOUT = 30.0


class Failure(Exception):
    """A test failed, and the message says everything: no traceback is shown."""


class Skip(Exception):
    """A test does not apply here; the message is the reason. A missing tool is a Failure."""


def check(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def wait_until(condition: Callable[[], object], what: str, timeout: float = TIMEOUT) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        check(time.monotonic() < deadline, f"waited {timeout:g} s for {what}")
        time.sleep(0.005)
