"""Records what crosses an interface, and has tshark say what it is."""

import re
import signal
import struct
import zlib
from pathlib import Path

from harness import check

END = "end of the capture"
ROCE_PORT = 4791
# These guess from a payload's bytes that it is theirs, and then find ours malformed.
UPPER_LAYERS = ("rpcordma", "smb_direct", "iser", "nvme-rdma", "smc", "lnet", "infiniband_sdp",
                "fcoib", "infiniband.eoib")
FIELDS = ("frame.number", "eth.src", "_ws.col.Info", "_ws.malformed", "_ws.expert.severity",
          "frame.protocols", "infiniband.bth.opcode",
          "infiniband.aeth.syndrome.opcode", "infiniband.mad.attributeid", "iwarp_rdma.opcode",
          "iwarp_mpa.rev", "iwarp_mpa.crc_flag", "iwarp_mpa.crc_check")
SEVERITY_ERROR = 0x800000

PCAP_HEADER, RECORD = 24, struct.Struct("<8xII")
ETHERNET, IPV4, IPV6, UDP = 14, 0x0800, 0x86dd, 17


class Recording:
    def __init__(self, host, netdev, leave_out=None):
        self.path = host.dir / f"{netdev}.pcap"
        self._dumpcap = host.start_admin(
            ["sh", "-c", 'exec dumpcap -q -P -B 64 -i "$0" -f "$1" -w - >"$2"', netdev,
             f"not ({leave_out})" if leave_out else "", self.path])
        self._dumpcap.wait_for_output("^File: ")

    def finish(self, sender, address):
        """A last packet, from `sender`, shows when every earlier one has reached the file."""
        sender.run(["bash", "-c", f"echo {END} >/dev/udp/{address}/9"]).expect()
        self._dumpcap.wait_until(lambda: END.encode() in self.path.read_bytes(), END)
        self._dumpcap.signal(signal.SIGINT)
        self._dumpcap.wait().expect(r"Packets received/dropped on interface .*: \d+/0 ")
        return self.path


def frames(path):
    """Yields the offset and bytes of each frame of a capture."""
    data, offset = Path(path).read_bytes(), PCAP_HEADER
    while offset < len(data):
        length, _ = RECORD.unpack_from(data, offset)
        offset += RECORD.size + length
        yield offset - length, data[offset - length:offset]


def roce_packet(frame):
    """The IP packet, and where its UDP header starts, if it is RoCE."""
    packet = bytearray(frame[ETHERNET:])
    kind, = struct.unpack_from("!H", frame, 12)
    udp, protocol = {IPV4: (20, 9), IPV6: (40, 6)}.get(kind, (0, 0))
    if not udp or packet[protocol] != UDP:
        return None
    port, length = struct.unpack_from("!HH", packet, udp + 2)
    return (packet[:udp + length], udp) if port == ROCE_PORT else None


def icrc_holds(packet, udp):
    """tshark shows the ICRC and does not check it. Annex A17 masks what routers may change."""
    if udp == 40:
        packet[0] |= 0x0f
    for variant in (*((1, 8, 10, 11) if udp == 20 else (1, 2, 3, 7)), udp + 6, udp + 7, udp + 12):
        packet[variant] = 0xff
    return zlib.crc32(b"\xff" * 8 + packet[:-4]) == int.from_bytes(packet[-4:], "little")


class Decoded:
    """What tshark makes of the frames that come from those MAC addresses, or of all."""

    def __init__(self, box, path, senders=None, more_fields=(), options=()):
        self.path = path
        self._box, self._options = box, options
        fields = (*FIELDS, *more_fields)
        table = self._tshark("-T", "fields", *(word for name in fields for word in ("-e", name)))
        rows = [dict(zip(fields, line.split("\t"))) for line in table.splitlines() if "\t" in line]
        self.rows = [row for row in rows
                     if senders is None or row["eth.src"].split(",")[0] in senders]

    def _tshark(self, *options):
        disabled = [word for name in UPPER_LAYERS for word in ("--disable-protocol", name)]
        # A port that tshark knows for another protocol must not hide MPA.
        return self._box.run(["tshark", "-n", "-r", self.path, "-o", "tcp.try_heuristic_first:TRUE",
                              *disabled, *self._options, *options], timeout=120).expect().output

    def values(self, field):
        return {int(value, 0) for row in self.rows for value in row[field].split(",") if value}

    def faults(self):
        """A line for each frame that is malformed, is not recognised, or has a wrong CRC."""
        found, raw = [], [frame for _, frame in frames(self.path)]
        bad_crc = set()
        if self.values("iwarp_mpa.crc_check"):
            details = self._tshark("-O", "iwarp_mpa", "-Y", "iwarp_mpa.crc_check")
            bad_crc = {text.partition(":")[0] for text in re.split(r"(?m)^Frame ", details)
                       if "Bad CRC32" in text}
        for row in self.rows:
            number = row["frame.number"]
            roce = roce_packet(raw[int(number) - 1])
            severities = [int(each) for each in row["_ws.expert.severity"].split(",") if each]
            for wrong, fault in (
                    (row["_ws.malformed"] or SEVERITY_ERROR in severities, "malformed"),
                    (roce and not row["infiniband.bth.opcode"], "not recognised"),
                    (row["frame.protocols"].endswith("tcp:data"), "not recognised"),
                    (roce and not icrc_holds(*roce), "wrong ICRC"),
                    (number in bad_crc, "wrong CRC32c")):
                if wrong:
                    found.append(f"frame {number}, {row['_ws.col.Info']}: {fault}")
        return found

    def check_sound(self):
        faults = self.faults()
        check(not faults, "\n".join([f"{len(faults)} faults in {len(self.rows)} frames:",
                                     *faults[:20]]))

    def check_has(self, field, wanted):
        """`wanted` names each value of the field that must occur."""
        missing = [name for value, name in wanted.items() if value not in self.values(field)]
        check(not missing, f"tshark recognised none of: {', '.join(missing)}")

    def first(self, field, value):
        """The number of the first frame that has the value."""
        return next(int(row["frame.number"]) for row in self.rows
                    if row[field] and int(row[field].split(",")[0], 0) == value)
