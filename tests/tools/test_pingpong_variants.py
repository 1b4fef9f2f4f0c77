"""The UC, UD, SRQ and XRC pingpongs. test_pingpong.py covers what they share with RC's."""

import re
import signal

import harness
from harness import check
from support import PAIRINGS, cases, check_same, preloaded, shape, tool, without_reasons


def command(box, maker, kind, port, flags, host=None):
    words = tool(box, maker, f"ibv_{kind}_pingpong", "-p", port, *flags.split(),
                 *([host] if host else []))
    return preloaded(box, "own_xrc_files", words) if kind == "xsrq" else words


def play(box, kind, server, client, flags, client_flags="", **options):
    port = harness.free_port()
    return box.pair(command(box, server, kind, port, flags),
                    command(box, client, kind, port, f"{flags} {client_flags}", "127.0.0.1"),
                    tcp_port=port, **options)


def without_file_warning(output):
    """The stock XRC tool warns if another user's run has left its file in /tmp."""
    return re.sub(r"^Couldn't create the file for the XRC Domain.*\n", "", output)


def addresses(result, which):
    return re.findall(rf"^ +{which}(?: address)?: +(LID .*)[,:] GID", result.output, re.M)


def check_met(one, other, count=1):
    for side, peer in ((one, other), (other, one)):
        check(len(addresses(side, "local")) == count, str(side))
        check(addresses(side, "local") == addresses(peer, "remote"), f"{side}\n{peer}")


@cases(*((kind, *pairing, size, count, flags) for pairing in PAIRINGS
         for kind, size, count, flags in (
             ("uc", 1, 50, "-c"), ("uc", 70000, 5, "-c -g 0 -m 4096"), ("uc", 64, 1200, "-e"),
             ("ud", 1, 50, "-c"), ("ud", 4096, 50, "-c -g 0 -l 2"), ("ud", 64, 1200, "-e"),
             ("srq", 70000, 50, "-c"), ("srq", 64, 1200, "-e -q 255"), ("srq", 64, 2, "-q 3"),
             ("srq", 1, 50, "-q 1 -g 0"))))
def test_round_trips(box, kind, server, client, size, count, flags):
    sides = play(box, kind, server, client, f"-s {size} -n {count} {flags}")
    check_met(*sides, int(re.findall(r"-q (\d+)", f"-q 16 {flags}")[-1]) if kind == "srq" else 1)
    for side in sides:
        side.expect(f"^{2 * size * count} bytes in", f"^{count} iters in")
        check("invalid data" not in side.output, str(side))


@cases("uc", "ud", "srq", "xsrq")
def test_output_is_the_stock_tools(box, kind):
    runs = [play(box, kind, maker, maker, "-e") for maker in ("ours", "stock")]
    for ours, stock in zip(*runs):
        check_same(shape(ours.output), shape(stock.output))


@cases("uc", "ud", "srq")
def test_empty_messages(box, kind):
    for side in play(box, kind, "ours", "ours", "-s 0 -n 20"):
        side.expect("^0 bytes in", "^20 iters in")


def test_check_finds_an_unmarked_datagram(box):
    port = harness.free_port()
    served, _ = box.pair(command(box, "ours", "ud", port, "-n 5 -c"),
                         command(box, "stock", "ud", port, "-n 5", "127.0.0.1"),
                         tcp_port=port, check_status=False)
    served.expect("^invalid data in page 0$", status=1)


def test_sides_differ_in_qps(box):
    served, called = play(box, "srq", "ours", "ours", "-q 4", "-q 3", check_status=False)
    served.expect("the other side has 3 QPs, and this one 4", status=1)
    called.expect("the other side left", status=1)


def test_srq_with_paging(box):
    port = harness.free_port()
    both = (preloaded(box, "fake_features", command(box, "ours", "srq", port, "-o -n 20", host))
            for host in (None, "127.0.0.1"))
    for side in box.pair(*both, tcp_port=port):
        side.expect("^used paging$", "^20 iters in")


@cases(("ud", "-s 4097", "-s 4097 does not fit in a datagram on soft0"),
       ("srq", "-o", "-o needs on-demand paging, which soft0 lacks"),
       ("xsrq", "-o", "-o needs on-demand paging, which soft0 lacks"),
       ("xsrq", "", "this tool needs XRC, which soft0 lacks"))
def test_refuses_as_the_stock_tool_does(box, kind, flags, reason):
    name = f"ibv_{kind}_pingpong"
    ours, stock = (box.run(preloaded(box, "bare_device", tool(box, maker, name, *flags.split())))
                   .expect(status=1) for maker in ("ours", "stock"))
    ours.expect(f"^{name}: {reason}$", status=1)
    check_same(without_reasons(ours.output, name), without_file_warning(stock.output))


@cases(("ud", ""), ("uc", "-e"))
def test_gives_up_on_a_silent_peer(box, kind, flags):
    served, called = play(box, kind, "ours", "ours", f"-n 30 {flags}", "-n 10", check_status=False)
    called.expect("^10 iters in")
    served.expect("nothing came for 5 s after 10 of 30 messages", status=1)


@cases(*((*pairing, flags) for pairing in PAIRINGS
         for flags in ("", "-e -n 700 -s 1 -g 0", "-o -s 70000")))
def test_xrc(box, server, client, flags):
    sides = play(box, "xsrq", server, client, flags)
    check_met(*sides)
    for side in sides:
        side.expect("^success$")


def start_xrc(box, server, clients, flags, expected):
    port = harness.free_port()
    sides = [box.start(command(box, server, "xsrq", port, f"{flags} -c {expected}"))]
    sides[0].wait_until(lambda: harness.tcp_listening(port), "a listener")
    return sides + [box.start(command(box, maker, "xsrq", port, flags, "127.0.0.1"))
                    for maker in clients]


@cases("ours", "stock")
def test_xrc_with_three_clients(box, server):
    """The stock server reaches each client through the QPs of all, so they must share a domain."""
    served, *called = (side.wait().expect("^success$") for side in
                       start_xrc(box, server, ("ours", "stock", "ours"), "-e -n 20", 3))
    check(sorted(addresses(served, "remote")) ==
          sorted(addresses(side, "local")[0] for side in called), str(served))


def test_xrc_client_sees_a_waiting_server_die(box):
    server, client = start_xrc(box, "ours", ["ours"], "-e", 2)
    client.wait_for_output("remote:")
    server.signal(signal.SIGKILL)
    client.wait().expect("the other side left|^Work completion error", status=1)
