"""--check on rxe. tests/debug has it on the software devices and the adapter models."""

import misuse
from machine import RXE, ours, suite


def finds_only_mistakes(box, way):
    # Naming lines takes long in an emulator, and does not depend on the device.
    def run(command):
        return box.run(ours(box, "VERBENA_CHECK=on", "PATH=/nowhere", *command))

    misuse.Device(RXE.name, RXE.gid_index, run, lines=False).finds_only_mistakes(
        box.tests / "misuse_O2", way)


for each in ("post", "builders"):
    suite.add(f"mistakes are found, by {each}", finds_only_mistakes, each)
