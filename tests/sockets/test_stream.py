"""Stream rsockets on each software device. The cases are in stream/."""

import re

import hosts
from harness import check

# Each waits a second or more, or moves 4 GiB.
SLOW = ("positions_wrap",)
SLOW_ON_A_NETWORK = ("counts_wrap", "stopped_peer", "a_death_", "keepalive_", "that_lingers")
ONLY_ON_SOFT0 = ("ipv6_takes_ipv4", "gids_are_addresses", "positions_wrap")
NOT_ON_IWARP = {"data_that_was_not_written": "iWARP does not tell a receiver the length of a write"}
GROUPS = ("transfer/", "closing/", "connecting/ options/ iomap/ waiting/", "wire/")


def without(*parts):
    return [f"!{part}" for part in parts]


def calls_are_traced(box):
    """Each call has a line, and the verbs that it makes have none."""
    command = [box.tests / "rstream_test", "127.0.0.1", "the_backlog_completes"]
    box.run(command, {"VERBENA_TRACE": str(box.dir / "trace")}).expect()
    trace = (box.dir / "trace").read_text()
    for line in (r"rsocket\(INET, STREAM\|NONBLOCK, protocol=6\) = \d+",
                 r"rconnect\(\d+, addr=127.0.0.1:\d+\) = -1 EALREADY: .*still connecting",
                 r"rsend\(\d+, len=1000, flags=NOSIGNAL\) = 1000",
                 r"rfcntl\(\d+, SETFL, arg=0x[0-9a-f]+\) = 0"):
        check(re.search(f" {line}$", trace, re.MULTILINE), f"no line {line} in\n{trace}")
    check(not re.search(r"\d ibv_\w+\(", trace), f"an inner call is shown in\n{trace}")


def register(suite):
    def between_hosts(box, link, version, loss, *filters):
        a, b = hosts.Network(box, 2)
        label = f"stream: {link}, {version}"
        places = [word for host in (a, b)
                  for word in ("-H", f"{host.netns},{host.fabric},{getattr(host, version)}")]
        if link == "iwarp" and "wire/" in filters:
            for case, reason in NOT_ON_IWARP.items():
                suite.record_skip(f"{label}: {case}", reason)
            filters += (*without(*NOT_ON_IWARP),)
        if loss:
            b.drop(loss)
        run = a.start(a.on(link, a.tests / "rstream_test", *places, *filters),
                      prefix=a.prefix(keep=("sys_admin", "sys_ptrace")))
        suite.record_cmocka(label, run.wait(300))
        check(a.counters().rx_packets > 20, "the peers did not use the wire")
        check(not loss or b.dropped(), "nothing was lost")

    left_out = without(*ONLY_ON_SOFT0, *(() if suite.whole else SLOW_ON_A_NETWORK))
    for group in GROUPS:
        suite.cmocka("rstream_test", "127.0.0.1", *group.split(),
                     *without(*(() if suite.whole else SLOW)), name=f"soft0 {group}")
    for link in hosts.DEVICES:
        for version in ("ipv4", "ipv6") if suite.whole else ("ipv4",):
            suite.add(f"{link}, {version}", between_hosts, link, version, 0,
                      *" ".join(GROUPS).split(), *left_out)
    suite.test(calls_are_traced)
    if suite.whole:
        suite.cmocka("rstream_test", "::1", "transfer/", "closing/", *without(*SLOW),
                     name="soft0 through the ring", env={"VERBENA_COPY": "ring"})
        suite.add("roce with loss", between_hosts, "roce", "ipv4", 2, "large_in", "outlives_exit")
