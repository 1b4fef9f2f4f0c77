"""The mistakes of tests/debug/check/misuse.c, and what --check must say of each."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import harness
from harness import check

SOURCE = Path(__file__).resolve().parents[1] / "debug/check/misuse.c"
FINDING = re.compile(r"^verbena\[\d+\]: check: ([a-z-]+): (.*)\n((?:    .*\n)+)", re.M)
FAILED = 86

# Each case's findings: the kind, the sentence, the site, and where the request was posted.
CASES: dict[str, list[tuple[str, ...]]] = {
    "changed": [("buffer-changed", "wr_id 0x0: the 1-byte send buffer at .* was changed", "sge")],
    "changed_unsignalled": [("buffer-changed", "the 8-byte", "sge")],
    "fenced": [],
    "replied": [],
    "answered": [("buffer-changed", "the 8-byte", "sge")],
    "unmapped": [("buffer-changed", "131072-byte .* was unmapped", "sge")],
    "unmapped_small": [("buffer-changed", "8-byte .* was unmapped", "sge")],
    "read_back": [("buffer-changed", "the 8-byte", "sge")],
    "written_back": [],
    "endless": [],
    "helpers": [("buffer-changed", "the 8-byte", "helper"),
                ("buffer-changed", "the 8-byte", "helper2"), ("leak", "^1 PD ", "helper_pd"),
                ("leak", "^1 MR ", "helper_mr"), ("leak", "^1 MR ", "helper_mr2")],
    "past_the_end": [("outside-mr", "wr_id 0x7.: SGE 0, 11 bytes .* ends 3 bytes past MR", "sge")],
    "before_the_start": [("outside-mr", "^ibv_post_srq_recv.* starts 5 bytes before", "srq_recv")],
    "stale_lkey": [("unknown-lkey", "which no MR of this context has", "sge")],
    "other_pd": [("wrong-pd", "^ibv_post_recv.*, but the QP is in PD", "recv")],
    "read_only": [("not-writable", "is read-only", "sge")],
    "dereg_receive": [("mr-in-use", "QP .* has 1 SGE .* wr_id 0x2", "dereg", "recv")],
    "dereg_shared": [("mr-in-use", "SRQ .* has 1 SGE .* wr_id 0x2", "dereg", "srq_recv")],
    "dereg_send": [("mr-in-use", "QP .* has 1 SGE", "dereg_send", "sge")],
    "refused": [],
    "unsignalled": [("unsignalled", r"(\d+) unsignalled requests .* queue of \1,", "submit")],
    "small_cq": [("small-cq", "^ibv_post_recv.* requests on 1 queue will", "recv")],
    "small_cq_shared": [("small-cq", "^ibv_post_srq_recv", "srq_recv")],
    "unarmed": [("unarmed-cq", "is not armed$", "sleep")],
    "unacknowledged": [("unacknowledged", "^ibv_destroy_cq.*ibv_ack_cq_events .* 1 event",
                        "destroy")],
    "leak_at_close": [("leak", "^1 CQ left at ibv_close_device; call ibv_destroy_cq$",
                       "leak_at_close")],
    "forked": [("leak", "^1 context left at exit", "open")],
    "threads": [("buffer-changed", "the 8-byte", "sge")],
    "leak": [("leak", "^1 context left at exit; call ibv_close_device$", "open"),
             ("leak", "^3 PDs left at exit; call ibv_dealloc_pd$", "leak")],
}
# These block until they have been reported, which takes seconds.
WAITS = {"unarmed": "unarmed-cq", "unacknowledged": "unacknowledged"}
QUICK = [case for case in CASES if case not in WAITS]
# One of each kind and site, so that one process can make them all.
TOGETHER = ["changed", "helpers", "fenced", "past_the_end", "before_the_start", "stale_lkey",
            "other_pd", "read_only", "dereg_receive", "refused", "unsignalled", "small_cq",
            "small_cq_shared", "leak"]


def findings(result: harness.Result) -> list[tuple[str, str, str]]:
    """The kind, the sentence and the indented lines of each."""
    return FINDING.findall(result.output)


def line_of(site: str, way: str) -> int:
    by_way = {"sge": ("post", "set_sge"), "submit": ("post", "complete")}
    marker = by_way[site][way == "builders"] if site in by_way else site
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                if f"/* site: {marker} */" in line)


def verify(result: harness.Result, way: str, cases: list[str], lines: bool = True) -> None:
    """Exactly the findings of these cases, in order. `lines` needs addr2line."""
    result.expect("^finished$")
    expected, found = [each for case in cases for each in CASES[case]], findings(result)
    check([each[0] for each in found] == [each[0] for each in expected],
          f"expected {[each[0] for each in expected]}\n{result}")
    for (kind, sentence, rest), (_, pattern, *sites) in zip(found, expected):
        check(re.search(pattern, sentence), f"expected {pattern}\n{result}")
        check(kind == "leak" or "    fix: " in rest, f"{kind} has no remedy\n{result}")
        if lines:
            wanted = [str(line_of(site, way)) for site in sites]
            check(re.findall(r" at \w+ \(misuse\.c:(\d+)\)$", rest, re.M) == wanted,
                  f"{kind} should name lines {wanted}\n{result}")


def verify_silent(result: harness.Result) -> None:
    result.expect("^finished$", r"check: no findings in [1-9]\d* requests")
    check(not findings(result), str(result))


@dataclass
class Device:
    name: str
    gid_index: int
    run: Callable[[list[object]], harness.Result]  # with VERBENA_CHECK=on
    lines: bool = True

    def finds_only_mistakes(self, program: Path, way: str, without: tuple[str, ...] = ()) -> None:
        start: list[object] = [program, self.name, self.gid_index, way]
        wrong = [case for case in TOGETHER if case not in without]
        verify(self.run([*start, "wrong", *wrong]), way, wrong, self.lines)
        verify_silent(self.run([*start, "right", *(c for c in CASES if c not in without)]))
