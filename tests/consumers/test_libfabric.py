"""libfabric's fi_pingpong, which checks every byte (-c)."""

import re

import harness
import support
from harness import check
from soft_counters import counted

ROUNDS = 5
UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20}


def pingpong(box, bindir, provider, endpoint, largest, large_kind, options=()):
    """It tries every size that the endpoint can send."""
    port = harness.free_port()
    both = support.command(box, f"{bindir}/fi_pingpong", "-p", provider, "-e", endpoint, "-c",
                           "-I", ROUNDS, *options)
    least = {"send_operations": 2 * ROUNDS, f"{large_kind}_bytes": 2 * ROUNDS * largest}
    with counted(box, **least) as growth:
        sides = box.pair([*both, "-B", port], [*both, "-P", port, support.LOOPBACK], tcp_port=port)
    for side in sides:
        rows = re.findall(rf"^([\d.]+)([km]?) +{ROUNDS} +={ROUNDS} ", side.output, re.M)
        sizes = [float(number) * UNITS[unit] for number, unit in rows]
        check(len(sizes) > 3 and largest in sizes, f"sizes are missing\n{side}")
        check(growth["requests_bytes"] >= 2 * ROUNDS * sum(sizes) and not growth["errors"],
              f"soft0 counted {growth}\n{side}")


def register(suite, bindir="/usr/bin"):
    suite.add("fi_pingpong msg", pingpong, bindir, "verbs", "msg", 1 << 20, "send")
    suite.add("fi_pingpong dgram", pingpong, bindir, "verbs", "dgram", 4096, "send")
    # rxm fetches a large message with a read.
    suite.add("fi_pingpong rxm", pingpong, bindir, "verbs;ofi_rxm", "rdm", 1 << 20, "read")
    suite.add("fi_pingpong rxm, tagged", pingpong, bindir, "verbs;ofi_rxm", "rdm", 1 << 20, "read",
              ["-m", "tagged"])
