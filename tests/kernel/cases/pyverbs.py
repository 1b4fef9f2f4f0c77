"""rdma-core's Python tests: whatever passes on rdma-core must pass on ours, and may not skip."""

import machine
from machine import HERE, RXE, SIW, harness, ours, suite

WHOLE = "whole_pyverbs"
PYVERBS = machine.fetch("pyverbs") / "guest"
DRIVER = harness.SOURCE / "tests/lib/pyverbs_driver.py"
LINES = (HERE / "pyverbs.tsv").read_text().splitlines()
PASSES_ON = {name: kinds for name, *kinds in map(str.split, LINES) if name != "#"}


def passes(box, label, device, names, lacking):
    command = ours(box, "/usr/bin/python3", DRIVER, PYVERBS, device.name, device.gid_index, *names)
    result = box.run(machine.old_kernel(box, lacking, command), timeout=200)
    cases = list(harness.cmocka_cases(result.output))
    for name, verdict, text in cases:
        if verdict == "OK":
            suite.record_pass(f"{label}: {name}")
        else:
            suite.record_failure(f"{label}: {name}", f"{verdict}\n{text}")
    result.expect()
    harness.check([name for name, _, _ in cases] == names, f"not every test ran\n{result}")
    machine.check_libraries(box, ours=1, provider=device.kind)


def add(name, device, lacking=()):
    names = [test for test, kinds in PASSES_ON.items() if device.kind in kinds]
    suite.add(name, passes, suite.qualified(name), device, names, lacking)


add("rxe", RXE)
add("siw", SIW)
if WHOLE in suite.filter:
    add(f"{WHOLE} on rxe, no ioctl or netlink", RXE, ("ioctl", "netlink"))
