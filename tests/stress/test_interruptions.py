"""Signals, cancellation, fork and exec at any moment. The cases are in interruptions/."""

import os
import random

import hosts

PROGRAM = "interruptions_test"
SHORT_DIVISOR = 20
# Only on soft0 does a client learn at once of a server that has gone without a word.
ONLY_ON_SOFT0 = "the_client_learns_of_an_exec"


def choose_seed(suite):
    """The short form repeats one run, and the full form finds others."""
    return int(os.environ.get("VERBENA_TEST_SEED")
               or (random.SystemRandom().getrandbits(32) if suite.whole else 1))


def between_hosts(box, suite, label, link, arguments):
    process = hosts.Network(box, 2).start_peers(link, PROGRAM, *arguments, f"!{ONLY_ON_SOFT0}")
    suite.record_cmocka(label, process.wait(600))


def register(suite):
    seed = choose_seed(suite)

    def on_soft0(setting, divisor, files, **env):
        suite.cmocka(PROGRAM, "-s", seed, "-x", divisor, *files.split(), env=env, timeout=600,
                     name=f"{setting} {files}, seed {seed}")

    def on_link(link, divisor, files):
        label = suite.qualified(f"{link} {files}, seed {seed}")
        arguments = ["-s", seed, "-x", divisor, *files.split()]
        if suite.filter in label:
            suite.jobs.append((label, lambda box: between_hosts(box, suite, label, link,
                                                                arguments)))

    # A rival waits out its 5 s twice.
    on_soft0("soft0", 1, "domains/" if suite.whole else "domains/ !rival")
    for files in ("forks/", "blocking/ cancellation/ storm/"):
        on_soft0("soft0", 1 if suite.whole else SHORT_DIVISOR, files)
        on_soft0("ring", 4 if suite.whole else 2 * SHORT_DIVISOR, files, VERBENA_COPY="ring")
        for link in hosts.DEVICES:
            on_link(link, 4 if suite.whole else 2 * SHORT_DIVISOR, files)
