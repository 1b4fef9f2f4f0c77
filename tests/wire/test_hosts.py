"""The hosts that the other tests rely on are apart, joined, and give programs no privilege."""

import hosts
from harness import check

LISTEN = """
import socket, sys
s = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
s.bind(("::", 4791))
print("bound", flush=True)
while True:
    print(s.recv(99).decode(), flush=True)
"""


def send(host, address, text):
    host.run(["bash", "-c", f"printf {text} >/dev/udp/{address}/4791"]).expect()


def carry_and_drop(box, count):
    network = hosts.Network(box, count)
    first, last = network[0], network[-1]
    listener = last.start(["/usr/bin/python3", "-c", LISTEN])
    listener.wait_for_output("^bound")
    last.drop()
    send(first, last.ipv4, "lost")
    listener.wait_until(last.dropped, "a drop")
    last.clear_rules()
    for address, text in ((last.ipv4, "four"), (last.ipv6, "six")):
        send(first, address, text)
        listener.wait_for_output(f"^{text}")
    check("lost" not in listener.output(), "a dropped datagram arrived")
    check(first.counters().tx_packets >= 3 <= last.counters().rx_packets, "nothing was counted")


def programs_have_no_privilege(box):
    host, = hosts.Network(box, 1)
    host.run(["sh", "-c", "cat /proc/self/status; hostname; ls /sys/class/net"]).expect(
        r"^Uid:\s+[1-9]", r"^CapPrm:\s+0+$", r"^CapBnd:\s+0+$", "^host1\neth0\nlo$")


def register(suite):
    suite.add("a veth pair", carry_and_drop, 2)
    suite.add("a bridge", carry_and_drop, 3)
    suite.test(programs_have_no_privilege)
