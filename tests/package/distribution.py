"""What the tests of the .deb and .rpm packages share."""

import functools
import re
from pathlib import Path

import support
from harness import SOURCE, check

# rdma-core's libraries, under whichever name a package manager knows them.
RDMA_CORE = re.compile(r"ibverbs|rdmacm|ibumad|ibmad|mlx[45]|lib(efa|hns|ionic|mana)|rdma-core")


def once(function):
    """For what is slow to make: later calls with the same key get the result."""
    made = {}

    @functools.wraps(function)
    def remembered(box, key):
        if key not in made:
            made[key] = None
            made[key] = function(box, key)
        check(made[key], f"{function.__name__}({key!r}) failed in an earlier test")
        return made[key]
    return remembered


def register_tests(suite, subject, names):
    for name, function in names.items():
        if name.startswith("test_"):
            suite.add(f"{subject} {name.removeprefix('test_')}", function)


@once
def built(box, kind):
    """The directory of the "deb" or "rpm" packages, as `./dev package` makes them."""
    box.run([SOURCE / "scripts/package", box.build / "packages", kind], timeout=800).expect()
    return box.build / "packages" / kind


def version(box):
    return box.run([box.bin / "verbena", "--version"]).expect().output.split()[-1]


def place_of(name, prefix, system_lib):
    """Where a package has a file of a plain installation."""
    name = re.sub(r"^lib64/", "lib/", name)
    if name.startswith("share/man/"):
        return f"/usr/{name}verbena.gz"
    if name.startswith(("share/doc/", "share/bash-completion/")):
        return f"/usr/{name}"
    if name.startswith(("lib/udev/", "lib/systemd/")):
        return system_lib + name.removeprefix("lib")
    return f"/{name}" if name.startswith("etc/") else f"{prefix}/{name}"


def check_each_file_has_one_package(box, contents, prefix, system_lib):
    """`contents` has the files of each package, by its name."""
    names = support.files_in(support.shared_prefix(box))
    check("bin/rping" in names, f"cmake --install put down only {names}")
    faults = []
    for name in sorted(names):
        wanted = place_of(name, prefix, system_lib)
        owners = [package for package, files in contents.items() if wanted in files]
        if len(owners) != 1:
            faults.append(f"{name}: {wanted} is in {', '.join(owners) or 'no package'}")
    check(not faults, "give each install() a component that scripts/package-stage knows:\n"
          + "\n".join(faults))
    soft = [package for package, files in contents.items()
            if any(Path(file).name == "soft.so" for file in files)]
    check(soft == ["verbena-soft"], f"soft.so is in {soft}")
