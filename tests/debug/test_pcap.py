"""`verbena run --pcap`: what tshark reads in a capture, and what becomes of the file."""

import collections
import fcntl
import os
import re
import signal
import struct
import sys

import harness
import hosts
from harness import check

sys.path.append(str(harness.SOURCE / "tests/wire"))
from interop import capture

ROUNDS = 3
REQ, REP, RTU, DREQ, SIDR_REQ, SIDR_REP = 0x10, 0x13, 0x14, 0x15, 0x17, 0x18
SEND, WRITE, READ, READ_RESPONSE, ACK = 4, 10, 12, 16, 17
OPCODE, MAD, RDMAP = "infiniband.bth.opcode", "infiniband.mad.attributeid", "iwarp_rdma.opcode"

# As in pcap/traffic.c.
LONG, MTU, FIRST_PSN = 70001, 1024, 0xfffff0
SOURCE = bytes(i % 251 for i in range(LONG))
PACKETS = -(-LONG // MTU)
BTH_AT = 14 + 40


def under(box, path, *command, link=None):
    device = [f"--{link}", hosts.NETDEV] if link else ["--local"]
    return [box.bin / "verbena", "run", *device, *(["--pcap", path] if path else []), "--",
            *command]


def traffic(box, path, *arguments):
    return under(box, path, box.tests / "pcap_traffic", *arguments)


def frames(path):
    return [frame for _, frame in capture.frames(path)]


def decode(box, path, *more):
    decoded = capture.Decoded(box, path, more_fields=more, options=(
        "-oip.check_checksum:TRUE", "-otcp.check_checksum:TRUE", "-oudp.check_checksum:TRUE"))
    decoded.check_sound()
    check(len(decoded.rows) == len(frames(path)), "tshark did not read every frame")
    return decoded


def counts(decoded, field):
    return collections.Counter(int(value, 0) for row in decoded.rows
                               for value in row[field].split(",") if value)


def check_counts(decoded, field, wanted):
    found = counts(decoded, field)
    check(all(found[value] == count for value, count in wanted.items()),
          f"{field}: expected {wanted}, found {dict(found)}")


def check_rping_data(path, copies):
    data = path.read_bytes()
    for number in range(ROUNDS):
        found = data.count(f"rdma-ping-{number}: ".encode())
        check(found == copies, f"ping {number} is in the capture {found} times, not {copies}")


def rping(server, client, address, link, server_file, client_file, *more):
    command = [server.bin / "rping", "-a", address, "-C", ROUNDS, "-V", *more]
    hosts.pair(server, under(server, server_file, *command, "-s", link=link),
               client, under(client, client_file, *command, "-c", link=link))


def check_infiniband(box, path, exact=True):
    """Each round is four sends, a read of the ping, and a write of it back."""
    decoded = decode(box, path)
    decoded.check_has(MAD, {REQ: "REQ", REP: "REP", RTU: "RTU", DREQ: "DREQ"})
    decoded.check_has(OPCODE, {SEND: "send", WRITE: "write", READ: "read", ACK: "ACK",
                               READ_RESPONSE: "read response"})
    if exact:
        check_counts(decoded, MAD, {REP: 1, RTU: 1})
        check_counts(decoded, OPCODE, {WRITE: ROUNDS, READ: ROUNDS, READ_RESPONSE: ROUNDS})
        # A send may come before its receive, and is then refused and repeated.
        refused = counts(decoded, "infiniband.aeth.syndrome.opcode")[1]
        check_counts(decoded, OPCODE, {SEND: 4 * ROUNDS + refused})
        check_rping_data(path, 2)
    else:
        # The wire repeats packets if a loaded machine is late to answer.
        check(f"rdma-ping-{ROUNDS - 1}: ".encode() in path.read_bytes(), "rping's data is missing")


def check_iwarp(box, path, segments=1):
    decoded = decode(box, path, "iwarp_mpa.key.req", "iwarp_mpa.key.rep", "tcp.analysis.flags",
                     "tcp.checksum.status", "tcp.flags.fin")
    for field in ("iwarp_mpa.key.req", "iwarp_mpa.key.rep"):
        check(sum(bool(row[field]) for row in decoded.rows) == 1, f"not exactly one {field}")
    check_counts(decoded, RDMAP, {3: 4 * ROUNDS, 1: ROUNDS, 2: segments * ROUNDS})
    decoded.check_has(RDMAP, {0: "write"})
    check(not any(row["tcp.analysis.flags"] for row in decoded.rows), "tshark doubts the TCP")
    check(decoded.values("tcp.checksum.status") == {1}, "a TCP checksum is wrong")
    check(any(row["tcp.flags.fin"] in ("1", "True") for row in decoded.rows), "there is no FIN")
    check_rping_data(path, 2)


def local_rping(box, server_file, client_file):
    paths = [name and box.dir / name for name in (server_file, client_file)]
    rping(box, box, "127.0.0.1", None, *paths)
    for path in set(paths) - {None}:
        check(path.stat().st_mode & 0o777 == 0o600, f"the mode is {path.stat().st_mode:o}")
        check_infiniband(box, path)


def wire_rping(box, link, ipv6, end):
    network = hosts.Network(box, 2)
    server, client = network
    host = network[end]
    path = host.dir / "wire.pcap"
    rping(server, client, server.ipv6 if ipv6 else server.ipv4, link,
          *(path if each is host else None for each in network),
          *(["-S", 65000] if link == "iwarp" else []))
    if link == "iwarp":
        check_iwarp(host, path, segments=2)
    else:
        check_infiniband(host, path, exact=False)


def one_address(box, link):
    host = hosts.Network(box, 2)[0]
    path = host.dir / "both.pcap"
    rping(host, host, host.ipv4, link, path, path)
    (check_iwarp if link == "iwarp" else check_infiniband)(host, path)


def roce_is_the_wire(box, ipv6):
    """From the IP header on, but for the checksums that an interface fills in."""
    network = hosts.Network(box, 2)
    server, client = network
    for host in network:
        host.send_single_packets()
    recording = capture.Recording(client, hosts.NETDEV)
    path = client.dir / "ours.pcap"
    rping(server, client, server.ipv6 if ipv6 else server.ipv4, "roce", None, path, "-S", 9000)

    def packets(file):
        found = filter(None, map(capture.roce_packet, frames(file)))
        return collections.Counter(bytes(packet[:udp + 6] + packet[udp + 8:])
                                   for packet, udp in found)

    ours, real = packets(path), packets(recording.finish(client, server.ipv4))
    check(sum(ours.values()) > 2 * ROUNDS * 9, f"only {len(ours)} packets")
    check(not ours - real, f"never on the wire: {[each[:60].hex() for each in ours - real][:3]}")


def each_operation(box):
    path = box.dir / "each.pcap"
    said = box.run(traffic(box, path)).expect("done").output
    key, target = (int(word, 16) for word in re.findall(r"key (\w+) target (\w+)", said)[0])
    decoded = decode(box, path, *(f"infiniband.{name}" for name in (
        "bth.psn", "reth.va", "reth.r_key", "reth.dmalen", "atomiceth.swapdt", "atomiceth.cmpdt",
        "atomicacketh.origremdt", "aeth.syndrome", "deth.q_key")))
    middle = PACKETS - 2
    read = [*[READ, 13, *[14] * 30, 15] * 2, READ, 13, *[14] * 3, 15]
    wanted = [SEND, ACK, 0, *[1] * middle, 3, ACK, 6, *[7] * middle, 8, ACK, *read, 11, ACK,
              20, 18, 19, 18, WRITE, ACK, SEND, ACK, 0x20, 0x22, 0x64]
    opcodes = [int(row[OPCODE]) for row in decoded.rows]
    check(opcodes == wanted, f"the opcodes are {opcodes}")

    def column(name, *among):
        return [int(row[f"infiniband.{name}"], 0) for row, opcode in zip(decoded.rows, opcodes)
                if opcode in among]

    def payload(*among):
        headers = {3: 4, 6: 16, 11: 20, 13: 4, 15: 4, 0x64: 8}
        return b"".join(
            frame[BTH_AT + 12 + headers.get(opcode, 0):-4 - (frame[BTH_AT + 1] >> 4 & 3)]
            for frame, opcode in zip(frames(path), opcodes) if opcode in among)

    for among, data in (((0, 1, 3), SOURCE), ((6, 7, 8), SOURCE), ((13, 14, 15), SOURCE),
                        ((11,), SOURCE[:7]), ((SEND,), SOURCE[:5] + SOURCE[:3]),
                        ((0x20, 0x22), SOURCE[:1500]), ((0x64,), SOURCE[:11])):
        check(payload(*among) == data, f"the payload of opcodes {among} is wrong")
    for found, expected in (
            (column("reth.r_key", 6, WRITE), [key, key + 1]),
            (column("reth.dmalen", 6, READ), [LONG, 32768, 32768, LONG - 65536]),
            (column("reth.va", 6, READ), [target, target, target + 32768, target + 65536]),
            (column("atomiceth.swapdt", 20, 19), [2, 99]), (column("atomiceth.cmpdt", 19), [42]),
            (column("atomicacketh.origremdt", 18), [40, 42]),
            (column("aeth.syndrome", ACK), [0x1f] * 4 + [0x62, 0x20 | 12]),
            (column("deth.q_key", 0x64), [0x1234]),
            (column("bth.psn", 0, 1, 3, 6, 7, 8, 13, 14, 15, 11, 20, 19, WRITE),
             [(FIRST_PSN + 1 + i) & 0xffffff for i in range(3 * PACKETS + 4)])):
        check(found == expected, f"expected {expected}, found {found}")


def look_up(box):
    path = box.dir / "cm.pcap"
    udaddy = under(box, path, box.bin / "udaddy")
    box.pair([*udaddy, "-b", "127.0.0.1"], [*udaddy, "-s", "127.0.0.1"])
    decode(box, path).check_has(MAD, {SIDR_REQ: "SIDR_REQ", SIDR_REP: "SIDR_REP"})


def whole_writes(path):
    """How many there are. The file must be whole records."""
    all_frames = frames(path)
    check(all(len(frame) == BTH_AT + int.from_bytes(frame[18:20], "big") for frame in all_frames),
          "a record is cut short")
    return sum(frame[BTH_AT] == 8 for frame in all_frames)


def many_writers(box):
    path = box.dir / "many.pcap"
    box.run(under(box, path, "sh", "-c", 'for i in 1 2 3 4; do "$0" 20 & done; wait',
                  box.tests / "pcap_traffic")).expect()
    check(whole_writes(path) == 80, f"{whole_writes(path)} writes, not 80")
    check(len(frames(path)) == 80 * (PACKETS + 1), "packets are missing")


def killed_writer(box):
    path = box.dir / "killed.pcap"
    writer = box.start(traffic(box, path, 3000))
    writer.wait_until(lambda: path.exists() and path.stat().st_size > 3 * LONG, "a few writes")
    writer.signal(signal.SIGKILL)
    writer.wait()
    end, = struct.unpack_from("=I", path.read_bytes(), 12)
    # Whether or not the kill cut a record short, there now is one that is.
    with path.open("ab") as file:
        file.write(struct.pack("=4I", 0, 0, 1000, 1000) + b"cut")
    before = path.read_bytes()[24:end]
    box.run(traffic(box, None, 1), {"VERBENA_PCAP": str(path)}).expect("done")
    check(path.read_bytes()[24:end] == before, "earlier records have changed")
    check(whole_writes(path) >= 3, "the earlier writes are gone")
    box.run(traffic(box, path, 1)).expect("done")
    check(whole_writes(path) == 1, "--pcap did not start the file afresh")


def full_disk(box):
    host = hosts.Network(box, 2)[0]
    small, path = host.dir / "small", host.dir / "kept.pcap"
    small.mkdir()
    host.admin("mount", "-t", "tmpfs", "-o", "size=256k,mode=777", "none", small)
    said = host.run(traffic(host, small / "x.pcap", 20)).expect(
        r"stopped capturing to .*x\.pcap: No space left on device; traffic goes on", "done").output
    check(said.count("stopped capturing") == 1, said)
    host.run(["cp", small / "x.pcap", path]).expect()
    check(whole_writes(path) == 3, f"{whole_writes(path)} writes were kept, not 3")


def size_limit(box):
    path = box.dir / "large.pcap"
    box.run(traffic(box, path, 0)).expect()
    nearly = 2_000_000_000 - LONG
    with path.open("r+b") as file:
        file.seek(12)
        file.write(struct.pack("=I", nearly))
        file.truncate(nearly)
    box.run(traffic(box, None, 2), {"VERBENA_PCAP": str(path)}).expect("reached 2 GB", "done")
    check(nearly < path.stat().st_size <= 2_000_000_000, f"it has {path.stat().st_size} bytes")


def stopped_writer(box):
    path = box.dir / "held.pcap"
    writer = box.start(traffic(box, path, 50, "stop"))
    writer.wait_for_output("^key")
    with path.open("r+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1)
        writer.wait_until(lambda: writer.signal(signal.SIGCONT) or "locked" in writer.output(),
                          "the complaint")
        said = writer.wait().expect("another process keeps it locked", "done").output
    check(said.count("keeps it locked") == 1, said)


def bad_paths(box):
    os.mkfifo(box.dir / "pipe")
    (box.dir / "pipe").chmod(0o666)
    box.run(["sh", "-c", "echo precious words, more than a header of them >notes"]).expect()
    for name, why in (("none/x", "No such file"), ("pipe", "not a regular file"),
                      ("notes", "something other than a capture")):
        message = f"cannot capture to .*{name}: .*{why}"
        box.run([box.tests / "pcap_traffic"], {"VERBENA_PCAP": name}).expect(message, "done")
        refused = box.run(traffic(box, name)).expect(message, status=125)
        check("done" not in refused.output, str(refused))
    check((box.dir / "notes").read_text().startswith("precious"), "the file was overwritten")
    box.run(traffic(box, "-")).expect("--pcap takes a file, not '-'", status=125)
    box.run([box.bin / "verbena", "run", "--pcap", "idle", "true"],
            {"VERBENA_DEVICES": "none"}).expect("only software devices are captured")

    box.run(["sh", "-c", r"printf '\n\r\r\n as pcapng begins' >saved; chmod 644 saved"]).expect()
    box.run(traffic(box, "saved", 1)).expect("done")
    check(frames(box.dir / "saved"), "an earlier capture was not replaced")
    check((box.dir / "saved").stat().st_mode & 0o777 == 0o600, "others can read the capture")


def register(suite):
    suite.add("rping on soft0, both ends in one file", local_rping, "both.pcap", "both.pcap")
    suite.add("rping on soft0, from the client alone", local_rping, None, "client.pcap")
    suite.add("rping on RoCE", wire_rping, "roce", False, 1)
    suite.add("rping on iWARP", wire_rping, "iwarp", False, 0)
    suite.add("each operation on the local link", each_operation)
    suite.add("many processes share a file", many_writers)
    suite.add("a killed writer's remains are removed", killed_writer)
    suite.add("a full disk stops only the capture", full_disk)
    suite.add("the size limit stops only the capture", size_limit)
    suite.add("bad paths", bad_paths)
    if not suite.whole:
        return
    suite.add("rping on soft0, a file for each end", local_rping, "server.pcap", "client.pcap")
    suite.add("look-ups on soft0", look_up)
    suite.add("a writer that keeps the lock holds nobody up", stopped_writer)
    for link in ("roce", "iwarp"):
        suite.add(f"rping on {link}, IPv6", wire_rping, link, True, link == "iwarp")
        suite.add(f"rping on {link}, one address", one_address, link)
    for ipv6 in (False, True):
        suite.add(f"RoCE packets are the wire's, IPv{6 if ipv6 else 4}", roce_is_the_wire, ipv6)
