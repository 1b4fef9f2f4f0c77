"""Our rsockets and their tools, facing rdma-core's over rxe and siw.

The filter "whole_rsockets" runs the other modes, more on siw, and our library at both ends.
"""

import sys

import machine
from machine import DEVICES, RXE, suite

sys.path.append(str(machine.HERE.parent / "sockets"))
import stream_tools

WHOLE = "whole_rsockets"
FACING = (("ours", "stock"), ("stock", "ours"))
OUR_TOOLS = ("rstream", "rcopy")


def tool(box, maker, name):
    """Where we have no such tool, the distribution's runs on our libraries."""
    if maker == "ours" and name in OUR_TOOLS:
        return machine.ours(box, box.bin / name)
    needs_route = maker == "stock" and name == "udpong"
    mended = [f"LD_PRELOAD={box.tests}/own_route.so"] if needs_route else []
    side = machine.ours if maker == "ours" else machine.stock
    return side(box, *mended, "stdbuf", "-oL", f"/usr/bin/{name}")


def facing(box, device, makers, name, run, *arguments):
    run(box, *(tool(box, maker, name) for maker in makers), device.address, *arguments)
    machine.check_libraries(box, makers.count("ours"), makers.count("stock"), device.kind)


def add(device, makers, name, label, run, *arguments, whole=False):
    title = f"{name} {label}".strip() + f" on {device.kind}, {makers[0]} serving {makers[1]}"
    if not whole or WHOLE in suite.filter:
        suite.add(f"{WHOLE} {title}" if whole else title, facing, device, makers, name, run,
                  *arguments)


def add_stream(device, makers, name, options, total, whole=False):
    add(device, makers, name, options, stream_tools.stream, options, total, whole=whole)


for makers in FACING:
    for device in DEVICES:
        # Several laps of the buffers, and of the credits.
        add_stream(device, makers, "rstream", "-T b -T v -B 16384 -S 301 -C 450", "264k")
    add_stream(RXE, makers, "riostream", "-T b -T v -S 5001 -C 1 -I 5", "48k")
    add(RXE, makers, "udpong", "", stream_tools.udpong, "-T b -S 900", 100)
    add(RXE, makers, "rcopy", "", stream_tools.rcopy, [300001])

for makers in (*FACING, ("ours", "ours")):
    for device in DEVICES:
        for mode in ("-T b", "-T n", "-T a", "-T a -T b"):
            add_stream(device, makers, "rstream", f"{mode} -T v -S 700001 -C 2 -I 2", "5.3m", True)
        add_stream(device, makers, "rstream", "-T b -T v -k 1 -S 64 -C 1 -I 500", "62k", True)
        add_stream(device, makers, "riostream", "-T n -T v -S 70001 -C 1 -I 5", "683k", True)
        add(device, makers, "rcopy", "of several files", stream_tools.rcopy, [3000001, 1],
            whole=True)
    # Credits are counted in 16 bits.
    add_stream(RXE, makers, "rstream", "-T b -T v -S 1 -C 70000", "136k", True)
