"""The client and server in examples/, copied and built as a newcomer would."""

import shutil

import harness
import support
from harness import SOURCE, check
from soft_counters import counted

PORT = 7471


def build(box, suite, ours):
    """As the caller, since the checkout may be closed to the user that tests run as."""
    copy = shutil.copytree(SOURCE / "examples", box.dir / "examples",
                           ignore=shutil.ignore_patterns("client", "server"))
    search = {"PKG_CONFIG_PATH": str(suite.build / "lib/pkgconfig") if ours else None}
    with harness.Sandbox(suite.build) as own:
        made = own.run(["make", "-j2", "-C", copy, "CFLAGS=-O2 -Wall -Wextra -pedantic -Werror"],
                       search).expect()
    check((f"-I{SOURCE}/include" in made.output) == ours, f"the wrong headers were used\n{made}")
    return copy


def start_server(box, programs):
    server = box.start(box.launched(programs / "server", support.LOOPBACK, PORT))
    server.wait_for_output("^listening$")
    return server


def client(box, programs, text, port=PORT):
    return box.run(box.launched(programs / "client", support.LOOPBACK, port, text))


def exchange(box, programs, text):
    server = start_server(box, programs)
    with counted(box) as growth:
        answer = client(box, programs, text).expect()
        server.wait().expect(rf"\Alistening\nread {len(text)} bytes\n\Z")
    check(answer.output == f"{text.upper()}\n", str(answer))
    wanted = {"read_bytes": len(text), "write_bytes": len(text), "requests_operations": 4,
              "errors": 0}
    check(wanted.items() <= growth.items(), f"soft0 counted {growth}")


def work(box, suite, ours):
    programs = build(box, suite, ours)
    for text in ("Hello, verbs", "", "x" * 4096):
        exchange(box, programs, text)
    client(box, programs, "x" * 4097).expect("^usage: ", status=2)
    client(box, programs, "nobody listens").expect("^rdma_connect: .*refused", status=1)
    client(box, programs, "text", port="no-such-port").expect("no-such-port: ", status=1)

    # ucmatose's client waits for the server to send first, and so never sends a request.
    server = start_server(box, programs)
    silent = box.start([box.bin / "ucmatose", "-s", support.LOOPBACK, "-p", PORT])
    silent.wait_for_output("receiving data")
    silent.kill()
    server.wait().expect("^the peer has gone$|^work failed: ", status=1)


def register(suite):
    suite.add("examples on our headers", work, suite, True)
    suite.add("examples on stock's headers", work, suite, False)
