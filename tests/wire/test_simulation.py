"""The RoCE transports with no socket, on a seeded network and a simulated clock: see sim/."""

import re

from harness import check

WHOLE_FACTOR = 50


def simulate(box, scenario, seeds):
    """Returns the sums over all runs. The program checks each run itself."""
    result = box.run([box.tests / "roce_simulation", scenario, 1, seeds], timeout=900).expect()
    sums = {name: int(value) for name, value in re.findall(r"(?m)^(.+): (\d+)$", result.output)}
    check(sums["runs"] == seeds, str(result))
    return sums


def holds(box, scenario, seeds, *happened):
    sums = simulate(box, scenario, seeds)
    check(all(sums[name] >= seeds for name in happened), f"too little happened: {sums}")


def damage_is_noticed(box):
    result = box.run([box.tests / "roce_simulation", "damage", 1, 1])
    check(result.status == 1 and "memcmp" in result.output, str(result))


def bandwidth(box, seeds):
    sums = simulate(box, "bandwidth", seeds)
    kept = {name: value // seeds for name, value in sums.items() if "kept" in name}
    # A read is asked for again in parts of 128 KiB, which is more than the least window.
    enough = [percent >= (35 if name.startswith("read") else 50) for name, percent in kept.items()]
    check(len(enough) == 5 and all(enough), f"too little is kept: {kept}")


def stalls(box, seeds):
    sums = simulate(box, "stalls", seeds)
    check(sums["timeouts"] >= seeds and sums["resent"] < sums["packets"] / 25, str(sums))


def slow_link(box, seeds):
    sums = simulate(box, "slow", seeds)
    check(sums["percent of the link used"] >= 60 * seeds, str(sums))


def ping_pong(box):
    sums = simulate(box, "pingpong", 1)
    check(sums["calls"] <= sums["messages"] + 4, str(sums))


def register(suite):
    scale = WHOLE_FACTOR if suite.whole else 1
    storm = ("lost", "duplicated", "reordered", "naks", "timeouts")
    for name, scenario, seeds, happened in (
            ("RC on a fair network", "fair", 40, ["requests"]),
            ("RC survives loss, duplication and reordering", "storm", 200, storm),
            ("RC survives them with a peer that sends one NAK for a gap", "terse", 100, storm),
            ("a partition ends when the attributes say", "partition", 100, ["timeouts"]),
            ("dead peers leave the window to a live one", "neighbours", 20, ["timeouts"]),
            ("UC delivers only whole messages", "uc", 40, ["lost", "received"]),
            ("UD delivers only whole messages", "ud", 20, ["lost", "received"]),
            ("each refusal has its status and cause", "refusals", 20, ["refused"]),
            ("forged packets gain nothing", "forgery", 20, ["forged"]),
            ("RNR waits and gives up as the attributes say", "rnr", 40, ["retries"])):
        suite.add(name, holds, scenario, seeds * scale, *happened)
    suite.add("any two losses cost under a millisecond", holds, "losses", 1, "lost")
    suite.add("an overrun shrinks a window that was never full", holds, "overrun", 1, "overran")
    suite.add("1% loss leaves much of the bandwidth", bandwidth, 3 * scale)
    suite.add("a host that pauses causes few retransmissions", stalls, 5 * scale)
    suite.add("a slow link with a long queue times nothing out", slow_link, 10 * scale)
    suite.add("an ACK leaves with the reply", ping_pong)
    suite.test(damage_is_noticed)
