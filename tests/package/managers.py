"""apt and rpm, each in a Debian root that has rdma-core's packages and programs that use them."""

import shlex
from pathlib import Path

import debian_root
import made_up
from distribution import built, once

THEIRS = ("libibverbs1", "librdmacm1", "libibumad3", "ibverbs-providers", "libibverbs-dev",
          "librdmacm-dev")
USERS = ("ibverbs-utils", "rdmacm-utils", "infiniband-diags", "perftest", "libfabric-bin")
# What verbena-system and the software devices need of the system.
NEEDS = ("libisal2", "libnl-route-3-200")
SYSTEM = "verbena-system"


class Manager:
    """The methods that are named for an action give its command."""

    kind, base, tools, prefix = "", (), (), Path()

    def __init__(self, box):
        self.packages = built(box, self.kind)
        wanted = [*THEIRS, *USERS, *NEEDS, *self.tools]
        self.root = debian_root.create(box, f"system-{self.kind}", self.packages, wanted)
        self.root.apt(box, "install", *wanted)
        made_up.install_indexes(box, self.root)
        self.root.run(box, self.install(*self.base)).expect()
        self.root.before = self.root.snapshot(box)

    def files(self, names):
        paths = [path for name in names for path in self.packages.rglob(self.pattern(name))]
        return " ".join(shlex.quote(f"/mnt/{path.relative_to(self.packages)}") for path in paths
                        if not path.name.endswith(".src.rpm"))

    def has_system(self, box):
        return self.root.run(box, self.query(SYSTEM)).status == 0

    def have_system(self, box, wanted):
        if self.has_system(box) != wanted:
            command = self.install(SYSTEM) if wanted else self.remove(SYSTEM)
            self.root.run(box, f"{made_up.Sysfs(box, 'bare').setting} {command}").expect()
        return self.root


class Apt(Manager):
    kind, base = "deb", ("libverbena", "verbena", "verbena-soft")
    prefix = Path("/usr/lib/verbena")

    def pattern(self, name):
        return f"{name}_*.deb"

    def query(self, name):
        return f"dpkg-query -Wf '${{db:Status-Status}}' {name} | grep -x installed"

    def install(self, *names):
        return f"{debian_root.APT} --allow-downgrades install {self.files(names)}"

    def remove(self, *names):
        """Not a purge."""
        return f"{debian_root.APT} remove {' '.join(names)}"

    def upgrade(self, *names):
        return rf"""
            for package in {self.files(names)}; do
                dpkg-deb --raw-extract $package /tmp/newer
                version=$(dpkg-deb --field $package Version)
                sed -i "s/ $version/&+1/" /tmp/newer/DEBIAN/control
                dpkg-deb -Znone --build /tmp/newer /tmp
                rm -r /tmp/newer
            done
            {debian_root.APT} install /tmp/*.deb
            dpkg-query -Wf '${{Version}}' {SYSTEM} | grep -q '+1$'"""


class Rpm(Manager):
    """It cannot see what dpkg installed, so it checks no dependency. It still orders by them."""

    kind, base, tools = "rpm", ("verbena-libs", "verbena", "verbena-soft"), ("rpm",)
    RPM = "rpm --dbpath /var/lib/rpm"

    def __init__(self, box):
        super().__init__(box)
        libraries = self.root.run(box, "rpm --eval '%{_libdir}'").expect().output.strip()
        self.prefix = Path(libraries, "verbena")

    def pattern(self, name):
        return f"{name}-[0-9]*.rpm"

    def query(self, name):
        return f"{self.RPM} --query {name}"

    def install(self, *names):
        return f"{self.RPM} --upgrade --replacepkgs --nodeps {self.files(names)}"

    def remove(self, *names):
        return f"{self.RPM} --erase --nodeps {' '.join(names)}"

    def upgrade(self, *names):
        """The scriptlets run as in an upgrade: the new package's, and then the old one's."""
        return f"{self.RPM} --reinstall --nodeps {self.files(names)}"


@once
def manager(box, kind):
    return {"deb": Apt, "rpm": Rpm}[kind](box)
