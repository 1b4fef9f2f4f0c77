"""scenarios.py tcp|rdma ADDRESS [NAME...]: prints what each scenario observes, a line each.

The lines must be the same on plain TCP and under the preload. With `rdma`, a connection is used
only once it has left TCP, so that no scenario passes by staying there.
"""

import array
import asyncio
import ctypes
import errno
import fcntl
import hashlib
import os
import random
import re
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

RDMA, ADDRESS = sys.argv[1] == "rdma", sys.argv[2]
FAMILY = socket.AF_INET6 if ":" in ADDRESS else socket.AF_INET
OWN_ADDRESS = (ADDRESS, 0) if "iwarp" in os.environ.get("VERBENA_DEVICES", "") else None
ALL = select.POLLIN | select.POLLOUT | select.POLLRDHUP
PATIENCE = 20
DATA = random.Random(1).randbytes(3 << 20)
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def tcp_bytes(sock):
    """tcpi_bytes_received."""
    info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
    return struct.unpack_from("Q", info, 128)[0]


def on_rdma(a, b):
    before = tcp_bytes(a), tcp_bytes(b)
    for sender, receiver in (a, b), (b, a):
        sender.send(b".")
        assert receiver.recv(1) == b"."
    return before == (tcp_bytes(a), tcp_bytes(b))


def settle(a, b):
    deadline = time.monotonic() + PATIENCE
    while not on_rdma(a, b) and RDMA:
        assert time.monotonic() < deadline, "the connection stayed on TCP"
        time.sleep(0.001)
    return a, b


def listener():
    return socket.create_server((ADDRESS, 0), family=FAMILY)


def dial(address):
    """On iWARP the port must be this connection's alone, which connect() does not promise."""
    return socket.create_connection(address, source_address=OWN_ADDRESS)


def fresh_pair():
    with listener() as server:
        return dial(server.getsockname()[:2]), server.accept()[0]


def pair():
    return settle(*fresh_pair())


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def events(sock, wanted=ALL, seconds=0):
    poll = select.poll()
    poll.register(sock, wanted)
    return sum(found for _, found in poll.poll(seconds * 1000))


def await_event(sock, wanted):
    assert events(sock, wanted, PATIENCE), f"no event {wanted:#x}"


def waiting(sock):
    return struct.unpack("i", fcntl.ioctl(sock, termios.FIONREAD, b"    "))[0]


def await_bytes(sock, count):
    deadline = time.monotonic() + PATIENCE
    while waiting(sock) < count:
        assert time.monotonic() < deadline, f"{waiting(sock)} of {count} bytes came"
        time.sleep(0.001)


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(50000), b""))


def send_all(sock, data):
    sock.sendall(data)
    sock.shutdown(socket.SHUT_WR)


def digest(data):
    return len(data), hashlib.sha1(data).hexdigest()


def background(function, *arguments):
    return ThreadPoolExecutor(1).submit(function, *arguments)


def sleeps_in_socket_call(thread):
    with open(f"/proc/self/task/{thread}/wchan") as file:
        return re.search("wait_woken|sk_wait|poll", file.read())


def child(function):
    pid = os.fork()
    if not pid:
        status = 1
        try:
            function()
            status = 0
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)
    return pid


def echo(sock):
    while data := sock.recv(50000):
        sock.sendall(data)


def echoed(sock, data):
    sent = background(send_all, sock, data)
    back = read_all(sock)
    sent.result()
    return digest(back)


def settle_with_echo(sock):
    deadline = time.monotonic() + PATIENCE
    while True:
        before = tcp_bytes(sock)
        sock.send(b".")
        assert sock.recv(1) == b"."
        if not RDMA or before == tcp_bytes(sock):
            return sock
        assert time.monotonic() < deadline, "the connection stayed on TCP"
        time.sleep(0.001)


def remote_peer(then):
    """A connection to another process, which echoes until it reads `!` and then calls `then`."""
    def serve():
        sock = server.accept()[0]
        while (byte := sock.recv(1)) != b"!":
            sock.send(byte)
        then(sock)

    with listener() as server:
        pid = child(serve)
        sock = settle_with_echo(dial(server.getsockname()[:2]))
    sock.send(b"!")
    return sock, pid


def has_offered(sock):
    """From its offer on, the preload holds a copy of the socket."""
    name = os.readlink(f"/proc/self/fd/{sock.fileno()}")
    return name in (outcome(os.readlink, f"/proc/self/fd/{fd}") for fd in range(256, 340))


def end_during_the_move(end, endings):
    """Both ends are children, so that this is the first connection that either moves."""
    def serve():
        sock = server.accept()[0]
        sock.recv(1)
        sock.send(DATA[:1000])
        deadline = time.monotonic() + PATIENCE
        while RDMA and not has_offered(sock):
            assert time.monotonic() < deadline, "no offer was made"
        end()

    def call():
        sock = dial(server.getsockname()[:2])
        sock.send(b"x")
        await_event(sock, select.POLLRDHUP)
        time.sleep(0.02)
        assert sock.recv(9999) == DATA[:1000]
        assert outcome(sock.recv, 1) in endings

    with listener() as server:
        return [os.waitpid(pid, 0)[1] for pid in (child(serve), child(call))]


@scenario
def server_ends_during_the_move():
    leave = ctypes.CDLL(None).exit
    return [(end_during_the_move(lambda: leave(0), [b""]),
             end_during_the_move(lambda: os.kill(os.getpid(), signal.SIGKILL), [b"", "ECONNRESET"]))
            for _ in range(4)]


@scenario
def both_ways_at_once():
    a, b = pair()
    jobs = [background(send_all, a, DATA), background(send_all, b, DATA[::-1]),
            background(read_all, a), background(read_all, b)]
    return [digest(job.result() or b"") for job in jobs]


@scenario
def moves_in_mid_stream():
    a, b = fresh_pair()
    a.sendall(b"first")
    b.sendall(b"x")
    assert a.recv(1) == b"x"
    sent = b"first"
    while RDMA and tcp_bytes(b) == len(sent) and len(sent) < 9000:
        sent += b"y"
        a.send(b"y")
        await_bytes(b, len(sent))
        time.sleep(0.002)
    a.send(b"last")
    sent += b"last"
    await_bytes(b, len(sent))
    assert not RDMA or tcp_bytes(b) < len(sent)
    return b.recv(9999, socket.MSG_PEEK) == sent, b.recv(9999) == sent


@scenario
def flags_and_vectors():
    a, b = pair()
    seen = [a.sendmsg([b"ab", b"", b"cde"] + [b"f"] * 200), a.send(b"")]
    await_bytes(b, 205)
    parts = [bytearray(2), bytearray(1)]
    seen += [b.recv(3, socket.MSG_PEEK), waiting(b), os.readv(b.fileno(), parts), parts,
             b.recvfrom(1), b.recvmsg(1, 64), b.recv_into(bytearray(200), 200, socket.MSG_TRUNC),
             outcome(b.recv, 1, socket.MSG_DONTWAIT)]
    whole = background(b.recv, 6, socket.MSG_WAITALL)
    for piece in b"12", b"34", b"56":
        os.write(a.fileno(), piece)
        time.sleep(0.005)
    return seen, whole.result(), on_rdma(a, b) == RDMA


@scenario
def names_and_options():
    a, b = pair()
    a.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return (a.getsockname() == b.getpeername(), a.getpeername() == b.getsockname(),
            a.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY),
            a.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16),
            [a.getsockopt(socket.SOL_SOCKET, name)
             for name in (socket.SO_TYPE, socket.SO_ERROR, socket.SO_REUSEADDR)],
            outcome(a.connect, a.getpeername()), on_rdma(a, b) == RDMA)


@scenario
def fills_and_drains():
    a, b = pair()
    a.setblocking(False)
    seen = [outcome(a.recv, 1), events(a)]
    sent = 0
    while events(a, select.POLLOUT, 0.05):
        while (count := outcome(a.send, DATA[:65536])) != "EAGAIN":
            sent += count
    seen += [events(a), select.select([a], [a], [a], 0)]
    while sent:
        sent -= len(b.recv(1 << 20))
    await_event(a, select.POLLOUT)
    return seen, events(a), events(b)


@scenario
def timeouts():
    a, b = pair()
    for name in socket.SO_RCVTIMEO, socket.SO_SNDTIMEO:
        a.setsockopt(socket.SOL_SOCKET, name, struct.pack("ll", 0, 20000))
    start = time.monotonic()
    seen = [outcome(a.recv, 1), time.monotonic() - start > 0.015]
    while isinstance(result := outcome(a.send, DATA), int):
        pass
    return seen, result


@scenario
def half_close():
    a, b = pair()
    send_all(a, b"question")
    await_event(b, select.POLLRDHUP)
    seen = [events(b), read_all(b), b.recv(1), outcome(a.send, b"x"), events(a)]
    before = tcp_bytes(a)
    sent = background(send_all, b, DATA)
    seen += [digest(read_all(a)), sent.result(), events(a), events(b)]
    return seen, (tcp_bytes(a) - before < 100) == RDMA


@scenario
def shutdown_wakes_a_reader():
    a, b = pair()
    read = background(a.recv, 1)
    time.sleep(0.01)
    a.shutdown(socket.SHUT_RDWR)
    return read.result(PATIENCE), b.recv(1)


@scenario
def close_delivers_and_then_breaks_the_pipe():
    a, b = pair()
    a.sendall(DATA[:40000])
    a.close()
    seen = [digest(read_all(b))]
    signals = []
    signal.signal(signal.SIGPIPE, lambda *_: signals.append("SIGPIPE"))
    while (result := outcome(b.send, b"x")) == 1:
        time.sleep(0.001)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    return seen, result, signals


@scenario
def reset():
    seen = []
    for unread in False, True:
        a, b = pair()
        if unread:
            b.send(b"unread")
            await_bytes(a, 6)
        else:
            a.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        a.close()
        seen += [outcome(b.recv, 1), b.recv(1), outcome(b.send, b"x")]
    return seen


@scenario
def refused():
    holder = socket.socket(FAMILY)
    holder.bind((ADDRESS, 0))
    address = holder.getsockname()
    blocking, other = socket.socket(FAMILY), socket.socket(FAMILY)
    other.setblocking(False)
    seen = [outcome(blocking.connect, address), outcome(other.connect, address)]
    await_event(other, select.POLLOUT)
    return seen, events(other), other.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)


@scenario
def epoll_modes():
    seen = []
    for mode in 0, select.EPOLLET, select.EPOLLONESHOT:
        a, b = pair()
        with select.epoll() as epoll:
            def look(seconds=0):
                seen.append([found for _, found in epoll.poll(seconds)])

            epoll.register(b, select.EPOLLIN | mode)
            seen.append(outcome(epoll.register, b))
            look()
            for total in 1, 2:
                a.send(b"x")
                await_bytes(b, total)
                look(0.01)
                look()
            epoll.modify(b, select.EPOLLIN | select.EPOLLOUT | mode)
            look()
            look()
            b.recv(9)
            epoll.unregister(b)
            seen += [outcome(epoll.unregister, b), outcome(epoll.modify, b, select.EPOLLIN)]
            look()
            assert on_rdma(a, b) == RDMA
    return seen


@scenario
def epoll_edges_carry_a_stream():
    a, b = pair()
    sent, got = 0, b""
    with select.epoll() as epoll:
        for sock, wanted in (a, select.EPOLLOUT), (b, select.EPOLLIN):
            sock.setblocking(False)
            epoll.register(sock, wanted | select.EPOLLET)
        while len(got) < len(DATA):
            (fd, _), = epoll.poll(PATIENCE, 1)
            if fd == a.fileno():
                while sent < len(DATA) and (count := outcome(a.send, DATA[sent:])) != "EAGAIN":
                    sent += count
            else:
                while (piece := outcome(b.recv, 70000)) != "EAGAIN":
                    got += piece
    return digest(got)


@scenario
def epoll_joined_during_a_wait_and_nested():
    a, b = pair()
    with select.epoll() as inner, select.epoll() as outer:
        woken = background(inner.poll, PATIENCE)
        time.sleep(0.01)
        inner.register(b, select.EPOLLIN)
        a.send(b"x")
        seen = [woken.result() == [(b.fileno(), select.EPOLLIN)]]
        outer.register(inner, select.EPOLLIN)
        return seen, outer.poll(PATIENCE) == [(inner.fileno(), select.EPOLLIN)], b.recv(1)


@scenario
def epoll_before_connect():
    with listener() as server, select.epoll() as epoll:
        a = socket.socket(FAMILY)
        a.bind((ADDRESS, 0))
        epoll.register(a, select.EPOLLIN)
        a.connect(server.getsockname())
        a, b = settle(a, server.accept()[0])
        b.send(b"x")
        seen = [found for _, found in epoll.poll(PATIENCE)]
        a.close()
        return seen, epoll.poll(0)


@scenario
def asyncio_streams():
    async def serve(reader, writer):
        while data := await reader.read(30000):
            writer.write(data)
            await writer.drain()
        writer.close()

    async def call(port, number):
        reader, writer = await asyncio.open_connection(ADDRESS, port, local_addr=OWN_ADDRESS)
        sock = writer.get_extra_info("socket")
        while RDMA:
            before = tcp_bytes(sock)
            writer.write(b".")
            await reader.readexactly(1)
            if before == tcp_bytes(sock):
                break
            await asyncio.sleep(0.001)
        writer.write(DATA[number:500000])
        writer.write_eof()
        back = await reader.read()
        writer.close()
        return digest(back)

    async def main():
        async with await asyncio.start_server(serve, ADDRESS, 0) as server:
            port = server.sockets[0].getsockname()[1]
            calls = asyncio.gather(*(call(port, number) for number in range(4)))
            return await asyncio.wait_for(calls, PATIENCE)

    return asyncio.run(main())


@scenario
def makefile_and_sendfile():
    a, b = pair()
    with tempfile.TemporaryFile() as file:
        file.write(b"line\n" + DATA)
        file.seek(0)
        read = background(lambda stream: (stream.readline(), digest(stream.read(len(DATA)))),
                          b.makefile("rb"))
        seen = [os.sendfile(a.fileno(), file.fileno(), None, 3), os.lseek(file.fileno(), 0, 1),
                a.sendfile(file, 3), read.result()]
    return seen, on_rdma(a, b) == RDMA


def in_flight():
    """A pair with bytes unread each way, of which one end has taken a few."""
    a, b = pair()
    a.sendall(DATA[:30000])
    b.sendall(DATA[:20000])
    assert b.recv(7) == DATA[:7]
    return a, b


@scenario
def dup_with_bytes_in_flight():
    a, b = in_flight()
    copy = b.dup()
    b.close()
    send_all(a, b"more")
    send_all(copy, b"more")
    return digest(read_all(copy)), digest(read_all(a))


@scenario
def dup2_over_a_connection():
    a, b = pair()
    a.send(b"last")
    with open("/dev/zero") as zeros:
        os.dup2(zeros.fileno(), a.fileno())
    return os.read(a.fileno(), 2), read_all(b)


@scenario
def handover_under_load():
    seen = []
    for amount in 1, 300000, 1500000:
        a, b = pair()
        server = background(lambda: (echo(b), b.close()))
        sent = background(send_all, a, DATA)
        first = a.recv(amount, socket.MSG_WAITALL)
        a.dup().close()
        seen += [digest(first + read_all(a)), sent.result(), server.result()]
    return seen


@scenario
def passed_to_another_process():
    ours, theirs = socket.socketpair()
    pid = child(lambda: echo(socket.socket(fileno=socket.recv_fds(theirs, 1, 1)[1][0])))
    a, b = in_flight()
    ours.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [b.fileno()]))])
    b.close()
    return echoed(a, b"more"), os.waitpid(pid, 0)[1]


@scenario
def urgent_data():
    a, b = pair()
    a.send(b"ab")
    a.send(b"!", socket.MSG_OOB)
    await_event(b, select.POLLPRI)
    return b.recv(1, socket.MSG_OOB), b.recv(9)


@scenario
def read_then_fork():
    a, b = in_flight()
    pid = child(lambda: (a.close(), echo(b)))
    b.close()
    return echoed(a, DATA), os.waitpid(pid, 0)[1]


@scenario
def accept_then_fork():
    a, b = fresh_pair()
    a.send(b"early")
    pid = child(lambda: (a.close(), echo(b)))
    b.close()
    return echoed(a, DATA), os.waitpid(pid, 0)[1]


@scenario
def child_that_ignores_the_socket():
    a, b = in_flight()
    os.waitpid(child(lambda: None), 0)
    send_all(a, b"more")
    return digest(read_all(b)), on_rdma(*pair()) == RDMA


@scenario
def exec_after_the_sender_has_exited():
    sock, pid = remote_peer(lambda peer: peer.sendall(b"header" + DATA[:40000]))
    os.waitpid(pid, 0)
    header = sock.recv(6)
    return header, digest(subprocess.run(["cat"], stdin=sock, capture_output=True).stdout)


@scenario
def peer_becomes_cat():
    def become(peer):
        for fd in 0, 1:
            os.dup2(peer.fileno(), fd)
        os.execvp("cat", ["cat"])

    sock, pid = remote_peer(become)
    return echoed(sock, DATA), os.waitpid(pid, 0)[1]


@scenario
def prefork_and_daemonize():
    def work():
        if os.fork():
            return
        with server.accept()[0] as sock:
            echo(sock)

    with listener() as server:
        for _ in range(2):
            os.waitpid(child(work), 0)
        address = server.getsockname()[:2]
    clients = [settle_with_echo(dial(address)) for _ in range(2)]
    return [echoed(sock, DATA) for sock in clients]


@scenario
def killed_peer():
    """RDMA cannot know that nothing was lost, so it gives a reset where TCP gives the end."""
    sock, pid = remote_peer(lambda peer: (peer.sendall(DATA[:1000]), time.sleep(PATIENCE)))
    await_bytes(sock, 1000)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return digest(sock.recv(9999)), outcome(sock.recv, 1) == ("ECONNRESET" if RDMA else b"")


@scenario
def stopped_reader_gets_all_that_a_sender_left():
    """The sender exits without an answer to its handover."""
    def send(peer):
        os.kill(os.getppid(), signal.SIGSTOP)
        while open(f"/proc/{os.getppid()}/stat").read().rpartition(")")[2].split()[0] != "T":
            time.sleep(0.001)
        peer.sendall(DATA[:20000])
        os.write(told, b"x")

    def read():
        sock, _ = remote_peer(send)
        os.close(told)
        assert read_all(sock) == DATA[:20000]

    hear, told = os.pipe()
    with select.epoll() as ended:
        reader = child(read)
        os.close(told)
        os.read(hear, 1)
        sender = int(open(f"/proc/{reader}/task/{reader}/children").read())
        ended.register(os.pidfd_open(sender), select.EPOLLIN)
        assert ended.poll(PATIENCE)
    os.kill(reader, signal.SIGCONT)
    return os.waitpid(reader, 0)[1]


@scenario
def signal_interrupts_a_wait():
    """The timer repeats, since a signal that comes just before the call interrupts nothing."""
    libc = ctypes.CDLL(None, use_errno=True)
    a, b = pair()
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    readable = (ctypes.c_ulong * 16)()
    word, bit = divmod(a.fileno(), 8 * ctypes.sizeof(ctypes.c_ulong))
    readable[word] = 1 << bit
    seen = [libc.recv(a.fileno(), ctypes.create_string_buffer(1), 1, 0), ctypes.set_errno(0),
            libc.select(a.fileno() + 1, readable, None, None, None), ctypes.get_errno()]
    signal.setitimer(signal.ITIMER_REAL, 0)
    return seen, on_rdma(a, b) == RDMA


@scenario
def leaves_no_descriptor():
    def count():
        return len(os.listdir("/proc/self/fd"))

    def use():
        for sock in pair():
            sock.close()

    use()
    limit = count() + 3
    for _ in range(10):
        use()
    deadline = time.monotonic() + PATIENCE
    while count() > limit and time.monotonic() < deadline:
        time.sleep(0.005)
    return count() <= limit


@scenario
def low_descriptors_are_the_programs():
    sock, pid = remote_peer(echo)
    names = [outcome(os.readlink, f"/proc/self/fd/{fd}") for fd in range(3, 256)]
    assert not [name for name in names if "anon_inode" in name or "memfd" in name], names
    return echoed(sock, b"x"), os.waitpid(pid, 0)[1]


@scenario
def many_short_connections():
    """They end, and half of them fork, at every stage of the move."""
    def serve():
        for number in range(30):
            with server.accept()[0] as sock:
                for _ in range(number):
                    sock.sendall(sock.recv(1))
                if number % 2:
                    os.waitpid(child(lambda: echo(sock)), 0)
                else:
                    echo(sock)

    with listener() as server:
        pid = child(serve)
        address = server.getsockname()[:2]
    seen = set()
    for number in range(30):
        with dial(address) as sock:
            for _ in range(number):
                sock.send(b".")
                sock.recv(1)
                time.sleep(0.0001)
            seen.add(echoed(sock, DATA[:200000]))
    return seen, os.waitpid(pid, 0)[1]


@scenario
def descriptors_run_short():
    def crowd():
        resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400))
        pairs = [fresh_pair() for _ in range(60)]
        for _ in range(10):
            moved = [on_rdma(*each) for each in pairs]
            time.sleep(0.005)
        assert not all(moved)

    return os.waitpid(child(crowd), 0)[1]


@scenario
def idle_crowd():
    """More entries than `ulimit -n` would make poll() fail, in the program or in the preload."""
    def serve():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        idle = [server.accept()[0] for _ in range(520)]
        echo(server.accept()[0])
        return idle

    def crowd():
        idle = [socket.socket(FAMILY) for _ in range(520)]
        for sock in idle:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 1)
            sock.connect(server.getsockname())
        sock = settle_with_echo(dial(server.getsockname()[:2]))
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        entries = array.array("i", [sock.fileno(), select.POLLIN] + [-1, 0] * 1023)
        assert ctypes.CDLL(None).poll(ctypes.c_void_p(entries.buffer_info()[0]), 1024, 5) == 0
        assert echoed(sock, DATA) == digest(DATA)

    with socket.create_server((ADDRESS, 0), family=FAMILY, backlog=600) as server:
        pids = child(serve), child(crowd)
    return [os.waitpid(pid, 0)[1] for pid in reversed(pids)]


@scenario
def blocked_reader_leaves_a_reused_number_alone():
    a, b = pair()
    number, (c, d) = a.fileno(), socket.socketpair()
    with ThreadPoolExecutor(1) as pool:
        thread = pool.submit(threading.get_native_id).result()
        read = pool.submit(outcome, os.read, number, 9)
        for then in lambda: a.dup().close(), lambda: os.dup2(c.fileno(), number):
            deadline = time.monotonic() + PATIENCE
            while not sleeps_in_socket_call(thread):
                assert time.monotonic() < deadline, "the reader does not sleep"
                time.sleep(0.001)
            then()
        d.send(b"other")
        b.send(b"own")
    return read.result() in (b"own", "EBADF"), outcome(c.recv, 9, socket.MSG_DONTWAIT)


@scenario
def stopped_peer_cannot_hand_over():
    """Where TCP keeps the bytes, RDMA must say that it has not."""
    sock, pid = remote_peer(lambda peer: (peer.send(b"unread"), time.sleep(PATIENCE)))
    await_bytes(sock, 6)
    os.kill(pid, signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    seen = outcome(sock.dup().recv, 6)
    os.kill(pid, signal.SIGKILL)
    return seen == ("ECONNRESET" if RDMA else b"unread") or sys.exit(f"read {seen}")


SLOW = {"stopped_reader_gets_all_that_a_sender_left", "stopped_peer_cannot_hand_over"}

for name in sys.argv[3:] or [name for name in SCENARIOS if name not in SLOW]:
    print(name, end=" ", flush=True)
    print(SCENARIOS[name](), flush=True)
