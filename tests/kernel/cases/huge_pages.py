"""soft0's sparse files under each of the kernel's policies for huge pages in shared memory."""

import re
from pathlib import Path

import harness
from harness import check
from machine import suite, unprivileged

POLICY = Path("/sys/kernel/mm/transparent_hugepage/shmem_enabled")


def huge_pages_made():
    return int(re.search(r"thp_file_alloc (\d+)", Path("/proc/vmstat").read_text())[1])


def takes_none(box, policy):
    port = harness.free_port()
    server = unprivileged([box.bin / "ibv_rc_pingpong", "-d", "soft0", "-p", port, "-n", 2])
    before, made = re.search(r"\[(.*)\]", POLICY.read_text())[1], huge_pages_made()
    try:
        POLICY.write_text(policy)
        for side in box.pair(server, [*server, "127.0.0.1"], tcp_port=port,
                             env={"VERBENA_DEVICES": "local", "VERBENA_FABRIC": None}):
            side.expect("^2 iters in")
    finally:
        POLICY.write_text(before)
    check(huge_pages_made() == made, f"two messages took {huge_pages_made() - made} huge pages")


for name in ("within_size", "always"):
    suite.add(f"none is taken with {name}", takes_none, name)
