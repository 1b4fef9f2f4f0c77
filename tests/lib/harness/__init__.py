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

from pathlib import Path

from .ports import free_port, tcp_listening, udp_bound
from .process import CM_REFUSED_SECOND, Process, Result, was_refused
from .sandbox import Command, Env, Sandbox, fixed_addresses, is_sanitized
from .suite import Suite, cmocka_cases, unwind_on_signals
from .verdicts import TIMEOUT, Failure, Skip, check, wait_until

SOURCE = Path(__file__).resolve().parents[3]

__all__ = ["CM_REFUSED_SECOND", "SOURCE", "TIMEOUT", "Command", "Env", "Failure", "Process",
           "Result", "Sandbox", "Skip", "Suite", "check", "cmocka_cases", "fixed_addresses",
           "free_port", "is_sanitized", "tcp_listening", "udp_bound", "unwind_on_signals",
           "wait_until", "was_refused"]
