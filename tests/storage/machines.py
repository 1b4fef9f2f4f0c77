"""The recipes' machines: tgt's host, and guests that run systemd with our boot files."""

import functools
import itertools
import json
import shlex
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import hosts
import recipes
import unpacked
from harness import SOURCE

sys.path += [str(SOURCE / "tests/wire"), str(SOURCE / "tests/package")]
import support
from interop import linux_peer

CLIENT, SERVER = "192.0.2.200", "192.0.2.201"
TGT = ("tgt", "libaio1")
GUEST_PACKAGES = (
    "open-iscsi", "libopeniscsiusr", "libisns0", "nvme-cli", "libnvme1", "libjson-c5",
    "nfs-kernel-server", "nfs-common", "libnfsidmap1", "libevent-core-2.1-7", "libwrap0", "netbase")
PORT = "/sys/class/infiniband/rxe0/ports/1"
# Every step is emulated, and may share its processor with much else.
PATIENCE = 300


@functools.cache
def fetched(*what):
    return subprocess.check_output([SOURCE / "tests/kernel/image/fetch", *what], text=True).strip()


def download():
    """While the machine's own network can still be reached."""
    linux_peer.fetch_kernel()
    fetched("udev")
    fetched("packages", *GUEST_PACKAGES)
    unpacked.packages(*TGT)


class Machine(linux_peer.Guest):
    _scripts = itertools.count()

    def __init__(self, network, number, layers):
        super().__init__(network, number, ["--init", SOURCE / "tests/package/boot/init"])
        self.layers = layers
        self.sh(shlex.join(["/usr/bin/python3", "-IS", str(Path(__file__).with_name("inside.py")),
                            "stage", fetched("udev") + "/udev", "packages.tar", layers]))

    def start_script(self, script, **variables):
        """In the shared directory. It stops at the first command that fails."""
        name = f"script{next(self._scripts)}"
        settings = "".join(f"{key}={shlex.quote(value)}\n" for key, value in variables.items())
        (self.dir / name).write_text(settings + script)
        process = self.shell(f"set -eu; . ./{name}")
        process.label = f"on {self.ipv4}:\n{settings}{script}"
        return process

    def sh(self, script, **variables):
        return self.start_script(script, **variables).wait(PATIENCE).expect().output

    def modules(self):
        return {line.split()[0] for line in self.sh("cat /proc/modules").splitlines()
                if " Live " in line}

    def received_packets(self):
        # Starting `cat` would take longer than all the rest.
        return int(self.sh(f"read n <{PORT}/hw_counters/rcvd_pkts; echo $n"))

    def connections(self, module):
        """The addresses to which that module of the kernel is connected through rdma_cm."""
        return {each["dst-addr"].rpartition(":")[0]
                for each in json.loads(self.sh("rdma --json resource show cm_id"))
                if each.get("comm") == module and each["state"] == "CONNECT"}

    def log(self):
        return self.shell("dmesg | tail -n 25").wait().output


class Site:
    """`client` and `server` are one guest with both addresses, unless they are `apart`."""

    def __init__(self, box, apart):
        network = hosts.Network(box, 1, tap=True)
        self.host, self.switch, self.dir = network[0], network.switch, network.switch.dir
        with harness.Sandbox(box.origin) as own:
            support.install(own, "/usr/local", "boot", destdir=self.dir / "stage")
        self.pack_packages()
        layers = [recipes.block("Modules", f"The {role}'s layers") for role in ("client", "server")]
        if apart:
            self.switch.ip("tuntap add tap1 mode tap", "link set tap1 master br0 up")
            with ThreadPoolExecutor() as pool:
                self.guests = list(pool.map(functools.partial(Machine, network), (0, 1), layers))
        else:
            self.guests = [Machine(network, 0, "".join(layers))]
            self.guests[0].sh(f"ip address add {SERVER}/24 dev eth0")
        self.client, self.server = self.guests[0], self.guests[-1]

    def pack_packages(self):
        """One file is much faster for a guest to read than many."""
        with tarfile.open(self.dir / "packages.tar", "w") as archive:
            archive.add(fetched("packages", *GUEST_PACKAGES), ".",
                        filter=lambda entry: None if entry.name == "./usr/share" else entry)
