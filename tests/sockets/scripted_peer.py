"""One end of an rsocket, for a test that must say what no tool would.

    python3 -c SOURCE LIBRDMACM listen|connect PORT STEP...

A step is ">HEX" to send, "<N" to receive up to N bytes and print them in hex, or "wait".
"""

import ctypes
import os
import signal
import socket
import struct
import sys

library = ctypes.CDLL(sys.argv[1], use_errno=True)
role, port, *steps = sys.argv[2:]


def call(name, *arguments):
    result = getattr(library, name)(*arguments)
    if result < 0:
        sys.exit(f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", int(port), 127, 0, 0, 1)
fd = call("rsocket", socket.AF_INET, socket.SOCK_STREAM, 0)
if role == "listen":
    call("rbind", fd, address, len(address))
    call("rlisten", fd, 1)
    print("listening", flush=True)
    fd = call("raccept", fd, None, None)
else:
    call("rconnect", fd, address, len(address))
for step in steps:
    if step == "wait":
        signal.pause()
    elif step[0] == ">":
        data = bytes.fromhex(step[1:])
        call("rsend", fd, data, ctypes.c_size_t(len(data)), 0)
    else:
        buffer = ctypes.create_string_buffer(int(step[1:]))
        size = library.rrecv(fd, buffer, ctypes.c_size_t(len(buffer)), socket.MSG_WAITALL)
        print(f"got {buffer.raw[:max(size, 0)].hex()}.", flush=True)
call("rclose", fd)
