"""ibv_rc_pingpong, against itself and the distribution's."""

import re
import signal
import socket

import harness
from harness import check
from support import PAIRINGS, cases, check_same, preloaded, shape, tool

NAME = "ibv_rc_pingpong"
ADDRESS = b"0001:000abc:123456:" + b"0" * 32 + b"\0"


def commands(box, server, client, flags, host="127.0.0.1"):
    """The server's command, the client's, and their port. Later flags override -n."""
    port = harness.free_port()
    words = ["-p", port, "-n", 20, *flags.split()]
    return tool(box, server, NAME, *words), tool(box, client, NAME, *words, host), port


def play(box, server, client, flags, host="127.0.0.1", env=None):
    *both, port = commands(box, server, client, flags, host)
    return box.pair(*both, tcp_port=port, env=env)


@cases(*((*pairing, flags) for pairing in PAIRINGS for flags in (
    "-s 4096", "-s 1 -c", "-s 1100000 -c -n 3", "-s 64 -e -n 2000", "-s 64 -g 0",
    "-s 64 -r 2 -m 4096 -l 3 -d soft0 -i 1 -n 1")))
def test_round_trips(box, server, client, flags):
    size = int(flags.split()[1])
    count = int(re.findall(r"-n (\d+)", f"-n 20 {flags}")[-1])
    sides = play(box, server, client, flags)
    for side, other in (sides, sides[::-1]):
        local = re.search(r"local address:  (LID \S+ QPN \S+ PSN \S+)", other.output)[1]
        side.expect(f"remote address: {local}", f"^{2 * size * count} bytes in",
                    f"^{count} iters in")
        check("invalid data" not in side.output, str(side))


@cases(*PAIRINGS)
def test_ring_only(box, server, client):
    served, _ = play(box, server, client, "-s 300000 -c", env={"VERBENA_COPY": "ring"})
    check("invalid data" not in served.output, str(served))


def test_empty_messages(box):
    """The stock tool cannot take part: it registers an empty region, which devices refuse."""
    for side in play(box, "ours", "ours", "-s 0"):
        side.expect("^0 bytes in", "^20 iters in")


def test_one_receive_is_enough(box):
    for side in play(box, "ours", "ours", "-r 1 -e -n 500"):
        side.expect("^500 iters in")


def test_output_is_the_stock_tools(box):
    for ours, stock in zip(play(box, "ours", "ours", ""), play(box, "stock", "stock", "")):
        check_same(shape(ours.output), shape(stock.output))


def test_rates_agree(box):
    _, client = play(box, "ours", "ours", "-s 65536 -e")
    megabits, microseconds = map(float, re.findall(r"= ([\d.]+)", client.output))
    check(abs(megabits * microseconds / (2 * 65536 * 8) - 1) < 0.01, str(client))


def test_shows_the_gid(box):
    report = box.run(tool(box, "ours", "ibv_devinfo", "-v")).output
    gid = socket.inet_pton(socket.AF_INET6, re.search(r"GID\[  0\]:\s+(\S+)", report)[1])
    text = socket.inet_ntop(socket.AF_INET6, gid)
    for side in play(box, "ours", "ours", "-g 0"):
        side.expect(f"local address: .* GID {text}$", f"remote address: .* GID {text}$")


@cases("localhost", "::1")
def test_reaches(box, host):
    if ":" in host and not socket.has_dualstack_ipv6():
        raise harness.Skip("this kernel has no IPv6")
    for side in play(box, "ours", "ours", "", host):
        side.expect("^20 iters in")


@cases("ours", "stock")
def test_check_finds_unmarked_pages(box, client):
    server, caller, port = commands(box, "ours", client, "-s 70000")
    served, _ = box.pair([*server, "-c"], caller, tcp_port=port, check_status=False)
    served.expect("^invalid data in page 0$", "^invalid data in page 1$", status=1)


def test_short_receive_is_explained(box):
    server, client, port = commands(box, "ours", "ours", "")
    served, called = box.pair([*server, "-s", 100], client, tcp_port=port, check_status=False)
    served.expect(rf"^Failed status local length error \(1\) for wr_id 1\n{NAME}: .*\b100\b",
                  status=1)
    called.expect(rf"^Failed status .* for wr_id \d\n{NAME}: \S", status=1)


@cases(*((victim, flags) for victim in ("server", "client") for flags in ("", "-e")))
def test_survives_the_death_of_the(box, victim, flags):
    *both, port = commands(box, "ours", "ours", f"-n 4000000000 {flags}")
    server, client = box.start_pair(*both, tcp_port=port,
                                    connected=lambda client: "remote" in client.output())
    dying, surviving = (server, client) if victim == "server" else (client, server)
    # Only traffic can take this much processor time.
    start = server.cpu_seconds()
    server.wait_until(lambda: server.cpu_seconds() > start + 0.05, "traffic")
    dying.signal(signal.SIGKILL)
    surviving.wait().expect(rf"^Failed status .*\n{NAME}: \S", status=1)


@cases(("-o", "on-demand paging"), ("-O", "on-demand paging"), ("-t", "completion timestamps"),
       ("-j", "device memory"), ("-N", "the ibv_wr_. calls"), ("-U", "parent domains"))
def test_the_device_lacks(box, flag, feature):
    result = box.run(preloaded(box, "bare_device", tool(box, "ours", NAME, flag)))
    result.expect(f"^{NAME}: {flag} needs {feature}, which soft0 lacks$", status=1)
    if flag != "-U":  # newer than the distribution's tool
        stock = box.run(preloaded(box, "bare_device", tool(box, "stock", NAME, flag)))
        stock.expect(status=1)
        check_same(result.output.splitlines()[0], stock.output.splitlines()[0])


@cases(("-t", "^Average receive completion clock cycles = [1-9]"),
       *((flag, "^20 iters in") for flag in ("-U", "-o", "-O", "-o -P", "-j", "-N")))
def test_on_soft0_itself(box, flag, line):
    for side in play(box, "ours", "ours", f"-c {flag}"):
        side.expect(line)


def play_with_features(box, flags, maker="ours"):
    server, client, port = commands(box, maker, maker, flags)
    return box.pair(preloaded(box, "fake_features", server),
                    preloaded(box, "fake_features", client), tcp_port=port)


@cases(("-o", "paging"), ("-O", "implicit paging"), ("-o -P", "prefetch"),
       ("-j -s 9000", "device memory"), ("-j -s 1", "device memory"), ("-N -s 9000", "ibv_wr"),
       ("-N -s 1", "ibv_wr"), ("-U", "unprotected memory"))
def test_uses_where_offered(box, flags, feature):
    for side in play_with_features(box, f"-c {flags}"):
        side.expect(f"^used {feature}$", "^20 iters in")


@cases("ours", "stock")
def test_timestamps(box, maker):
    for side in play_with_features(box, "-t", maker):
        side.expect("^Max receive completion clock cycles = 190\n"
                    "Min receive completion clock cycles = 10\n"
                    "Average receive completion clock cycles = 100.000000$")


@cases(("-d mlx5_0", "^IB device mlx5_0 not found\n.*the devices are: soft0"),
       ("-i 2", "^Couldn't get port info\n.*ibv_query_port.*2"),
       ("-g 9", "^can't read sgid of index 9\n.*ibv_query_gid.*9"),
       ("-r 100000000", r"-r 100000000 is more than the \d+ requests"),
       ("-j -s 65537", "^Device memory is insufficient\n.*65536 bytes"))
def test_beyond_the_device(box, flags, complaint):
    command = preloaded(box, "fake_features", tool(box, "ours", NAME, *flags.split()))
    box.run(command).expect(complaint, status=1)


@cases(("ethernet", "is Ethernet, so -g must choose a GID"),
       ("unmanaged", "^Couldn't get local LID\n.*subnet manager"),
       ("narrow", "-s 4096 is more than the 1024 bytes"))
def test_port_is(box, kind, complaint):
    command = preloaded(box, "fake_features", tool(box, "ours", NAME), FAKE_PORT=kind)
    box.run(command).expect(complaint, status=1)


def test_no_server_and_port_in_use(box):
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        box.run(tool(box, "ours", NAME, "-p", port, "127.0.0.1")).expect(
            f"^Couldn't connect to 127.0.0.1:{port}$", "start the server first", status=1)
        box.run(tool(box, "ours", NAME, "-p", port)).expect(
            f"^Couldn't listen to port {port}$", "already in use", status=1)


@cases((b"", "left before it sent its address"),
       (ADDRESS[:30], "left before it sent its address"),
       (b"x" * 52, "not a pingpong address"),
       (ADDRESS[:-1] + b"0", "not a pingpong address"),
       (ADDRESS, "left before it sent 'done'"),
       (ADDRESS + b"dine\0", "in place of 'done'"))
def test_client_sends(box, message, complaint):
    command, _, port = commands(box, "ours", "ours", "")
    server = box.start(command)
    server.wait_until(lambda: harness.tcp_listening(port), "a listener")
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in message:
            client.send(bytes([byte]))
        client.shutdown(socket.SHUT_WR)
        server.wait().expect(complaint, status=1)
