"""What a test in the guest works with. Every module in cases/ registers its tests on `suite`:

    import machine
    from machine import RXE, SIW, ours, stock, suite

    @suite.test                                   # named "MODULE: lists_rxe"
    def lists_rxe(box):                           # a harness.Sandbox; we are root
        box.run(ours(box, "/usr/bin/ibv_devinfo", "-d", RXE.name)).expect("PORT_ACTIVE")
        box.run(stock(box, box.bin / "ibv_devices")).expect(SIW.name)
        machine.check_libraries(box, ours=1, stock=1)

    def survives_unplugging(box, kind):
        with machine.spare_device(kind, box) as device:
            program = box.start(machine.unprivileged(ours(box, ..., device.name, device.address)))
            removal = box.start(["rdma", "link", "delete", device.name])
            program.wait().expect()
            removal.wait().expect()

    for kind in ("rxe", "siw"):
        suite.add(f"unplug {kind}", survives_unplugging, kind)

- A module is imported on the host too, to list its tests, so importing it must only register them.
- Tests are dealt out among several guests with one processor each. None may depend on another, and
  each must leave rxe0 and siw0 as it found them.
- No VERBENA_ variable is set but VERBENA_FABRIC, so programs see the kernel's devices.
- Starting a program takes 0.1 s or more, and Python a second. Two programs that spin on one
  processor exchange a message every few milliseconds.
- siw listens on TCP, and stock clients take its refusal badly: give `box.pair` the `tcp_port`.
- VERBENA_TEST_VERBOSE=1 shows each test's time. `guest -- COMMAND` runs anything else there.
"""

import contextlib
import hashlib
import importlib
import ipaddress
import itertools
import subprocess
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "lib"))
import harness
import loader
from harness import check

REPORT = "verbena-report "  # starts the lines in which a guest tells the host what happened
STOCK_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
NOBODY = 65534


def administer(*command, script=None):
    """Runs one of the system's programs, such as ip or rdma, which must succeed."""
    result = subprocess.run(list(map(str, command)), input=script, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            timeout=harness.TIMEOUT)
    check(result.returncode == 0, f"{command}: {result.stdout}")
    return result.stdout


@dataclass(frozen=True)
class Device:
    """A kernel device on a dummy interface of its own. Its only port is number 1."""

    kind: str
    name: str
    interface: str
    address: str
    address6: str

    @property
    def gid_index(self):
        """Of the IPv4 address on rxe, whose index 0 is link-local. siw has only one GID."""
        return 1 if self.kind == "rxe" else 0

    @property
    def sysfs(self):
        return Path("/sys/class/infiniband", self.name)

    @property
    def node(self):
        """Its file in /dev/infiniband."""
        return next(Path("/dev/infiniband", verbs.name)
                    for verbs in Path("/sys/class/infiniband_verbs").glob("uverbs*")
                    if (verbs / "ibdev").read_text().strip() == self.name)

    def add(self):
        administer("ip", "-batch", "-", script=f"""
            link add {self.interface} type dummy
            address add {self.address}/28 dev {self.interface}
            address add {self.address6}/64 dev {self.interface} nodad
            link set {self.interface} up""")
        self.add_link()

    def add_link(self):
        administer("rdma", "link", "add", self.name, "type", self.kind, "netdev", self.interface)
        if self.kind == "rxe":
            gid = self.sysfs / f"ports/1/gids/{self.gid_index}"
            wanted = ipaddress.ip_address(f"::ffff:{self.address}")
            harness.wait_until(lambda: ipaddress.ip_address(gid.read_text().strip()) == wanted,
                               f"{self.name}'s GID")
        # As rdma-core's udev rules do.
        for node in (self.node, Path("/dev/infiniband/rdma_cm")):
            node.chmod(0o666)

    def delete_link(self):
        """Removes the RDMA device and leaves the interface. Waits until nobody has it open."""
        administer("rdma", "link", "delete", self.name)

    def delete(self):
        if self.sysfs.exists():
            self.delete_link()
        if Path("/sys/class/net", self.interface).exists():
            administer("ip", "link", "delete", self.interface)


def _device(kind, name, number):
    return Device(kind, name, f"net{number}", f"192.0.2.{16 * number + 1}",
                  f"2001:db8:{number + 1}::1")


RXE = _device("rxe", "rxe0", 0)
SIW = _device("siw", "siw0", 1)
DEVICES = (RXE, SIW)
_spare_numbers = itertools.cycle(range(2, 16))


@contextlib.contextmanager
def spare_device(kind, box=None):
    """One more device, "rxe" or "siw", for a test to unplug or reconfigure.

    The kernel cannot delete a device that is open, so the programs of `box` are ended first.
    """
    number = next(_spare_numbers)
    device = _device(kind, f"{kind}{number}", number)
    try:
        device.add()
        yield device
    finally:
        if box:
            box.end_programs()
        device.delete()


def ours(box, *command):
    """The command, on our libraries. Name its program by a full path."""
    return ["env", f"LD_LIBRARY_PATH={box.lib}", *loader.logging(box, "ours"), *command]


def stock(box, *command):
    """The command, on the distribution's rdma-core."""
    return ["env", f"LD_LIBRARY_PATH={STOCK_LIBRARIES}", *loader.logging(box, "stock"), *command]


def unprivileged(command):
    """The command as nobody, who has no capabilities. `prlimit --memlock=N` can go before it."""
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *command]


def old_kernel(box, lacking, command):
    """The command, on a kernel that seems to lack each of "ioctl" and "netlink" that is named."""
    if not lacking:
        return command
    return [box.tests / "old_kernel", *(f"--no-{feature}" for feature in lacking), *command]


def check_libraries(box, ours=0, stock=0, provider=None):
    """At least so many processes have loaded each side's libibverbs since the last call, and none
    has loaded any of the other side's libraries. With `provider`, each loaded that one too."""
    loader.check(box, "ours", ours, box.lib, provider and f"{provider}.so")
    loader.check(box, "stock", stock, STOCK_LIBRARIES, provider and f"lib{provider}-rdmav")


fetched = {}  # the host hands this to its guests, which have no network


def fetch(what):
    """The directory of the "kernel" or of "pyverbs". Call it while the module is imported."""
    if what not in fetched:
        fetched[what] = subprocess.check_output([HERE / "image/fetch", what], text=True).strip()
    return Path(fetched[what])


def claim_path(directory, test):
    return directory / hashlib.sha1(test.encode()).hexdigest()


class Suite(harness.Suite):
    """Puts the module's name before each test's."""

    def qualified(self, name):
        return f"{self._module}: {name}"

    def sandbox(self):
        box = super().sandbox()
        del box.env["VERBENA_DEVICES"]
        box.dir.chmod(0o1777)  # for the logs of unprivileged programs
        return box

    def report_to(self, record_pass, record_failure, record_skip):
        def failure(name, detail):
            self.failed += 1
            record_failure(name, detail)

        self.record_pass, self.record_failure, self.record_skip = record_pass, failure, record_skip

    def load(self, modules):
        """Imports the modules. Gives those that have a test to run."""
        needed = []
        for module in modules:
            self._module, first = module, len(self.jobs)
            try:
                importlib.import_module(f"cases.{module}")
            except Exception:
                del self.jobs[first:]
                self.record_failure(module, traceback.format_exc())
            names = [name for name, _ in self.jobs[first:]]
            if len(set(names)) < len(names):
                self.record_failure(module, "two tests have the same name")
            if names:
                needed.append(module)
        return needed


suite = Suite()
