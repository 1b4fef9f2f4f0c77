"""Peers that are killed or stopped at random moments, around a survivor. See deaths/main.c."""

import os
import random
import re

import hosts
from harness import Skip, check

# For each signal: the jobs on each link, and the rounds of one.
SHORT = {"soft0": (1, 60), "roce": (1, 5), "iwarp": (1, 10)}
WHOLE = {"soft0": (2, 430), "roce": (1, 60), "iwarp": (1, 80)}
# For each signal, in a multicast group.
SHORT_GROUP, WHOLE_GROUP = 16, 500

# Freed memory must not count as in use, nor a thread's own arena as a mapping.
MALLOC = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"


def start(box, link, arguments):
    if link == "soft0":
        return box.start([box.tests / "stress_deaths", *arguments], {"GLIBC_TUNABLES": MALLOC})
    network = hosts.Network(box, 2)
    network[0].env["GLIBC_TUNABLES"] = MALLOC
    return network.start_peers(link, "stress_deaths", *arguments)


def struck(result, where):
    line = re.findall(rf"^struck in {where}: ([^,\n]*)", result.output, re.M)[0]
    return [int(count) for count in re.findall(r"\d+", line)]


def conduct(box, link, signal, seed, first, count, *options):
    """Gives the result, and the counts of each stage."""
    result = start(box, link, ["-s", seed, "-f", first, "-n", count, *options, signal]).wait(900)
    check(result.status == 0, f"VERBENA_TEST_SEED={seed}\n{result}")
    result.expect(r"^transfers checked: [1-9]")
    if os.environ.get("VERBENA_TEST_VERBOSE"):
        print(result, flush=True)
    stages = [struck(result, stage)
              for stage in ("opening", "connecting", "traffic", "parting", "over")]
    check(sum(map(sum, stages)) == count, f"a signal was not counted\n{result}")
    return result, stages


def group_rounds(box, signal, seed, count):
    result, stages = conduct(box, "soft0", signal, seed, 0, count, "-m")
    check(stages[2][0] >= count // 4, f"too few were struck in traffic\n{result}")
    check(all(struck(result, "ways")), f"a way to join was missed\n{result}")
    # Where these land depends on the machine, so only a long run is sure of them.
    if count == WHOLE_GROUP:
        check(all(stage[0] for stage in stages[:4]), f"a stage was missed\n{result}")
        result.expect(r"^senders held up: [1-9]")


def rounds(box, link, signal, seed, first, count):
    result, stages = conduct(box, link, signal, seed, first, count)
    if link != "soft0":
        return
    check(all(stages[1] + stages[2]), f"a way to connect, or its traffic, was missed\n{result}")
    check(all(struck(result, "verbs")), f"a service, or windows, was missed\n{result}")
    check(struck(result, "XRC copy")[0] >= count // 12, f"too few XRC copies were hit\n{result}")
    check(struck(result, "pulled send")[0] >= count // 12, f"too few pulls were hit\n{result}")
    if len(os.sched_getaffinity(0)) < 2:
        raise Skip("the rest passed, but on one processor nobody takes half of a copy")
    check(struck(result, "peer's half")[0] >= count // 6, f"too few halves were hit\n{result}")


def register(suite):
    seed = int(os.environ.get("VERBENA_TEST_SEED")
               or (random.SystemRandom().getrandbits(32) if suite.whole else 1))
    for link, (jobs, count) in (WHOLE if suite.whole else SHORT).items():
        for signal in ("kill", "stop"):
            for first in range(0, jobs * count, count):
                suite.add(f"{signal} on {link}, rounds {first} to {first + count - 1}",
                          rounds, link, signal, seed, first, count)
    for signal in ("kill", "stop"):
        suite.add(f"{signal} in a multicast group", group_rounds, signal, seed,
                  WHOLE_GROUP if suite.whole else SHORT_GROUP)
