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


def are_reported(box, kind, source, libraries, reports):
    program = box.dir / "faults"
    box.run(["cc", Path(__file__).resolve().with_name(source), "-o", program, "-libverbs",
             *libraries]).expect()
    launch = [box.tests / "adapter_model", kind, "--", program]
    env = {"LD_LIBRARY_PATH": str(STOCK_LIBRARIES), "TMPDIR": str(box.dir)}
    box.run([*launch, "none"], env).expect()
    for fault, report in reports.items():
        box.run([*launch, fault], env).expect(f"malformed: .*{report}", status=99)


def add_tests(suite):
    suite.add("mlx4 reports planted faults", are_reported, "mlx4", "mlx4_faults.c", ["-lmlx4"],
              MLX4)
