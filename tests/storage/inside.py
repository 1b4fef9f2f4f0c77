"""inside.py STAGE UDEV PACKAGES LAYERS: makes the guest a Debian system with our boot files."""

import ctypes
import os
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "lib"), str(TESTS / "package/boot")]
import system

# The guest sees the machine's files, among which may be exports and targets of its own.
EMPTIED = ("/etc/iscsi", "/etc/nvme", "/etc/exports.d", "/etc/nfs.conf.d", "/var/lib/nfs", "/srv")
# What the packages' installation would make, with the names that the recipes have.
SETTINGS = {
    "/etc/exports": "",
    "/etc/fstab": "",
    "/etc/nfs.conf": "[nfsd]\nvers3=n\n",  # there is no rpcbind
    "/etc/iscsi/initiatorname.iscsi": "InitiatorName=iqn.2026-01.org.example:client\n",
    "/etc/nvme/hostnqn": "nqn.2026-01.org.example:client\n",
    "/etc/nvme/hostid": "00000000-0000-4000-8000-000000000001\n",
}
# These serve NFS 3, Kerberos and names of users, which no recipe has.
MASKED = ("rpcbind.socket", "rpc-statd.service", "rpc-statd-notify.service", "nfs-idmapd.service",
          "auth-rpcgss-module.service", "rpc-svcgssd.service")


def main(stage, udev, packages, layers):
    system.install(stage)
    for directory in EMPTIED:
        os.makedirs(directory, exist_ok=True)
        failed = ctypes.CDLL(None).mount(b"empty", directory.encode(), b"tmpfs", 0, b"mode=755")
        assert not failed, f"cannot mount on {directory}"
    system.run("tar", "-xf", packages, "-C", "/", "--keep-directory-symlink", "--no-overwrite-dir",
               "--no-same-owner")
    for path, text in {**SETTINGS, system.CONFIG: layers}.items():
        system.write(path, text)
    system.UNITS.mkdir()
    for unit in MASKED:
        (system.UNITS / unit).symlink_to("/dev/null")
    system.start_systemd(Path(udev))


main(*sys.argv[1:])
