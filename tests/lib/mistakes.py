"""What RDMA users complain of most: each mistake, its bare symptom, and the cause to be named.

tests/debug/complaints/complaint.c makes the mistakes. The suites `debug` and `kernel` run them on
the software devices and on rxe.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Sequence

from harness import Command, Sandbox, check

LOG = {"VERBENA_LOG": "warn"}
CHECK = {"VERBENA_CHECK": "on"}
SOFT = ("soft0", "softroce0")
ROCE = ("softroce0", "rxe0")
ALL = (*SOFT, "rxe0")


@dataclass(frozen=True)
class Complaint:
    name: str
    mistake: str
    devices: Sequence[str]
    aid: dict[str, str]
    # What the program sees for itself. None if it hangs.
    symptom: str | None
    cause: str

    def verify(self, box: Sandbox, wrap: Callable[..., Command], device: str, gid: int) -> None:
        command = wrap(box.tests / "complaint", self.mistake, device, gid)
        program = box.start(command, self.aid)
        if self.symptom:
            program.wait().expect(self.cause, f"^symptom: {self.symptom}$")
        else:
            program.wait_for_output(self.cause)
            check(not program.ended(), f"it should hang\n{program.kill()}")


INVALID = "Invalid argument"
RETRIES = "transport retry counter exceeded"
RNR = "RNR retry counter exceeded"

COMPLAINTS = [
    Complaint("EINVAL from a short mask", "short_mask", ALL, LOG, INVALID,
              r"ibv_modify_qp\(QP \w+, INIT->RTR\): attr_mask lacks IBV_QP_MIN_RNR_TIMER$"),
    Complaint("EINVAL from a skipped state", "skipped_state", ALL, LOG, INVALID,
              r"INIT->RTS\): no such transition; INIT leads to .*RTR"),
    Complaint("a GID index past the table", "empty_gid", ["soft0"], LOG, INVALID,
              "sgid_index is 9; the only GID index is 0"),
    Complaint("an empty GID index", "empty_gid", ROCE, LOG, ".+",
              r"sgid_index is 9, .* 1 is ::ffff:192\.0\.2\.1\b"),
    Complaint("a GID index of the wrong family", "first_gid", ROCE, LOG, ".+",
              r"is IPv4, and the GID at \S*sgid_index 0 is not; .* 1 is ::ffff:192\.0\.2\.1\b"),
    Complaint("retries exceeded", "unready_peer", SOFT, LOG, RETRIES,
              r"RETRY_EXC_ERR: the receiving QP \w+ is in INIT, where it cannot receive"),
    Complaint("retries exceeded", "unready_peer", ["rxe0"], LOG, RETRIES,
              r"RETRY_EXC_ERR: QP 0x\w+ at ::ffff:192\.0\.2\.1, from sgid_index 1, did not answer, "
              "with timeout 12 and retry_cnt 2: .*not yet in RTR"),
    Complaint("teardown that hangs", "unacknowledged", ALL, LOG, None,
              r"ibv_destroy_cq\(CQ \w+\): waiting for ibv_ack_cq_events to acknowledge 1 "),
    Complaint("the inline size", "large_inline", ALL, LOG, INVALID,
              r"cap\.max_inline_data is 65536; the most is 512$"),
    Complaint("unsignalled requests", "unsignalled", SOFT, LOG, "Cannot allocate memory",
              "full of 16 unsignalled requests.* set IBV_SEND_SIGNALED"),
    Complaint("a send before its receive", "no_receive", SOFT, LOG, RNR,
              r"the peer's QP \w+ had no receive posted, and rnr_retry 1 "),
    Complaint("a send before its receive", "no_receive", ["rxe0"], LOG, RNR,
              "the peer posted no receive before rnr_retry ran out"),
    Complaint("a send that waits for ever", "no_receive_for_ever", SOFT, LOG, None,
              r"has been retrying .* the receiving QP \w+ had no receive posted"),
    Complaint("an unarmed CQ", "unarmed", ["soft0", "rxe0"], CHECK, None,
              r"CQ \w+ is not armed\n +at await_event .*\n +fix: call ibv_req_notify_cq"),
    Complaint("teardown that hangs, checked", "unacknowledged", ["soft0", "rxe0"], CHECK, None,
              r"until ibv_ack_cq_events acknowledges 1 event\n +at unacknowledged "),
    # rxe frees an entry whether it was signalled or not, so only the check can warn there.
    Complaint("unsignalled requests, checked", "unsignalled", ["soft0", "rxe0"], CHECK, ".+",
              r"unsignalled requests in a row fill the send queue.*\n +at post .*\n"
              " +fix: set IBV_SEND_SIGNALED"),
    Complaint("CQ overrun, checked", "overrun", ["soft0", "rxe0"], CHECK, "CQ error",
              r"will complete on CQ \w+, which holds \d+: it overruns.*\n +at post "),
    Complaint("CQ overrun", "overrun", ALL, LOG, "CQ error",
              r"CQ \w+.* overran.*; create it larger or poll it sooner"),
]
