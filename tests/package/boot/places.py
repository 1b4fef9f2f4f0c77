"""Names from PCI addresses. A real rxe device is renamed, while a made-up sysfs tells its place."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from harness import check
from system import CLASS, CONFIG, PROGRAM, run, write

BUS = Path("/sys/bus/pci")
REAL_NAME = Path("/sys/class/infiniband_verbs/uverbs0/ibdev")
STOCK_POLICIES = {"auto": "NAME_FALLBACK", "pci": "NAME_PCI", "guid": "NAME_GUID",
                  "onboard": "NAME_ONBOARD", "kernel": "NAME_KERNEL"}


@dataclass
class Place:
    name: str
    address: str = "0000:3b:00.0"
    multifunction: bool = False
    files: tuple = ()  # of the physical function
    slots: tuple = ()
    virtual: tuple = ()  # its number and address
    subfunction: int = None
    bus: str = "pci"
    names: str = "auto"


ARI = (("ari_enabled", 1),)
SLOTS = (("3", "0000:3a:00"), ("7", "0000:3b:00"), ("8", "0002:3b:00"))
BY_SLOT = "slot, pci"
PLACES = {
    "one function": Place("rocep59s0"),
    "the first of two functions": Place("rocep59s0f0", multifunction=True),
    "a later function": Place("rocep0s12f4", "0000:00:0c.4"),
    "a domain": Place("roceP18p1s0f1", "0012:01:00.1"),
    "a wide domain": Place("roceP65537p1s0", "10001:01:00.0"),
    "ARI": Place("rocep59s2f19", "0000:3b:02.3", files=ARI),
    "in a slot, but by PCI": Place("rocep59s0f1", "0000:3b:00.1", slots=SLOTS),
    "a slot": Place("roces7f1", "0000:3b:00.1", slots=SLOTS, names=BY_SLOT),
    "a slot in a domain": Place("roceP2s8", "0002:3b:00.0", slots=SLOTS, names=BY_SLOT),
    "slots that do not count": Place("rocep59s0", names=BY_SLOT, slots=(
        ("0", "0000:3b:00"), ("A", "0000:3b:00"), ("4-1", "0000:3b:00"), ("5", "0000:3b"))),
    "a virtual function": Place("rocep59s0f1v12", "0000:3b:00.1", virtual=(12, "0000:3b:03.6"),
                                files=ARI),
    "a virtual function in a slot": Place("roces7f0v0", multifunction=True,
                                          virtual=(0, "0000:3b:00.2"),
                                          slots=SLOTS, names=BY_SLOT),
    "a virtual function of a lone function": Place("rocep59s0", virtual=(3, "0000:3b:00.4")),
    "on board, by ACPI": Place("roceo3", files=(("acpi_index", 3), ("index", 4))),
    "on board, by SMBIOS": Place("roceo4", files=(("index", 4),)),
    "on board, index 0": Place("roceo0", files=(("acpi_index", 0),)),
    "on board, the last index": Place("roceo16383", files=(("acpi_index", 16383),)),
    "on board, an absurd index": Place("rocep59s0", files=(("acpi_index", 16384),)),
    "on board, but by PCI": Place("rocep59s0", files=(("index", 4),), names="pci"),
    "not on board": Place("rxe0", names="onboard"),
    "not on PCI": Place("rxe0", bus="platform"),
    "by GUID": Place("rocex000000fffe000001", names="guid"),
    "the kernel's": Place("rxe0", names="kernel"),
    # rdma-core 44 knows no subfunctions; these two names are the examples that 65 documents.
    "a subfunction": Place("rocep193s0f0S88", "0000:c1:00.0", True, subfunction=88),
    "a subfunction of a virtual function": Place("rocep193s0f0v0S99", "0000:c1:00.0", True,
                                                 virtual=(0, "0000:c1:00.4"), subfunction=99),
}


def make_function(address, bus, multifunction=False):
    function = BUS / "devices" / address
    function.mkdir(parents=True)
    (function / "subsystem").symlink_to(f"/sys/bus/{bus}")
    (function / "config").write_bytes(bytes(14) + bytes([multifunction << 7]) + bytes(49))
    return function


@contextlib.contextmanager
def made_up(place):
    for directory in (CLASS, BUS):
        run("busybox", "mount", "-t", "tmpfs", "made-up", directory)
    try:
        parent = make_function(place.address, place.bus, place.multifunction)
        for name, value in place.files:
            write(parent / name, f"{value}\n")
        (BUS / "slots").mkdir()
        for name, address in place.slots:
            write(BUS / "slots" / name / "address", f"{address}\n")
        if place.virtual:
            physical, parent = parent, make_function(place.virtual[1], "pci")
            (physical / "virtfn40").symlink_to(f"../{make_function('0000:3b:1f.7', 'pci').name}")
            (physical / f"virtfn{place.virtual[0]}").symlink_to(f"../{parent.name}")
            (parent / "physfn").symlink_to(f"../{physical.name}")
        if place.subfunction is not None:
            parent /= "mlx5_core.sf.2"
            write(parent / "sfnum", f"{place.subfunction}\n")
            (parent / "subsystem").symlink_to("/sys/bus/auxiliary")
        (CLASS / "rxe0").mkdir()
        (CLASS / "rxe0/device").symlink_to(parent)
        yield
    finally:
        run("busybox", "umount", CLASS, BUS)


def name_given_by(*command, status=0):
    run(*command, status=status)
    name = REAL_NAME.read_text().strip()
    if name != "rxe0":
        run("rdma", "dev", "set", name, "name", "rxe0")
    return name


def check_place(place, stock_renamer):
    write(CONFIG, f"names = {place.names}\n")
    with made_up(place):
        ours = name_given_by(PROGRAM, "name", "rxe0")
        check(ours == place.name, f"expected {place.name}, not {ours}")
        if place.subfunction is None and place.names != BY_SLOT:
            theirs = name_given_by(stock_renamer, "rxe0", STOCK_POLICIES[place.names], status=None)
            check(theirs == ours, f"rdma-core calls it {theirs}, not {ours}")
