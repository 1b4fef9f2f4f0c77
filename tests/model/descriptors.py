"""For the same seeded streams, our providers must write the descriptors that rdma-core's do.

The models mask addresses and inline padding as they trace. Each other difference is a rule here,
which turns rdma-core's descriptor into ours, and which fails the test once it has nothing to turn.
docs/providers.md gives the reasons.
"""

import re

from harness import check
from models import on_model

SEGMENT = 16
PLAIN = [f"streams/posted_{shape}" for shape in ("rc", "srq", "uc", "ud", "wide")]
STREAMS = {"mlx5": ["streams/posted_", "streams/built_"], "mlx4": ["streams/posted_"],
           "hfi1": PLAIN, "qib": PLAIN}
# Each stream has at least 150 rounds, of 4.5 requests on average.
LEAST = 1000

MLX5_UMR = 0x25


def mlx5_fence(label, wqe, previous):
    """The plain fence, unless the same QP's last request changed a key."""
    follows_key = previous[3:7] == bytes([MLX5_UMR]) + wqe[4:7]
    if label == "mlx5 send" and wqe[11] & 0xe0 == 0x80 and not follows_key:
        wqe[11] ^= 0x80 | 0x40


def mlx5_unselected_key_fields(label, wqe, previous):
    """Zeros, where rdma-core leaves what the ring held."""
    if label != "mlx5 send" or wqe[3] != MLX5_UMR:
        return
    selected = int.from_bytes(wqe[24:32], "big")
    # In the key's context: offset, size, and the bits of the mask that make the adapter read it.
    for offset, size, bits in ((1, 1, 0), (2, 1, 0x1f << 17), (3, 1, 0), (8, 8, 0), (16, 8, 1 << 6),
                               (24, 8, 1 << 0), (32, 32, 0)):
        if not selected & bits:
            wqe[64 + offset:64 + offset + size] = bytes(size)


def segments(descriptor):
    return [descriptor[at:at + SEGMENT] for at in range(0, len(descriptor), SEGMENT)]


def mlx4_empty_send_elements(label, wqe, previous):
    """Left out, where rdma-core writes an empty inline segment for each."""
    if label != "receive":
        empty = b"\x80" + bytes(SEGMENT - 1)
        kept = [segment for segment in segments(wqe) if segment != empty]
        dropped = len(wqe) // SEGMENT - len(kept)
        wqe[:] = b"".join(kept)
        wqe[7] -= dropped


def mlx4_empty_receive_elements(label, wqe, previous):
    """Left out, so that the list ends sooner, where rdma-core writes a length of 0."""
    end_mark = bytes.fromhex("00000000 00000100") + bytes(8)
    if label == "receive" and any(s[:4] == bytes(4) and s != end_mark for s in segments(wqe)):
        wqe[:] = b"".join(s for s in segments(wqe) if s[:4] != bytes(4)) + end_mark


RULES = {"mlx5": [mlx5_fence, mlx5_unselected_key_fields],
         "mlx4": [mlx4_empty_send_elements, mlx4_empty_receive_elements], "hfi1": [], "qib": []}


def trace(box, kind, side, seed):
    """The sends and the receives, each in order, as labels and bytes."""
    path = box.dir / f"{side}.trace"
    compacts = "1" if (kind, side) == ("mlx5", "stock") else None
    result = on_model(box, kind, side, [box.tests / "streams_test", "-s", seed, *STREAMS[kind]],
                      MODEL_TRACE=str(path), STREAM_COMPACTS_SRQS=compacts).expect()
    check("SKIPPED" not in result.output, str(result))
    queues = {"sends": [], "receives": []}
    for line in path.read_text().splitlines():
        label, words = re.fullmatch(r"(.*?)((?: [0-9a-f]{8})*)", line).groups()
        queues["receives" if label == "receive" else "sends"].append((label, bytes.fromhex(words)))
    return queues


def show(label, descriptor):
    return f"{label} {descriptor.hex(' ', -4)}"


def equal_stocks(box, kind, seed):
    stock, ours = trace(box, kind, "stock", seed), trace(box, kind, "ours", seed)
    unused = {rule.__name__ for rule in RULES[kind]}
    for queue in stock:
        check(len(stock[queue]) == len(ours[queue]) >= LEAST,
              f"{len(stock[queue])} {queue} of rdma-core's, and {len(ours[queue])} of ours")
        previous = b""
        for number, ((label, theirs), mine) in enumerate(zip(stock[queue], ours[queue])):
            expected = bytearray(theirs)
            for rule in RULES[kind]:
                before = bytes(expected)
                rule(label, expected, previous)
                if expected != before:
                    unused.discard(rule.__name__)
            check((label, expected) == mine,
                  f"number {number} of the {queue}:\nstock    {show(label, theirs)}\n"
                  f"expected {show(label, expected)}\nours     {show(*mine)}")
            previous = theirs
    check(not unused, f"no longer needed: {unused}")


def stock_needs_compact_srqs(box):
    """Why trace() spares it empty elements, which ours must leave out by itself."""
    result = on_model(box, "mlx5", "stock", [box.tests / "streams_test", "streams/posted_srq"])
    result.expect("remote operation error", status=1)


def add_tests(suite, whole):
    for kind in STREAMS:
        for seed in range(1, 9 if whole else 2):
            suite.add(f"{'whole ' if whole else ''}descriptors of {kind}, seed {seed}",
                      equal_stocks, kind, seed)
    suite.add("descriptors of mlx5, with rdma-core's empty SRQ elements", stock_needs_compact_srqs)
