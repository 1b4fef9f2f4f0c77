"""Proves that soft0 carried a program's data, by what `verbena status` counts."""

import contextlib
import json

from harness import check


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
