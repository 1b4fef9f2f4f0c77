"""Made-up hosts: a sysfs tree with adapters, and the kernel's indexes of modules."""

CORE = "kernel/drivers/infiniband/core/ib_core.ko.xz"
INDEXES = {
    "modules.dep": f"""{CORE}:
kernel/drivers/net/ice.ko.xz:
kernel/drivers/infiniband/hw/irdma/irdma.ko.xz: kernel/drivers/net/ice.ko.xz {CORE}
kernel/drivers/infiniband/hw/mlx5/mlx5_ib.ko.xz: {CORE}
updates/dkms/new-rdma.ko: {CORE}
""",
    "modules.alias": """# Aliases
alias pci:v00008086d0000159Bsv*sd*bc*sc*i* ice
alias auxiliary:ice.roce irdma
alias auxiliary:mlx5_core.rdma mlx5_ib
alias auxiliary:mlx5_core.multiport mlx5_ib
alias pci:v00001D0Fd0000EFA1sv*sd*bc*sc*i* new_rdma
""",
}
# Vendor, device and driver.
E810, CONNECTX = (0x8086, 0x159b, "ice"), (0x15b3, 0x101b, "mlx5_core")
ETHERNET, INFINIBAND = 0x0200, 0x0207


def install_indexes(box, root):
    for name, text in INDEXES.items():
        (box.dir / name).write_text(text)
    root.run(box, 'mkdir -p "/lib/modules/$(uname -r)"; mv modules.* "/lib/modules/$(uname -r)"'
             ).expect()


class Sysfs:
    """`setting` gives it to a command that runs in the box's directory, in a root."""

    def __init__(self, box, name="sys"):
        self.path, self.setting = box.dir / name, f"SYSFS_PATH=/tmp/work/{name}"
        self.functions = self.devices = 0
        (self.path / "class").mkdir(parents=True, exist_ok=True)

    def write(self, folder, **files):
        (self.path / folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self.path / folder / name).write_text(f"{text}\n")

    def link(self, name, target):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).symlink_to("../" * name.count("/") + target)

    def function(self, vendor, device, driver, kind=ETHERNET, parts=()):
        """A PCI function, with auxiliary devices. The first is 0000:01:00.0."""
        self.functions += 1
        address = f"0000:{self.functions:02x}:00.0"
        folder = f"devices/{address}"
        self.write(folder, **{"class": f"0x{kind:04x}00", "modalias": f"pci:v{vendor:08X}"
                              f"d{device:08X}sv00000000sd00000000bc02sc{kind % 256:02X}i00"})
        self.link(f"bus/pci/devices/{address}", folder)
        if driver:
            self.write(f"bus/pci/drivers/{driver}")
            self.link(f"{folder}/driver", f"bus/pci/drivers/{driver}")
        for part in parts:
            name = f"{part}.{self.functions}"
            self.write(f"{folder}/{name}", modalias=f"auxiliary:{part}")
            self.link(f"bus/auxiliary/devices/{name}", f"{folder}/{name}")
        return folder

    def device(self, name, function, abi=1):
        """An RDMA device. The first has the node uverbs900; with no `abi` it has none."""
        self.write(f"class/infiniband/{name}", node_type="1: CA", node_guid="0002:c903:0000:0001")
        self.link(f"class/infiniband/{name}/device", function)
        if abi:
            self.write(f"class/infiniband_verbs/uverbs{900 + self.devices}", ibdev=name,
                       dev=f"231:{900 + self.devices}", abi_version=abi)
        self.devices += 1

    def with_driven(self):
        self.device("mlx5_0", self.function(*CONNECTX, INFINIBAND, ["mlx5_core.rdma"]))
        return self

    def with_undriven(self):
        self.device("rocep2s0", self.function(*E810, parts=["ice.roce"]), abi=5)
        return self

    def with_dormant(self):
        self.function(*E810, parts=["ice.roce"])
        return self
