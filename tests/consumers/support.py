"""Runs other people's programs under `verbena run`."""

import os

import harness
from harness import check

LOOPBACK = "127.0.0.1"
# Leaves UCX no way to another process but soft0.
UCX_VERBS_ONLY = {"UCX_TLS": "rc_verbs,ud_verbs,self", "UCX_NET_DEVICES": "soft0:1"}


def installed(program):
    """The distribution's program of this name, or the one at this absolute path."""
    path = os.path.join("/usr/bin", program)
    check(os.access(path, os.X_OK), f"{path} is not installed")
    return path


def command(box, program, *arguments):
    """The command line, for box.run, box.start or box.pair."""
    return box.launched(installed(program), *arguments)


def run(box, program, *arguments, env=None, timeout=harness.TIMEOUT):
    """Runs one program, which must exit with 0."""
    return box.run(command(box, program, *arguments), env, timeout).expect()
