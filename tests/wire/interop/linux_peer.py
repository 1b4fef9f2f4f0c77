"""A guest with the kernel's rxe or siw and the distribution's rdma-core, facing one of ours."""

import os
import shlex
import subprocess
import sys
from ipaddress import ip_address
from pathlib import Path

import harness
import hosts
import loader

sys.path.append(str(harness.SOURCE / "tests/stock"))
import tools

GUEST = harness.SOURCE / "tests/kernel/guest"
REMOTE_SHELL = ["/usr/bin/python3", "-IS", Path(__file__).with_name("remote_shell.py")]
STOCK_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
DRIVERS = {"roce": "rxe", "iwarp": "siw"}
BOOT_SECONDS, LIFE_SECONDS = 240, 850


def fetch_kernel():
    """The first time, this needs the machine's own network."""
    subprocess.run([GUEST.parent / "image/fetch", "kernel"], stdout=subprocess.DEVNULL, check=True)


class Guest:
    """Runs programs as a Host does. Only the guest's console goes by way of the switch.

    A further guest has the next `number`, and so the next tap and addresses. `options` are for
    tests/kernel/guest.
    """

    def __init__(self, network, number=0, options=()):
        self.ipv4, self.ipv6 = (str(ip_address(first) + number)
                                for first in (hosts.GUEST_IPV4, hosts.GUEST_IPV6))
        self.switch, self.link = network.switch, None
        self.dir = self.switch.dir
        self.switch.admin("ip", "address", "replace", f"{self.switch.ipv4}/24", "dev", "br0")
        script = f"""set -e
            echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
            ip address add {self.ipv4}/24 dev eth0
            ip link set eth0 address 02:00:00:00:01:{number:02x} up
            ip address add {self.ipv6}/64 dev eth0 nodad
            exec {shlex.join(map(str, REMOTE_SHELL))} --serve {self.ipv4}"""
        # The guest's kernel is cached in the home of whoever runs the tests.
        home = {name: os.environ.get(name) for name in ("HOME", "XDG_CACHE_HOME")}
        self.qemu = self.switch.start_admin(
            [GUEST, "--tap", f"tap{number}", *options, "--", "bash", "-c", script],
            {**home, "GUEST_TIMEOUT": str(LIFE_SECONDS), "TMPDIR": str(self.dir)})
        self.qemu.wait_for_output("^serving", BOOT_SECONDS)

    def shell(self, *words):
        return self.switch.start_admin([*REMOTE_SHELL, self.ipv4, *words])

    def use(self, link):
        """One device at a time: with two on an interface, rdma_cm would choose between them."""
        if link != self.link:
            removal = "rdma link delete peer0 &&" if self.link else ""
            self.shell(removal, f"rdma link add peer0 type {DRIVERS[link]} netdev eth0").wait(
                ).expect()
            self.link = link

    def start(self, command, env=None):
        """The loader's log is written in memory, and only its gist to the shared folder."""
        return self.shell("LD_DEBUG=libs LD_DEBUG_OUTPUT=/run/$$", shlex.join(map(str, command)),
                          '; status=$?; grep -h "calling init" /run/$$.* >loader-stock.$$;'
                          'exit $status')

    def run(self, command, env=None, timeout=harness.TIMEOUT):
        return self.start(command, env).wait(timeout)

    def await_listener(self, server, port):
        server.wait_until(self.shell("--listening", port).ended, f"a listener on {port}")


class Meeting(tools.Site):
    """Lets tests/stock run a pair of the distribution's programs, as both its box and its site."""

    mtu = 1024

    def __init__(self, host, guest, link, we_serve):
        self.host, self.guest, self.link = host, guest, link
        self.ends = (host, guest) if we_serve else (guest, host)
        self.device, self.address = hosts.DEVICES[link], self.ends[0].ipv4
        self.cm_listens_on_tcp = link == "iwarp"
        self.perftest_options = ("-x", 1) if link == "roce" else ()
        self.env, self.tries = {"VERBENA_LOG": "warn"}, 0
        guest.use(link)

    def commands(self, box, program, *arguments):
        command = ["stdbuf", "-oL"] if program == "rping" else []
        command += [tools.installed(program), *arguments]
        late = [f"LD_PRELOAD={self.host.tests}/wire_late_cm.so"]
        ours = self.host.on(self.link, "env", *late, *loader.logging(self.host, "ours"), *command)
        theirs = ["peer0" if word == self.device else word for word in command]
        return [ours if end is self.host else theirs for end in self.ends]

    def pair(self, server, client, **options):
        self.tries += 1
        delay = str(150 * self.tries ** 2)  # late_cm.c describes the races
        env = {**self.env, "LATE_ROUTE_MS": delay}
        if self.link == "iwarp" and self.ends[0] is self.host:
            env["LATE_DISCONNECT_MS"] = delay
        return hosts.pair(self.ends[0], server, self.ends[1], client, env=env, **options)

    def check_libraries(self, box):
        loader.check(self.host, "ours", 1, self.host.lib, "soft.so")
        loader.check(self.guest, "stock", 1, STOCK_LIBRARIES, f"lib{DRIVERS[self.link]}-rdmav")
