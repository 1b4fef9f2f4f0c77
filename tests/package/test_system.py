"""verbena-system, installed by apt and by rpm over Debian's rdma-core."""

import re

import loader
import made_up
import perftest
from debian_root import logged
from doctor_report import Report
from harness import check
from made_up import Sysfs
from managers import SYSTEM, THEIRS, USERS, manager

LIBRARIES = ("libibverbs.so.1", "librdmacm.so.1", "libibumad.so.3", "libmlx5.so.1", "libefa.so.1",
             "libmlx4.so.1", "libmana.so.1", "libibverbs.so")
UNDRIVEN = r"^ *rocep2s0 \(driver ice\): NOT DRIVEN: .* has no provider"
OPENER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct link_map *map = dlopen(argv[i], RTLD_NOW);

        puts(map ? map->l_name : dlerror());
    }
    return 0;
}
"""


def check_loader_gives(box, host, ours, setting=""):
    (box.dir / "opener.c").write_text(OPENER)
    result = host.root.run(box, f"cc -o opener opener.c; {setting} ./opener {' '.join(LIBRARIES)}")
    home = f"{host.prefix}/system" if ours else r"(/usr)?/lib/[\w-]+"
    paths = result.expect().output.splitlines()
    check(len(paths) == len(LIBRARIES) and all(re.fullmatch(rf"{home}/lib[\w.]+", path)
                                               for path in paths), str(result))


def check_unchanged(box, host):
    check(not host.has_system(box), f"{SYSTEM} is installed")
    check(not (changed := host.root.differences(box)), f"changed: {changed}")
    check_loader_gives(box, host, ours=False)


def pair(box, host, server, client):
    """On soft0, with no launcher. The client tries again until the server listens."""
    result = host.have_system(box, True).run(box, f"""
        export VERBENA_DEVICES=local
        {logged("ours")} timeout 60 {server} >server.log 2>&1 &
        for try in $(seq 100); do
            {logged("ours")} timeout 60 {client} >client.log 2>&1 && break
            kill -0 $! && sleep 0.1 || break
        done
        cat client.log
        wait $! || {{ cat server.log; false; }}""", user="nobody").expect()
    loader.check(box, "ours", 2, host.prefix, "soft")
    return result


def test_no_software_device_appears_unasked(box, host):
    root = host.have_system(box, True)
    bare = Sysfs(box).setting
    root.run(box, f"{bare} {logged('ours')} ibv_devinfo", user="nobody").expect(
        "No IB devices found", status=255)
    loader.check(box, "ours", 1, host.prefix)
    listing = root.run(box, f"{bare} ibstat -l", user="nobody").expect(status=None)
    check("soft" not in listing.output, str(listing))


def test_ibv_devinfo_runs_on_ours(box, host):
    host.have_system(box, True).run(box, f"VERBENA_DEVICES=local {logged('ours')} ibv_devinfo",
                                    user="nobody").expect("soft0", "PORT_ACTIVE")
    loader.check(box, "ours", 1, host.prefix, "soft")


def test_ibstat_runs_on_ours(box, host):
    host.have_system(box, True).run(box, "VERBENA_DEVICES=local LD_DEBUG=libs ibstat",
                                    user="nobody").expect(
        rf"calling init: {host.prefix}/system/libibumad\.so\.3", "^CA 'soft0'", "State: Active")


def test_perftest_runs_on_ours(box, host):
    command = "ib_write_bw -F -s 4096 -n 500"
    row = perftest.only_row(pair(box, host, command, f"{command} 127.0.0.1"))
    check((row.size, row.iterations) == (4096, 500) and row.bytes_per_second > 0, str(row))


def test_rping_runs_on_ours(box, host):
    command = "rping -a 127.0.0.1 -C 5 -V -v"
    pair(box, host, f"{command} -s", f"{command} -c").expect("ping data: rdma-ping-4: ")


def test_rstream_runs_on_ours(box, host):
    command = "rstream -T v -S 4096 -C 10 -I 10"
    pair(box, host, f"{command} -b 127.0.0.1", f"{command} -s 127.0.0.1").expect(r"^custom +4k ")


def test_every_program_and_library_still_links(box, host):
    """But rdma-core's providers, which only its libibverbs loads, and what ours stand in for."""
    result = host.have_system(box, True).run(box, f"""
        for file in $(dpkg -L {' '.join(USERS)} libfabric1 libibmad5 libibnetdisc5 |
                      grep -E 'bin/|[.]so[.]'); do
            ldd -r $file 2>&1 || true
        done""").expect(rf"libibumad\.so\.3 => {host.prefix}/", rf"libefa\.so\.1 => {host.prefix}/")
    faults = re.findall(r".*(?:undefined symbol|not found|no version information).*", result.output)
    check(not faults, "\n".join(sorted(set(faults))))


def test_the_vendors_libraries_have_every_export_and_refuse(box, host):
    (box.dir / "direct.c").write_text("""
        #include <infiniband/mlx4dv.h>
        int main(void)
        {
            struct mlx4dv_context about;

            return mlx4dv_query_device(ibv_open_device(*ibv_get_device_list(NULL)), &about);
        }""")
    root = host.have_system(box, True)
    root.run(box, """cc -o direct direct.c -lmlx4 -libverbs
        VERBENA_DEVICES=local VERBENA_LOG=warn ./direct""").expect(
        "mlx4dv_query_device: Verbena has no direct verbs", status=95)
    root.run(box, f"""
        exports() {{ nm -D --defined-only --format=just-symbols $1 | sort; }}
        for name in libmlx4.so.1 libmana.so.1; do
            exports /usr/lib/*-linux-*/$name >theirs
            grep -q dv_init_obj theirs
            exports {host.prefix}/system/$name | comm -13 - theirs
        done""").expect(r"\A\Z")


def test_a_program_built_with_rdma_cores_files_runs_on_ours(box, host):
    """The linker, too, looks for a library's own needs where ldconfig does."""
    (box.dir / "channel.c").write_text("#include <rdma/rdma_cma.h>\n"
                                       "int main(void) { return !rdma_create_event_channel(); }\n")
    host.have_system(box, True).run(box, f"""
        cc -o channel channel.c -lrdmacm
        VERBENA_DEVICES=local {logged("ours")} ./channel""", user="nobody").expect()
    loader.check(box, "ours", 1, host.prefix, "soft")


def test_one_program_can_be_given_rdma_core(box, host):
    host.have_system(box, True)
    check_loader_gives(box, host, ours=False, setting="LD_LIBRARY_PATH=$(echo /usr/lib/*-linux-*)")


def test_it_outlasts_reinstalling_rdma_core(box, host):
    root = host.have_system(box, True)
    root.apt(box, "--reinstall", "install", *THEIRS)
    check_loader_gives(box, host, ours=True)
    root.run(box, "rm /etc/ld.so.cache; ldconfig").expect(r"\A\Z")
    check_loader_gives(box, host, ours=True)
    host.have_system(box, False)
    check_unchanged(box, host)


def test_removal_restores_the_system(box, host):
    root = host.have_system(box, True)
    check_loader_gives(box, host, ours=True)
    changed = root.before.keys() & root.differences(box)
    check(changed == {"/etc/ld.so.cache"}, f"installing changed {changed}")
    host.have_system(box, False)
    check_unchanged(box, host)


def check_refuses(box, host, settings, *patterns):
    result = host.have_system(box, False).run(box, f"{settings} {host.install(SYSTEM)}")
    result.expect(*patterns, "refused", "VERBENA_SYSTEM_FORCE=yes", status=None)
    check(result.status != 0, str(result))
    check_unchanged(box, host)
    return result


def test_it_refuses_an_undriven_adapter(box, host):
    sysfs = Sysfs(box).with_driven().with_undriven()
    result = check_refuses(box, host, f"{sysfs.setting} VERBENA_SYSTEM_FORCE=no", UNDRIVEN)
    check("mlx5_0" not in result.output, str(result))


def test_it_refuses_an_adapter_whose_driver_is_not_loaded(box, host):
    check_refuses(box, host, Sysfs(box).with_dormant().setting,
                  r"0000:01:00\.0 \(driver irdma, no RDMA device yet\): NOT DRIVEN")


def test_it_refuses_when_it_cannot_tell(box, host):
    check_refuses(box, host, "", "not known whether", "sysfs is not mounted on /sys")


def test_the_override_installs_it_and_still_names_the_adapter(box, host):
    settings = f"{Sysfs(box).with_undriven().setting} VERBENA_SYSTEM_FORCE=' Yes '"
    host.have_system(box, False).run(box, f"{settings} {host.install(SYSTEM)}").expect(UNDRIVEN)
    check_loader_gives(box, host, ours=True)


def test_it_goes_in_with_its_dependencies_beside_a_driven_adapter(box, host):
    root = host.have_system(box, False)
    root.run(box, host.remove(*host.base)).expect()
    root.run(box, f"{Sysfs(box).with_driven().setting} {host.install(SYSTEM, *host.base)}").expect()
    check_loader_gives(box, host, ours=True)


def test_an_upgrade_names_a_new_adapter_and_goes_on(box, host):
    root = host.have_system(box, True)
    root.run(box, f"export {Sysfs(box).with_undriven().setting}\n"
             + host.upgrade(SYSTEM, *host.base)).expect(UNDRIVEN)
    check_loader_gives(box, host, ours=True)
    root.run(box, f"{host.remove(SYSTEM)}; {host.install(*host.base)}").expect()
    check_unchanged(box, host)


def test_an_adapter_that_comes_later_is_explained(box, host):
    start = f"""
        mount -t tmpfs tmpfs /dev
        mkdir /dev/infiniband
        touch /dev/null /dev/infiniband/uverbs900
        export {Sysfs(box).with_undriven().with_dormant().setting}"""
    listing, doctor = f"{start}\n{host.prefix}/bin/ibv_devices", f"{start}\nverbena doctor --json"
    root = host.have_system(box, True)
    hidden = "rocep2s0 .* has no provider.*verbena-system hides rdma-core's"
    root.run(box, listing).expect(hidden, status=None)
    root.run(box, f"{start}\nVERBENA_LOG=warn ibv_devinfo").expect(hidden, status=255)
    report = Report(root.run(box, doctor))
    for commands in (report.expect("rocep2s0", "provider", "problem", "no provider"),
                     report.expect("host", "system", "warning", "0000:02:00.0", "irdma")):
        check(commands[0] == f"apt remove {SYSTEM}", str(report.result))

    host.have_system(box, False)
    for script in (listing, doctor):
        result = root.run(box, script).expect("has no provider", status=None)
        check(SYSTEM not in result.output, str(result))


def adapters_are_found(box, host):
    sysfs = Sysfs(box).with_driven().with_undriven().with_dormant()
    parts = ["mlx5_core.rdma", "mlx5_core.multiport"]
    sysfs.function(0x15b3, 0x1fff, "mlx5_core", made_up.INFINIBAND, parts)
    sysfs.function(0x1d0f, 0xefa1, None)
    sysfs.function(0x1425, 0x6401, "cxgb4")
    sysfs.function(0x15b3, 0x6274, None, 0x0c06)
    sysfs.function(0x8086, 0x24f0, None, 0x0208)
    sysfs.device("no\x1bnode", sysfs.function(*made_up.CONNECTX), abi=None)
    sysfs.device("too_new", sysfs.function(*made_up.CONNECTX), abi=99)
    # These are no adapters of the host's.
    sysfs.function(*made_up.E810)
    sysfs.function(0x1d0f, 0xefa1, "vfio-pci")
    dormant = r"0000:0{}:00\.0 \(driver {}, no RDMA device yet\): {}".format
    wanted = (r"mlx5_0 \(driver mlx5_core\): driven as mlx5",
              r"no\\x1bnode \(driver mlx5_core\): driven as mlx5", UNDRIVEN,
              r"too_new \(driver mlx5_core\): NOT DRIVEN: .* driver ABI 99",
              dormant(3, "irdma", "NOT DRIVEN"), dormant(4, "mlx5_ib", "driven as mlx5"),
              dormant(5, "new_rdma", "NOT DRIVEN"), dormant(6, "iw_cxgb4", "NOT DRIVEN"),
              dormant(7, "none", "NOT DRIVEN: pci:v000015B3d00006274"),
              dormant(8, "none", "driven as hfi1"))
    for launcher in ("", "verbena run --local --roce lo --"):
        result = host.root.run(box, f"{sysfs.setting} {launcher} verbena adapters", user="nobody")
        check(len(result.expect(*wanted, status=1).output.splitlines()) == len(wanted), str(result))
    host.root.run(box, f"{Sysfs(box, 'bare').setting} verbena adapters").expect("no RDMA adapter")
    host.root.run(box, "verbena adapters").expect("sysfs is not mounted", status=3)
    host.root.run(box, "verbena adapters mlx5_0").expect("unexpected argument", status=2)


def with_manager(box, kind, test):
    test(box, manager(box, kind))


def register(suite):
    suite.add("system: verbena adapters", with_manager, "deb", adapters_are_found)
    for kind in ("deb", "rpm"):
        for name, test in globals().items():
            if name.startswith("test_"):
                suite.add(f"system {kind} {name.removeprefix('test_')}", with_manager, kind, test)
