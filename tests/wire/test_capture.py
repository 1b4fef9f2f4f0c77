"""tshark must recognise each kind of packet that we send, and find none of them malformed."""

import harness
import hosts
from harness import check
from interop import capture, peers

SEGMENTS = ("first", "middle", "last", "last with immediate", "only", "only with immediate")
CONNECTED = [f"{verb} {segment}" for verb in ("send", "write") for segment in SEGMENTS]
RC = [*CONNECTED, "read request", *(f"read response {part}" for part in SEGMENTS[:3]),
      "read response only", "acknowledge", "atomic acknowledge", "compare and swap",
      "fetch and add"]
ROCE = {
    "infiniband.bth.opcode": {
        **{opcode: f"RC {name}" for opcode, name in enumerate(RC)},
        0x16: "RC send last with invalidate", 0x17: "RC send only with invalidate",
        **{opcode: f"UC {name}" for opcode, name in enumerate(CONNECTED, 0x20)},
        0x64: "UD send", 0x65: "UD send with immediate"},
    "infiniband.aeth.syndrome.opcode": {0: "ACK", 1: "RNR NAK", 3: "NAK"},
    "infiniband.mad.attributeid": dict(enumerate(
        ("REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP", "SIDR_REQ", "SIDR_REP"), 0x10)),
}
IWARP = {
    "iwarp_rdma.opcode": dict(enumerate(
        ("write", "read request", "read response", "send", "send with invalidate",
         "solicited send", "solicited send with invalidate", "terminate"))),
    "iwarp_mpa.rev": {2: "MPA revision 2"},
    "iwarp_mpa.crc_flag": {1: "a request for CRCs"},
}


def rping(network, link, address):
    server, client = network
    command = server.on(link, server.bin / "rping", "-a", address, "-C", 2, "-V")
    hosts.pair(server, [*command, "-s"], client, [*command, "-c"])


def rejection(network):
    """Only a host with a process on the device answers with a REJ; another sends ICMP."""
    server, client = network
    command = server.on("roce", server.bin / "rping", "-a", server.ipv4, "-C", 1)
    bystander = server.start([*command, "-s"])
    bystander.wait_until(lambda: ":12B7 " in server.admin("cat", "/proc/net/udp", "/proc/net/udp6"),
                         "UDP port 4791 to be bound")
    refused = client.run([*command, "-c", "-p", harness.free_port()])
    check(harness.was_refused(refused), f"expected a refusal\n{refused}")
    bystander.kill()


def udaddy(network):
    server, client = network
    command = server.on("roce", server.bin / "udaddy")
    hosts.pair(server, [*command, "-b", server.ipv4], client, [*command, "-s", server.ipv4])


def slow_acceptance(network):
    """A request that is repeated while its listener hesitates is answered with an MRA."""
    server, client = network
    command = server.on("roce", "env", f"LD_PRELOAD={server.tests}/wire_late_cm.so",
                        server.bin / "rping", "-a", server.ipv4, "-C", 1)
    hosts.pair(server, [*command, "-s"], client, [*command, "-c"], env={"LATE_ACCEPT_MS": "1500"})


def record(box, link, traffic):
    network = hosts.Network(box, 2)
    for host in network:
        host.send_single_packets()
    recording = capture.Recording(network[0], hosts.NETDEV)
    traffic(network)
    for address in (network[0].ipv4, network[0].ipv6):
        rping(network, link, address)
    return recording.finish(network[0], network[1].ipv4), [host.mac for host in network]


def check_planted(box, path, senders, plants):
    """Each plant is a frame's number, an offset in it, bits to flip, and the fault to be found."""
    data, starts = bytearray(path.read_bytes()), [start for start, _ in capture.frames(path)]
    for number, offset, bits, _ in plants:
        data[starts[number - 1] + offset] ^= bits
    damaged = box.dir / "damaged.pcap"
    damaged.write_bytes(data)
    faults = capture.Decoded(box, damaged, senders).faults()
    for number, _, _, fault in plants:
        check(any(line.startswith(f"frame {number},") and line.endswith(fault) for line in faults),
              f"frame {number} was damaged, but is not reported as {fault}: {faults}")


def decode(box, path, senders, wanted):
    decoded = capture.Decoded(box, path, senders)
    decoded.check_sound()
    for field, values in wanted.items():
        decoded.check_has(field, values)
    return decoded


def roce(box):
    def traffic(network):
        peers.run(network, "roce", "opcodes/")
        udaddy(network)
        rejection(network)
        slow_acceptance(network)

    path, senders = record(box, "roce", traffic)
    decoded = decode(box, path, senders, ROCE)
    opcode = capture.ETHERNET + 20 + 8
    # An acknowledgement is too short to be an atomic request.
    check_planted(box, path, senders, [
        (decoded.first("infiniband.bth.opcode", 0x11), opcode, 0x11 ^ 0x13, "malformed"),
        (decoded.first("infiniband.bth.opcode", 0x01), opcode + 100, 1, "wrong ICRC")])


def iwarp(box):
    path, senders = record(box, "iwarp", lambda network: peers.run(network, "iwarp", "*both_"))
    decoded = decode(box, path, senders, IWARP)
    past_the_headers = capture.ETHERNET + 20 + 32 + 24
    check_planted(box, path, senders, [
        (decoded.first("iwarp_rdma.opcode", 1), past_the_headers, 1, "wrong CRC32c")])


def register(suite):
    suite.test(roce)
    suite.test(iwarp)
