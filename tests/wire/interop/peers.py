"""Runs cases of wire_interop_test, with a rank on each host of a network."""

import harness
from harness import check


def start(network, link, *arguments, program="wire_interop_test"):
    return network.start_peers(link, program, *arguments)


def finish(process):
    """Every case must pass: a skip would leave something unproven."""
    result = process.wait(300).expect()
    verdicts = {verdict for _, verdict, _ in harness.cmocka_cases(result.output)}
    check(verdicts == {"OK"}, str(result))


def run(network, link, *arguments, **options):
    finish(start(network, link, *arguments, **options))
