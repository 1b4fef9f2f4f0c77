"""The commonest complaints, on the software devices. tests/kernel has them on rxe."""

import shutil

import hosts
from mistakes import COMPLAINTS, LOG
from harness import check


def on_soft0(box, complaint):
    complaint.verify(box, box.launched, "soft0", 0)


def on_softroce(box, complaint):
    (host, _) = hosts.Network(box, 2)
    complaint.verify(host, lambda *command: host.on("roce", *command), "softroce0", 1)


def bare_machine(box):
    """As in a container: the kernel's devices, if there are any, cannot be seen."""
    return {"VERBENA_DEVICES": None, "SYSFS_PATH": str(box.dir), "LD_LIBRARY_PATH": str(box.lib)}


def no_device(box):
    box.run([box.tests / "complaint", "nothing"], bare_machine(box) | LOG).expect(
        "no device: VERBENA_DEVICES is not set .*`verbena run -- COMMAND` gives a software one",
        "^symptom: no device$")
    remedy = [box.bin / "verbena", "run", "--", box.tests / "complaint", "nothing"]
    box.run(remedy, bare_machine(box)).expect("^opened$")


def missing_provider(box):
    (box.dir / "verbena").mkdir()
    shutil.copy(box.lib / "libibverbs.so.1", box.dir)
    shutil.copy(box.lib / "verbena/rxe.so", box.dir / "verbena")
    box.run([box.tests / "complaint", "nothing"], {"LD_LIBRARY_PATH": str(box.dir)} | LOG).expect(
        "soft0, is not installed; it is in the package verbena-soft", "^symptom: no device$")


def memlock_is_no_limit(box):
    command = ["prlimit", "--memlock=0", *box.launched(box.tests / "complaint", "large_region")]
    result = box.run(command, LOG).expect()
    check(result.output == "symptom: Success\n", str(result))


def register(suite):
    suite.add("no device in a container", no_device)
    suite.add("a missing provider", missing_provider)
    suite.add("memlock does not bind soft0", memlock_is_no_limit)
    for complaint in COMPLAINTS:
        if "soft0" in complaint.devices:
            suite.add(f"{complaint.name}, soft0", on_soft0, complaint)
        if "softroce0" in complaint.devices:
            suite.add(f"{complaint.name}, softroce0", on_softroce, complaint)
