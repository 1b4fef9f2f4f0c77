"""fio's rdma engine.

fio verifies sends, but its server never sees a write or a read. For those, each side's buffers are
a file, and the files are compared afterwards.
"""

import contextlib
import os
import random
import signal

import harness
import support
from harness import check
from soft_counters import counted

BLOCK = 64 << 10
BLOCKS = 32
SIZE = BLOCK * BLOCKS


def start(box, port, *options):
    # The server must have a receive for every block: fio asks for no retries when there is none.
    return box.start(support.command(box, "fio", "--name=job", "--ioengine=rdma", f"--port={port}",
                                     f"--bs={BLOCK}", f"--size={SIZE}", f"--iodepth={BLOCKS}",
                                     "--eta=never", *options))


def finish(process):
    """A job leaves fio's process group, so one that hangs must be ended by its id."""
    if not process.ended(harness.TIMEOUT):
        for job in process.members()[1:]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(job, signal.SIGKILL)
    return process.wait(0)


def transfer(box, verb, server_options, client_options):
    """Returns both results, the server's first, once soft0 has counted every block."""
    port = harness.free_port()
    with counted(box, **{f"{verb}_bytes": SIZE, f"{verb}_operations": BLOCKS}):
        server = start(box, port, "--rw=read", *server_options)
        try:
            server.wait_for_output("waiting for connection")
            client = finish(start(box, port, "--rw=write", f"--hostname={support.LOOPBACK}",
                                  f"--verb={verb}", *client_options))
        finally:
            served = finish(server)
        check(client.status == 0, f"{served}\n{client}")
    return served, client.expect(rf"issued rwts: total=0,{BLOCKS},")


def sends(box):
    server, _ = transfer(box, "send", ["--verify=crc32c"], ["--verify=crc32c", "--do_verify=0"])
    server.expect("err= 0", rf"issued rwts: total={BLOCKS},0,")


def verification_can_fail(box):
    verify = ["--verify=pattern", "--verify_fatal=0"]
    server, _ = transfer(box, "send", [*verify, "--verify_pattern=0x01"],
                         [*verify, "--verify_pattern=0x02", "--do_verify=0"])
    server.expect("got pattern '02', wanted '01'", status=1)


def blocks(data):
    return {data[at:at + BLOCK] for at in range(0, SIZE, BLOCK)}


def one_sided(box, verb):
    """Each of the client's blocks goes to, or comes from, one of the server's that fio draws."""
    files = [box.dir / "server", box.dir / "client"]
    for file in files:
        file.write_bytes(random.Random(file.name).randbytes(SIZE))
        file.chmod(0o666)
    original = blocks(files[0].read_bytes())
    # Scrambling would change a client's block before each request, a read included.
    server, _ = transfer(box, verb, *([f"--iomem=mmapshared:{file}", "--scramble_buffers=0"]
                                      for file in files))
    server.expect("err= 0")
    served, called = (blocks(file.read_bytes()) for file in files)
    if verb == "read":
        check(served == original and called <= original, "a block was read wrongly or not at all")
    else:
        check(served <= original | called and not original & called, "a block was written wrongly")
    check(len(served & called) >= BLOCKS // 4, "too few blocks are on both sides")


def register(suite):
    suite.add("fio send, verified", sends)
    suite.add("fio notices wrong data", verification_can_fail)
    for verb in ("write", "read"):
        suite.add(f"fio {verb}, buffers compared", one_sided, verb)
