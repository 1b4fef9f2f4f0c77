"""UCX's own programs.

ucx_perftest neither checks its data nor can connect through rdma_cm. io_demo does both, and the MPI
and OpenSHMEM programs check what UCX's puts, gets and atomics move.
"""

import re

import harness
import support
from harness import check
from soft_counters import counted

COUNT = 40
MIB = 1 << 20
# Test, size, the counter that must show every byte, and in how many directions they go. UCX fetches
# a large message with a read, and rc_verbs sends UCP's atomics as messages.
UCP_TESTS = (
    ("tag_lat", 8, "send", 2),
    ("tag_bw", MIB, "read", 1),
    ("ucp_put_lat", 8, "write", 2),
    ("ucp_put_bw", MIB, "write", 1),
    ("ucp_get", MIB, "read", 1),
    ("ucp_add", 8, "send", 1),
    ("ucp_fadd", 8, "send", 2),
    ("ucp_swap", 8, "send", 2),
    ("ucp_cswap", 8, "send", 2),
)


def perftest_pair(box, bindir, options):
    """A newer UCX wants a transport and its device named to the server too."""
    port = harness.free_port()
    server = support.command(box, f"{bindir}/ucx_perftest", "-p", port, *options)
    client = [*server, support.LOOPBACK, "-n", COUNT, "-w", 0, "-f", "-v"]
    return box.pair(server, client, tcp_port=port, env=support.UCX_VERBS_ONLY)


def check_quiet(*sides):
    for side in sides:
        check(not re.search(r"UCX +(WARN|ERROR|FATAL)", side.output), str(side))


def perftest(box, bindir, test, size, kind, directions, options=()):
    operations = directions * COUNT
    least = {f"{kind}_operations": operations, f"{kind}_bytes": operations * size}
    with counted(box, **least) as growth:
        server, client = perftest_pair(box, bindir, ["-t", test, "-s", size, *options])
    client.expect(rf"^ *{COUNT},[\d.,]+$")
    check_quiet(server, client)
    check(not growth["errors"], f"soft0 counted errors: {growth}")


def io_demo(box, bindir, size, kind, options=()):
    """Each side checks every byte (-q), and aborts if one is wrong."""
    env = {**support.UCX_VERBS_ONLY, "UCX_SOCKADDR_TLS_PRIORITY": "rdmacm"}
    port = harness.free_port()
    both = support.command(box, f"{bindir}/io_demo", "-q", "-p", port, "-d", f"{size}:{size}",
                           *options)
    with counted(box, **{f"{kind}_bytes": COUNT * size}):
        server = box.start(both, env)
        server.wait_for_output("started listener")
        check(not harness.tcp_listening(port), "io_demo listens on TCP, not through rdma_cm")
        client = box.run([*both, "-i", COUNT, "-o", "read,write", "-w", 4, "-c", 1, "-s", 1,
                          support.LOOPBACK], env)
        client.expect("Client exit with status 'OK'")
        server.wait_for_output("disconnection completed")
    check(not server.ended(), str(server.kill()))
    check_quiet(server.kill(), client)


def register(suite, bindir="/usr/bin"):
    for test, *row in UCP_TESTS:
        suite.add(f"ucx_perftest {test}", perftest, bindir, test, *row)
    suite.add("ucx_perftest tag_lat, asleep", perftest, bindir, *UCP_TESTS[0],
              ["-I", "-E", "sleep"])
    suite.add("ucx_perftest am_lat over UD", perftest, bindir, "am_lat", 8, "send", 2,
              ["-x", "ud_verbs", "-d", "soft0:1"])
    suite.add("ucx io_demo through rdma_cm, tags", io_demo, bindir, MIB, "read")
    suite.add("ucx io_demo through rdma_cm, active messages", io_demo, bindir, 512, "send", ["-A"])
