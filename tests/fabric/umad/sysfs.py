"""Made-up /sys and /dev, in the kernel's formats, for umad_calls to run in.

A machine is written as its adapters, a, b, c..., with "/" between them. An adapter is its ports,
with spaces between them. A port is a letter of STATES, and then any of:

    e  Ethernet      n  no subnet management      w  a switch's port 0      a digit  its GUID
"""

import re
import shutil

# The logical and the physical state.
STATES = {"A": (4, 5), "R": (3, 5), "I": (2, 5), "P": (1, 2), "D": (1, 3)}
SM_DISABLED = 1 << 10


class Machine:
    def __init__(self, root, adapters=""):
        for old in ("sys", "dev"):
            shutil.rmtree(root / old, ignore_errors=True)
        self.devices = root / "sys/class/infiniband"
        self.mad = root / "sys/class/infiniband_mad"
        self.dev = root / "dev/infiniband"
        self._count = self._nodes = 0
        write(self.devices)
        write(self.dev)
        write(self.mad, abi_version=5)
        for name, ports in zip("abcdef", adapters.split("/") if adapters else ()):
            self.add(name, ports)

    def add(self, name, ports, kind=1):
        self._count += 1
        kind = 2 if "w" in ports else kind
        guid, top = 0x0002c90300000000 + (self._count << 8), self.devices / name
        write(top, node_type=f"{kind}: X", fw_ver="20.31.1014", hw_rev="0x0", hca_type="MT4123",
              node_guid=groups(guid), sys_image_guid=groups(guid + 0xff))
        write(top / "ports")
        for number, port in enumerate(ports.split(), 0 if kind == 2 else 1):
            folder, (state, physical) = top / f"ports/{number}", STATES[port[0]]
            write(folder, lid=hex(self._count * 16 + number), lid_mask_count=2, sm_lid="0x1",
                  sm_sl=3, state=f"{state}: X", phys_state=f"{physical}: X",
                  rate="2.5 Gb/sec (1X SDR)",
                  link_layer="Ethernet" if "e" in port else "InfiniBand",
                  cap_mask=f"{0xa651e848 | SM_DISABLED * ('n' in port):#010x}")
            own = int(re.sub(r"\D", "", port) or guid + number)
            write(folder / "gids", **{"0": f"{groups(0xfe80 << 48)}:{groups(own)}"})
            write(folder / "pkeys", **{"0": "0xffff", "1": "0x8001"})
            write(self.mad / f"umad{self._nodes}", ibdev=name, port=number)
            write(self.dev, **{f"umad{self._nodes}": ""})
            self._nodes += 1


def groups(value):
    return value.to_bytes(8, "big").hex(":", 2)


def write(folder, **files):
    """Whatever the umask, the tests' user can reach them."""
    if not folder.parent.exists():
        write(folder.parent)
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    for name, line in files.items():
        (folder / name).write_text(f"{line}\n")
        (folder / name).chmod(0o666)
