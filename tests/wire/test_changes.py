"""RoCE connections whose network changes, or has several addresses. See changes/changes.c."""

import hosts
from interop import peers

PROGRAM = "roce_changes_test"
REMOVE, RESTORE = "address delete 192.0.2.1/24 dev eth0", "address add 192.0.2.1/24 dev eth0"
ADD_ANOTHER = "address add 198.51.100.1/24 dev eth0"


def configure(*steps):
    """Each step is a command for `ip` on the requester's host."""
    def action(requester, _):
        for step in steps:
            requester.ip(step)

    return action


def reject(icmp):
    return lambda _, responder: responder.rule(f"udp dport 4791 reject with icmpx {icmp}")


def become_a_router(requester, responder):
    """The QP's hop limit is 1."""
    requester.ip(f"neighbour replace {responder.ipv4} lladdr {responder.mac} dev eth0")
    responder.admin("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
    responder.ip("address add 192.0.2.3/32 dev eth0", "address delete 192.0.2.2/24 dev eth0",
                 "route add 192.0.2.0/24 dev eth0")


def change(box, case, action, cause=""):
    network = hosts.Network(box, 2)
    host = network[0]
    host.env["CAUSE"] = cause
    test = peers.start(network, "roce", case, program=PROGRAM)
    test.wait_until((host.dir / "connected").exists, "a connection")
    action(*network)
    (host.dir / "changed").touch()
    peers.finish(test)


def second_address(box):
    network = hosts.Network(box, 2)
    network[1].ip("address add 192.0.2.102/24 dev eth0")
    peers.run(network, "roce", "another_address", program=PROGRAM)


def register(suite):
    for name, *steps in (
            ("the interface going down and up", "link set eth0 down", "link set eth0 up"),
            ("its address coming back at another index", REMOVE, ADD_ANOTHER, RESTORE),
            ("a dip in the MTU", "link set eth0 mtu 600", "link set eth0 mtu 1500")):
        suite.add(f"RC outlasts {name}", change, "traffic_outlasts_it", configure(*steps))
    for name, cause, *steps in (
            ("an interface that is down", "eth0 is down", "link set eth0 down"),
            ("an interface that was deleted", "has gone", "link delete eth0"),
            ("an address that was replaced", "no longer has the QP's address, 192.0.2.1",
             REMOVE, ADD_ANOTHER),
            ("an MTU that has fallen", "leaves room for only 256", "link set eth0 mtu 600")):
        suite.add(f"a failure names {name}", change, "a_failure_names_it", configure(*steps), cause)
    for name, cause, action in (
            ("a firewall that rejects", "firewall rejects", reject("port-unreachable")),
            ("a firewall that prohibits", "firewall or a route", reject("admin-prohibited")),
            ("a hop limit that is too low", "grh.hop_limit is too low", become_a_router),
            ("a route with a smaller MTU", "lower path_mtu",
             configure("route add 192.0.2.2 dev eth0 mtu lock 600"))):
        suite.add(f"a failure names {name}", change, "a_failure_names_it", action, cause)
    suite.add("a QP takes nothing that is sent to its host's other address", second_address)
