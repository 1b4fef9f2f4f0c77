"""Hosts for tests that cross a network: namespaces joined by a veth pair or a bridge.

    def pingpong(box):
        a, b = hosts.Network(box, 2)                # they end with the box
        b.drop(percent=5)
        command = a.on("roce", a.bin / "ibv_rc_pingpong", "-g", 1)
        server = a.start(command)
        a.await_listener(server, 18515)
        b.run([*command, a.ipv4]).expect("iters in")
        server.wait().expect("iters in")
        check(a.counters().rx_packets > 1000 and b.dropped(), "nothing crossed, or was lost")

A Host is a Sandbox with a directory, fabric, name and /sys of its own. Host N, from 1, has `eth0`
with 192.0.2.N/24 and 2001:db8::N/64. Its programs have no capability, and root's run as nobody if
the box is unprivileged; `admin` runs a command that configures the host.

A process that is not root must call prepare() before it has threads; tests/wire/run does.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from ipaddress import IPv6Address
from pathlib import Path
from typing import Iterator, Sequence

import harness
import network
from harness import Command, Env, Failure, Process, Result, Sandbox, check

NETDEV = "eth0"
DEVICES = {"roce": "softroce0", "iwarp": "softiwarp0"}
GUEST_IPV4, GUEST_IPV6 = "192.0.2.200", "2001:db8::200"

ADMIN_PATH = f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin"
PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE = 47, 2

# Without duplicate address detection, IPv6 works at once. `cat` ends when this process does.
HOLD = """set -e
mount -t sysfs sysfs /sys
hostname "$0"
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
ip link set lo up
echo ready
exec cat"""


def prepare() -> None:
    """Leaves this process only a loopback, and the right to make hosts, which it can hand down."""
    try:
        network.enter()
    except OSError as error:
        raise Failure(f"cannot make a network namespace: {error}") from None
    if os.geteuid() != 0:
        libc = ctypes.CDLL(None, use_errno=True)
        header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        libc.capget(header, sets)
        sets[2], sets[5] = sets[1], sets[4]  # inheritable = permitted
        check(libc.capset(header, sets) == 0, "cannot keep a user namespace's capabilities")
        for capability in range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1):
            libc.prctl(PR_CAP_AMBIENT, *map(ctypes.c_ulong,
                                            (PR_CAP_AMBIENT_RAISE, capability, 0, 0)))


@dataclass
class Counters:
    """An interface's totals. A train that was not segmented on the way is one packet."""

    rx_bytes: int
    rx_packets: int
    tx_bytes: int
    tx_packets: int


class Host(Sandbox):
    def __init__(self, box: Sandbox, name: str, number: int) -> None:
        super().__init__(box.origin, box.unprivileged)
        self.name = name
        self.ipv4, self.ipv6 = f"192.0.2.{number}", f"2001:db8::{number}"
        self.mac = f"02:00:00:00:00:{number:02x}"
        self.env.pop("VERBENA_DEVICES")
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "sh", "-c", HOLD, name],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            env={"PATH": ADMIN_PATH}, start_new_session=True)
        box.adopt(self)
        assert self._holder.stdout
        said = self._holder.stdout.readline()
        check(said == "ready\n", f"cannot make a host: {said}")
        self.pid = self._holder.pid
        self.netns = Path(f"/proc/{self.pid}/ns/net")
        # Puts a command on this host, with the privileges that it has.
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts",
                      "env", f"--chdir={self.dir}"]
        self._identity = self._prefix
        self._prefix = self.prefix()

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._holder.communicate()

    def prefix(self, keep: Sequence[str] = ()) -> list[str]:
        """Puts a command on this host as its user, with only those capabilities."""
        kept = ",".join(["-all", *(f"+{name}" for name in keep)])
        limits = [f"--inh-caps={kept}", f"--ambient-caps={kept}", f"--bounding-set={kept}"]
        setpriv = [] if "setpriv" in self._identity else ["setpriv"]
        return [*self.enter, *self._identity, *setpriv, *limits]

    def on(self, link: str, *command: object) -> list[object]:
        """The command under `verbena run`, with the device of that link: "roce" or "iwarp"."""
        return [self.bin / "verbena", "run", f"--{link}", NETDEV, "--", *command]

    def ipv6_gid_index(self) -> int:
        listing = self.run(self.on("roce", self.bin / "ibv_devinfo", "-v", "-d", DEVICES["roce"]))
        for index, gid in re.findall(r"GID\[ *(\d+)\]:\s+([\w:.]+)", listing.expect().output):
            if IPv6Address(gid) == IPv6Address(self.ipv6):
                return int(index)
        raise Failure(f"{self.ipv6} has no GID\n{listing}")

    def start_admin(self, command: Command, env: Env = None) -> Process:
        """Starts a program with the right to configure the host, such as tshark or the guest."""
        return self.start(command, {"PATH": ADMIN_PATH, **(env or {})}, prefix=self.enter)

    def admin(self, *command: object) -> str:
        return self.start_admin(command).wait().expect().output

    def ip(self, *lines: str) -> None:
        """Each line is the arguments of one `ip` command."""
        batch = self.dir / "ip.batch"
        batch.write_text("\n".join(lines) + "\n")
        self.admin("ip", "-batch", batch)

    def counters(self, netdev: str = NETDEV) -> Counters:
        table = Path(f"/proc/{self.pid}/net/dev").read_text()
        fields = re.findall(rf"^ *{netdev}:(.*)", table, re.M)[0].split()
        return Counters(*(int(fields[column]) for column in (0, 1, 8, 9)))

    def offload(self, **features: bool) -> None:
        """Takes ethtool's names with _ for -: offload(gro=True, tx_udp_segmentation=False)."""
        self.admin("ethtool", "-K", NETDEV, *(
            word for name, on in features.items()
            for word in (name.replace("_", "-"), "on" if on else "off")))

    def send_single_packets(self) -> None:
        """veth hands over a train whole. After this, rules and captures see each packet of it."""
        self.offload(tso=False, gso=False, tx_udp_segmentation=False)

    def rule(self, rule: str) -> None:
        """Adds an nftables rule for what arrives. Dropping there gives the sender no error."""
        self.admin("nft", "add table inet test; add chain inet test arrivals "
                   "{ type filter hook prerouting priority -300; }; "
                   f"add rule inet test arrivals iifname {NETDEV} {rule}")

    def drop(self, percent: float = 100, match: str = "udp dport 4791") -> None:
        """Loses that share, at random, of what arrives and matches."""
        chance = f"numgen random mod 10000 < {round(percent * 100)}" if percent < 100 else ""
        self.rule(f"{match} {chance} counter drop")

    def dropped(self) -> int:
        """What the rules have counted."""
        rules = self.admin("nft", "list", "ruleset")
        return sum(map(int, re.findall(r"counter packets (\d+)", rules)))

    def clear_rules(self) -> None:
        self.admin("nft", "flush", "ruleset")

    def await_listener(self, server: Process, port: int) -> None:
        server.wait_until(lambda: harness.tcp_listening(port, self.pid), f"a listener on {port}")

    def await_interface(self, netdev: str = NETDEV) -> None:
        """The kernel reports a carrier, and adds the link-local address, a moment late."""
        def ready() -> bool:
            state, = json.loads(self.admin("ip", "-json", "address", "show", netdev))
            return state["operstate"] == "UP" and any(
                each.get("scope") == "link" and not each.get("tentative")
                for each in state["addr_info"])

        harness.wait_until(ready, f"{netdev} of {self.name} to come up")


class Network:
    """Two hosts share one veth pair. More, or any with `tap`, are on the bridge of `switch`.

    With `tap`, the switch has tap0: `switch.start_admin([guest, "--tap", "tap0", ...])`. The
    guest should take GUEST_IPV4 and GUEST_IPV6.
    """

    def __init__(self, box: Sandbox, count: int = 2, mtu: int = 1500, tap: bool = False) -> None:
        self.hosts = [Host(box, f"host{number}", number) for number in range(1, count + 1)]
        self.switch = Host(box, "switch", 254) if count != 2 or tap else None
        ends = [f"name {NETDEV} address {host.mac} mtu {mtu} netns {host.pid}" for host in self]
        # Other indices than the peer's make the kernel report the carrier at once.
        if not self.switch:
            self[0].ip(f"link add index 10 {ends[0]} type veth peer index 11 {ends[1]}")
        else:
            lines = [f"link add br0 up mtu {mtu} type bridge mcast_snooping 0"]
            for number, end in enumerate(ends):
                lines += [f"link add port{number} index {100 + number} mtu {mtu} "
                          f"type veth peer index 10 {end}", f"link set port{number} master br0 up"]
            if tap:
                lines += ["tuntap add tap0 mode tap", f"link set tap0 mtu {mtu} master br0 up"]
            self.switch.ip(*lines)
        for host in self:
            host.ip(f"address add {host.ipv4}/24 dev {NETDEV}",
                    f"address add {host.ipv6}/64 dev {NETDEV} nodad", f"link set {NETDEV} up")
        for host in self:
            host.await_interface()

    def __iter__(self) -> Iterator[Host]:
        return iter(self.hosts)

    def __getitem__(self, index: int) -> Host:
        return self.hosts[index]

    def start_peers(self, link: str, program: str, *arguments: object,
                    ipv6: bool = False, under: Command = ()) -> Process:
        """A program built on tests/behaviour/support, with rank N on host N, or on the last."""
        first = self[0]
        command = [first.tests / program, "-d", DEVICES[link]]
        for host in self:
            command += ["-H", f"{host.netns},{host.fabric},{host.ipv6 if ipv6 else host.ipv4}"]
        if link == "roce":
            command += ["-g", str(first.ipv6_gid_index() if ipv6 else 1)]
        # Only the supervisor keeps these, with which each peer enters its host.
        return first.start(first.on(link, *under, *command, *arguments),
                           prefix=first.prefix(keep=("sys_admin", "sys_ptrace")))


def pair(server_host: Host, server: Command, client_host: Host, client: Command, *,
         tcp_port: int | None = None, env: Env = None,
         timeout: float = harness.TIMEOUT) -> tuple[Result, Result]:
    """As Sandbox.pair, between two hosts: both programs must exit with 0."""
    deadline = time.monotonic() + timeout
    listener = server_host.start(server, env)
    if tcp_port is not None:
        server_host.await_listener(listener, tcp_port)
    while True:
        called = client_host.run(client, env, timeout)
        if (tcp_port is not None or not harness.was_refused(called) or listener.ended(0.02)
                or time.monotonic() > deadline):
            break
    served = listener.wait(timeout if called.status == 0 else 1)
    check(served.status == 0 and called.status == 0, f"{served}\n{called}")
    return served.expect(), called.expect()
