"""The .rpm files: their metadata, and their payload unpacked into a directory."""

import re

import loader
import support
from distribution import RDMA_CORE, built, check_each_file_has_one_package, register_tests, version
from harness import SOURCE, check

OURS = ("verbena", "verbena-boot", "verbena-devel", "verbena-libs", "verbena-soft")


def rpm(box, name):
    path, = set(built(box, "rpm").rglob(f"{name}-[0-9]*.rpm")) - set(
        built(box, "rpm").glob("*.src.rpm"))
    return path


def query(box, name, *options):
    return box.run(["rpm", "--dbpath", box.dir / "database", "--query", "--package", *options,
                    rpm(box, name)]).expect().output


def prefix(box):
    return box.run(["rpm", "--eval", "%{_libdir}/verbena"]).expect().output.strip()


def test_rpmlint_finds_no_error(box):
    packages = sorted(built(box, "rpm").rglob("*.rpm"))
    box.run(["rpmlint", "--config", SOURCE / "redhat/rpmlint.toml", *packages],
            timeout=600).expect(rf"^ *{len(packages)} packages .* checked; 0 errors")


def test_every_installed_file_is_in_one_package(box):
    contents = {}
    for name in OURS:
        listing = query(box, name, "--queryformat", r"[%{FILEMODES:perms} %{FILENAMES}\n]")
        contents[name] = set(re.findall(r"^[^d]\S+ (.*)", listing, re.M))
    check_each_file_has_one_package(box, contents, prefix(box), "/usr/lib")


def test_the_system_package_is_not_among_the_others(box):
    check(rpm(box, "verbena-system").parent.name == "system", "*.rpm would install it")


def test_nothing_stands_in_for_rdma_core_or_needs_it(box):
    for name in (*OURS, "verbena-system"):
        provides = query(box, name, "--provides").splitlines()
        check(f"{name} = {version(box)}-" in "\n".join(provides), f"{name} is {provides}")
        foreign = [line for line in provides if "verbena" not in line]
        check(not foreign, f"{name} provides {foreign}")
        for relation in ("--requires", "--recommends", "--conflicts", "--obsoletes"):
            listing = query(box, name, relation)
            check(not RDMA_CORE.search(listing), f"{name} {relation}:\n{listing}")
    check("libc.so.6" in query(box, "verbena-libs", "--requires"), "the filter hides too much")


def test_an_upgrade_may_not_replace_the_configuration(box):
    flags = query(box, "verbena-boot", "--queryformat", r"[%{FILEFLAGS:fflags} %{FILENAMES}\n]")
    check("cn /etc/verbena/boot.conf" in flags.splitlines(), flags)


def test_the_unpacked_payload_runs_rping(box):
    for name in ("verbena", "verbena-libs", "verbena-soft"):
        box.run(["bash", "-o", "pipefail", "-c", 'rpm2cpio "$0" | cpio -id --quiet',
                 rpm(box, name)]).expect()
    home = box.dir / prefix(box).lstrip("/")
    support.check_rping(box, [box.dir / "usr/bin/verbena", "run", "--", "env",
                              *loader.logging(box, "ours"), home / "bin/rping"])
    loader.check(box, "ours", 2, home, "soft")


def register(suite):
    register_tests(suite, "rpm", globals())
