"""Datagram rsockets: the cases in datagram/, and the distribution's udpong."""

import harness
import hosts
import loader
from harness import check
from soft_counters import counters

PORT = 7174


def await_udp_port(server, port, pid="self"):
    server.wait_until(lambda: harness.udp_bound(port, pid), f"a socket on UDP port {port}")


def udpong(box, address, *options):
    """Its server never ends. Nor does its client with echoes, as in its own series, once one
    is late; that is so on the kernel's UDP too. So these runs are one way."""
    port = harness.free_port()
    command = box.launched("env", *loader.logging(box, "ours"), "udpong", "-p", port)
    server = box.start([*command, "-b", address, *options])
    await_udp_port(server, port)
    result = box.run([*command, "-s", address, *options], timeout=120)
    result.expect(r"^custom +\S+ +\S+ +\S+ +[\d.]+s")
    check(not server.ended(), f"the server ended\n{server.kill()}")
    loader.check(box, "ours", 2, box.lib, "soft")
    check(counters(box)["send_operations"] > 100, "its datagrams did not go by UD")


def between_hosts(box, ipv6):
    """With an MTU of 1,500, about half of the sizes fit in UD, and the others go by UDP."""
    a, b = hosts.Network(box, 2)
    a.rule("udp dport 4791 counter")
    address = a.ipv6 if ipv6 else a.ipv4
    server = a.start(a.on("roce", a.tests / "rdatagram_test", address, "remote_server"))
    await_udp_port(server, PORT, a.pid)
    b.run(b.on("roce", b.tests / "rdatagram_test", address, "remote_client")).expect("OK")
    server.wait().expect("OK")
    check(500 < a.dropped() < 1100, f"{a.dropped()} RoCE packets came")


def udpong_between_hosts(box):
    a, b = hosts.Network(box, 2)
    b.send_single_packets()
    a.rule("udp dport 4791 counter")
    server = a.start(a.on("roce", "udpong", "-b", a.ipv4, "-p", PORT))
    await_udp_port(server, PORT, a.pid)
    command = ["udpong", "-s", a.ipv4, "-p", PORT, "-S", 1000, "-C", 300]
    b.run(b.on("roce", *command)).expect(r"^custom +1000 +[1-9]")
    check(a.dropped() > 100, f"{a.dropped()} RoCE packets came")


def needs_ud(box):
    a, b = hosts.Network(box, 2)
    result = a.run(a.on("iwarp", "udpong", "-s", b.ipv4), {"VERBENA_LOG": "warn"})
    result.expect(f"{a.ipv4}, which is on no RDMA device that has UD", "Network is unreachable",
                  status=None)


def register(suite):
    for version, address in (("IPv4", "127.0.0.1"), ("IPv6", "::1")):
        suite.cmocka("rdatagram_test", address, "!remote_", name=f"on {version}")
        suite.add(f"between hosts on {version}", between_hosts, version == "IPv6")
    short = ("-S", 1000, "-C", 500)
    for mode in ("async", "blocking", "nonblocking"):
        suite.add(f"udpong {mode}", udpong, "127.0.0.1", *short, "-T", mode)
    suite.add("udpong on IPv6", udpong, "::1", *short)
    suite.add("udpong between hosts", udpong_between_hosts)
    suite.add("iWARP is refused", needs_ud)
    if suite.whole:
        for size in (64, 512, 2032):
            suite.add(f"udpong of {size} bytes", udpong, "127.0.0.1", "-S", size, "-C", 20000)
