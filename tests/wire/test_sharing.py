"""The RoCE device's sockets: port 4791 shared among processes, trains, headers and messages."""

import ipaddress
import itertools
import os
import re
import shutil
import signal
import struct
import sys
from pathlib import Path

import hosts
from harness import Skip, check, wait_until

HERE = Path(__file__).resolve().parent
TCP_PORT = 18515
BIND = ("import socket, sys, time; s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM); "
        "s.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, int(sys.argv[1])); "
        "s.bind(('', 4791)); print('bound', flush=True); time.sleep(float(sys.argv[2]))")
SEND = ("import socket, sys; s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM); "
        "s.bind(('', int(sys.argv[2]))); "
        "[s.sendto(bytes.fromhex(each), (sys.argv[1], 4791)) for each in sys.argv[3:]]")
KNOCK = ("import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect('\\0' + sys.argv[1]); "
         "print(len(socket.recv_fds(s, 1, 3)[1]), 'descriptors')")
HOARD = ("import socket, time; ends = socket.socketpair(); "
         "socket.send_fds(ends[0], [b'x'], [0] * 70); print('sent', flush=True); time.sleep(60)")
USUAL_BUFFER = "212992"


def gid(address):
    return address if ":" in address else f"::ffff:{address}"


def link_local(host):
    return re.search(r"inet6 (fe80:[0-9a-f:]+)", host.admin("ip", "address", "show", "eth0"))[1]


def udp_counter(host, name):
    names, values = re.findall(r"^Udp: (.*)", Path(f"/proc/{host.pid}/net/snmp").read_text(), re.M)
    return int(dict(zip(names.split(), values.split()))[name])


def datagrams(host, *words, env=None, netdev=hosts.NETDEV):
    return host.start([host.tests / "roce_datagrams", *words],
                      {"VERBENA_DEVICES": f"roce:{netdev}", "VERBENA_LOG": "warn", **(env or {})})


def limits(host, case):
    return host.start([host.tests / "roce_limits", case], {"VERBENA_DEVICES": "roce:eth0"})


def qp_of(echo):
    echo.wait_for_output(r"^echo 0x\w+\n")
    return re.search(r"^echo (\w+)", echo.output(), re.M)[1]


def start_echo(host, address=None, **options):
    """Returns the words that name it to a member."""
    return [gid(address or host.ipv4), qp_of(datagrams(host, **options))]


def poor(host, **settings):
    return {"LD_PRELOAD": str(host.tests / "roce_poor_sockets.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0", **settings}


class Member:
    """A process that exchanges datagrams with echoes, and fails if it misses one."""

    def __init__(self, host, echoes, burst=4, source=None, **options):
        self.process = datagrams(host, burst, gid(source or host.ipv4), *echoes, **options)
        self.counts = {"ready": 1, "obeyed": 0}

    def settle(self):
        def settled():
            output = self.process.output()
            return all(len(re.findall(rf"^{word}.*\n", output, re.M)) == count
                       for word, count in self.counts.items())

        self.process.wait_until(settled, f"it to report {self.counts}")
        return self

    def order(self, number):
        self.counts["ready" if number == signal.SIGUSR1 else "obeyed"] += 1
        self.process.signal(number)

    @property
    def slot(self):
        return int(re.findall(r"^ready (\w+)", self.process.output(), re.M)[-1], 0) >> 8 & 0xff

    def header(self, echo=0):
        return bytes.fromhex(re.search(rf"^header {echo} (\w+)", self.process.output(), re.M)[1])

    def finish(self):
        self.process.signal(signal.SIGTERM)
        self.process.wait().expect()


def all_go_on(members):
    for member in members:
        member.order(signal.SIGHUP)
    for member in members:
        member.settle()


def port_is_free(host):
    return host.run([sys.executable, "-c", BIND, 0, 0]).status == 0


def churn(box, count):
    a, b = hosts.Network(box, 2)
    echo = start_echo(b)
    members = [Member(a, echo).settle() for _ in range(count)]
    check([member.slot for member in members] == list(range(1, count + 1)), "slots are mixed up")

    def replace(member):
        others = [other for other in members if other is not member]
        all_go_on(others)
        successor = members[members.index(member)] = Member(a, echo).settle()
        check(successor.slot == member.slot, f"slot {member.slot} was not used again")

    for position in (0, count // 2, count - 1):
        members[position].process.kill()
        replace(members[position])
        members[position].finish()
        replace(members[position])
        members[position].order(signal.SIGINT)
        replace(members[position].settle())
        for number in (signal.SIGUSR1, signal.SIGUSR2):
            members[position].order(number)
            members[position].settle()
            all_go_on(members)

        # Any one member that runs can let a newcomer in.
        stopped = [member for member in members if member is not members[position]]
        for member in stopped:
            member.process.signal(signal.SIGSTOP)
        Member(a, echo).settle().finish()
        for member in stopped:
            member.process.signal(signal.SIGCONT)
        all_go_on(members)

    check(not port_is_free(a), "the port can be bound while it is in use")
    members.pop().finish()
    for member in members:
        member.process.kill()
    # Those that only closed the device are still running.
    check(port_is_free(a), "the port is still bound after the last process")


def stampede(box):
    a, b = hosts.Network(box, 2)
    echo = start_echo(b)
    members = [Member(a, echo) for _ in range(24)]
    for member in members[::3]:
        member.process.kill()
    survivors = [member.settle() for index, member in enumerate(members) if index % 3]
    all_go_on(survivors)
    check(len({member.slot for member in survivors}) == len(survivors), "a slot has two owners")


def killed_joining(echo):
    wait_until(lambda: "echo" in echo.output() or echo.ended(), "it to join or die")
    check(not echo.ended() or echo.wait().status == -signal.SIGKILL, echo.output())
    return echo.ended()


def killed_at_each_step(box, first):
    """A newcomer dies as it makes a new slot or, if it is the `first`, the group."""
    a, b = hosts.Network(box, 2)
    members = [] if first else [Member(a, start_echo(b)).settle()]
    for steps in itertools.count(1):
        doomed = datagrams(a, env=poor(a, POOR_LIFE=str(steps)))
        if not killed_joining(doomed):
            break
        successor = datagrams(a)
        qp = qp_of(successor)
        check(int(qp, 0) >> 8 & 0xff == (1 if first else steps + 1), f"{qp} skips a slot")
        Member(b, [gid(a.ipv4), qp]).settle().finish()
        all_go_on(members)
        if first:
            successor.kill()
    check(steps > 8, f"joining took only {steps} steps")


def killed_admitting(box):
    a, b = hosts.Network(box, 2)
    deaths = 0
    for steps in itertools.count(10):
        doomed = datagrams(a, env=poor(a, POOR_LIFE=str(steps)))
        if killed_joining(doomed):
            continue
        newcomer = datagrams(a)
        Member(b, [gid(a.ipv4), qp_of(newcomer)]).settle().finish()
        if not doomed.ended():
            break
        deaths += 1
        newcomer.kill()
    check(deaths >= 2, f"it died at only {deaths} steps of letting another in")


def orphan(box):
    a, _ = hosts.Network(box, 2)
    parent = limits(a, "orphan")
    wait_until(lambda: parent.ended() and "forked" in parent.output(), "the parent to leave")
    check(port_is_free(a), "a child that never used the device keeps the port")


def another_user(box):
    if os.geteuid():
        raise Skip("only root can be a second user")
    a, _ = hosts.Network(box, 2)
    start_echo(a)
    door = re.search(r"@(verbena-roce-\S+)", Path(f"/proc/{a.pid}/net/unix").read_text())[1]
    a.run([sys.executable, "-c", KNOCK, door]).expect("3 descriptors")
    check(a.admin(sys.executable, "-c", KNOCK, door) == "0 descriptors\n", "root was let in")


def most_processes(box):
    a, b = hosts.Network(box, 2)
    echoes = [datagrams(a) for _ in range(255)]
    qps = [qp_of(echo) for echo in echoes]
    datagrams(a).wait().expect("255 processes already use RoCE on eth0", status=1)
    echoes[100].kill()
    qps[100] = start_echo(a)[1]
    for at in range(0, len(qps), 8):
        words = [word for qp in qps[at:at + 8] for word in (gid(a.ipv4), qp)]
        Member(b, words, burst=8).settle().finish()


def too_many_in_flight(box):
    a, _ = hosts.Network(box, 2)
    a.start([sys.executable, "-c", HOARD]).wait_for_output("sent")
    founder = a.start(["prlimit", "--nofile=64", a.tests / "roce_datagrams"],
                      {"VERBENA_DEVICES": "roce:lo"})
    member = datagrams(a)
    qp_of(member)
    a.run(["prlimit", "--nofile=64:", "--pid", member.pid]).expect()
    for process in (datagrams(a), founder):
        process.wait().expect("more descriptors in Unix sockets.*ulimit -n", status=1)

    newcomer = datagrams(a)
    check(not newcomer.ended(0.5), "it did not wait")
    a.run(["prlimit", "--nofile=1024:", "--pid", member.pid]).expect()
    qp_of(newcomer)


def limit(box, case, said):
    limits(hosts.Network(box, 2)[0], case).wait().expect(said)


def interface_made_again(box):
    a, _ = hosts.Network(box, 2)
    process = limits(a, "remade")
    process.wait_for_output("waiting")
    a.ip("link delete eth0", "link add eth0 up type veth peer other", "link set other up")
    process.signal(signal.SIGUSR1)
    process.wait().expect("eth0 was deleted and made again.*close every context")


def all_stopped(box):
    a, b = hosts.Network(box, 2)
    echo = start_echo(b)
    Member(a, echo).settle().process.signal(signal.SIGSTOP)
    Member(a, echo).process.wait(30).expect("did not share it within 10 s; are they stopped",
                                            status=1)


def trains_for_several(box, family, joined):
    """With `joined`, the receiving interface makes trains of its own from single packets."""
    a, b = hosts.Network(box, 2)
    source, target = (a.ipv4, b.ipv4) if family == 4 else (a.ipv6, b.ipv6)
    if joined:
        for host in (a, b):
            host.send_single_packets()
            host.offload(gro=True)
    echoes = [word for _ in range(3) for word in start_echo(b, target)]
    # Each echo is named twice running, so that there are trains to be wrongly extended.
    twice = [word for at in range(0, 6, 2) for word in echoes[at:at + 2] * 2]
    members = [Member(a, twice, burst=24, source=source) for _ in range(3)]
    for _ in range(5):
        all_go_on([member.settle() for member in members])


def check_header(header, source, target):
    source, target = ipaddress.ip_address(source), ipaddress.ip_address(target)
    length = 8 + 12 + 8 + 900 + 4
    if source.version == 4:
        got = struct.unpack("!BBH4xBB2x4s4s", header[20:])
        wanted = (0x45, 0x68, 20 + length, 9, 17, source.packed, target.packed)
    else:
        got = struct.unpack("!IHBB16s16s", header)
        wanted = (6 << 28 | 0x68 << 20 | 0x12345, length, 17, 9, source.packed, target.packed)
    check(got == wanted, f"the route header has {got}, not {wanted}")


def mixed_datagrams(box):
    a, b = hosts.Network(box, 2)
    near, far = start_echo(a)[1], start_echo(b)[1]
    a.ip("address add 192.0.2.101/24 dev eth0")
    for source, target in ((a.ipv4, b.ipv4), (a.ipv6, b.ipv6), (link_local(a), link_local(b)),
                           (a.ipv4, "192.0.2.101")):
        other = near if target == "192.0.2.101" else far
        member = Member(a, [gid(source), near, gid(target), other], burst=60, source=source)
        all_go_on([member.settle()])
        check_header(member.header(0), source, source)
        check_header(member.header(1), source, target)
        member.finish()


def pingpong(server_host, client_host, kind, *words, netdev=hosts.NETDEV, env=None, index=1,
             client_prefix=()):
    command = [server_host.bin / "verbena", "run", "--roce", netdev, "--",
               server_host.bin / f"ibv_{kind}_pingpong", "-g", index, "-c", *words]
    address = "127.0.0.1" if server_host is client_host else server_host.ipv4
    results = hosts.pair(server_host, command, client_host, [*client_prefix, *command, address],
                         tcp_port=TCP_PORT, env=env)
    return [result.expect("iters in") for result in results]


def connected(box, mtu, path_mtu):
    a, b = hosts.Network(box, 2, mtu)
    for index in (0, 1, a.ipv6_gid_index()):
        for kind in ("rc", "uc"):
            pingpong(a, b, kind, "-s", 20001, "-m", path_mtu, "-n", 10, "-e", index=index)
    check(a.counters().rx_bytes > 60 * 20001, "the messages did not cross the network")


def same_address(box, netdev):
    a, _ = hosts.Network(box, 2)
    for kind, words in (("rc", ["-s", 100000]), ("rc", ["-e"]), ("uc", []), ("ud", ["-s", 1000])):
        pingpong(a, a, kind, "-n", 300, *words, netdev=netdev)
    check(not udp_counter(a, "OutDatagrams"), "UDP datagrams were sent")
    # The programs meet by TCP, and IPv6 greets its routers.
    packets = a.counters("lo").tx_packets + a.counters().tx_packets
    check(packets < 150, f"{packets} packets crossed the interfaces")


def forged(box, family):
    a, b = hosts.Network(box, 2)
    addresses = (a.ipv4, b.ipv4) if family == 4 else (a.ipv6, b.ipv6)
    forger = shutil.copy(HERE / "sharing/forger.py", a.dir)
    a.run([sys.executable, forger, *addresses, start_echo(b)[1]]).expect("only sound datagrams")


def captured(box):
    """No QP takes them, so the log tells which got past the ICRC."""
    both = {host.ipv4: host for host in hosts.Network(box, 2)}
    echoes = {address: datagrams(host) for address, host in both.items()}
    wanted = {address: [] for address in both}
    for text in (HERE / "sharing/rxe-packets.txt").read_text().split("\n\n")[1:]:
        packet = bytes.fromhex(text.split("\n", 1)[1])
        source, target = (str(ipaddress.ip_address(packet[at:at + 4])) for at in (12, 16))
        echo, sound = echoes[target], packet[28:]
        damaged = sound[:-5] + bytes([sound[-5] ^ 1]) + sound[-4:]
        qp_of(echo)
        both[source].run([sys.executable, "-c", SEND, target, int.from_bytes(packet[20:22], "big"),
                          sound.hex(), damaged.hex()]).expect()
        wanted[target] += ["QP does not exist"] * (sound[5:8] != b"\0\0\1") + ["ICRC is wrong"]
        echo.wait_until(lambda: re.findall(r"dropped a packet from \S+ (?:its )?([\w ]+)",
                                           echo.output()) == wanted[target], str(wanted[target]))
    check(all(wanted.values()), "a host was sent nothing")


def port_taken(box):
    a, _ = hosts.Network(box, 2)
    said = "UDP port 4791 of eth0 is taken: by the kernel's rxe .*another VERBENA_FABRIC"
    stranger = a.start([sys.executable, "-c", BIND, 1, 60])
    stranger.wait_for_output("bound")
    for process in [datagrams(a) for _ in range(24)]:
        process.wait().expect(said, status=1)
    a.run(a.on("roce", a.bin / "ibv_devinfo")).expect("softroce0")
    stranger.kill()

    echo = start_echo(a)
    other = {"VERBENA_FABRIC": str(a.dir / "other")}
    datagrams(a, env=other).wait().expect(said, status=1)
    start_echo(a, env=other, netdev="lo")
    Member(a, echo).settle().finish()


def firewall(box, direction, said):
    a, b = hosts.Network(box, 2)
    if direction == "output":
        a.admin("nft", "add table inet out; add chain inet out leaving { type filter hook output "
                "priority 0; }; add rule inet out leaving udp dport 4791 drop")
    else:
        b.drop()
    command = a.on("roce", a.bin / "ibv_rc_pingpong", "-g", 1, "-e")
    b.await_listener(b.start(command), TCP_PORT)
    a.run([*command, b.ipv4]).expect(said, status=1)


def nobody_there(box):
    a, b = hosts.Network(box, 2)
    member = Member(a, [gid(b.ipv4), 0x100])
    member.process.wait_for_output(f"{b.ipv4}: no process there has UDP port 4791")


def segmentation(box, lack, trains_out, trains_in):
    """The client has the `lack`."""
    a, b = hosts.Network(box, 2)
    settings = poor(b, **{lack: "1"}) if lack else {}
    pingpong(a, b, "rc", "-s", 100 * 1024, "-n", 20, "-e",
             client_prefix=["env", *map("=".join, settings.items())])
    for counter, trains in (("OutDatagrams", trains_out), ("InDatagrams", trains_in)):
        count = udp_counter(b, counter)
        check(count < 1000 if trains else count >= 2000, f"2000 packets made {count} {counter}")


def batches(box):
    a, b = hosts.Network(box, 2)
    trace = a.dir / "trace"
    settings = poor(a, POOR_OFFLOADS="1", ASAN_OPTIONS="verify_asan_link_order=0:detect_leaks=0")
    tracer = a.start(["strace", "-f", "-o", trace, "-e", "trace=sendmmsg,recvmmsg", "-s", 0,
                      "env", *map("=".join, settings.items()), a.tests / "roce_datagrams", 64,
                      gid(a.ipv4), *start_echo(b)], {"VERBENA_DEVICES": "roce:eth0"})
    for call, most in (("sendmmsg", 32), ("recvmmsg", 16)):
        tracer.wait_until(lambda: trace.exists() and re.search(rf"{call}.* = {most}$",
                                                               trace.read_text(), re.M),
                          f"{most} packets in one {call}")


def small_receive_buffer(box, alike):
    """Unless the hosts are `alike`, the server can learn the client's size only by loss."""
    a, b = hosts.Network(box, 2)
    for host in (a, b):
        host.send_single_packets()
    usual = poor(a, POOR_RCVBUF=USUAL_BUFFER, POOR_SNDBUF=USUAL_BUFFER, VERBENA_LOG="info")
    _, client = pingpong(a, b, "rc", "-s", 1 << 20, "-n", 10, "-e", env=usual if alike else None,
                         client_prefix=["env", *map("=".join, usual.items())])
    client.expect("with a window of 138 KiB")
    lost = udp_counter(b, "RcvbufErrors")
    check(lost < (100 if alike else 5000), f"{lost} packets overran the socket, for 10240 needed")


def full_send_buffer(box):
    a, b = hosts.Network(box, 2)
    a.admin("tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "50mbit", "burst", "4kb",
            "limit", "1mb")
    member = Member(a, start_echo(b), burst=200, env=poor(a, POOR_SNDBUF="4096"))
    all_go_on([member.settle()])
    check(udp_counter(a, "SndbufErrors"), "the socket never filled")


def dead_hosts(box):
    """The kernel holds their packets for 3 s a try; these ones for as long as the test lasts."""
    a, b = hosts.Network(box, 2)
    a.ip("ntable change name arp_cache dev eth0 retrans 60000")
    echo = start_echo(b)
    silent = 0xff0000 | int(echo[1], 0) & 0xff00
    dead = [word for number in range(50, 54) for word in (gid(f"192.0.2.{number}"), silent)]
    member = Member(a, [*dead, *echo], burst=200, env=poor(a, POOR_SNDBUF=USUAL_BUFFER)).settle()
    while not udp_counter(a, "SndbufErrors") and member.counts["obeyed"] < 20:
        all_go_on([member])
    all_go_on([member])
    check(udp_counter(a, "SndbufErrors"), "the socket never filled")


def register(suite):
    suite.add("processes come and go in every position", churn, 40 if suite.whole else 5)
    suite.add("processes start at once, and some are killed meanwhile", stampede)
    suite.add("a newcomer is killed at each step", killed_at_each_step, False)
    suite.add("a member is killed at each step of letting another in", killed_admitting)
    suite.add("a forked child does not keep the port", orphan)
    suite.add("another user is not let in", another_user)
    suite.add("a drained QP keeps its link", limit, "sqd", "(?s)(cannot change between.*){2}")
    suite.add("an interface that was made again is named", interface_made_again)
    suite.add("rxe's packets pass the ICRC, and damaged ones do not", captured)
    suite.add("RC and UC on each kind of address", connected, 1500, 1024)
    if suite.whole:
        suite.add("RC and UC with jumbo frames", connected, 9000, 4096)
        suite.add("the first process is killed at each step", killed_at_each_step, True)
        suite.add("too many descriptors in flight are waited out, or named", too_many_in_flight)
        suite.add("255 processes share the port, and no more", most_processes)
        suite.add("a process has 57,344 QPs", limit, "qps", "^57344 QPs, then .*none is left")
        suite.add("a newcomer says so if every member is stopped", all_stopped)
    for family in (4, 6):
        suite.add(f"a train has one destination, IPv{family}", trains_for_several, family, False)
        suite.add(f"GRO joins no two destinations, IPv{family}", trains_for_several, family, True)
        suite.add(f"a damaged packet is dropped, IPv{family}", forged, family)
    suite.add("one UD QP mixes both links, with the same route headers", mixed_datagrams)
    for netdev in (hosts.NETDEV, "lo"):
        suite.add(f"peers on one address of {netdev} send no packet", same_address, netdev)
    suite.add("a port that is taken is named", port_taken)
    suite.add("a firewall on the way out is named", firewall, "output", "firewall.*4791.*permitted")
    suite.add("a firewall at the peer is named", firewall, "input", "firewall.*4791")
    suite.add("a host with no process on the port is named", nobody_there)
    suite.add("long messages leave in trains", segmentation, None, True, True)
    suite.add("refused trains go packet by packet", segmentation, "POOR_CHECKSUM", False, True)
    suite.add("a kernel without trains meets one with", segmentation, "POOR_OFFLOADS", False, False)
    suite.add("a kernel without IPv6 has IPv4", segmentation, "POOR_FAMILY", True, True)
    suite.add("single packets come and go in batches", batches)
    suite.add("the usual rmem_max is not overrun", small_receive_buffer, True)
    suite.add("a large rmem_max meets the usual one", small_receive_buffer, False)
    suite.add("hosts that answer no ARP do not hold up the rest", dead_hosts)
    suite.add("a full socket loses no datagram", full_send_buffer)
