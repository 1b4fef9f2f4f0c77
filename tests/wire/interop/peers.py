"""Runs cases of wire_interop_test, with a rank on each host of a network."""

import harness
import hosts
from harness import check


def start(network, link, *arguments, program="wire_interop_test"):
    first = network[0]
    command = [first.tests / program, "-d", hosts.DEVICES[link]]
    for host in network:
        command += ["-H", f"{host.netns},{host.fabric},{host.ipv4}"]
    if link == "roce":
        command += ["-g", 1]
    return first.start(first.on(link, *command, *arguments),
                       prefix=first.prefix(keep=("sys_admin", "sys_ptrace")))


def finish(process):
    """Every case must pass: a skip would leave something unproven."""
    result = process.wait(300).expect()
    verdicts = {verdict for _, verdict, _ in harness.cmocka_cases(result.output)}
    check(verdicts == {"OK"}, str(result))


def run(network, link, *arguments, **options):
    finish(start(network, link, *arguments, **options))
