"""`verbena doctor` on rxe and siw. Each test breaks something, and runs the suggested command.

The filter "whole_doctor" runs those that depend on no sentence of the library's.
"""

from pathlib import Path

import harness
import machine
from doctor_report import Report, as_root
from harness import check
from machine import RXE, SIW, administer, suite, unprivileged

WHOLE = "whole_doctor"


def consult(box, *arguments, before=()):
    command = unprivileged([box.bin / "verbena", "doctor", "--json", *arguments])
    return Report(box.run([*before, *command], {"VERBENA_DEVICES": "none"}))


def mend(box, command):
    box.run(as_root(command)).expect()


def finds_the_way_to_a_peer(box):
    for peer, path in (("192.0.2.5", (RXE.name, 1)), ("192.0.2.21", (SIW.name, None))):
        report = consult(box, peer)
        report.result.expect()
        for device in (RXE, SIW):
            report.expect(device.name, "loopback", "ok")
        check(report.paths() == [path], str(report.result))


@suite.test
def mends_a_device(box):
    with machine.spare_device("rxe", box) as device:
        def fix(name, verdict, phrase):
            return consult(box, "-d", device.name).expect(device.name, name, verdict, phrase)[0]

        node = device.node
        node.unlink()
        mend(box, fix("access", "problem", "is missing"))
        node.chmod(0o600)
        administer("ip", "link", "set", device.interface, "down")
        report = consult(box, "-d", device.name)
        mend(box, report.expect(device.name, "access", "problem", "mode 0600")[0])
        mend(box, report.expect(device.name, "port", "problem", device.interface)[0])
        harness.wait_until(lambda: "ACTIVE" in (device.sysfs / "ports/1/state").read_text(),
                           "the port")
        mend(box, fix("mtu", "slow", "1024 bytes"))
        report = consult(box, "-d", device.name)
        report.expect(device.name, "mtu", "ok", "4096")
        report.expect(device.name, "loopback", "ok")


@suite.test
def mends_memlock(box):
    limited = ["prlimit", "--memlock=8192:8192"]
    report = consult(box, "-d", RXE.name, before=limited)
    fixes = report.expect(RXE.name, "loopback", "problem", "memlock limit is 8 KiB")
    check(fixes == report.expect("host", "memlock", "problem", "8 KiB"), str(report.result))
    fix = as_root(fixes[0] + '; exec "$@"')
    consult(box, "-d", RXE.name, before=[*limited, *fix, "-"]).result.expect()


@suite.test
def mends_rdma_cm(box):
    helper = Path("/proc/sys/kernel/modprobe")
    usual = helper.read_text()
    try:
        helper.write_text("/bin/false")  # or the kernel would load it on demand
        administer("modprobe", "-r", "rdma_ucm")
        report = consult(box, "-d", SIW.name)
        report.expect("host", "rdma_cm", "warning", "not loaded")
        mend(box, report.expect(SIW.name, "loopback", "problem")[0])
        Path("/dev/infiniband/rdma_cm").chmod(0o600)
        report = consult(box, "-d", SIW.name)
        fixes = report.expect("host", "rdma_cm", "warning", "Permission denied")
        check(fixes == report.expect(SIW.name, "loopback", "problem"), str(report.result))
        mend(box, fixes[0])
        consult(box, "-d", SIW.name).expect(SIW.name, "loopback", "ok")
    finally:
        helper.write_text(usual)
        administer("modprobe", "rdma_ucm")
        Path("/dev/infiniband/rdma_cm").chmod(0o666)


def mends_sysctls(box):
    def report():
        return Report(box.run(unprivileged([box.bin / "verbena", "doctor", "--json", "-d",
                                            "softroce0"]),
                              {"VERBENA_DEVICES": "roce:lo", "VERBENA_FABRIC": None}))

    settings = {Path("/proc/sys/net/core/rmem_max"): "212992",
                Path("/proc/sys/kernel/yama/ptrace_scope"): "1"}
    before = {path: path.read_text() for path in settings}
    try:
        for path, value in settings.items():
            path.write_text(value)
        found = report()
        mend(box, found.expect("host", "rmem_max", "slow", "208 KiB")[0])
        mend(box, found.expect("host", "copy", "slow", "Yama")[0])
        found = report()
        found.expect("host", "rmem_max", "ok")
        found.expect("host", "copy", "ok")
    finally:
        for path, value in before.items():
            path.write_text(value)


def yama_is_waived_only_when_asked(box):
    def run(setting):
        env = {"VERBENA_DEVICES": "local", "VERBENA_FABRIC": None, "VERBENA_LOG": "info",
               "VERBENA_PTRACEABLE": setting}
        port = harness.free_port()
        server = unprivileged([box.bin / "ibv_rc_pingpong", "-d", "soft0", "-p", port, "-n", 4,
                               "-s", 65536, "-c"])
        sides = box.pair(server, [*server, "127.0.0.1"], tcp_port=port, env=env)
        doctor = unprivileged([box.bin / "verbena", "doctor", "--json", "-d", "soft0"])
        return ("".join(side.expect("^4 iters in").output for side in sides),
                Report(box.run(doctor, {**env, "VERBENA_LOG": None})))

    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    before = scope.read_text()
    try:
        scope.write_text("1")
        log, found = run(None)
        check("no cross-process copy" in log, f"Yama let the peers copy\n{log}")
        check("export VERBENA_PTRACEABLE=on" in found.expect("host", "copy", "slow", "Yama"),
              "the variable is not suggested")
        log, found = run("on")
        check("no cross-process copy" not in log, f"the peers took the ring\n{log}")
        found.expect("host", "copy", "ok")
    finally:
        scope.write_text(before)


if WHOLE in suite.filter:
    for test in (finds_the_way_to_a_peer, mends_sysctls, yama_is_waived_only_when_asked):
        suite.add(f"{WHOLE} {test.__name__}", test)
