"""Our rcopy on soft0: whole files or none, inside the server's directory, and failures told."""

import errno
import os
import re
import signal
import struct
from pathlib import Path

import harness
import hosts
import stream_tools
from harness import check
from soft_counters import counted
from stream_tools import Inbox, make_file, scripted, tool

LOOPBACK = "127.0.0.1"
OPEN, CLOSE, WRITE, REPLY = 1, 2, 3, 0x80
MIB = 1 << 20


def message(command, body=b"", data=0, version=0):
    return struct.pack("=BBHIQ", version, command, 16 + len(body), data, 0) + body


def opening(path):
    return message(OPEN, path + bytes(8 - len(path) % 8), 0o644)


def writing(size):
    return message(WRITE, struct.pack("=Q", size))


def ours(box):
    return tool(box, "ours", "rcopy")


def put_old(inbox):
    """Gives it a file, "old", that the server could replace."""
    owner = inbox.box.dir.stat()
    (inbox.dir / "old").write_text("as it was")
    os.chown(inbox.dir / "old", owner.st_uid, owner.st_gid)
    return inbox


def inbox_with_old(box, *wrapper):
    return put_old(Inbox(box, [*wrapper, *ours(box)], LOOPBACK))


def check_untouched(inbox, clients=1):
    """Also that it still serves."""
    inbox.await_idle(clients)
    check(inbox.names() == ["old"], f"the server's directory has {inbox.names()}")
    check((inbox.dir / "old").read_text() == "as it was", "the old file has changed")
    data = make_file(inbox.box.dir / "next", 100)
    inbox.send(ours(inbox.box), "next").expect()
    check((inbox.dir / "next").read_bytes() == data, "the next copy differs")


def copies(box, server, client):
    # The distribution's client cannot send an empty file.
    sizes = (3 * MIB + 1, 1, *[0] * (client == "ours"), MIB // 4)
    with counted(box, write_bytes=sum(sizes)):
        said, _ = stream_tools.rcopy(box, tool(box, server, "rcopy"), tool(box, client, "rcopy"),
                                     LOOPBACK, sizes)
    check(said.startswith(f"waiting for connection...client: {LOOPBACK}\nopening: copy, "
                          f"transferring...{sizes[0]} bytes...closing...done\n"), said)


def takes_paths_inside(box):
    inbox, data = Inbox(box, ours(box), "[::1]", "-b", "::"), make_file(box.dir / "source", 10)
    (inbox.dir / "sub").mkdir()
    (inbox.dir / "sub").chmod(0o777)
    for path, stored in ((None, "source"), ("./sub//a", "sub/a"), (inbox.dir / "sub/b", "sub/b"),
                         ("..a:b c", "..a:b c"), ("n" * 255, "n" * 255), ("\x1b[2J", "\x1b[2J")):
        inbox.send(ours(box), "source", path).expect()
        check((inbox.dir / stored).read_bytes() == data, f"{stored} differs")
    inbox.server.wait_for_output(r"^opening: \\x1b\[2J, ")


def refuses_paths(box, client):
    inbox, outside = inbox_with_old(box), box.dir / "outside"
    make_file(box.dir / "source", 10)
    for directory in (outside, sibling := box.dir / f"{inbox.dir.name}x"):
        directory.mkdir()
        directory.chmod(0o777)
    (inbox.dir / "out").symlink_to(outside)
    (inbox.dir / "link").symlink_to(outside / "file")
    (inbox.dir / "fixed").touch(0o444)
    os.mkfifo(inbox.dir / "fifo")
    leaves, link = "the path leaves the server's directory", "the path has a symbolic link"
    cases = (("../outside/file", errno.EACCES, leaves), (outside / "file", errno.EACCES, leaves),
             (sibling / "file", errno.EACCES, leaves), ("out/file", errno.EACCES, link),
             (f"{inbox.dir}/../outside/file", errno.EACCES, leaves), ("link", errno.EACCES, link),
             ("fifo", errno.EACCES, "it is not a regular file"), ("fixed", errno.EACCES, None),
             (".", errno.EISDIR, None), ("no/file", errno.ENOENT, None),
             ("old/file", errno.ENOTDIR, None), ("n" * 256, errno.ENAMETOOLONG, None))
    for path, error, why in cases:
        told = [f"the server cannot store .*: {os.strerror(error)}$"] * (client == "ours")
        inbox.send(tool(box, client, "rcopy"), "source", path).expect(*told, status=error)
        inbox.server.wait_for_output(f"^rcopy: '{re.escape(str(path))}' from {LOOPBACK} is not "
                                     f"stored: {why or os.strerror(error)}$")
    check(not [*outside.iterdir(), *sibling.iterdir()], "it wrote outside")
    for name in ("out", "link", "fixed", "fifo"):
        (inbox.dir / name).unlink()
    check_untouched(inbox, len(cases))


def permissions(box):
    inbox = inbox_with_old(box)
    make_file(box.dir / "source", 10)
    (box.dir / "source").chmod(0o6777)
    (inbox.dir / "old").chmod(0o640)
    for name, wanted in (("new", 0o755), ("old", 0o640)):
        inbox.send(ours(box), "source", name).expect()
        mode = (inbox.dir / name).stat().st_mode & 0o7777
        check(mode == wanted, f"{name} has mode {mode:o}, not {wanted:o}")


def disk_is_full(box, client):
    host = hosts.Host(box, "small", 1)
    host.env["VERBENA_DEVICES"] = "local"
    host.admin("mount", "--mkdir", "-t", "tmpfs", "-o", "size=1m", "small", "inbox")
    inbox = Inbox(host, ours(host), LOOPBACK)
    inbox.dir = Path(f"/proc/{host.pid}/root{inbox.dir}")
    put_old(inbox)
    make_file(host.dir / "source", 5 * MIB)
    result = inbox.send(tool(host, client, "rcopy"), "source", "old").expect(status=errno.ENOSPC)
    check(" bytes in " not in result.output, f"it claims success\n{result}")
    inbox.server.wait_for_output("^rcopy: 'old' from .* is not stored: No space left on device$")
    check_untouched(inbox)


def start_half_a_file(inbox):
    client = scripted(inbox.box, "connect", inbox.port, opening(b"old"), 16,
                      writing(2000) + bytes(1000), "wait")
    inbox.server.wait_for_output(r"transferring\.\.\.")
    check((inbox.dir / "old").read_text() == "as it was", "the old file went too soon")
    return client


def client_dies(box, nameless):
    """strace stands in for a file system without O_TMPFILE."""
    hiding = ["strace", "-o", "/dev/null", "-P", "/proc/self/fd", "-e", "inject=?access,faccessat"
              ":error=ENOENT"]
    inbox = inbox_with_old(box, *([] if nameless else hiding))
    client = start_half_a_file(inbox)
    check(nameless or inbox.names()[0].startswith(".rcopy-"), f"no draft in {inbox.names()}")
    client.kill()
    inbox.server.wait_for_output("'old' from .* is not stored: the client left before the end$")
    check_untouched(inbox)


def client_falls_silent(box):
    inbox = inbox_with_old(box)
    start_half_a_file(inbox)
    inbox.server.wait_for_output("is not stored: the client stopped answering$", timeout=90)
    check_untouched(inbox)


def server_dies(box):
    inbox = inbox_with_old(box)
    start_half_a_file(inbox)
    inbox.server.kill()
    check([name for name in inbox.names() if not name.startswith(".rcopy-")] == ["old"]
          and (inbox.dir / "old").read_text() == "as it was", f"it left {inbox.names()}")


def bad_clients(box):
    inbox = inbox_with_old(box)
    scripts = ([message(OPEN, b"old\0", version=1)], [message(9)], [writing(1)], [message(CLOSE)],
               [message(OPEN)], [message(OPEN, b"no ending")], [message(OPEN, bytes(5000))],
               [b"\0\1\0\0" + bytes(12)], [opening(b"old"), 16, opening(b"old")],
               [opening(b"old"), 16, message(WRITE, b"four")])
    for script in scripts:
        scripted(box, "connect", inbox.port, *script, 16).wait().expect(r"^got \.\n\Z")
    check_untouched(inbox, len(scripts))
    said = inbox.server.output()
    check(said.count("does not follow rcopy's protocol") == len(scripts), said)


def bad_server(box, steps, status, complaint):
    port = harness.free_port()
    make_file(box.dir / "source", 10)
    scripted(box, "listen", port, 24, *steps)
    result = box.run([*ours(box), "source", LOOPBACK, "-p", port]).expect(complaint, status=status)
    check(" bytes in " not in result.output, f"it claims success\n{result}")


def source_changes(box, size, complaint):
    inbox = inbox_with_old(box)
    make_file(box.dir / "source", MIB)
    # The server is busy with another, so the client cannot start on the contents.
    holder = scripted(box, "connect", inbox.port, "wait")
    inbox.server.wait_for_output("client: ")
    client = inbox.start(ours(box), "source", "old")
    client.wait_for_output("^opening")
    make_file(box.dir / "source", size)
    os.utime(box.dir / "source", (1, 1))
    holder.signal(signal.SIGKILL)
    client.wait().expect(f"^rcopy: cannot read 'source': {complaint}", status=255)
    inbox.server.wait_for_output("is not stored: the client left before the end$")
    check_untouched(inbox, 2)


def source_has_no_true_size(box):
    inbox = inbox_with_old(box)
    inbox.send(ours(box), "/proc/version", "old").expect("more than its size says", status=255)
    check_untouched(inbox)


def refuses(box, line, status, complaint):
    box.run([*ours(box), *line.split()]).expect(complaint, status=status)


def register(suite):
    for server, client in (("ours", "ours"), ("ours", "stock"), ("stock", "ours")):
        suite.add(f"{server} serving {client}", copies, server, client)
    for client in ("ours", "stock"):
        suite.add(f"refuses paths from {client}", refuses_paths, client)
        suite.add(f"has no room for what {client} sends", disk_is_full, client)
    suite.add("the client dies", client_dies, True)
    suite.add("the client dies, and the draft has a name", client_dies, False)
    opened, written = message(OPEN | REPLY), message(WRITE | REPLY)
    for name, steps, status, complaint in (
            ("hangs up", [opened, 34], 255, "the server hung up"),
            ("answers another request", [written], 255, "does not follow rcopy's protocol"),
            ("fails to close", [opened, 34, written, 16, message(CLOSE | REPLY, data=errno.EIO)],
             errno.EIO, "Input/output error"),
            ("gives error 256", [message(OPEN | REPLY, data=256)], 255, "cannot store 'source'")):
        suite.add(f"the server {name}", bad_server, steps, status, complaint)
    for name, size, complaint in (("shrinks", MIB // 2, "it ends before its size"),
                                  ("is rewritten", MIB, "it changed"),
                                  ("grows", MIB + 1, "it changed")):
        suite.add(f"the source {name}", source_changes, size, complaint)
    for line, status, complaint in (
            ("file", 1, "name the server"), ("a b c", 1, "unexpected argument 'c'"),
            ("file ::1", 1, "neither SERVER"), ("file [::1", 1, "neither SERVER"),
            ("-p 0", 1, "-p takes a number from 1"),
            (f"absent {LOOPBACK}", 255, "cannot read 'absent': No such file"),
            (f". {LOOPBACK}", 255, "not a regular file"),
            (f"/etc/passwd {LOOPBACK} -p 9", 255, "^rconnect: Connection refused$")):
        suite.add(f"refuses {line}", refuses, line, status, complaint)
    for test in (takes_paths_inside, permissions, server_dies, bad_clients,
                 source_has_no_true_size):
        suite.test(test)
    if suite.whole:
        suite.test(client_falls_silent)
