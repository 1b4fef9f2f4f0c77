"""A simulated InfiniBand subnet, with Debian's ibsim, OpenSM and infiniband-diags.

    def register(suite):
        ibsim.prepare()                                 # it may download, so not in a test

    def test(box):
        sim = ibsim.Simulator(box, topology.small().text())     # it ends with the box
        sim.start_manager()                             # returns at SUBNET UP
        sim.console('Unlink "leaf01"[2]')
        sim.run(["iblinkinfo"], stock=True).expect("Down")
        sim.run([box.bin / "verbena", "fabric"], node="host0002")

Programs get our libibumad, or with `stock` Debian's. Each simulator has a network namespace of its
own, which holds its sockets.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

import harness
import hosts
import unpacked
from harness import Command, Env, Process, Result, Sandbox, check

PACKAGES = ("ibsim-utils", "libumad2sim0", "opensm", "libopensm9", "libosmcomp5", "libosmvendor5",
            "libwrap0", "libnsl2", "infiniband-diags", "libibmad5", "libibnetdisc5", "libibumad3")


def prepare() -> Path:
    """The root of the packages' files."""
    return unpacked.packages(*PACKAGES)


def libraries() -> Path:
    """Debian's libibumad, and those that its programs need."""
    return next(prepare().glob("usr/lib/*/libibumad.so.3")).parent


def preload() -> Path:
    return libraries() / "umad2sim/libumad2sim.so"


def environment(box: Sandbox, stock: bool = False) -> dict[str, str | None]:
    """Finds Debian's programs by name, and gives them one libibumad or the other."""
    return {"PATH": f"{prepare()}/usr/sbin:{prepare()}/usr/bin:{box.env['PATH']}",
            "LD_LIBRARY_PATH": str(libraries()) if stock else f"{box.lib}:{libraries()}"}


class Simulator:
    def __init__(self, box: Sandbox, topology: str) -> None:
        self.host = host = hosts.Host(box, "subnet", 1)
        (host.dir / "topology").write_text(topology)
        self._console = host.dir / "console"
        os.mkfifo(self._console)
        for path in (host.dir / "topology", self._console):
            path.chmod(0o666)
        self.process = host.start(["sh", "-c", "exec stdbuf -oL ibsim -s topology <>console"],
                                  environment(host, stock=True))
        self.process.wait_for_output("sim> ")

    def console(self, *commands: str) -> str:
        """Returns what the simulator answered, once it has carried them out."""
        before = len(self.process.output())
        # It reads through stdio, and would not notice a second line that came with the first.
        for line in commands:
            prompts = self.process.output().count("sim> ")
            self._console.write_text(line + "\n")
            self.process.wait_until(lambda: self.process.output().count("sim> ") > prompts,
                                    f"an answer to {line}")
        return self.process.output()[before:]

    def start(self, command: Command, env: Env = None, *, node: str | None = None,
              stock: bool = False) -> Process:
        """On that node, or on the topology's first. Only the command itself joins the subnet."""
        settings = {**environment(self.host, stock), "SIM_HOST": node, **(env or {})}
        # The programs that lead onto the host must not heed these.
        late = {"LD_PRELOAD": str(preload()), "LD_DEBUG": settings.pop("LD_DEBUG", None)}
        words = [f"{name}={value}" for name, value in late.items() if value]
        return self.host.start(["env", *words, *command], settings)

    def run(self, command: Command, env: Env = None, *, node: str | None = None,
            stock: bool = False, timeout: float = harness.TIMEOUT) -> Result:
        """The output lacks the line with which the simulator's library greets."""
        result = self.start(command, env, node=node, stock=stock).wait(timeout)
        result.output = re.sub(r"^ibwarn: \[\d+\] sim_connect: .*\n", "", result.output, flags=re.M)
        return result

    def start_manager(self, *options: object, env: Env = None, node: str | None = None,
                      stock: bool = False, timeout: float = 120) -> Process:
        """Starts OpenSM, which never sweeps unasked, and waits until the subnet is up."""
        state = self.host.dir / f"opensm-{node or 'first'}"
        check(self.host.run(["mkdir", "-p", state]).status == 0, f"cannot make {state}")
        manager = self.start(
            ["opensm", "-F", "/dev/null", "-f", "stdout", "-d", 2, "-s", 0, *options],
            {"OSM_CACHE_DIR": str(state), "OSM_TMP_DIR": str(state), **(env or {})},
            node=node, stock=stock)
        manager.wait_for_output("SUBNET UP", timeout)
        return manager
