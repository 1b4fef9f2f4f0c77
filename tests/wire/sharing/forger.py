"""A RoCEv2 peer written from the specification alone: forger.py FROM TO QP, where QP echoes.

It sends sound datagrams among damaged ones, and exactly the sound ones must come back.
"""

import ipaddress
import socket
import struct
import sys
import zlib

PORT, QKEY, OWN_QP = 4791, 0x11111111, 0x77
SO_NO_CHECK, UDP_NO_CHECK6_TX = 11, 101
source, target = map(ipaddress.ip_address, sys.argv[1:3])
qp = int(sys.argv[3], 0)


def icrc(sender, receiver, port, packet, identification=0, flags=0x4000):
    length = 8 + len(packet) + 4
    if sender.version == 4:
        ip = struct.pack("!BBHHHBBH", 0x45, 0xff, 20 + length, identification, flags, 0xff, 17,
                         0xffff)
    else:
        ip = struct.pack("!IHBB", 0x6fffffff, length, 17, 0xff)
    udp = struct.pack("!HHHH", port, PORT, length, 0xffff)
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + ip + sender.packed + receiver.packed + udp
                                        + packet[:4] + b"\xff" + packet[5:]))


def datagram(text, port=PORT, **header):
    packet = struct.pack("!BBHIIII", 0x64, 0, 0xffff, qp, 0, QKEY, OWN_QP) + text.ljust(32)
    return packet + icrc(source, target, port, packet, **header)


def flipped(packet, bit):
    return (int.from_bytes(packet, "little") ^ 1 << bit).to_bytes(len(packet), "little")


wire = socket.socket(socket.AF_INET if source.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM)
# As rxe and adapters do, it sends no UDP checksum.
wire.setsockopt(socket.SOL_SOCKET, SO_NO_CHECK, 1)
wire.setsockopt(socket.SOL_UDP, UDP_NO_CHECK6_TX, 1)
wire.bind((str(source), PORT))
wire.settimeout(10)


def expect(text, packet, after=()):
    for each in (*after, packet):
        wire.sendto(each, (str(target), PORT))
    answer, (_, port, *_) = wire.recvfrom(4096)
    assert answer[60:-4].strip() == text, f"{answer[60:-4]} came back, not {text}"
    assert answer[-4:] == icrc(target, source, port, answer[:-4]), "the answer's ICRC is wrong"


expect(b"plain", datagram(b"plain"))
expect(b"congested", flipped(datagram(b"congested"), 4 * 8 + 7))
damaged = datagram(b"damaged")
for byte in range(len(damaged)):
    if byte != 4:
        expect(b"sound", datagram(b"sound"), [flipped(damaged, 8 * byte + i) for i in range(8)])
expect(b"whole", datagram(b"whole"), [damaged[:length] for length in range(len(damaged))])
expect(b"direct", datagram(b"direct"), [datagram(b"translated", port=PORT + 1)])
if source.version == 4:
    for number in (1, 0x100, 0xbeef, 0xffff):
        expect(b"numbered", datagram(b"numbered", identification=number),
               [datagram(b"fragment", identification=number, flags=0x2000)])
print("only sound datagrams came back")
