"""The guest's system: its devices, its modules, and a systemd that starts only what tests need."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import Result, wait_until

PROGRAM = "/usr/local/sbin/verbena-boot"
CONFIG = Path("/usr/local/etc/verbena/boot.conf")
CLASS = Path("/sys/class/infiniband")
UNITS = Path("/etc/systemd/system")
RULES = Path("/etc/udev/rules.d")
PATIENCE = 90


def run(*command, status=0):
    words = list(map(str, command))
    done = subprocess.run(words, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          timeout=PATIENCE)
    return Result(" ".join(words), done.returncode, done.stdout).expect(status=status)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def eventually(condition, what):
    """Looks seldom: the one processor has the awaited work to do."""
    wait_until(lambda: condition() or time.sleep(0.25), what, PATIENCE)


def devices():
    return set(os.listdir(CLASS))


def modules():
    return {line.split()[0] for line in Path("/proc/modules").read_text().splitlines()
            if " Live " in line}


def description(device):
    return (CLASS / device / "node_desc").read_text().removesuffix("\n")


def add_interface(name, number):
    run("ip", "link", "add", name, "address", f"02:00:00:00:00:{number:02x}", "up", "type", "dummy")


def add_device(name, number, kind="rxe"):
    """Its GUID is 0000:00ff:fe00:00NN."""
    if not Path(f"/sys/class/net/net{number}").exists():
        add_interface(f"net{number}", number)
    run("rdma", "link", "add", name, "type", kind, "netdev", f"net{number}")


def settle():
    run("udevadm", "settle", f"--timeout={PATIENCE}")


def state(unit):
    return run("systemctl", "is-active", unit, status=None).output.strip()


def await_journal(text):
    eventually(lambda: text in run("journalctl", "-o", "cat").output, f"'{text}' in the journal")


def install(stage):
    """Into the guest's throw-away overlay. Nothing that the host has enabled may start here."""
    for directory in ("/etc/systemd", "/etc/udev", "/etc/modprobe.d", "/etc/rdma", "/usr/local/etc",
                      "/usr/local/lib/systemd", "/usr/local/lib/udev", "/lib/udev"):
        os.makedirs(directory, exist_ok=True)
        run("busybox", "mount", "-t", "tmpfs", "-o", "mode=755", "empty", directory)
    for wants in Path("/lib/systemd/system").glob("*.target.wants"):
        shutil.rmtree(wants)
    for path in ("/.dockerenv", "/lib/systemd/system/rdma-ndd.service"):
        Path(path).unlink(missing_ok=True)
    run("cp", "-r", f"{stage}/usr/local/.", "/usr/local")


def start_systemd(udev):
    run("cp", "-a", "--remove-destination", udev / "bin/udevadm", "/bin")
    run("cp", "-a", "--remove-destination", udev / "lib/systemd", udev / "lib/udev", "/lib/")
    wants = UNITS / "sysinit.target.wants"
    wants.mkdir(parents=True)
    for unit in ("systemd-journald.service", "systemd-journald-dev-log.socket"):
        (wants / unit).symlink_to(f"/lib/systemd/system/{unit}")
    # Replaying every device of the machine would take most of the test's time.
    write(UNITS / "systemd-udev-trigger.service.d/rdma.conf",
          "[Service]\nExecStart=\nExecStart=udevadm trigger --action=add -s infiniband*\n")
    os.symlink("/dev/null", UNITS / "systemd-remount-fs.service")
    write("/etc/systemd/journald.conf", "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=no\n")
    os.makedirs("/run/generators")
    os.symlink("/lib/systemd/system-generators/systemd-fstab-generator", "/run/generators/fstab")
    write("/etc/hostname", "first.example.org\n")
    write("/run/start-systemd", "\n")
    eventually(Path("/run/udev/control").exists, "systemd to open udev's socket")
    run("systemctl", "is-system-running", "--wait", status=None)
    settle()
