"""The distribution's rstream, riostream and udpong, unchanged, on our libraries and soft0."""

import contextlib
import sys

import harness
import stream_tools
from soft_counters import counted

sys.path.append(str(harness.SOURCE / "tests/stock"))
import tools
from tools import LOOPBACK

MODES = {"blocking": "-T b", "non-blocking": "-T n", "async": "-T a", "sleeping": "-T a -T b"}


@contextlib.contextmanager
def on_soft0(box, **least):
    with counted(box, **least) as growth:
        yield
    harness.check(not growth["errors"], f"soft0 counted errors: {growth}")
    tools.check_libraries(box, 2)


def stream(box, program, options, size, count, iterations, total):
    command = tools.stock(box, program)
    with on_soft0(box, write_bytes=2 * size * count * iterations):
        stream_tools.stream(box, command, command, LOOPBACK,
                            f"{options} -S {size} -C {count} -I {iterations}", total)


def series(box):
    command = tools.stock(box, "rstream", "-p", harness.free_port(), "-T", "b")
    with on_soft0(box, write_bytes=800 << 20):
        for side in box.pair(command, [*command, "-s", LOOPBACK], timeout=600):
            side.expect(*(f"^{size}_{kind} " for size in ("64", "4k", "64k", "1m")
                          for kind in ("lat", "bw")))


def udpong(box, options):
    command = tools.stock(box, "udpong")
    # The first few may go over UDP, while the sides learn each other's QP.
    with on_soft0(box, send_bytes=100 * 500):
        stream_tools.udpong(box, command, command, LOOPBACK, f"-S 500 {options}", 200)


def register(suite):
    for mode, options in MODES.items():
        # Several laps of the buffers, at a size that divides none of them.
        suite.add(f"rstream, {mode}", stream, "rstream", f"{options} -T v", 70001, 20, 3, "8m")
        suite.add(f"riostream, {mode}", stream, "riostream", f"{options} -T v", 70001, 1, 10,
                  "1.3m")
        suite.add(f"udpong, {mode}", udpong, options)
    suite.add("rstream, more messages than credits count to", stream, "rstream", "-T b -T v", 1,
              70000, 1, "136k")
    suite.add("rstream, small buffers", stream, "rstream", "-T b -T v -B 4096", 9000, 5, 5, "439k")
    suite.add("rstream, by rdma_cm's addresses", stream, "rstream", "-T b -T r -k 5", 64, 1, 50,
              "6.2k")
    suite.add("riostream, in bursts", stream, "riostream", "-T b", 4096, 100, 3, "2.3m")
    if suite.whole:
        suite.add("rstream, its own series", series)
        # It answers in the byte that it polls, so a write must store its last word only once.
        suite.add("riostream, round trips that end on a whole word", stream, "riostream", "-T b",
                  64, 1, 3000, "375k")
