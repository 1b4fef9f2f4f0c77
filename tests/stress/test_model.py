"""Random verbs against a reference model, on each link. model/crew.c describes the program."""

import os
import random
import re
from collections import Counter

import hosts
from harness import check

PROGRAM = "stress_model_test"
CASES = ("one_thread", "three_threads")
DIVISOR = 10
# A run that met none of one of these has not tested what it claims to.
EVERYWHERE = ("requests", "refusals", "flushes", "sleeps", "windowed", "invalidations")
MUST_OCCUR = {None: (*EVERYWHERE, "uc", "ud", "multicasts", "resumptions", "xrc", "detours"),
              "roce": (*EVERYWHERE, "uc", "ud", "crossings"),
              "iwarp": EVERYWHERE}
# It has too few rounds to be sure of the rest.
MUST_OCCUR_WITH_LOSS = ("requests", "refusals", "flushes", "windowed", "crossings")


def on_soft0(box, arguments, copy=None):
    return box.start([box.tests / PROGRAM, "-d", "soft0", *arguments], {"VERBENA_COPY": copy})


def between_hosts(box, arguments, link, loss=0):
    """Ranks 1 and 2 share a host, so on RoCE each process uses the local link too."""
    network = hosts.Network(box, 2)
    for host in network if loss else ():
        host.send_single_packets()
        host.drop(loss)
    return network.start_peers(link, PROGRAM, *arguments)


def matches(box, start, seed, divisor, case, **settings):
    result = start(box, ["-s", seed, "-x", divisor, case], **settings).wait(150)
    check(result.status == 0 and re.search(rf"OK \] \S+{case}", result.output),
          f"VERBENA_TEST_SEED={seed}\n{result}")
    totals = Counter()
    for line in re.findall(r"^requests .*", result.output, re.M):
        totals.update({name: int(count) for name, count in re.findall(r"(\w+) (\d+)", line)})
    due = MUST_OCCUR_WITH_LOSS if settings.get("loss") else MUST_OCCUR[settings.get("link")]
    check(all(totals[name] for name in due), f"VERBENA_TEST_SEED={seed}: only {totals}")
    if os.environ.get("VERBENA_TEST_VERBOSE"):
        print(f"seed {seed}:", *(f"{count} {name}" for name, count in totals.items()))


def register(suite):
    seed = os.environ.get("VERBENA_TEST_SEED") or (random.getrandbits(32) if suite.whole else 1)
    divisor = 1 if suite.whole else DIVISOR
    for case in CASES:
        for name, start, settings in (("soft0", on_soft0, {}),
                                      ("soft0, ring", on_soft0, {"copy": "ring"}),
                                      ("roce", between_hosts, {"link": "roce"}),
                                      ("iwarp", between_hosts, {"link": "iwarp"})):
            suite.add(f"{name}, {case}", matches, start, seed, divisor, case, **settings)
    suite.add(f"roce with loss, {CASES[1]}", matches, between_hosts, seed, 4 * divisor, CASES[1],
              link="roce", loss=1)
