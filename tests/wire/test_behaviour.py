"""The behavioural suite and its extensions, with rank 0 on one host and the others on a second.

The usual run has one case of each test, with fewer repetitions; "whole" has every case. A filter
may go on to name a file of tests, as "behaviour: iwarp srq", or cases: "behaviour: roce srq/limit".
"""

import re
from dataclasses import dataclass
from functools import partial

import behaviour_cases
import harness
import hosts
from behaviour_cases import PROGRAMS
from harness import check

DIVISOR = 20
UNRELIABLE = re.compile(r"^(datagram|unreliable|multicast)/|[/_]u[cd](_|$)|/each_datagram_")
# Of "CASE: REASON". Any other skip would hide the loss of something that the device should have.
LACKS = {
    "roce": "no XRC|no multicast",
    "iwarp": "no XRC|no U[CD] QPs|^(atomic_write|remote_flush)/.*lacks some of send_ops_flags",
}
SAMPLE = ("transfer", "atomics", "datagram", "model", "rnr", "scatter_gather", "srq")
# Each peer sends, writes and reads 300 KiB.
BOTH_WAYS, BOTH_WAYS_BYTES = "transfer/both_ways_at_once", 3 * 300 * 1024


@dataclass
class Setting:
    name: str
    link: str
    files: tuple = ()  # all, if empty
    ipv6: bool = False
    hosts: int = 2
    loss: int = 0

    def applies(self, case):
        """UC and UD need a link that has them, and loses nothing."""
        return not ((self.loss or self.link == "iwarp") and UNRELIABLE.search(case))


SETTINGS = [
    Setting("roce", "roce"),
    Setting("iwarp", "iwarp"),
    Setting("roce-ipv6", "roce", SAMPLE, ipv6=True),
    Setting("iwarp-ipv6", "iwarp", ("transfer",), ipv6=True),
    Setting("roce-one-address", "roce", SAMPLE, hosts=1),
    Setting("roce-loss", "roce", SAMPLE, loss=5),
]


def run_cases(box, setting, program, arguments):
    """Returns the result, and the hosts."""
    network = hosts.Network(box, setting.hosts)
    for host in network if setting.loss else ():
        host.send_single_packets()
        host.drop(setting.loss)
    process = network.start_peers(setting.link, program, *arguments, ipv6=setting.ipv6)
    return process.wait(600), network


def cases_pass(box, suite, label, setting, program, cases):
    result, _ = run_cases(box, setting, program,
                          ["-x", 1 if suite.whole else DIVISOR, *cases])
    suite.record_cmocka(label, result)
    for case, verdict, reason in harness.cmocka_cases(result.output):
        excused = re.search(f"a known difference|{LACKS[setting.link]}", f"{case}: {reason}")
        check(verdict != "SKIPPED" or excused, f"{case} was skipped: {reason}")


def cases_are_skipped(_box, suite, label, cases):
    for case in cases:
        suite.record_skip(f"{label}: {case}", "iWARP has no UC or UD QPs")


def traffic_takes_its_route(box, setting):
    """Between hosts, the interfaces carry every byte. On one address, they carry none."""
    result, network = run_cases(box, setting, "behaviour_test", [BOTH_WAYS])
    result.expect(rf"OK \] {BOTH_WAYS}")
    for host in network:
        counters = host.counters()
        if setting.hosts == 1:
            carried = counters.tx_bytes + host.counters("lo").tx_bytes
            check(carried < 10000, f"{carried} bytes went through the network stack")
        else:
            check(min(counters.rx_bytes, counters.tx_bytes) >= BOTH_WAYS_BYTES,
                  f"{host.name} has only {counters}")
        check(not setting.loss or host.dropped(), f"{host.name} lost nothing")


def register(suite):
    stem, slash, part = suite.filter.partition("/")

    def chosen(program, source, wanted):
        if suite.whole or slash:
            return [case for case in behaviour_cases.cases_of(program, source)
                    if wanted(case) and part in case]
        return behaviour_cases.one_case_of_each_test(program, source, wanted)

    for setting in SETTINGS:
        suite.add(f"{setting.name} traffic takes its route", traffic_takes_its_route, setting)
        for program, sources in PROGRAMS.items():
            for source in sources:
                label = suite.qualified(f"{setting.name} {source.stem}")
                if source.stem not in (setting.files or [source.stem]) or stem not in label:
                    continue
                listed = suite.build / "tests" / program
                cases = chosen(listed, source, setting.applies)
                if setting.link == "iwarp" and (lacking := chosen(listed, source,
                                                                  UNRELIABLE.search)):
                    suite.jobs.append((label, partial(cases_are_skipped, suite=suite, label=label,
                                                      cases=lacking)))
                if cases:
                    suite.jobs.append((label, partial(cases_pass, suite=suite, label=label,
                                                      setting=setting, program=program,
                                                      cases=cases)))
