"""iWARP's connections: between two of our programs, and against a scripted TCP peer."""

import os
import re
import signal
import socket
import struct
import time

import harness
import hosts
from harness import check
from iwarp.ends import PORT, with_pair
from iwarp.frames import (CRC, ENHANCED, MARKERS, PEER_TO_PEER, REJECT, REPLY, REQUEST, RTR_READ,
                          RTR_WRITE, expect_bytes, expect_close, first_send, fpdu, frame, read)

MAX_CALLERS = 128
SHORTEST = "timeout 1"  # gives the least patience that there is, 4 s
SERVE = ("event", "qp", "accept 1 1", "event")
CALL = ("qp", "connect 1 1", "event")


def data_and_depths(pair):
    long = "x" * 255
    for wildcard, address, peer in (("0.0.0.0", pair.near.ipv4, pair.far.ipv4),
                                    ("::", pair.near.ipv6, pair.far.ipv6)):
        server = pair.server("event", "qp", f"accept 2 9 {long}", "event", "show", "send 3 5000",
                             "event", "flush", address=wildcard)
        client = pair.client("qp", "connect 5 7 hello", "event", "show", "receive 3 5000",
                             "disconnect", "event", "flush", address=address)
        client.wait().expect(f"^ESTABLISHED 0 peer {address} data '{long}' ird 5 ord 2",
                             "^state 3 ird 5 ord 2", "^DISCONNECTED 0", "^flushed")
        server.wait().expect(f"^CONNECT_REQUEST 0 peer {peer} data 'hello' ird 7 ord 5",
                             "^state 3 ird 2 ord 5", "^DISCONNECTED 0", "^flushed")


def own_qps(pair):
    server = pair.server("event", "qp own", "ready", "accept 1 1", "event", "receive 2 10",
                         "modify 4", "flush", "event")
    client = pair.client("qp own", "connect 1 1", "event", "ready", "establish", "send 2 10",
                         "event", "show")
    client.wait().expect("^ESTABLISHED", "^sent 2", "^DISCONNECTED 0", "^state 6")
    server.wait().expect("^received 2", "^flushed", "^DISCONNECTED 0")
    pair.client("connect 1 1").wait().expect("has no QP 0x0 on softiwarp0", status=1)
    pair.client("qp own", "by-hand").wait().expect("only through rdma_cm", status=1)


def refusals(pair):
    pair.client(*CALL).wait().expect("^REJECTED -111 .*nobody listens on TCP port")
    server = pair.server("event", "reject busy", "event", "destroy", "await end")
    pair.client(*CALL).wait().expect("^REJECTED -111 .* data 'busy' .*rejected the request")
    pair.client(*CALL).wait().expect("^REJECTED -111 .* data '' .*rejected the request")
    server.kill().expect(status=None)
    pair.listen()
    pair.actor(pair.near, f"bind 0.0.0.0 {pair.port}").wait().expect(
        "Address already in use.* is taken.* ordinary socket", status=1)
    address = f"{pair.near.ipv4} {pair.next_port()}"
    pair.actor(pair.near, f"bind {address}", f"bind {address}").wait().expect(
        "^bound\nbind failed: Address already in use", status=1)


def a_server_restarts_on_its_port(pair):
    for _ in range(2):
        pair.port = PORT
        server = pair.server(*SERVE, "disconnect", "event")
        pair.client(*CALL, "event").wait().expect("^DISCONNECTED 0")
        server.wait().expect("^DISCONNECTED 0")


def a_wildcard_keeps_to_its_interface(pair):
    pair.server("event")
    check(pair.socket(pair.near).connect_ex(("127.0.0.1", pair.port)), "loopback was answered")
    check(not pair.socket(pair.near).connect_ex((pair.near.ipv4, pair.port)), "eth0 was refused")


def completed_sends_survive(pair):
    """The receiver does not read, so the sends are still in the sender's socket when it goes."""
    for ending in ((), ("destroy",), ("disconnect",), ("close",)):
        name = f"go{len(pair.sockets)}"
        listener = pair.socket(pair.near)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        listener.bind(("", pair.next_port()))
        listener.listen()
        client = pair.client(*CALL, "send 20 500", f"await {name}", *ending)
        peer = pair.answer(listener)
        read(peer, 24)
        peer.sendall(frame(REPLY, CRC, 2, depths=(1, 1)))
        client.wait_for_output("^awaiting")
        pair.go(name, pair.far)
        client.ended(0.1)
        # To a socket that had simply been closed, this would bring a reset.
        peer.sendall(first_send(b"late", True))
        size = len(first_send(bytes(500), False))
        got = read(peer, 21 * size)
        check(len(got) == 20 * size and got[-504:-4] == b"t" * 500, f"{ending}: {len(got)} bytes")
        peer.close()
        client.wait().expect("^sent 20")
    server = pair.server(*SERVE, "receive 40 200000", "event")
    pair.client(*CALL, "send 40 200000").wait().expect("^sent 40")
    server.wait().expect("^received 40", "^DISCONNECTED 0")


def a_killed_peer(pair):
    """Its children live on, and must not keep the connection or the port."""
    server = pair.server(*SERVE, "fork", "fork exec", "send 1 8", "await never")
    client = pair.client(*CALL, "receive 1 8", "event", "flush", "send 1 8")
    client.wait_for_output("^received")
    server.wait_for_output("^forked")
    os.kill(server.pid, signal.SIGKILL)
    client.wait().expect("^DISCONNECTED", "^flushed", "^send 0: Work Request Flushed")
    pair.client(*CALL).wait().expect("nobody listens")


def a_child_leaves_its_parent_alone(pair):
    """It destroys the ids that it inherited, has a connection of its own, and exits."""
    other = pair.actor(pair.far, f"listen 0.0.0.0 {PORT} 1", *SERVE, "receive 1 9", "event")
    other.wait_for_output("^listening")
    server = pair.server(*SERVE, "child", f"resolve {pair.far.ipv4} {PORT}", *CALL, "send 1 9",
                         "parent", "send 2 8", "event", "event", "reject")
    pair.client(*CALL, "receive 2 8").wait().expect("^received 2")
    other.wait().expect("^received 1", "^DISCONNECTED 0")
    server.wait_for_output("^DISCONNECTED 0")
    pair.client(*CALL).wait().expect("^REJECTED .*rejected the request")


def giving_up_a_call(pair):
    for step in ("destroy-qp", "disconnect"):
        listener = pair.listen()
        client = pair.client("qp", "connect 1 1", f"await {step}", step, "event", "await end")
        peer = pair.answer(listener)
        read(peer, 24)
        pair.go(step, pair.far)
        client.wait_for_output("^CONNECT_ERROR -103 .*gave up the QP")
        expect_close(peer)


def a_listener_that_stops_rejects_its_requests(pair):
    server = pair.server("await go", "unlisten", "await end", backlog=1)
    idle = descriptors(server)
    callers = [pair.call(frame(REQUEST, 0, 1)) for _ in range(2)]
    silent = pair.call()
    server.wait_until(lambda: descriptors(server) - idle == 3, "three callers")
    pair.go("go")
    for caller in callers:
        expect_bytes(caller, frame(REPLY, REJECT, 1))
    expect_close(silent)


def within_one_host(pair):
    near = pair.near
    for interface, address in (("eth0", near.ipv4), ("eth0", near.ipv6), ("lo", "127.0.0.1")):
        actor = [near.bin / "verbena", "run", "--iwarp", interface, near.tests / "iwarp_actor"]
        server = near.start([*actor, f"listen :: {pair.next_port()} 1", *SERVE, "receive 1 8"])
        server.wait_for_output("^listening")
        near.run([*actor, f"resolve {address} {pair.port}", *CALL, "send 1 8"]).expect("^sent 1")
        server.wait().expect(f"^CONNECT_REQUEST 0 peer {address} ", "^received 1")


def ipv6_only(pair):
    for only in (1, 0):
        server = pair.actor(pair.near, f"bind :: {pair.next_port()}", f"listen-only {only}",
                            "event")
        server.wait_for_output("^listening")
        refused = pair.socket(pair.far).connect_ex((pair.near.ipv4, pair.port))
        check(bool(refused) == bool(only), f"AFONLY {only}: error {refused}")


def interfaces_name_their_faults(pair):
    far = pair.far

    def fails(address, cause):
        pair.client(address=address).wait().expect(f"^ADDR_ERROR -113 .*{cause}", status=1)

    failed = far.run([far.tests / "iwarp_actor"], {"VERBENA_DEVICES": "iwarp:eth9"})
    failed.expect("No such device.*eth9", status=1)
    pair.client(env={"VERBENA_IWARP_CRC": "maybe"}).wait().expect("takes on or off", status=125)
    pair.actor(far, "bind 127.0.0.1 7").wait().expect("not an address of eth0", status=1)
    pair.actor(far, "listen 127.0.0.1 0").wait().expect(
        "^bound\nlisten failed.*loopback, which no device serves", status=1)
    fails("198.51.100.1", "eth0 has no route to 198.51.100.1")
    far.ip("link add side up type veth peer name other", "link set other up",
           "address add 198.51.100.2/24 dev side")
    fails("198.51.100.1", "goes through side, but softiwarp0 is on eth0")
    far.ip("link set eth0 down")
    fails(pair.near.ipv4, "eth0 is down")


def type_of_service(pair):
    """A request has its listener's."""
    for address, field in ((pair.near.ipv4, "tos"), (pair.near.ipv6, "tclass")):
        pair.server(*SERVE, "await never", address="::", before=["tos 0x20"])
        pair.client(*CALL, "await never", address=address,
                    before=["tos 0x48"]).wait_for_output("^awaiting")
        for host, end, tos in ((pair.near, "sport", "0x20"), (pair.far, "dport", "0x48")):
            shown = host.admin("ss", "-tnH", "--tos", "state", "established",
                               f"{end} = {pair.port}")
            check(f"{field}:{tos}" in shown, f"no {field} of {tos} in {shown}")


def a_write_is_tried_again(pair):
    """The kernel is short of memory for a moment."""
    far, server = pair.far, pair.server(*SERVE, "receive 3 5000")
    strace = "strace -f -o calls -e trace=sendmsg -e inject=sendmsg:error=ENOMEM:when=2".split()
    far.run([*strace, *far.on("iwarp", far.tests / "iwarp_actor",
                              f"resolve {pair.near.ipv4} {pair.port}", *CALL, "send 3 5000")],
            {"LSAN_OPTIONS": "detect_leaks=0"}).expect("^sent 3")
    server.wait().expect("^received 3")
    calls = (far.dir / "calls").read_text()
    check(re.search("iov_len=5000.*INJECTED", calls), f"no message was held up\n{calls}")


def no_receive_ends_the_connection(pair):
    server = pair.server(*SERVE, "event", "show")
    pair.client(*CALL, "send 65 8", "event").wait().expect("^DISCONNECTED 0")
    server.wait().expect("^DISCONNECTED 0", "^state 6")


def an_accepting_side_can_speak_first(pair):
    pair.server(*SERVE, "send 1 4", "event")
    peer = pair.call(frame(REQUEST, CRC, 1))
    expect_bytes(peer, frame(REPLY, CRC, 1) + first_send(b"aaaa", True))


def requests_of_other_stacks(pair):
    off = {"VERBENA_IWARP_CRC": "Off"}
    for request, env, reply in (
            (frame(REQUEST, 0, 1, b"hi"), None, frame(REPLY, CRC, 1, b"ho")),
            (frame(REQUEST, 0, 1, b"hi"), off, frame(REPLY, 0, 1, b"ho")),
            (frame(REQUEST, CRC, 2, b"hi"), off, frame(REPLY, CRC, 2, b"ho")),
            (frame(REQUEST, 0, 2, b"hi", (2, 9)), off, frame(REPLY, 0, 2, b"ho", (4, 2))),
            (frame(REQUEST, 0, 2, b"hi", (0x3fff, 0x3fff)), off,
             frame(REPLY, 0, 2, b"ho", (0x3fff, 0x3fff)))):
        server = pair.server("event", "qp", "accept 4 4 ho", "event", "receive 1 6", "send 1 7",
                             "event", env=env)
        peer, crc = pair.call(), reply[16] & CRC
        for byte in request:
            peer.sendall(bytes([byte]))
        expect_bytes(peer, reply)
        peer.sendall(first_send(b"a" * 6, crc))
        expect_bytes(peer, first_send(b"a" * 7, crc))
        peer.close()
        server.wait().expect("^CONNECT_REQUEST 0 .* data 'hi'", "^received 1", "^DISCONNECTED 0")


def the_responder_awaits_the_ready_message(pair):
    server = pair.server(*SERVE, "send 1 4", "event")
    peer = pair.call(frame(REQUEST, CRC, 2, depths=(PEER_TO_PEER | 1, RTR_READ | 1)))
    expect_bytes(peer, frame(REPLY, CRC, 2, depths=(PEER_TO_PEER | 1, RTR_READ | 1)))
    server.wait_for_output("^ESTABLISHED")
    check(not server.ended(0.3) and "sent" not in server.output(), "it sent before the RTR")
    peer.sendall(fpdu(struct.pack(">BBIIIIIQIIQ", 0x41, 0x41, 0, 1, 1, 0, 5, 0, 0, 6, 0), True))
    answer = fpdu(struct.pack(">BBIQ", 0xc1, 0x42, 5, 0), True)
    message = first_send(b"aaaa", True)
    check(read(peer, len(answer + message)) in (answer + message, message + answer), "no answer")


def a_silent_responder_is_reminded(pair):
    """siw overlooks what comes just after its reply, until more does."""
    listener = pair.listen()
    pair.client(*CALL, "event")
    peer = pair.answer(listener)
    expect_bytes(peer, frame(REQUEST, CRC, 2, depths=(PEER_TO_PEER | 1, RTR_WRITE | RTR_READ | 1)))
    peer.sendall(frame(REPLY, CRC, 2, depths=(PEER_TO_PEER | 1, RTR_WRITE | 1)))
    expect_bytes(peer, 3 * fpdu(struct.pack(">BBIQ", 0xc1, 0x40, 1, 0), True))


def a_reminder_is_ignored(pair):
    """Even by a QP that allows no writes."""
    server = pair.server("event", "qp own", "rights 4", "accept 1 1", "event", "receive 1 3",
                         "event")
    depths = (PEER_TO_PEER | 1, RTR_WRITE | 1)
    peer = pair.call(frame(REQUEST, CRC, 2, depths=depths))
    expect_bytes(peer, frame(REPLY, CRC, 2, depths=depths))
    reminder, write = (fpdu(struct.pack(">BBIQ", 0xc1, 0x40, stag, 0), True) for stag in (1, 2))
    peer.sendall(3 * reminder + first_send(b"aaa", True) + write)
    server.wait().expect("^received 1", "^DISCONNECTED 0")
    check(read(peer, 4)[3:] == b"\x47", "another empty write brought no Terminate")


def bad_requests_reach_no_program(pair):
    server = pair.server(*SERVE, env={"VERBENA_LOG": "info"})
    for request in (b"GET / HTTP/1.0\r\n\r\n", b"\0", frame(REPLY, 0, 1), frame(REQUEST, 0, 3),
                    frame(REQUEST, 0, 0), frame(REQUEST, 0, 1, bytes(513)),
                    frame(REQUEST, ENHANCED, 2, b"abc")):
        expect_close(pair.call(request))
    peer = pair.call(frame(REQUEST, MARKERS, 1))
    expect_bytes(peer, frame(REPLY, REJECT, 1))
    expect_close(peer)
    pair.call(frame(REQUEST, 0, 1, b"y" * 512))
    server.wait().expect("^CONNECT_REQUEST 0 .* data 'y{255}'", "^ESTABLISHED",
                         f'dropped the caller {pair.far.ipv4}:.*not iWARP.*"GET / HTTP')


def replies_of_other_stacks(pair):
    asked = frame(REQUEST, CRC, 2, depths=(PEER_TO_PEER | 1, RTR_WRITE | RTR_READ | 1))
    for reply, outcome in (
            (frame(REPLY, CRC, 1, b"old"), "ESTABLISHED 0 .* data 'old' ird 1 ord 1"),
            (frame(REPLY, CRC, 2, depths=(0, 3)), "ESTABLISHED 0 .* ird 3 ord 0"),
            (frame(REPLY, REJECT | ENHANCED, 2), "REJECTED -111"),
            (frame(REPLY, MARKERS, 2, depths=(1, 1)), "CONNECT_ERROR -71 .*demands MPA markers"),
            (frame(REPLY, CRC, 9), "CONNECT_ERROR -71 .*revision 9"),
            (b"SSH-2.0-\x1b[2J\r\n", r'CONNECT_ERROR -71 .*not iWARP.*"SSH-2\.0-\.\[2J\.\."')):
        listener = pair.listen()
        client = pair.client(*CALL)
        peer = pair.answer(listener)
        expect_bytes(peer, asked)
        peer.sendall(reply)
        client.wait_for_output(f"^{outcome}")
        peer.close()
        client.wait().expect()


def unmet_terms_are_terminated(pair):
    for depths, code, cause in (((1, 999), 6, "more reads"), ((PEER_TO_PEER, 0), 7, "ready-to")):
        listener = pair.listen()
        client = pair.client(*CALL)
        peer = pair.answer(listener)
        read(peer, 24)
        peer.sendall(frame(REPLY, CRC, 2, depths=depths))
        terminate = struct.pack(">BBIIIIBBH", 0x41, 0x47, 0, 2, 1, 0, 0x20, code, 0)
        expect_bytes(peer, fpdu(terminate, True))
        expect_close(peer)
        client.wait().expect(f"^CONNECT_ERROR -71 .*{cause}")


def falls_back_to_revision_1(pair):
    for speaks in (True, False):
        listener = pair.listen()
        client = pair.client("qp", "connect 1 1 hi", "event", *["send 1 3"] * speaks,
                             env={"VERBENA_IWARP_CRC": "off"})
        first = pair.answer(listener)
        expect_bytes(first, REQUEST + bytes([ENHANCED, 2]))
        first.close()
        peer = pair.answer(listener)
        expect_bytes(peer, frame(REQUEST, 0, 1, b"hi"))
        if speaks:
            peer.sendall(frame(REPLY, 0, 1))
            expect_bytes(peer, first_send(b"aaa", False))
        peer.close()
        client.wait().expect("^ESTABLISHED" if speaks else "^REJECTED -104 .*without an MPA reply")


def descriptors(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def silent_callers_give_way(pair):
    server = pair.server(*SERVE, "await never")
    idle = descriptors(server)
    silent = [pair.call(REQUEST[:number % 2 * 9]) for number in range(MAX_CALLERS + 20)]
    pair.client(*CALL).wait().expect("^ESTABLISHED")
    expect_close(silent[0])
    check(descriptors(server) - idle <= MAX_CALLERS + 16, f"{descriptors(server)} descriptors")


def a_full_queue_of_silent_callers(pair):
    """The real caller gives up after 17 s. Left to time out, the silent ones would take minutes."""
    server = pair.server(*SERVE, "await never")
    idle = descriptors(server)
    crowd = f"crowd {pair.near.ipv4} {pair.port} 4000"
    pair.client(*CALL, before=[crowd, "timeout 19"]).wait(40).expect("^ESTABLISHED")
    check(descriptors(server) - idle <= MAX_CALLERS + 16, f"{descriptors(server)} descriptors")


def keepalive_follows_the_timeout(pair):
    """By default the first probe is after a quarter of 69 s."""
    for steps, timer in (((), "keepalive,1[0-7]sec"), (("qp-timeout 0",), None)):
        pair.server(*SERVE, "await never")
        pair.client(*CALL, *steps, "await never").wait_for_output("^awaiting")

        def as_expected():
            shown = pair.far.admin("ss", "-tnoH", "state", "established", f"dport = {pair.port}")
            return re.search(timer, shown) if timer else shown and "timer" not in shown

        harness.wait_until(as_expected, f"the timer {timer}")


def requests_beyond_the_backlog_wait(pair):
    count = MAX_CALLERS + 20
    server = pair.server("await go", *["event", "reject", "destroy"] * count, backlog=2)
    idle = descriptors(server)
    callers = [pair.call(frame(REQUEST, 0, 1)) for _ in range(count)]
    server.wait_until(lambda: descriptors(server) - idle >= MAX_CALLERS + 2, "a full listener")
    server.ended(0.1)
    check(descriptors(server) - idle == MAX_CALLERS + 2, f"{descriptors(server) - idle} callers")
    pair.go("go")
    for caller in callers:
        expect_bytes(caller, frame(REPLY, REJECT, 1))


def a_withdrawn_request(pair):
    server = pair.server("event", "qp", "await go", "accept 1 1")
    peer = pair.call(frame(REQUEST, 0, 1))
    server.wait_for_output("^awaiting")
    # A close would wait for any child that another test has just forked.
    peer.shutdown(socket.SHUT_WR)
    expect_bytes(peer, frame(REPLY, REJECT, 1))
    pair.go("go")
    server.wait().expect("^accept failed: Connection reset.*withdrawn", status=1)


def no_descriptors(pair):
    server = pair.server("starve", "await go", "feed", "event", "reject")
    server.wait_for_output("^awaiting")
    peer = pair.call(frame(REQUEST, 0, 1))
    before = server.cpu_seconds()
    server.ended(0.4)
    check(server.cpu_seconds() - before < 0.15, "it spins")
    pair.go("go")
    expect_bytes(peer, frame(REPLY, REJECT, 1))


def silence_ends_in_time(pair):
    """All the waits at once, since each takes 4 s."""
    start, ends = time.monotonic(), []
    pair.listen()
    ends.append((pair.client(*CALL, before=[SHORTEST]), "^UNREACHABLE -110 .*no MPA reply .* 4 s"))
    pair.near.drop(match=f"tcp dport {pair.next_port()}")
    ends.append((pair.client(*CALL, before=[SHORTEST]),
                 f"^UNREACHABLE -110 .*firewall drops TCP port {pair.port}"))
    ends.append((pair.client(*CALL, address="192.0.2.99"), "^UNREACHABLE -113 .*no host on eth0"))
    slow = pair.server("event", "qp", "await late", "accept 1 1", before=[SHORTEST])
    silent, unanswered = pair.call(), pair.call(frame(REQUEST, 0, 1))

    idle = pair.server(*SERVE, "receive 1 8", "event", "flush", before=[SHORTEST])
    busy = pair.client(*CALL, f"qp-{SHORTEST}", "send 1 8", "await cut", "send 1 8", "event",
                       "flush")
    idle.wait_for_output("^received")
    pair.near.drop(match=f"tcp dport {pair.port}")
    pair.far.drop(match=f"tcp sport {pair.port}")
    pair.go("cut", pair.far)
    ends += [(side, "^DISCONNECTED -104 .*\nflushed") for side in (idle, busy)]

    expect_close(silent)
    check(time.monotonic() - start > 3.9, "a caller was dropped early")
    expect_bytes(unanswered, frame(REPLY, REJECT, 1))
    pair.go("late")
    slow.wait().expect("unanswered for 4 s", status=1)
    for process, pattern in ends:
        process.wait(15).expect(pattern)


def a_stopped_peer_is_given_up(pair):
    server = pair.server(*SERVE, "await never")
    client = pair.client(*CALL, "await go", "send 1000 200000", "event", before=[SHORTEST])
    client.wait_for_output("^awaiting")
    os.kill(server.pid, signal.SIGSTOP)
    pair.go("go", pair.far)
    client.wait(20).expect(r"^send \d+: ", "^DISCONNECTED -104 .*timed out")


def closing_is_bounded(pair):
    """The peer neither reads nor closes."""
    listener = pair.socket(pair.near)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    listener.bind(("", pair.port))
    listener.listen()
    clients = []
    for ending in ((), ("disconnect", "event")):
        clients.append(pair.client(*CALL, "send 20 500", *ending))
        pair.answer(listener).sendall(frame(REPLY, CRC, 2, depths=(1, 1)))
    clients[0].wait(15).expect("^sent 20")
    clients[1].wait(15).expect("^DISCONNECTED 0")


def program(pair, server, client, pattern, port=PORT):
    def command(host, line):
        return host.on("iwarp", *line.format(near=pair.near.ipv4, near6=pair.near.ipv6).split())

    hosts.pair(pair.near, command(pair.near, server), pair.far, command(pair.far, client),
               tcp_port=port)[1].expect(pattern)


PROGRAMS = {
    "rping": ("/usr/bin/rping -s -V -C 20 -p 7471",
              "/usr/bin/rping -c -vV -C 20 -p 7471 -a {near}", "rdma-ping-19"),
    "rping with its own QP on IPv6": ("/usr/bin/rping -s -q -V -C 5 -p 7471 -a {near6}",
                                      "/usr/bin/rping -c -q -vV -C 5 -p 7471 -a {near6}",
                                      "rdma-ping-4"),
    "ucmatose": ("/usr/bin/ucmatose -c 20", "/usr/bin/ucmatose -c 20 -s {near}", "status 0"),
    "rdma_client": ("/usr/bin/rdma_server", "/usr/bin/rdma_client -s {near}", "end 0"),
    "perftest": ("ib_read_bw -R -F -n 50 -p 7471", "ib_read_bw -R -F -n 50 -p 7471 {near}",
                 r"^ 65536 +50 "),
    "qperf": ("qperf", "qperf {near} -cm1 -vv -n 100 rc_bw quit", "recv_msgs += +100", 19765),
    "libfabric": ("fi_pingpong -p verbs -e msg -c -I 5 -B 7471",
                  "fi_pingpong -p verbs -e msg -c -I 5 -P 7471 {near}", "^1m +5 +=5 "),
}
SLOW_PROGRAMS = {
    "libfabric's rxm": ("fi_pingpong -p verbs;ofi_rxm -e rdm -c -I 5 -B 7471",
                        "fi_pingpong -p verbs;ofi_rxm -e rdm -c -I 5 -P 7471 {near}",
                        "^1m +5 +=5 "),
}


def register(suite):
    slow = (no_receive_ends_the_connection, a_stopped_peer_is_given_up,
            closing_is_bounded, a_full_queue_of_silent_callers) if suite.whole else ()
    for test in (silence_ends_in_time, data_and_depths, own_qps, refusals,
                 a_server_restarts_on_its_port, a_wildcard_keeps_to_its_interface,
                 completed_sends_survive, a_killed_peer, requests_of_other_stacks,
                 the_responder_awaits_the_ready_message, bad_requests_reach_no_program,
                 replies_of_other_stacks, falls_back_to_revision_1, silent_callers_give_way,
                 requests_beyond_the_backlog_wait, a_withdrawn_request, no_descriptors,
                 a_child_leaves_its_parent_alone, giving_up_a_call, within_one_host, ipv6_only,
                 a_listener_that_stops_rejects_its_requests, interfaces_name_their_faults,
                 an_accepting_side_can_speak_first, keepalive_follows_the_timeout,
                 a_silent_responder_is_reminded, a_reminder_is_ignored,
                 unmet_terms_are_terminated, type_of_service, a_write_is_tried_again, *slow):
        suite.add(test.__name__, with_pair, test)
    for name, row in (PROGRAMS | (SLOW_PROGRAMS if suite.whole else {})).items():
        suite.add(name, with_pair, program, *row)
