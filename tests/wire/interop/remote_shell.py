"""Stands in for ssh between the hosts of a test's own network, which nothing else can reach.

    remote_shell.py --serve ADDRESS
    remote_shell.py ADDRESS WORD...             runs a shell command there, without input
    remote_shell.py ADDRESS --listening PORT    returns once something listens there on TCP
"""

import os
import select
import signal
import socket
import sys

PORT = 2222
STATUS = b"\0"  # in a reply, parts the output from the exit status


def await_listener(client, port):
    def listening(table):
        with open(table) as lines:
            return any(f":{port:04X} " in line and ":0000 0A " in line for line in lines)

    while not (listening("/proc/net/tcp") or listening("/proc/net/tcp6")):
        if select.select([client], [], [], 0.05)[0]:
            return 1
    return 0


def execute(client, command):
    """The command ends when its client does."""
    child = os.posix_spawn("/bin/sh", ["sh", "-c", command], os.environ, setsid=True,
                           setsigdef=[signal.SIGPIPE],
                           file_actions=[(os.POSIX_SPAWN_DUP2, client.fileno(), fd)
                                         for fd in (1, 2)])
    ended = os.pidfd_open(child)
    select.select([client, ended], [], [])
    os.close(ended)
    os.killpg(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def answer(client):
    with client:
        request = client.makefile().readline()
        if request.startswith("--listening "):
            status = await_listener(client, int(request.split()[1]))
        else:
            status = execute(client, request)
        client.sendall(STATUS + bytes([status if status >= 0 else 128 - status]))
        client.shutdown(socket.SHUT_WR)


def serve(address):
    import threading

    listener = socket.create_server((address, PORT))
    print("serving", flush=True)
    while True:
        threading.Thread(target=answer, args=[listener.accept()[0]]).start()


def call(address, words):
    server = socket.create_connection((address, PORT))
    server.sendall(" ".join(words).encode() + b"\n")
    reply = server.makefile("rb")
    for line in reply:
        text, ended, status = line.partition(STATUS)
        os.write(1, text)
        if ended:
            return status[0]
    return f"{address} hung up"


if __name__ == "__main__":
    sys.exit(serve(sys.argv[2]) if sys.argv[1] == "--serve" else call(sys.argv[1], sys.argv[2:]))
