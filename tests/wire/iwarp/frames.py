"""What a scripted iWARP peer sends and expects, written from RFC 5044 and 6581 alone."""

import struct

from harness import check

REQUEST, REPLY = b"MPA ID Req Frame", b"MPA ID Rep Frame"
MARKERS, CRC, REJECT, ENHANCED = 0x80, 0x40, 0x20, 0x10
PEER_TO_PEER, RTR_WRITE, RTR_READ = 0x8000, 0x8000, 0x4000


def frame(key, flags, revision, data=b"", depths=None):
    if depths:
        flags, data = flags | ENHANCED, struct.pack(">HH", *depths) + data
    return key + struct.pack(">BBH", flags, revision, len(data)) + data


def crc32c(data):
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82f63b78 if crc & 1 else 0)
    return crc ^ 0xffffffff


def fpdu(segment, crc):
    body = struct.pack(">H", len(segment)) + segment
    body += bytes(-len(body) % 4)
    return body + struct.pack("<I", crc32c(body) if crc else 0)


def first_send(payload, crc):
    return fpdu(struct.pack(">BBIIII", 0x41, 0x43, 0, 0, 1, 0) + payload, crc)


def read(peer, size):
    data = b""
    while len(data) < size and (more := peer.recv(size - len(data))):
        data += more
    return data


def expect_bytes(peer, wanted):
    got = read(peer, len(wanted))
    check(got == wanted, f"expected {wanted!r}, got {got!r}")


def expect_close(peer):
    try:
        got = peer.recv(99)
    except ConnectionResetError:
        return
    check(not got, f"expected a close, got {got!r}")
