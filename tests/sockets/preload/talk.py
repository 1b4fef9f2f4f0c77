"""talk.py serve ADDRESS PORT SIGNATURE, or talk.py call ADDRESS PORT OWN_PORT: an echo.

The client chats until the file `enough` exists. It goes on to check a megabyte, and prints
the server's signature and how much came over TCP.
"""

import os
import random
import socket
import sys
import time

role, address, port, word = sys.argv[1:5]
family = socket.AF_INET6 if ":" in address else socket.AF_INET

if role == "serve":
    # As nginx's workers do.
    os.environ.clear()
    sock = socket.create_server((address, int(port)), family=family,
                                dualstack_ipv6=address == "::").accept()[0]
    while data := sock.recv(65536):
        sock.sendall(data)
    sock.sendall(word.encode())
else:
    sock = socket.socket(family)
    sock.bind(("", int(word)))
    sock.connect((address, int(port)))
    while not os.path.exists("enough"):
        sock.send(b".")
        assert sock.recv(1) == b"."
        print("echoed", flush=True)
        time.sleep(0.01)
    for seed in range(40):
        data = random.Random(seed).randbytes(25000)
        sock.sendall(data)
        assert sock.recv(len(data), socket.MSG_WAITALL) == data
    info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
    sock.shutdown(socket.SHUT_WR)
    print("signed", sock.makefile().read(), "with", int.from_bytes(info[128:], sys.byteorder),
          "bytes on TCP")
