"""Runs other people's programs under `verbena run`, and proves that soft0 carried their data."""

import contextlib
import json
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


def counters(box):
    """soft0's totals in the box's fabric, ended processes included.

    The names are those of `verbena status --json`, joined: requests_bytes, send_operations, errors.
    """
    status = json.loads(box.run([box.bin / "verbena", "status", "--json"]).expect().output)
    flat = {}
    for name, value in status["devices"][0]["traffic"].items():
        if isinstance(value, dict):
            flat.update({f"{name}_{unit}": amount for unit, amount in value.items()})
        else:
            flat[name] = value
    return flat


@contextlib.contextmanager
def counted(box, **least):
    """Each named counter must grow by at least so much in the block. Yields every one's growth,
    which is filled in when the block ends."""
    before, growth = counters(box), {}
    yield growth
    growth.update({name: value - before[name] for name, value in counters(box).items()})
    for name, wanted in least.items():
        check(growth[name] >= wanted, f"soft0 counted {growth[name]} {name}, not {wanted} or "
              f"more, so the traffic took another path: {growth}")
