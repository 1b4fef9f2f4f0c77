"""Each model must report the faults that KIND_faults.c plants, and pass the same without one."""

from pathlib import Path

from models import STOCK_LIBRARIES

# What the model must say of each.
MLX4 = {
    "owner": "wrong owner bit", "size": "in a slot of", "opcode": "unknown opcode",
    "boundary": "64-byte boundary", "stamp_left": "still stamped", "unstamped": "is not stamped",
    "doorbell": "not its context's", "flame_index": "whose ring is at",
    "flame_body": "is not the ring's", "send_overrun": "overruns the send ring",
    "receive_overrun": "receives overrun", "arm_sequence": "is armed with",
    "arm_index": "said to be read up to", "arm_record": "before its record",
}
MLX5 = {
    "size_zero": "has 0 bytes", "size_short": "ends inside a segment", "index": "has index",
    "qp": "names QP", "opcode": "unknown opcode", "reserved": "reserved bits",
    "record_short": "record ends inside", "record_missing": "starts no new descriptor",
    "doorbell_index": "starts no new descriptor", "doorbell_qp": "names no QP",
    "flame_body": "unlike the ring", "flame_short": "BlueFlame stopped",
    "send_overrun": "send record went", "receive_overrun": "receive record went",
    "srq_link": "links to 0", "srq_overrun": "receive record went",
    "consumer": "consumer went", "arm_sequence": "is armed with", "arm_index": "is armed with",
    "arm_record": "ahead of its record", "arm_cq": "not on its UAR",
}
RDMAVT = {
    "map_size": "is mapped as", "map_offset": "no ring waits", "map_read_only": "read-only",
    "receive_size": "its slot has room for", "receive_head": "ring's head is",
    "receive_tail": "moved a receive ring's tail", "receive_overrun": "it has overrun",
    "cq_head": "moved the kernel's head", "cq_tail": "its last slot", "cq_overrun": "past the head",
}


def are_reported(box, kind, source, options, reports):
    program = box.dir / "faults"
    box.run(["cc", Path(__file__).resolve().with_name(source), "-o", program, "-libverbs",
             *options]).expect()
    launch = [box.tests / "adapter_model", kind, "--", program]
    env = {"LD_LIBRARY_PATH": str(STOCK_LIBRARIES), "TMPDIR": str(box.dir)}
    box.run([*launch, "none"], env).expect()
    for fault, report in reports.items():
        box.run([*launch, fault], env).expect(f"malformed: .*{report}", status=99)


def add_tests(suite):
    for kind, *details in (("mlx4", "mlx4_faults.c", ["-lmlx4"], MLX4),
                           ("mlx5", "mlx5_faults.c", ["-lmlx5"], MLX5),
                           ("hfi1", "rdmavt_faults.c", ["-D_GNU_SOURCE", "-ldl"], RDMAVT)):
        suite.add(f"{kind} reports planted faults", are_reported, kind, *details)
