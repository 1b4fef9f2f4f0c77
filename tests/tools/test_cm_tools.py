"""ucmatose, udaddy, mckey, rdma_server and rdma_client.

Their ports are fixed, but a port of rdma_cm belongs to the test's own fabric.
"""

import re
import signal

from harness import check, wait_until
from support import PAIRINGS, apart, cases, check_same, preloaded, tool

HOST = "127.0.0.1"


def commands(box, name, server="ours", client="ours", flags=""):
    names = ("rdma_server", "rdma_client") if name == "rdma" else (name, name)
    return (tool(box, server, names[0], *flags.split()),
            tool(box, client, names[1], *flags.split(), "-s", HOST))


@cases(*(("ucmatose", flags) for flags in (
           "", "-C 0", "-S 0", "-c 20 -C 100 -S 70000", "-m -c 2", f"-b {HOST} -p 7000 -f ip",
           "-t 8 -a 14 -P tcp")),
       *(("udaddy", flags) for flags in (
           "", "-C 0", "-c 5 -C 20 -S 4096", f"-b {HOST} -f ip -t 8", "-p 0x2", "-P ipoib")),
       ("rdma", ""), ("rdma", f"-p 7000 -s {HOST}"))
def test_every_pairing_prints_what_stock_does(box, name, flags):
    expected = box.pair(*commands(box, name, "stock", "stock", flags))
    for side in expected:
        side.expect("^(return status|rdma_.*: end) 0$")
    for pairing in PAIRINGS:
        for side, stock in zip(box.pair(*commands(box, name, *pairing, flags)), expected):
            check_same(side.output, stock.output)


def test_connections_share_descriptors(box):
    both = commands(box, "ucmatose", flags="-c 300 -C 2")
    for side in box.pair(*(["prlimit", "--nofile=64", *command] for command in both)):
        side.expect("^data transfers complete$")


@cases(*((f"{name} {flags}", status, reason) for name, refused in (("ucmatose", 8), ("udaddy", 1))
         for flags, status, reason in ((f"-s {HOST}", refused, "nobody"),
                                       ("-s 192.0.2.9", 143, "192.0.2.9"),
                                       ("-b 192.0.2.9", 255, "192.0.2.9"))),
       ("rdma_client", 255, "nobody"), ("rdma_client -s 192.0.2.9", 255, "192.0.2.9"),
       ("rdma_server -s 192.0.2.9", 255, "192.0.2.9"), ("rdma_client -p what", 248, "what"),
       (f"udaddy -S 4097 -s {HOST}", 234, ""))
def test_fails_as_the_stock_tool_does(box, line, status, reason):
    name, *words = line.split()
    ours, stock = (box.run(apart(tool(box, maker, name, *words))).expect(status=status)
                   for maker in ("ours", "stock"))
    check(ours.output.startswith(stock.output), f"{ours}\n{stock}")
    added = ours.output.removeprefix(stock.output)
    check(reason in added and (not reason or f"{name}: " in added), str(ours))


@cases("ucmatose", "udaddy")
def test_name_is_no_ip_address(box, name):
    """In the words of rdma-core 65; the distribution's are older."""
    box.run(tool(box, "ours", name, "-f", "ip", "-s", "localhost")).expect(
        "^rdma_getaddrinfo error: Name or service not known$", f"^{name}: .*localhost",
        "^return status -2$", status=254)


@cases(("ucmatose", 1), ("udaddy", 1), ("mckey -m 239.0.0.1", 1), ("rdma_server", 255),
       ("rdma_client", 255), ("ibv_asyncwatch", 1))
def test_no_device(box, line, status):
    box.run(tool(box, "ours", *line.split()), {"VERBENA_DEVICES": "none"}).expect(
        "verbena run", status=status)


@cases(("ucmatose", "-P ib"), ("ucmatose", "-b GID"), ("udaddy", "-b GID"))
def test_addresses_by_gid(box, name, flags):
    gid = re.search(r"fec0:[0-9a-f:]+", box.run(tool(box, "ours", "ibv_devinfo", "-v")).output)[0]
    words = ["-f", "gid", *flags.replace("GID", gid).split()]
    for server, client in PAIRINGS:
        for side in box.pair(tool(box, server, name, *words),
                             tool(box, client, name, *words, "-s", gid)):
            side.expect("^data transfers complete$")


def test_mckey_reaches_every_receiver(box):
    """A sender sleeps for 3 s, so all the groups run at once."""
    runs = []

    def start(maker, flags, gid):
        process = box.start(["stdbuf", "-oL", *tool(box, maker, "mckey", *flags.split())],
                            {"ASAN_OPTIONS": "verify_asan_link_order=0"})
        runs.append((process, gid))
        return process

    for sender, receivers, flags, extra, gid in (
            ("ours", "ours stock", "-m 239.0.0.1", "-l", "ff12:4001:ffff::f00:1"),
            # The distribution's sender leaves without waiting, here with more than a ring holds.
            ("stock", "ours ours", "-m 239.0.0.2 -p 0x2 -C 300 -S 4096", "",
             "ff12:401b:ffff::f00:2"),
            ("stock", "ours", "-m ff0e::3 -b ::1", "-o", "ff12:6001:ffff::3"),
            ("ours", "ours", f"-M ff15:a01b::4 -b {HOST}", "-o", "ff15:a01b::4")):
        for maker in receivers.split():
            start(maker, flags, gid).wait_for_output("^mckey: joined ")
        start(sender, f"-s {flags} {extra}", gid)
    for process, gid in runs:
        process.wait().expect(f"^mckey: joined dgid: {gid} mlid 0x[c-f]... sl 0$",
                              "^data transfers complete$", "^return status 0$")


@cases(("ucmatose", "server", "left after 0 of 10 messages"),
       ("ucmatose", "client", "left after 0 of 10 messages"),
       ("udaddy", "server", "nothing came for 5 s after 0 of 10 messages"),
       ("rdma", "server", "left before it sent its message"),
       ("rdma", "client", "left before it sent its message"))
def test_survives_the_death_of_the(box, name, victim, complaint):
    both = list(commands(box, name))
    dying = ("server", "client").index(victim)
    both[dying] = preloaded(box, "meddler", both[dying], MEDDLE="vanish")
    sides = box.pair(*both, check_status=False)
    sides[dying].expect(status=-signal.SIGKILL)
    # A survivor that still has sends under way may hear of it from the device first.
    sides[1 - dying].expect(f"{complaint}|retry counter exceeded", status=255)


def test_short_receive_is_explained(box):
    server, client = commands(box, "ucmatose")
    served, called = box.pair(server, [*client, "-S", 50], check_status=False)
    called.expect(r"^a message failed: local length error\nucmatose: .*\b50\b", status=255)
    served.expect(status=255)


def test_one_connection_too_many_is_rejected(box):
    server, client = commands(box, "ucmatose")
    listener = box.start(server)
    # 8 means that it is not listening yet.
    wait_until(lambda: box.run([*client, "-c", 2]).status == 28, "a rejection")
    served = listener.wait()
    served.expect("^cmatose: failing connection request$", status=None)
    check(served.status > 0, str(served))
