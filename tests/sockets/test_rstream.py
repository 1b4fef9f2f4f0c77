"""Our rstream on soft0: with itself, with the distribution's, and with a peer that is wrong."""

import re

import harness
import stream_tools
from harness import check
from soft_counters import counted
from stream_tools import FIGURES, scripted, tool

LOOPBACK = "127.0.0.1"
PATTERN = bytes(range(256)) * 4


def pair(box, server, client, options, total, address=LOOPBACK):
    return stream_tools.stream(box, tool(box, server, "rstream"), tool(box, client, "rstream"),
                               address, options, total)


def carries(box, server, client, options):
    with counted(box, write_bytes=2 * 70001 * 20 * 3):
        pair(box, server, client, f"-S 70001 -C 20 -I 3 -T verify {options}", "8m")


def writes_stay_large(box):
    """The first message stops short of the send buffer's end by less than goes inline."""
    with counted(box, write_bytes=2 * 16368 * 4) as growth:
        pair(box, "ours", "ours", "-T b -T v -B 16384 -S 16368 -C 4", "127k")
    check(growth["write_operations"] < 200, f"8 messages took too many writes: {growth}")


def without_times(output):
    return re.sub(r"(?m)[ \d.]{8}s[ \d.]{21}$", " TIMES", output)


def prints_as_stock(box, options, total):
    stock, ours = pair(box, "stock", "ours", f"-T b {options}", total)
    check(without_times(stock.output) == without_times(ours.output), f"{stock}\n{ours}")


def figures_agree(box):
    _, client = pair(box, "ours", "ours", "-T b -S 100000 -C 10 -I 50", "95m")
    seconds, rate, each = map(float, re.findall(r"\d+\.\d\d", client.output))
    check(abs(each * 1000 / 1e6 - seconds) <= 0.006, f"time and usec/xfer disagree\n{client}")
    check(abs(800 / each - rate) <= 0.006 + rate / 100, f"Gb/sec and usec/xfer disagree\n{client}")


def over_tcp(box, server, client, options):
    with counted(box) as growth:
        pair(box, server, client, f"-S 5000 -C 3 -I 4 -T v -T b {options}", "117k")
    check(not growth["requests_bytes"], f"soft0 carried some of it: {growth}")


def addresses(box, own, server, options):
    command = tool(box, "ours", "rstream")
    stream_tools.stream(box, [*command, "-b", own], command, server, f"-T b -C 1 {options}", "1.9k")


def by_gid(box):
    listing = box.run([box.bin / "ibv_devinfo", "-v"]).expect().output
    gid = re.search(r"GID\[ *0\]:\s+([\w:]+)", listing)[1]
    addresses(box, gid, gid, "-f gid")


def series(box, server, client, options, rows):
    words = ["-p", harness.free_port(), "-T", "b", *options.split()]
    sides = box.pair([*tool(box, server, "rstream"), *words],
                     [*tool(box, client, "rstream"), *words, "-s", LOOPBACK], timeout=900)
    first, second = (without_times(side.output) for side in sides)
    check(first == second and len(first.splitlines()) == 1 + rows, f"{first}\n{second}")


def verifies(box, wrong):
    """The peer is right but for one byte: of the greeting, or of either message."""
    port, data = harness.free_port(), bytearray(PATTERN[:616])
    if wrong is not None:
        data[wrong] ^= 4
    server = box.start([box.bin / "rstream", "-p", port, "-Tb", "-Tv", "-S", 300, "-C", 2])
    server.wait_for_output("^name ")
    peer = scripted(box, "connect", port, bytes(data[:16]), 16, bytes(data[16:]), 600)
    if wrong is None:
        server.wait().expect(f"^custom .*{FIGURES}")
        peer.wait().expect(f"^got {PATTERN[:16].hex()}.\ngot {PATTERN[16:616].hex()}.$")
        return
    result = server.wait().expect(f"^data verification failed byte {wrong}$",
                                  f"arrived as {data[wrong]:#04x}, not {PATTERN[wrong]:#04x}",
                                  status=255)
    check("custom" not in result.output, f"it gave a result\n{result}")


def peer_leaves(box, mode, killed):
    port = harness.free_port()
    server = box.start([box.bin / "rstream", "-p", port, "-T", mode])
    server.wait_for_output("^name ")
    peer = scripted(box, "connect", port, bytes(16), 16, bytes(10), *["wait"] * killed)
    if killed:
        peer.wait_for_output("^got ")
        peer.kill()
    server.wait().expect("left after sending (16|26) bytes|^rrecv: Connection reset" if killed
                         else "left after sending 26 bytes", status=255)


def refuses(box, line, status, complaint, env=None):
    box.run([box.bin / "rstream", *line.split()], env).expect(complaint, status=status)


def offers_stock_options(box):
    stock = set(re.findall(r"\[(-\w) ", box.run(["/usr/bin/rstream", "-?"]).output))
    ours = set(re.findall(r"(?m)^  (-\w) ", box.run([box.bin / "rstream", "-h"]).expect().output))
    check(len(stock) > 8 and stock <= ours, f"stock has {stock}, and we have {ours}")


def register(suite):
    for options in ("-T blocking", "-T NonBlocking", "-T async", "-T a -T b -B 4096 -i 0"):
        suite.add(options, carries, "ours", "ours", options)
    for server, client in (("ours", "stock"), ("stock", "ours")):
        suite.add(f"{server} serving {client}", carries, server, client, "-T b")
        suite.add(f"{server} serving {client} over TCP", over_tcp, server, client, "-T s")
    suite.add("-T fork", over_tcp, "ours", "ours", "-T f")
    for options, total in (("-C 5", "9.7k"), ("-S 1536 -I 1", "2.9m"), ("-S 70000 -C 3", "410k"),
                           ("-S all -I 2 -C 1", "3.9k")):
        suite.add(f"prints as stock does, {options}", prints_as_stock, options, total)
    for own, server, options in (("::", "::1", "-f ipv6"), (LOOPBACK, "localhost", "-k 5"),
                                 (LOOPBACK, LOOPBACK, f"-T r -f ip -b {LOOPBACK}")):
        suite.add(f"to {server} {options}", addresses, own, server, options)
    for wrong in (None, 0, 16, 315, 615):
        suite.add(f"verifies, with byte {wrong} wrong", verifies, wrong)
    for mode in ("blocking", "nonblocking", "async"):
        suite.add(f"the peer leaves, {mode}", peer_leaves, mode, False)
        suite.add(f"the peer is killed, {mode}", peer_leaves, mode, True)
    for line, status, complaint in (
            ("-T x", 1, "-T takes sockets, async, .* or verify, not 'x'"),
            ("-S 4k", 1, "-S takes a number from 1 to 2147483647, not '4k'"),
            ("-C 0", 1, "-C takes a number from 1"),
            ("-f mac", 1, "-f takes name, ip, ipv6 or gid"),
            ("-f gid -T s", 1, "TCP cannot reach a GID"),
            ("localhost", 1, "unexpected argument 'localhost'; -s gives"),
            ("-f ip -s localhost", 255, "cannot use the address 'localhost'"),
            (f"-s {LOOPBACK} -p 9", 255, "^rconnect: Connection refused$"),
            (f"-s {LOOPBACK} -p 9 -T b", 255, "^rconnect: Connection refused$")):
        suite.add(f"refuses {line}", refuses, line, status, complaint)
    for test in (by_gid, figures_agree, offers_stock_options, writes_stay_large):
        suite.test(test)
    if suite.whole:
        suite.add("the series, to stock", series, "stock", "ours", "-T v", 8)
        suite.add("the series, forking", series, "ours", "stock", "-T v -T f", 8)
        suite.add("the series of all sizes", series, "ours", "stock", "-S all", 66)
