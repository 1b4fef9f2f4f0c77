"""The protocols whose both ends are the kernel's, and the loading of their modules."""

import disks
import machines
import recipes
from harness import check

MODULES = {"iser": "ib_iser", "nfs": "rpcrdma", "nfs-server": "rpcrdma", "nvme": "nvme_rdma",
           "nvme-target": "nvmet_rdma", "srp": "ib_srp", "srp-target": "ib_srpt",
           "rds": "rds_rdma"}
ALL_MODULES = {*MODULES.values(), "ib_isert", "ib_ipoib"}
UNIT = "verbena-modules@roce.service"


def modules(site):
    """Before any recipe, since the kernel would load some of them itself when they are needed."""
    for guest in site.guests:
        early = guest.modules() & ALL_MODULES
        check(not early, f"{early} were loaded before there was a device")
        guest.sh(recipes.block("Modules", "On both"))
    for guest in site.guests:
        # systemd makes this link when it starts a unit, and `start` then only waits for it.
        guest.sh(f"until [ -L /run/systemd/units/invocation:{UNIT} ]; do sleep 0.3; done\n"
                 f"systemctl start {UNIT}")
        wanted = {MODULES[word] for word in guest.layers.replace(",", " ").split()
                  if word not in ("layers", "=")}
        loaded = guest.modules() & ALL_MODULES
        check(loaded == wanted, f"{guest.ipv4} loaded {sorted(loaded)}, not {sorted(wanted)}")


class KernelDisk(disks.Disk):
    def __init__(self, site, section, module, file, **variables):
        super().__init__(site, section, module, machines.SERVER, **variables)
        self.file = file
        site.server.sh(recipes.block(section, "On the server"), **variables)

    def backing(self):
        return disks.stored(self.site.server, self.file)

    def counting_writes(self):
        return disks.arriving_at(self.site.server)


def nfs(site, whole):
    KernelDisk(site, "NFS", "rpcrdma", "/srv/nfs/file").round_trip(reconnect=whole)


def nvme(site, whole):
    KernelDisk(site, "NVMe-oF", "nvme_rdma", "/srv/nvme.img").round_trip(reconnect=whole)


def srp(site, whole):
    guids = {role: getattr(site, role).sh(recipes.block("SRP", "The GUID")).strip()
             for role in ("server", "client")}
    KernelDisk(site, "SRP", "ib_srp", "/srv/srp.img", **guids).round_trip(reconnect=whole)


def rds(site, whole):
    data = disks.seed(site, "RDS")
    server = site.server.start_script(recipes.block("RDS", "On the server"))
    server.wait_for_output("^bound", machines.PATIENCE)
    times = 2 if site.client is site.server else 1
    with disks.arriving_at(site.server, times), disks.arriving_at(site.client, times):
        site.client.sh(recipes.block("RDS", "On the client"))
    server.kill()
    disks.same(disks.stored(site.server, "/srv/rds.img"), data, "the server's file")
    disks.same((site.dir / "back").read_bytes(), data, "what came back")
    peers = site.client.connections("rds_rdma")
    check(machines.SERVER in peers, f"rds_rdma is connected to {peers}")
