"""The .deb files, installed by apt in clean Debian systems, alone and beside rdma-core."""

import re
import shutil
from pathlib import Path

import debian_root
import loader
import perftest
from debian_root import logged
from distribution import (RDMA_CORE, built, check_each_file_has_one_package, once, register_tests,
                          version)
from harness import SOURCE, check

PREFIX = "/usr/lib/verbena"
OURS = ("libverbena", "libverbena-dev", "verbena", "verbena-boot", "verbena-soft")
CONFIG = "/etc/verbena/boot.conf"
SYSTEMS = {
    "alone": (),
    "beside": ("rdma-core", "ibverbs-providers", "ibverbs-utils", "rdmacm-utils",
               "libibverbs-dev", "librdmacm-dev", "libibumad-dev", "perftest"),
}


def deb(box, name):
    path, = built(box, "deb").rglob(f"{name}_*.deb")
    return path


def inside(box, names):
    return [f"/mnt/{deb(box, name).name}" for name in names]


def field(box, name, key):
    return box.run(["dpkg-deb", "--field", deb(box, name), key]).expect().output.strip()


def lookups(box, root):
    """What the loader, pkg-config, the shell and man make of each of rdma-core's names."""
    return root.run(box, r"""
        files=$(dpkg -L $(dpkg-query -Wf '${source:Package} ${Package}\n' |
                          sed -n 's/^rdma-core //p'))
        names() { echo "$files" | sed -nE "s,$1,\1,p" | sort -u; }
        ldconfig
        ldconfig -p
        for name in $(names '.*/pkgconfig/(.*)\.pc$'); do
            pkg-config --path $name
            pkg-config --cflags --libs $name
        done
        for name in $(names '.*/s?bin/(.*)'); do command -v $name; done
        # It has no rsocket(3), so ours comes before its rsocket(7).
        man -w $(names '.*/man[1-8]/(.*)\.[1-8]\.gz$' | grep -vx rsocket) 7 rsocket
        """).expect(r"libibverbs\.so\.1 ", r"/libibverbs\.pc$", "^/usr/bin/rping$",
                    r"/ibv_post_send\.3\.gz$").output.splitlines()


@once
def prepared(box, name):
    """A system with all that apt would bring in for our packages, and how it was without them."""
    everything = [*inside(box, OURS), *SYSTEMS[name]]
    root = debian_root.create(box, name, built(box, "deb"), everything)
    plan = root.apt(box, "--simulate", "install", *everything).output
    root.apt(box, "install", *set(re.findall(r"^Inst (\S+)", plan, re.M)).difference(OURS))
    root.lookups = lookups(box, root) if SYSTEMS[name] else None
    root.before = root.snapshot(box)
    return root


def system(box, name, ours=OURS):
    """The system, with just these packages of ours."""
    root = prepared(box, name)
    present = root.installed(box).intersection(OURS)
    if present.difference(ours):
        root.apt(box, "purge", *present.difference(ours))
    if set(ours) - present:
        root.apt(box, "install", *inside(box, set(ours) - present))
    check(root.installed(box).intersection(OURS) == set(ours), f"cannot have only {ours}")
    return root


def run_example(box, root, flags):
    """examples/ moves a text by RDMA read and write, and prints it in capitals."""
    for source in (SOURCE / "examples").glob("*.[ch]"):
        shutil.copy(source, box.dir)
    root.run(box, f"""
        for side in client server; do cc -o $side $side.c connection.c {flags}; done
        export VERBENA_DEVICES=local
        {logged("ours")} timeout 30 ./server 127.0.0.1 7471 >server.log &
        until grep -qs listening server.log; do kill -0 $!; sleep 0.05; done
        {logged("ours")} timeout 30 ./client 127.0.0.1 7471 'Hello, packages'
        wait $!""", user="nobody").expect("^HELLO, PACKAGES$")
    loader.check(box, "ours", 2, Path(PREFIX), "soft")


def test_lintian_finds_nothing(box):
    packages = [*built(box, "deb").glob("*.dsc"), *built(box, "deb").rglob("*.deb")]
    box.run(["lintian", "--allow-root", "--no-cfg", "--fail-on", "error,warning",
             "--tag-display-limit", "0", *packages], timeout=600).expect()


def test_every_installed_file_is_in_one_package(box):
    contents = {}
    for name in OURS:
        listing = box.run(["dpkg-deb", "--contents", deb(box, name)]).expect().output
        contents[name] = set(re.findall(r"^[^d].*? \.(/\S+)", listing, re.M))
    check_each_file_has_one_package(box, contents, PREFIX, "/lib")


def test_the_system_package_is_not_among_the_others(box):
    check(deb(box, "verbena-system").parent.name == "system", "*.deb would install it")


def test_nothing_stands_in_for_rdma_core_or_needs_it(box):
    for name in (*OURS, "verbena-system"):
        check(field(box, name, "Version") == version(box), f"{name} has another version")
        for key in ("Depends", "Recommends", "Provides", "Conflicts", "Breaks", "Replaces"):
            check(not RDMA_CORE.search(field(box, name, key)), f"{name}'s {key} names rdma-core")
        box.run(["dpkg-deb", "--control", deb(box, name), name]).expect()
        offers = {"shlibs", "symbols"} & {path.name for path in (box.dir / name).iterdir()}
        check(not offers, f"{name} offers its libraries to other packages, in {offers}")


def test_a_program_built_with_pkg_config_runs_on_soft0(box):
    root = system(box, "alone")
    theirs = list(filter(RDMA_CORE.search, root.installed(box)))
    check(not theirs, f"the system has {theirs}")
    run_example(box, root, "$(pkg-config --cflags --libs libibverbs librdmacm)")


def test_the_network_devices_come_with_all_that_they_need(box):
    root = system(box, "alone")
    root.run(box, "verbena run --roce lo --iwarp lo ibv_devinfo", user="nobody").expect(
        "softroce0", "softiwarp0", "PORT_ACTIVE")
    root.run(box, "verbena run --roce lo ls /sys/class/infiniband/softroce0/device/net",
             user="nobody").expect("^lo$")


def test_the_manual_and_the_tools_are_found(box):
    root = system(box, "alone")
    root.run(box, "man ibv_post_send", user="nobody").expect("^Verbena", "^ERRORS")
    root.run(box, "man -w verbena rping rstream rcopy verbena-boot verbena-fabric rdma_connect "
             "rsocket umad_send", user="nobody").expect()
    root.run(box, "verbena run ibv_devinfo", user="nobody").expect("soft0", "PORT_ACTIVE")
    root.run(box, "verbena-boot --version").expect(re.escape(version(box)))


def test_the_sockets_library_and_libibumad_are_found(box):
    (box.dir / "names.c").write_text("""
        #include <infiniband/umad.h>
        #include <rdma/rsocket.h>
        #include <stdio.h>
        int main(void)
        {
            char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];

            return umad_get_cas_names(names, UMAD_MAX_DEVICES) < 1 || puts(names[0]) < 0 ||
                   rsocket(AF_INET, SOCK_STREAM, 0) < 0;
        }""")
    root = system(box, "alone")
    root.run(box, """
        cc -o names names.c $(pkg-config --cflags --libs libibumad librdmacm)
        VERBENA_DEVICES=local ./names""", user="nobody").expect("^soft0$")
    root.run(box, "verbena run --sockets cat /proc/self/maps", user="nobody").expect(
        rf"{PREFIX}/lib/.*sockets")


def test_without_the_soft_package_the_message_names_it(box):
    root = system(box, "alone", set(OURS) - {"verbena-soft"})
    message = "soft0, is not installed.* verbena-soft"
    root.run(box, "verbena run --local true", user="nobody").expect(message, status=125)
    root.run(box, f"VERBENA_DEVICES=local {PREFIX}/bin/ibv_devinfo",
             user="nobody").expect(message, status=None)


def test_an_edited_configuration_is_kept(box):
    root = system(box, "alone")
    package, = inside(box, ["verbena-boot"])
    root.run(box, f"""
        echo '# edited' >>{CONFIG}
        dpkg-deb --raw-extract {package} /tmp/newer
        sed -i 's/^Version: .*/&+1/' /tmp/newer/DEBIAN/control
        dpkg-deb -Znone --build /tmp/newer newer.deb""").expect()
    for step in (f"--reinstall install {package}", "install ./newer.deb",
                 "remove verbena-boot", f"install {package}"):
        root.apt(box, step)
        root.run(box, f"tail -n 1 {CONFIG}").expect("^# edited$")


def check_purge(box, name):
    root = system(box, name)
    seen = root.differences(box)
    check({CONFIG, "/usr/bin/verbena"} <= set(seen), f"the comparison sees only {seen}")
    root.apt(box, "purge", *OURS)
    check(not (left := root.differences(box)), f"left changed: {left}")
    root.run(box, "grep -c verbena /var/lib/dpkg/status").expect("^0$", status=1)


def test_purge_leaves_nothing(box):
    check_purge(box, "alone")


def test_the_comparison_sees_each_kind_of_leftover(box):
    root = system(box, "alone", ())
    root.run(box, """
        mkdir /usr/lib/verbena
        ln -s nowhere /usr/bin/verbena
        chmod o-r /etc/issue.net
        cp /etc/issue issue
        tr a-z A-Z <issue >/etc/issue""").expect()
    seen = root.differences(box)
    root.run(box, """
        rm -r /usr/lib/verbena /usr/bin/verbena
        chmod o+r /etc/issue.net
        cat issue >/etc/issue""").expect()
    planted = {"/usr/lib/verbena", "/usr/bin/verbena", "/etc/issue.net", "/etc/issue"}
    check(planted <= set(seen), f"saw only {seen}")


def test_beside_rdma_core_nothing_of_its_changes(box):
    root = system(box, "beside")
    changed = root.before.keys() & root.differences(box)
    check(not changed, f"installing changed {changed}")
    moved = set(root.lookups).symmetric_difference(lookups(box, root))
    check(not moved, "lookups differ:\n" + "\n".join(sorted(moved)))
    root.run(box, "man 3verbena ibv_post_send").expect("^Verbena")


def test_beside_rdma_core_the_launcher_points_pkg_config_at_ours(box):
    root = system(box, "beside")
    run_example(box, root, "$(verbena run pkg-config --cflags --libs libibverbs librdmacm)")


def test_perftest_runs_on_ours_under_the_launcher(box):
    bandwidth = f"verbena run -- {logged('ours')} timeout 30 ib_write_bw -F -s 4096 -n 500"
    root = system(box, "beside")
    result = root.run(box, f"""
        {bandwidth} >&2 &
        until ss -Hltn | grep -q .; do kill -0 $!; sleep 0.05; done
        {bandwidth} 127.0.0.1 >client.log
        wait $!""", user="nobody").expect("Device +: soft0")
    result.output = (box.dir / "client.log").read_text()
    row = perftest.only_row(result)
    check((row.size, row.iterations) == (4096, 500) and row.bytes_per_second > 0, str(result))
    loader.check(box, "ours", 2, Path(PREFIX), "soft")


def test_perftest_keeps_rdma_core_without_the_launcher(box):
    root = system(box, "beside")
    root.run(box, f"{logged('stock')} timeout 30 ib_write_bw -d absent",
             user="nobody").expect(status=1)
    log = "".join(path.read_text() for path in box.dir.glob("loader-stock.*"))
    check(re.search(r"calling init: (/usr)?/lib/[\w-]+/libibverbs\.so\.1", log)
          and "verbena" not in log, log)


def test_beside_rdma_core_purge_leaves_nothing(box):
    check_purge(box, "beside")


def register(suite):
    register_tests(suite, "deb", globals())
