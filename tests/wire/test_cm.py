"""rdma_cm on the network devices: RoCE's manager between hosts, and tests/cm on both links."""

import re
import signal
import time

import hosts
from harness import check

PORT = 7471
GONE = "exited, was killed or called exec"
HALF_OPEN = 4096
MESSAGES = ["REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP", "SIDR_REQ", "SIDR_REP"]

# Parts of tests/cm: left for "whole", and those whose peers share ports, which get one host.
SLOW = ["scale/", "servers_die", "forking_while", "a_late_thread", "_races_", "_execs",
        "established_client_is_killed", "both_sides_hear_the", "keep_the_connection_alive"]
ON_ONE_HOST = ["binding/", "deaths/listening", "keep_the_port"]
# Those that are skipped, by reason. tests/wire/test_iwarp.py has iWARP's counterparts.
NOT_ON_A_NETWORK = {
    "the device does not have the loopback address": ["loopback"],
    "a network device has no AF_IB": ["gids/"],
    "a network device has no multicast": ["multicast/"],
    "a network device has no XRC": ["xrc/"],
}
NOT_ON_IWARP = {
    "iWARP has no UD": ["datagram", "flushed_ud"],
    "iWARP has one port space": ["port_spaces_are", "infiniband_port_space"],
    "iWARP shares ports by TCP's rules": ["with_reuse", "shares_with", "a_shared_port"],
    "iWARP takes a descriptor for each id": ["scale/"],
    "iWARP carries no ECE": ["ece_reaches"],
    "an iWARP QP's attributes do not depend on its peer": ["attributes_need"],
    "iWARP has no step between the answer and the connection": [
        "own_qp/", "deaths/accepted", "has_the_response", "after_the_response", "a_dead_client",
        "a_withdrawn_answer", "a_failing_qp"],
    "iWARP carries no QP number or retry count": ["backlog", "parameters_reach"],
    "iWARP has room for any private data": ["too_much_data"],
    "on iWARP any QP may be read": ["without_reads"],
}


def without(*names):
    return [f"!{name}" for name in names]


def cases_among(host, *filters):
    return host.run([host.tests / "cm_test", "-l", *filters]).expect("/").output.split()


def party(host, *words):
    return host.on("roce", host.tests / "cm_party", *words)


def listen(host, *words, address="0.0.0.0", port=PORT):
    server = host.start(party(host, "listen", address, port, *words))
    server.wait_for_output("^bound" if "late" in words else "^listening")
    return server


def connect(host, address, *words, port=PORT):
    return host.start(party(host, "connect", address, port, *words))


def count(result, event):
    return len(re.findall(rf"^RDMA_CM_EVENT_{event} 0", result.output, re.M))


def connects(server, client, number=1):
    for result in (client.wait().expect(), server.wait().expect()):
        check(count(result, "ESTABLISHED") == count(result, "DISCONNECTED") == number, str(result))


def established(*processes):
    for process in processes:
        process.wait_for_output("ESTABLISHED")
    return processes


def siblings(host, number=3):
    """Other processes on the port, which read many of the messages that come."""
    return [listen(host, port=9000 + index) for index in range(number)]


def rping(box):
    a, b = hosts.Network(box, 2)
    for address in (a.ipv4, a.ipv6):
        command = [a.bin / "rping", "-a", address, "-C", 20, "-V"]
        before = a.counters().rx_packets
        hosts.pair(a, a.on("roce", *command, "-s"), b, b.on("roce", *command, "-c"))
        check(a.counters().rx_packets - before > 40, "the data did not cross the wire")


def messages_find_their_process(box):
    a, b = hosts.Network(box, 2)
    siblings(a)
    siblings(b)
    connects(listen(a, 300), connect(b, a.ipv4, 300), 300)
    server = listen(a, "ud", address="::")
    connect(b, a.ipv6, "ud").wait().expect("ESTABLISHED 0 on softroce0")
    server.wait().expect()
    # The request is repeated when its listener has gone, and must not be refused by a sibling.
    connects(listen(a, "once"), connect(b, a.ipv4))
    connects(listen(a, "late"), connect(b, a.ipv4))


def refusals(box):
    a, b = hosts.Network(box, 2)
    connect(b, a.ipv4).wait().expect("REJECTED 8 .*UDP port 4791 is closed")
    server = listen(a, "reject", port=PORT + 1)
    connect(b, a.ipv4).wait().expect("REJECTED 8 .*nobody listens at that port")
    connect(b, a.ipv6, "ud").wait().expect("UNREACHABLE 1 .*nobody listens at that port")
    connect(b, a.ipv4, port=PORT + 1).wait().expect("REJECTED 28 .*rejected")
    server.wait().expect()
    connect(b, "198.51.100.1").wait().expect("ADDR_ERROR .*eth0")


def drop_outgoing(host):
    host.admin("nft", "add table inet own; add chain inet own out "
               "{ type filter hook output priority 0; }; "
               "add rule inet own out udp dport 4791 counter drop")


def obstacles_are_named(box):
    a, b = hosts.Network(box, 2)
    server = listen(a)
    a.run(party(a, "listen", a.ipv4, PORT)).expect(f"holds .*{PORT}", status=1)
    stranger = {"VERBENA_FABRIC": str(a.dir / "another")}
    for role, address in (("listen", a.ipv4), ("connect", b.ipv4)):
        a.start(party(a, role, address, PORT + 1), stranger).wait().expect(
            "UDP port 4791 of eth0", status=1)
    a.admin("nft", "add table inet test; add chain inet test in { type filter hook input "
            "priority 0; }; add rule inet test in udp dport 4791 "
            "reject with icmpx admin-prohibited")
    for address in (a.ipv4, a.ipv6):
        connect(b, address).wait().expect("UNREACHABLE -113 .*firewall refuses")
    a.clear_rules()
    connects(server, connect(b, a.ipv4))
    b.ip("link set eth0 down")
    connect(b, a.ipv4).wait().expect("ADDR_ERROR -113 .*eth0.* down")


def silence_is_explained(box):
    a, b, c = hosts.Network(box, 3)
    listen(a)
    a.drop()
    drop_outgoing(c)
    start = time.monotonic()
    dropped_there = [connect(b, a.ipv4), connect(b, a.ipv6, "ud")]
    dropped_here = connect(c, b.ipv4)
    for client in [connect(b, address) for address in ("192.0.2.99", "2001:db8::99")]:
        client.wait().expect("UNREACHABLE -113 .*it is down")
    for client in dropped_there:
        client.wait(40).expect("UNREACHABLE -110 .*firewall drops UDP port 4791")
        check(time.monotonic() - start >= 15, "it gave up early")
    dropped_here.wait(40).expect("UNREACHABLE -110 .*this host's firewall drops")


def message(name):
    """Matches QP 1's packets by the attribute of their MAD, which follows a BTH and a DETH."""
    return f"udp dport 4791 @th,104,24 1 @th,352,16 {0x10 + MESSAGES.index(name)}"


def each_message_is_repeated(box):
    a, b = hosts.Network(box, 2)
    first_to_a, first_to_b = ("REQ", "RTU", "DREQ", "SIDR_REQ"), ("REJ", "REP", "DREP", "SIDR_REP")
    for host, names in ((a, first_to_a), (b, first_to_b)):
        host.admin("nft", "add table inet test; add chain inet test arrivals "
                   "{ type filter hook prerouting priority -300; }; " + "; ".join(
                       f"add rule inet test arrivals {message(name)} numgen inc mod 1000 0 "
                       "counter drop" for name in names))
    # Each server expects one more client, and so stays to answer again.
    servers = [listen(a, 2), listen(a, "ud", 2), listen(a, "reject", 2, port=PORT + 1)]
    for client, outcome in ((connect(b, a.ipv4), "DISCONNECTED 0"),
                            (connect(b, a.ipv4, "ud"), "ESTABLISHED 0"),
                            (connect(b, a.ipv4, port=PORT + 1), "REJECTED 28")):
        client.wait().expect(outcome)
    servers[0].wait_for_output("(?s)ESTABLISHED 0.*DISCONNECTED 0")
    for server in servers:
        check(server.output().count("CONNECT_REQUEST") == 1, server.output())
    check(a.dropped() == b.dropped() == 4, "not every kind of message was lost")


def data_stands_in_for_the_confirmation(box):
    a, b = hosts.Network(box, 2)
    a.drop(match=message("RTU"))
    command = [a.bin / "rping", "-a", a.ipv4, "-C", 2, "-V"]
    hosts.pair(a, a.on("roce", *command, "-s"), b, b.on("roce", *command, "-c"))
    check(a.dropped(), "no RTU was lost")


def a_failed_qp_disconnects(box):
    a, b = hosts.Network(box, 2)
    a.drop(match="udp dport 4791 @th,104,24 != 1")
    server = listen(a)
    connect(b, a.ipv4, "write").wait().expect("DISCONNECTED 0 .*used up its retries")
    server.wait().expect("DISCONNECTED 0")


def an_unanswered_disconnect_ends(box):
    a, b = hosts.Network(box, 2)
    a.drop(match=message("DREQ"))
    server = listen(a)
    connect(b, a.ipv4).wait().expect("DISCONNECTED -110 .*did not answer")
    server.wait().expect("DISCONNECTED 0")


def other_addresses(box):
    a, b = hosts.Network(box, 2)
    a.ip("address add 192.0.2.101/24 dev eth0", "address add fe80::101/64 dev eth0 nodad")
    for client, address in ((b, "192.0.2.101"), (b, "fe80::101%eth0"), (a, "192.0.2.101")):
        command = [a.bin / "rping", "-C", 2, "-V"]
        source = ["-I", a.ipv4] if client is a else []
        hosts.pair(a, a.on("roce", *command, "-s", "-a", "::"),
                   client, client.on("roce", *command, "-c", "-a", address, *source))


def loss(box):
    a, b = hosts.Network(box, 2)
    for host in (a, b):
        host.drop(percent=5)
    # Either side stays, so that its port answers whatever is repeated.
    siblings(a, 1)
    siblings(b, 1)
    connects(listen(a, 100), connect(b, a.ipv4, 100), 100)
    check(a.dropped() + b.dropped(), "nothing was lost")


def exit_disconnects(box):
    a, b = hosts.Network(box, 2)
    server = listen(a)
    connect(b, a.ipv4, "exit").wait().expect("ESTABLISHED")
    result = server.wait().expect("DISCONNECTED 0")
    check(GONE not in result.output, f"only a probe found it out\n{result}")


def a_kill_is_noticed(box, alone):
    a, b = hosts.Network(box, 2)
    if not alone:
        siblings(a, 1)
    server, client = listen(a, 20), connect(b, a.ipv4, "hold", 20)
    server.wait_until(lambda: server.output().count("ESTABLISHED") == 20, "20 connections")
    server.kill()
    result = client.wait().expect(("port 4791 .* closed now.*" if alone else "no longer.*") + GONE)
    check(count(result, "DISCONNECTED") == 20, str(result))
    connects(listen(a), connect(b, a.ipv4))


def a_stopped_peer_is_not_dead(box):
    a, b = hosts.Network(box, 2)
    siblings(a, 1)
    server, client = established(listen(a), connect(b, a.ipv4, "hold"))
    server.signal(signal.SIGSTOP)
    connect(b, a.ipv4, port=PORT + 1).wait().expect("REJECTED 8")
    check(not client.ended(2.5), client.output())
    server.kill()
    client.wait().expect("DISCONNECTED 0 .*" + GONE)


def namespaces_that_share_a_fabric_have_their_own_ports(box):
    a, b = hosts.Network(box, 2)
    b.env["VERBENA_FABRIC"] = a.env["VERBENA_FABRIC"]
    for host in (a, b):
        host.ip("address add 203.0.113.1/32 dev eth0")
    twins = [listen(host, address="203.0.113.1") for host in (a, b)]
    a.run(party(a, "listen", "203.0.113.1", PORT)).expect("holds 203.0.113.1", status=1)
    for host, server in zip((a, b), twins):
        connects(server, connect(host, "203.0.113.1"))
    connects(listen(a), connect(b, a.ipv4))


def the_smaller_mtu_wins(box):
    a, b = hosts.Network(box, 2, mtu=9000)
    a.ip("link set eth0 mtu 1500")
    command = [a.bin / "rping", "-a", a.ipv4, "-C", 2, "-S", 20000, "-V"]
    hosts.pair(a, a.on("roce", *command, "-s"), b, b.on("roce", *command, "-c"))


def its_own_address_stays_off_the_wire(box):
    a, _ = hosts.Network(box, 2)
    drop_outgoing(a)
    command = a.on("roce", a.bin / "rping", "-a", a.ipv4, "-C", 5, "-V")
    hosts.pair(a, [*command, "-s"], a, [*command, "-c"])
    server, client = established(listen(a), connect(a, a.ipv4, "hold"))
    client.kill()
    server.wait().expect("DISCONNECTED 0 on softroce0.*" + GONE)
    check(not a.dropped(), "packets were sent")


def a_wildcard_hears_every_device(box):
    a, b = hosts.Network(box, 2)
    server = a.start([a.bin / "verbena", "run", "--local", "--roce", "eth0", "--iwarp", "eth0",
                      "--", a.tests / "cm_party", "listen", "0.0.0.0", PORT, 3])
    server.wait_for_output("^listening")
    for host, link, address in ((b, "roce", a.ipv4), (b, "iwarp", a.ipv4), (a, "", "127.0.0.1")):
        command = [host.tests / "cm_party", "connect", address, PORT]
        host.run(host.on(link, *command) if link else host.launched(*command)).expect("ESTABLISHED")
    server.wait().expect(*(f"ESTABLISHED 0 on {name}:"
                           for name in ("soft0", *hosts.DEVICES.values())))


def a_deleted_interface_removes_its_ids(box, link):
    a, b = hosts.Network(box, 2)
    tool = [a.tests / "cm_party", "listen", "0.0.0.0"]
    alone = a.start(a.on(link, *tool, PORT, 4))
    mixed = a.start([a.bin / "verbena", "run", f"--{link}", "eth0", "--local", "--",
                     *tool, PORT + 1, "again"])
    for server in (alone, mixed):
        server.wait_for_output("^listening")
    caller = b.on(link, b.tests / "cm_party", "connect", a.ipv4, PORT)
    # The server keeps the id of this connection, which has ended.
    b.run(caller).expect("DISCONNECTED")
    client = b.start([*caller, "hold"])
    alone.wait_for_output("(?s)(?=.*DISCONNECTED)(.*ESTABLISHED){2}")
    established(client)
    a.ip("link delete eth0")
    said = f"DEVICE_REMOVAL 0 .*the interface eth0, of {hosts.DEVICES[link]}, has been deleted"
    client.wait().expect(said)
    check(count(alone.wait().expect(said), "DEVICE_REMOVAL") == 3, "one id was not told")

    # A wildcard keeps its other device, and so does a new one.
    for round in (1, 2):
        mixed.wait_until(lambda: mixed.output().count("listening") == round, "a listener")
        a.run(a.launched(a.tests / "cm_party", "connect", "127.0.0.1", PORT + 1)).expect(
            "ESTABLISHED")
    check(not count(mixed.wait().expect("^2 devices"), "DEVICE_REMOVAL"), mixed.output())


def each_interface_says_why_it_does_not_lead_there(box):
    a, _ = hosts.Network(box, 2)
    a.ip("link add eth1 type veth peer other",
         *(f"address add 198.18.0.{number}/32 dev eth0" for number in range(1, 70)))
    command = [a.bin / "verbena", "run", "--roce", "eth0,eth1", "--iwarp", "eth1", "--local", "--",
               a.tests / "cm_party", "connect", "198.51.100.1", PORT]
    a.run(command).expect(
        "ADDR_ERROR .*: eth0 has no route [^;]*; the interface eth1 is down; [^;]* brings it up$")
    connect(a, "192.0.2.255").wait().expect("ADDR_ERROR .*192.0.2.255 is a broadcast address")
    a.run(party(a, "listen", "198.18.0.69", PORT)).expect("first 64 addresses of eth0", status=1)


def an_address_goes_before_the_answer(box):
    a, b = hosts.Network(box, 2)
    server = listen(a, "gated")
    connect(b, a.ipv4)
    server.wait_for_output("CONNECT_REQUEST")
    a.ip(f"address delete {a.ipv4}/24 dev eth0")
    (a.dir / "gate").touch()
    server.wait().expect(f"softroce0 no longer has the id's address, {a.ipv4}", status=1)


def a_replaced_interface(box, link):
    a, b = hosts.Network(box, 2)
    server = a.start(a.on(link, a.tests / "cm_party", "listen", "0.0.0.0", PORT, "again"))
    server.wait_for_output("^listening")
    server.signal(signal.SIGSTOP)
    a.ip("link delete eth0", f"link add eth0 index 20 up type veth peer eth0 netns {b.pid}",
         f"address add {a.ipv4}/24 dev eth0")
    b.ip(f"address add {b.ipv4}/24 dev eth0", "link set eth0 up")
    server.signal(signal.SIGCONT)
    if link == "roce":
        server.wait().expect("DEVICE_REMOVAL", "made again .*restart the program", status=1)
    else:
        server.wait_for_output("(?s)DEVICE_REMOVAL.*listening")
        b.run(b.on(link, b.tests / "cm_party", "connect", a.ipv4, PORT)).expect("ESTABLISHED")
        server.wait().expect()


def requests_beyond_the_limit_wait(box):
    a, b = hosts.Network(box, 2)
    number = HALF_OPEN + 100
    server, client = listen(a, f"hoard={HALF_OPEN}", number), connect(b, a.ipv4, "hold", number)
    server.wait_until(lambda: server.output().count("ESTABLISHED") == number, "every connection")
    check(not re.search("REJECTED|UNREACHABLE", client.output()), "a client was turned away")


def register(suite):
    def portable(box, link, version, spread, *tests):
        """With `spread`, the server's rank is on one host and the others are on a second."""
        a, b = hosts.Network(box, 2)
        places = [word for host in ((a, b) if spread else (a,))
                  for word in ("-H", f"{host.netns},{host.fabric},{getattr(host, version)}")]
        label = f"cm: {link}, {version}, {'two hosts' if spread else 'one host'}"
        cases = cases_among(a, *tests, *without(*(ON_ONE_HOST if spread else ())))
        for reason, parts in (NOT_ON_A_NETWORK | (NOT_ON_IWARP if link == "iwarp" else {})).items():
            for case in [case for case in cases if any(part in case for part in parts)]:
                suite.record_skip(f"{label}: {case}", reason)
                cases.remove(case)
        run = a.start(a.on(link, a.tests / "cm_test", *places, *cases),
                      prefix=a.prefix(keep=("sys_admin", "sys_ptrace")))
        suite.record_cmocka(label, run.wait(400))
        check(not spread or a.counters().rx_packets > 20, "the peers did not use the wire")

    suite.cmocka("cm_sim")
    left_out = [] if suite.whole else without(*SLOW)
    for link in hosts.DEVICES:
        for version in ("ipv4", "ipv6") if suite.whole else ("ipv4",):
            suite.add(f"suite on {link}, {version}, two hosts", portable, link, version, True,
                      *left_out)
        suite.add(f"suite on {link}, one host", portable, link, "ipv4", False,
                  *([] if suite.whole else [*ON_ONE_HOST, "own_qp/", "datagrams/"]))
        suite.add(f"a deleted interface removes its ids on {link}",
                  a_deleted_interface_removes_its_ids, link)
        suite.add(f"a replaced interface on {link}", a_replaced_interface, link)
    for test in (rping, messages_find_their_process, refusals, obstacles_are_named, loss,
                 each_message_is_repeated, data_stands_in_for_the_confirmation, other_addresses,
                 exit_disconnects, a_failed_qp_disconnects, a_stopped_peer_is_not_dead,
                 namespaces_that_share_a_fabric_have_their_own_ports, the_smaller_mtu_wins,
                 its_own_address_stays_off_the_wire, a_wildcard_hears_every_device,
                 each_interface_says_why_it_does_not_lead_there, an_address_goes_before_the_answer):
        suite.test(test)
    suite.add("a kill closes the port", a_kill_is_noticed, True)
    suite.add("a sibling reports a kill", a_kill_is_noticed, False)
    suite.test(requests_beyond_the_limit_wait)
    if suite.whole:
        suite.test(silence_is_explained)
        suite.test(an_unanswered_disconnect_ends)
