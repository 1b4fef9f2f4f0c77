"""The commonest complaints, on rxe. tests/debug has them on the software devices."""

import functools
import shutil

import machine
from machine import RXE, ours, suite
from mistakes import COMPLAINTS, LOG


def mistake(box, name):
    return [box.tests / "complaint", name, RXE.name, RXE.gid_index]


def on_rxe(box, complaint):
    complaint.verify(box, functools.partial(ours, box), RXE.name, RXE.gid_index)


for each in COMPLAINTS:
    if RXE.name in each.devices:
        suite.add(each.name, on_rxe, each)


@suite.test
def no_device_in_a_container(box):
    container = ["unshare", "--mount", "sh", "-c",
                 'mount -t tmpfs none /dev/infiniband && exec "$@"', "sh"]
    box.run([*container, *ours(box, *mistake(box, "nothing"))], LOG).expect(
        f"rxe0 needs {RXE.node}, which is missing", "^symptom: no device$")


@suite.test
def a_missing_provider(box):
    (box.dir / "verbena").mkdir()
    for file in ("libibverbs.so.1", "verbena/siw.so"):
        shutil.copy(box.lib / file, box.dir / file)
    box.run(mistake(box, "nothing"), {"LD_LIBRARY_PATH": str(box.dir)} | LOG).expect(
        r"rxe0 \(driver id 14\) has no provider", "^symptom: no device$")


@suite.test
def the_memlock_limit(box):
    command = ["env", f"LD_LIBRARY_PATH={box.lib}", *mistake(box, "large_region")]
    box.run(["prlimit", "--memlock=65536", *machine.unprivileged(command)], LOG).expect(
        r"would pin 10\d\d KiB.* the memlock limit is 64 KiB; raise it with `ulimit -l`",
        "^symptom: Cannot allocate memory$")
