"""iWARP's data path with no socket: two QPs of the real engine, whose bytes the test moves."""

import re

from harness import check

SEEDS, WHOLE_SEEDS = 150, 5000
MISHAPS = {
    "none": "every request lands whole and in order",
    "damage": "a flipped bit reaches no buffer",
    "cut": "a connection that is cut completes every request",
    "deregister": "memory is left alone once it is deregistered",
    "protect": "protected memory gives an error",
    "stop": "memory is left alone once its QP has failed",
    "mistake": "a bad key at either end or both ends the connection",
}


def simulate(box, mishap, seeds):
    result = box.run([box.tests / "ddp_simulation", mishap, 1, seeds], timeout=600)
    broken = int(re.search(r"(\d+) broken", result.expect(f"^{seeds} runs").output)[1])
    check(not broken if mishap == "none" else broken > seeds // 2, f"{broken} connections broke")


def mistakes(box):
    box.run([box.tests / "ddp_mistakes"]).expect("siw's Terminate")


def register(suite):
    for mishap, name in MISHAPS.items():
        suite.add(name, simulate, mishap, WHOLE_SEEDS if suite.whole else SEEDS)
    suite.add("each mistake has its status, event and Terminate", mistakes)
