"""How rstream, riostream, udpong and rcopy are run and judged, on soft0 and in the guest."""

import random
import re
from pathlib import Path

import harness
from harness import check

FIGURES = r" *\d+\.\d\ds *\d+\.\d\d +\d+\.\d\d$"


def stream(box, server, client, address, options, total):
    """rstream or riostream; each side must show one trial that moved `total`, as they write it.

    The server must flush its heading, which shows that it listens. Trying again would not do: the
    distribution's clients do not say that a non-blocking connection was refused.
    """
    words = ["-p", harness.free_port(), *options.split()]
    listener = box.start([*server, *words])
    listener.wait_for_output("^name ")
    called = box.run([*client, "-s", address, *words], timeout=120)
    sides = listener.wait(1 if called.status else harness.TIMEOUT), called
    check(not any(side.status for side in sides), "\n".join(map(str, sides)))
    for side in sides:
        side.expect(rf"^custom +\S+ +\S+ +\S+ +{re.escape(total)} {FIGURES}")
        check("verification failed" not in side.output, str(side))
    return sides


def udpong(box, server, client, address, options, count):
    """Its server never ends. The row has what the server says that it got, so it shows replies.

    Do not give it -T e. Its client then waits 1 ms for each echo, and after one that is late it
    repeats itself for ever, as it does on the kernel's UDP.
    """
    port = harness.free_port()
    words = ["-p", port, "-C", count, *options.split()]
    listener = box.start([*server, "-b", address, *words])
    listener.wait_until(lambda: harness.udp_bound(port), f"a socket on {port}")
    result = box.run([*client, "-s", address, *words]).expect(rf"^custom +\d+ +\S+ +\S+ {FIGURES}")
    check(not listener.ended(), f"the server ended\n{listener.kill()}")
    arrived = result.output.splitlines()[-1].split()[2]
    check(arrived != "0", f"no datagram arrived\n{result}")
    return result


def make_file(path, size):
    path.write_bytes(data := random.Random(size).randbytes(size))
    return data


class Inbox:
    """An rcopy server, in a directory of its own."""

    def __init__(self, box, server, address, *options):
        self.box, self.address, self.port = box, address, harness.free_port()
        self.dir = box.dir / "inbox"
        self.dir.mkdir(exist_ok=True)
        self.dir.chmod(0o777)
        self.server = box.start(["env", f"--chdir={self.dir}", *server, "-p", self.port, *options])
        self.await_idle(0)

    def await_idle(self, clients):
        """Waits until so many clients have been and gone."""
        self.server.wait_until(
            lambda: self.server.output().count("waiting for connection...") > clients,
            f"the end of client {clients}")

    def start(self, client, source, destination=None):
        target = self.address + (f":{destination}" if destination else "")
        return self.box.start([*client, source, target, "-p", self.port])

    def send(self, client, source, destination=None):
        return self.start(client, source, destination).wait()

    def names(self):
        return sorted(path.name for path in self.dir.iterdir())


def rcopy(box, server, client, address, sizes):
    """Each file replaces the one before. Gives the server's output, and the last client's."""
    inbox = Inbox(box, server, address)
    for number, size in enumerate(sizes, 1):
        data = make_file(box.dir / "source", size)
        result = inbox.send(client, "source", "copy").expect(
            rf"\Aopening\.\.\.transferring\.\.\.closing\.\.\.done\n"
            rf"{size} bytes in \d+\.\d\d seconds = \d+\.\d\d Gb/sec\n\Z")
        inbox.await_idle(number)
        check((inbox.dir / "copy").read_bytes() == data, f"the copy of {size} bytes differs")
    check(inbox.names() == ["copy"], f"the server's directory has {inbox.names()}")
    return inbox.server.kill().output, result.output


def scripted(box, role, port, *steps):
    """Starts scripted_peer.py. A step that is bytes is sent, and a number is received."""
    words = [f">{step.hex()}" if isinstance(step, bytes) else
             f"<{step}" if isinstance(step, int) else step for step in steps]
    source = Path(__file__).with_name("scripted_peer.py").read_text()
    peer = box.start(["/usr/bin/python3", "-ISc", source, box.lib / "librdmacm.so.1", role, port,
                      *words])
    if role == "listen":
        peer.wait_for_output("^listening$")
    return peer


def tool(box, maker, name):
    """Ours, run bare, or the distribution's, on our libraries."""
    if maker == "ours":
        return [box.bin / name]
    return box.launched("stdbuf", "-oL", f"/usr/bin/{name}")
