"""Our two links facing the Linux kernel's, in both roles. One guest serves all of these tests."""

import os
import time

import harness
import hosts
from harness import check
from interop import capture, linux_peer, remote_shell

import tools  # from tests/stock, as is the next
import transfers

# A pair takes a second or two here, so options are spread over the programs, not multiplied.
PERFTEST = {
    "roce": ("ib_send_bw -R -s 5000", "ib_write_bw -s 20000", "ib_read_bw -s 20000",
             "ib_atomic_bw", "ib_send_lat -c UD"),
    "iwarp": ("ib_send_bw -R -s 5000", "ib_write_bw -R -s 20000", "ib_read_bw -R -s 20000"),
}
MORE_PERFTEST = {
    "roce": ("ib_send_lat", "ib_send_lat -R -e", "ib_send_bw -R -c UD", "ib_write_lat -R",
             "ib_write_bw -R -b -s 20000", "ib_write_bw -c UC -s 3000", "ib_read_lat -R",
             "ib_atomic_lat -R -A CMP_AND_SWAP", "ib_send_bw --use-srq -s 3000"),
    "iwarp": ("ib_send_lat -R", "ib_send_lat -R -e", "ib_write_lat -R", "ib_read_lat -R",
              "ib_write_bw -R -b -s 20000"),
}
OPCODE_FIELDS = {"roce": "infiniband.bth.opcode", "iwarp": "iwarp_rdma.opcode"}
LOSS_PERCENT = 5
# perftest's last handshake, when we disconnect too soon for siw: see interop/late_cm.c.
SIW_LEFT_BEHIND = "Bad wc status 2\n Unable to write to socket/rdma_cm\n"


def perftest(meeting, command):
    program, *options = command.split()
    # 150 goes round the send queue, and fits the receive queue: UC and UD may not drop.
    iterations = 10 if program.endswith("lat") else 150
    for tries_left in reversed(range(4)):
        try:
            return transfers.run_perftest(meeting, program, options, iterations, site=meeting)
        except harness.Failure as failure:
            if not (tries_left and meeting.link == "iwarp" and SIW_LEFT_BEHIND in str(failure)):
                raise


def rping(meeting, size, ipv6=False):
    transfers.run_rping(meeting, ["-S", size], 10, site=meeting,
                        address=meeting.ends[0].ipv6 if ipv6 else None)


def rping_without_crc(meeting):
    meeting.env["VERBENA_IWARP_CRC"] = "off"
    rping(meeting, 65535)


def with_loss(meeting, function, *arguments):
    """Each side must make sense of the other's NAKs and repeats."""
    switch, ports = meeting.guest.switch, ("port0", "tap0")
    meeting.host.send_single_packets()
    switch.admin("nft", "add table netdev test;" + "".join(
        f"add chain netdev test {port} {{ type filter hook ingress device {port} priority 0; }};"
        f"add rule netdev test {port} udp dport {capture.ROCE_PORT} "
        f"numgen random mod 100 < {LOSS_PERCENT} counter drop;" for port in ports))
    try:
        function(meeting, *arguments)
        check(switch.dropped(), "nothing was lost")
    finally:
        switch.clear_rules()
        meeting.host.offload(tso=True, gso=True, tx_udp_segmentation=True)


def udaddy(meeting):
    server, client = meeting.commands(meeting, "udaddy")
    pair = tools.Pair([*server, "-b", meeting.address], [*client, "-s", meeting.address])
    for side in tools.run_pair(meeting, pair, site=meeting):
        side.expect("^data transfers complete$", "^return status 0$")


def cases(link, whole):
    yield "rping", rping, 65535
    yield "rping over IPv6", rping, 3000, True
    for command in PERFTEST[link] + (MORE_PERFTEST[link] if whole else ()):
        yield command, perftest, command
    if link == "iwarp":
        yield "rping without CRC", rping_without_crc
    elif whole:
        yield "udaddy", udaddy
        # Few packets, since rxe waits half a second after most losses.
        yield "rping with loss", with_loss, rping, 4000
        for command in ("ib_send_bw -s 2000", "ib_atomic_bw"):
            yield f"{command} with loss", with_loss, perftest, command


def run_case(suite, name, function, *arguments):
    start = time.monotonic()
    try:
        function(*arguments)
        suite.record_pass(name)
    except harness.Failure as failure:
        suite.record_failure(name, str(failure))
    if os.environ.get("VERBENA_TEST_VERBOSE"):
        print(f"     {time.monotonic() - start:.1f} s", flush=True)


def face_driver(box, suite, host, guest, link, chosen):
    # On RoCE, TCP is perftest's own exchange of addresses.
    recording = capture.Recording(guest.switch, "tap0",
                                  "tcp" if link == "roce" else f"tcp port {remote_shell.PORT}")

    def meet(we_serve, function, *arguments):
        try:
            function(linux_peer.Meeting(host, guest, link, we_serve), *arguments)
        finally:
            host.end_programs()

    def decode():
        decoded = capture.Decoded(box, recording.finish(host, guest.ipv4), [host.mac])
        check(decoded.values(OPCODE_FIELDS[link]), "tshark recognised nothing of ours")
        decoded.check_sound()

    for name, case in chosen.items():
        check(not guest.qemu.ended() and not box.aborted, f"the guest died\n{guest.qemu.output()}")
        run_case(suite, name, meet, *case)
    run_case(suite, f"kernel: {linux_peer.DRIVERS[link]}, tshark finds nothing malformed", decode)


def face_linux(box, suite, chosen):
    network = hosts.Network(box, 1, tap=True)
    guest = linux_peer.Guest(network)
    for link, its_cases in chosen.items():
        face_driver(box, suite, network[0], guest, link, its_cases)


def register(suite):
    chosen = {}
    for link, driver in linux_peer.DRIVERS.items():
        for name, *case in cases(link, suite.whole):
            for role in ("client", "server"):
                full = suite.qualified(f"{driver} as {role}, {name}")
                if suite.filter in full:
                    chosen.setdefault(link, {})[full] = (role == "client", *case)
    if chosen:
        linux_peer.fetch_kernel()
        # First, since it is the longest job.
        suite.jobs.insert(0, ("kernel: the guest", lambda box: face_linux(box, suite, chosen)))
