"""The sockets preload: the same behaviour as TCP, and TCP wherever RDMA must not be used."""

import re
import signal
import time

import harness
import hosts
from harness import check
from preload.launch import MOVED, script, under

PORT, OWN_PORT = 7000, 7001
MEGABYTE = 1_000_000


def same_as_tcp(box, *names, address="127.0.0.1", link="local"):
    if link != "local":
        box = hosts.Network(box)[0]
        address = box.ipv4
    program = script(box, "scenarios.py")
    plain = box.start([*program, "tcp", address, *names])
    moved = box.run(under(box, *program, "rdma", address, *names, link=link, log="off"), timeout=60)
    expected = plain.wait().expect().output.splitlines()
    seen = moved.expect().output.splitlines()
    check(len(expected) >= (len(names) or 25), f"too few scenarios ran: {expected}")
    check(seen == expected, "\n".join(f"TCP:  {tcp}\nRDMA: {rdma}"
                                      for tcp, rdma in zip(expected, seen) if tcp != rdma))


def corners(box):
    program = box.tests / "sockets_corners"
    expected = box.run([program, "tcp"]).expect("allocate 0 times", "a shell reads",
                                                "all is closed")
    seen = box.run(under(box, program, "rdma", log="off")).expect()
    check(seen.output == expected.output, f"{expected}\n{seen}")


class Talk:
    """An echo between two hosts, or on one. A link of None is a program without the preload."""

    def __init__(self, server_host, server_link, client_host, client_link, address, listen=None,
                 signature="ours"):
        def start(host, link, *arguments):
            command = [*script(host, "talk.py"), *arguments]
            return host.start(under(host, *command, link=link) if link else command)

        self.client_host = client_host
        self.server = start(server_host, server_link, "serve", listen or address, PORT, signature)
        server_host.await_listener(self.server, PORT)
        self.client = start(client_host, client_link, "call", address, PORT, OWN_PORT)
        self.signature = signature

    def finish(self):
        """Returns the bytes that the client received on TCP."""
        (self.client_host.dir / "enough").touch()
        said = self.client.wait().expect(f"signed {self.signature} with").output
        self.server.wait().expect()
        return int(re.findall(r"(\d+) bytes on TCP", said)[0])

    def expect_rdma(self):
        self.server.wait_for_output(MOVED)
        self.client.wait_for_output(MOVED)
        check(self.finish() < MEGABYTE / 10, "TCP carried the data")

    def expect_tcp(self):
        check(self.finish() > MEGABYTE, "TCP did not carry the data")


def between_hosts(box, link, ipv6=False):
    a, b = hosts.Network(box)
    Talk(a, link, b, link, a.ipv6 if ipv6 else a.ipv4, listen="::").expect_rdma()


def killed_on_another_host(box, link):
    """On RoCE the firewall leaves only TCP to tell of it."""
    a, b = hosts.Network(box)
    talk = Talk(a, link, b, link, a.ipv4)
    talk.server.wait_for_output(MOVED)
    talk.client.wait_for_output(MOVED)
    talk.client.signal(signal.SIGSTOP)
    time.sleep(0.2)
    if link == "roce":
        a.drop()
        b.drop()
    talk.client.kill()
    talk.server.wait().expect("ConnectionResetError|BrokenPipeError", status=1)


def plain_client(box, link):
    a, b = hosts.Network(box)
    b = a if link == "local" else b
    talk = Talk(a, link, b, None, a.ipv4)
    talk.server.wait_for_output("stays on TCP: the peer does not listen on RDMA")
    talk.expect_tcp()


def plain_server(box, link):
    a, b = hosts.Network(box)
    talk = Talk(a, None, b, link, a.ipv4)
    talk.client.wait_for_output("echoed")
    talk.expect_tcp()
    talk.client.wait().expect("stays on TCP: ")


def firewall_drops_rdma(box):
    """The megabyte has passed before the attempt on RDMA ends, so nothing waited for that."""
    a, b = hosts.Network(box)
    b.drop()
    talk = Talk(a, "roce", b, "roce", a.ipv4)
    talk.client.wait_for_output("echoed")
    harness.wait_until(b.dropped, "an attempt on RDMA")
    talk.expect_tcp()
    talk.server.wait().expect("stays on TCP: (it was closed|the program is exiting)")


def firewall_refuses_tcp(box):
    a, b = hosts.Network(box)
    a.rule(f"tcp dport {PORT} reject with tcp reset")
    talk = Talk(a, "roce", b, "roce", a.ipv4)
    talk.client.wait().expect("ConnectionRefusedError", status=1)
    check(not talk.server.output(), talk.server.output())


def namespaces_share_a_fabric(box):
    """Each has a connection between the same two addresses. Only a's client listens on RDMA."""
    a, b = hosts.Network(box)
    b.env["VERBENA_FABRIC"] = a.env["VERBENA_FABRIC"]
    first = Talk(a, None, a, "local", "127.0.0.1", signature="first")
    first.client.wait_for_output("echoed")
    second = Talk(b, "local", b, None, "127.0.0.1", signature="second")
    second.server.wait_for_output("stays on TCP: the listener on RDMA is in another network")
    first.expect_tcp()
    second.expect_tcp()


def others_are_unaffected(box):
    """No device is opened, and no thread or descriptor is added."""
    shell = ["bash", "-c", "echo $(echo a | tr a b); ls /proc/$$/fd; grep Threads /proc/$$/status; "
             "grep -c verbena/soft.so /proc/$$/maps; (exit 3); echo $?; exit 7"]
    expected = box.run(shell).expect("^b$", status=7).output
    check(box.run(under(box, *shell)).expect(status=7).output == expected, expected)
    library = str(box.lib / "libverbena-sockets.so")
    alone = box.run(["cat", "/proc/self/maps"], {"LD_PRELOAD": library})
    check("librdmacm" not in alone.expect("libverbena-sockets").output, str(alone))


def shell_chooses_its_descriptors(box):
    """It puts a connection, and then files, on numbers that the RDMA libraries would have taken."""
    host = hosts.Host(box, "host", 1)
    server = host.start(under(host, *script(host, "talk.py"), "serve", "127.0.0.1", PORT, ""))
    host.await_listener(server, PORT)
    shell = host.start(under(host, "bash", "-c", f"""
        exec 3<>/dev/tcp/127.0.0.1/{PORT}
        for fd in {{4..255}}; do [ ! -e /proc/$$/fd/$fd ] || echo "$fd is taken"; done
        exec 7<&3 3<&- 4>four 5>five
        echo ping >&7; read -r -u 7 answer; echo "got $answer" """))
    check("taken" not in shell.wait().expect("got ping").output, shell.output())


def own_iwarp_sockets_are_left_alone(box):
    a, b = hosts.Network(box)
    rping = [a.bin / "rping", "-V", "-C", 5, "-a", a.ipv4]
    for side in hosts.pair(a, under(a, *rping, "-s", link="iwarp"),
                           b, under(b, *rping, "-c", link="iwarp")):
        check("info: socket " not in side.output, str(side))


def launcher(box):
    verbena = [box.bin / "verbena", "run"]
    nested = box.run(under(box, *verbena, "--", "printenv", "LD_PRELOAD", log="off")).expect()
    check(nested.output.count("libverbena-sockets.so") == 1, str(nested))
    off = box.run([*verbena, "printenv", "LD_PRELOAD"], {"VERBENA_SOCKETS": " Off"}).expect()
    check("libverbena-sockets" not in off.output, str(off))
    box.run([*verbena, "true"], {"VERBENA_SOCKETS": "maybe"}).expect("VERBENA_SOCKETS", status=125)
    box.run([*verbena, "--sockets", "--no-preload", "true"]).expect("--no-preload", status=125)


def register(suite):
    suite.add("scenarios", same_as_tcp)
    suite.add("scenarios on IPv6", same_as_tcp, "both_ways_at_once", "read_then_fork",
              address="::1")
    for test in (corners, launcher, others_are_unaffected, own_iwarp_sockets_are_left_alone,
                 shell_chooses_its_descriptors, namespaces_share_a_fabric, firewall_drops_rdma,
                 firewall_refuses_tcp):
        suite.add(test.__name__.replace("_", " "), test)
    for link in "local", "roce", "iwarp":
        suite.add(f"plain client on {link}", plain_client, link)
        suite.add(f"plain server on {link}", plain_server, link)
    for link in "roce", "iwarp":
        suite.add(f"between hosts on {link}", between_hosts, link)
        if suite.whole:
            suite.add(f"killed on another host on {link}", killed_on_another_host, link)
            suite.add(f"between hosts on {link} and IPv6", between_hosts, link, ipv6=True)
            suite.add(f"scenarios on {link}", same_as_tcp, link=link)
    if suite.whole:
        suite.add("a stopped reader", same_as_tcp, "stopped_reader_gets_all_that_a_sender_left")
        suite.add("a stopped sender", same_as_tcp, "stopped_peer_cannot_hand_over")
