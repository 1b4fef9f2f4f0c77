"""Writes seeded data through a recipe's client, and proves where it went and by which way."""

import contextlib
import random
import time

import harness
import machines
import recipes
from harness import check

SIZE = 4 << 20
PACKET = 1024  # the most data that RoCE carries in a frame of 1,500 bytes


def eventually(condition, what):
    """Looks seldom: each look costs the guest a process."""
    harness.wait_until(lambda: condition() or time.sleep(0.25), what, machines.PATIENCE)


def seed(site, label):
    """Fills the file `data`, and leaves no `back` from before."""
    data = random.Random(label).randbytes(SIZE)
    (site.dir / "data").write_bytes(data)
    (site.dir / "back").unlink(missing_ok=True)
    return data


def same(found, data, where):
    if found != data:
        offset = next((at for at, (a, b) in enumerate(zip(found, data)) if a != b), None)
        check(False, f"{where} has {len(found)} of {len(data)} bytes; first wrong: {offset}")


def stored(machine, path):
    """The start of a file of that guest."""
    machine.sh(f"dd if={path} of=stored bs={SIZE} count=1 iflag=fullblock")
    return (machine.dir / "stored").read_bytes()


@contextlib.contextmanager
def arriving_at(machine, times=1):
    """No cache, and no other transport, can have made rxe count a packet for every KiB."""
    before = machine.received_packets()
    yield
    packets = machine.received_packets() - before
    check(packets >= times * SIZE // PACKET,
          f"rxe on {machine.ipv4} received only {packets} packets for {times * SIZE} bytes")


class Disk:
    """The client's end of a recipe. A subclass says how to see the other."""

    def __init__(self, site, section, module, address, **variables):
        self.site, self.client, self.section = site, site.client, section
        self.module, self.address, self.variables = module, address, variables
        self.path = self.data = None

    def connect(self):
        script = recipes.block(self.section, "On the client") + "echo $path"
        self.path = self.client.sh(script, **self.variables).splitlines()[-1]
        peers = self.client.connections(self.module)
        check(self.address in peers, f"{self.module} is connected to {peers}")

    def disconnect(self):
        self.client.sh(recipes.block(self.section, "To disconnect"))
        eventually(lambda: not self.client.connections(self.module), f"{self.module} to disconnect")

    def write(self, label=""):
        self.data = seed(self.site, self.section + label)
        with self.counting_writes():
            self.client.sh(recipes.block("Checking a disk", "Write"), path=self.path)
        same(self.backing(), self.data, "the server's file")

    def read(self):
        with self.counting_reads():
            self.client.sh(recipes.block("Checking a disk", "Read"), path=self.path)
        same((self.site.dir / "back").read_bytes(), self.data, "what was read back")

    def counting_reads(self):
        return arriving_at(self.client)

    def round_trip(self, reconnect):
        self.connect()
        self.write()
        if reconnect:
            self.disconnect()
            self.connect()
        self.read()
        self.disconnect()
