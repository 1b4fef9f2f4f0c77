"""qperf. Only its ver_ tests check data. In all, soft0 must count what qperf says it moved."""

import re

import harness
import support
from harness import check
from soft_counters import counted

# Only the send tests stop after so many messages. The others take qperf's least time, a second.
MESSAGES = 100
SIZE = 2048
TESTS = {
    "rc_bw": "send", "uc_bw": "send", "ud_bw": "send", "rc_lat": "send",
    "rc_rdma_write_poll_lat": "write", "rc_rdma_read_bw": "read",
    "ver_rc_fetch_add": "fetch_add", "ver_rc_compare_swap": "compare_swap",
}
THROUGH_CM = ("rc_bw", "rc_rdma_write_poll_lat", "ver_rc_fetch_add")


def qperf(box, test, options=()):
    kind, port = TESTS[test], harness.free_port()
    size = 8 if test.startswith("ver_") else SIZE
    server = support.command(box, "qperf", "--listen_port", port)
    client = [*server, support.LOOPBACK, "--timeout", 30, "-t", 1, "-vvs", "-uu", "-e", 15,
              *options, *([] if test.startswith("ver_") else ["-m", size])]
    if test.endswith("c_bw") or test == "ud_bw":
        client += ["-n", MESSAGES]
    with counted(box) as growth:
        _, result = box.pair(server, [*client, test, "quit"], tcp_port=port)
    counts = re.findall(r"^ +(?:loc_|rem_)?recv_msgs += +([\d,]+) *$", result.output, re.M)
    received = sum(int(count.replace(",", "")) for count in counts)
    check(received == MESSAGES if "-n" in client else received > 0, f"too few arrived\n{result}")
    operations = growth[f"{kind}_operations"]
    # A server that polls memory takes the end of the test for one more message.
    check(operations >= received - ("poll" in test)
          and growth[f"{kind}_bytes"] == operations * size, f"soft0 counted {growth}\n{result}")


def register(suite):
    for test in TESTS:
        suite.add(f"qperf {test}", qperf, test)
    for test in THROUGH_CM:
        suite.add(f"qperf -cm1 {test}", qperf, test, ["-cm1"])
