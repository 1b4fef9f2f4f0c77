"""inside.py STAGE PACKAGES: the steps that run in the guest, in order. Each prints its verdict.

The first run before systemd does. Then it becomes process 1, with udev, and finds rxe0 waiting.
"""

import json
import os
import re
import socket
import sys
import time
import traceback
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[2] / "lib"), str(Path(__file__).parent)]
import places
import system
from harness import Failure, check
from system import CLASS, CONFIG, PROGRAM, RULES, UNITS, eventually, run, settle, write

REPORT = "boot-report "
STEPS = {}
ROCE_UNIT = "verbena-modules@roce.service"
LAYER_MODULES = {"ib_srp", "ib_srpt", "ib_iser", "ib_isert", "rds_rdma", "rpcrdma", "nvme_rdma",
                 "nvmet_rdma"}
THEIR_RULE = "60-rdma-persistent-naming.rules"


def step(function):
    STEPS[function.__name__.replace("_", " ")] = function


def package(name):
    return Path(sys.argv[2], name)


def equal(found, expected):
    check(found == expected, f"expected {expected!r}, found {found!r}")


def await_description(device, text):
    eventually(lambda: system.description(device) == text, f"{device} to be '{text}'")


def await_active(*units):
    for unit in units:
        eventually(lambda: system.state(unit) in ("active", "failed"), f"{unit} to start")
        equal(system.state(unit), "active")


def properties(device):
    lines = run("udevadm", "info", "--query=property", CLASS / device).output.splitlines()
    return dict(line.split("=", 1) for line in lines)


def replug(name, number, kind="rxe"):
    """Leaves only this device, once udev has dealt with it. Gives the name that it has then."""
    for device in system.devices():
        run("rdma", "link", "delete", device)
    system.add_device(name, number, kind)
    settle()
    (found,) = system.devices()
    return found


for label, place in places.PLACES.items():
    STEPS[f"name: {label}"] = lambda place=place: places.check_place(
        place, package("rdma-core") / "lib/udev/rdma_rename")


@step
def schemes_are_tried_in_order():
    write(CONFIG, "names = pci, guid\n")
    run(PROGRAM, "name", "-n", "rxe0").expect("^rxe0 would become rocex000000fffe000001$")
    with places.made_up(places.Place("")):
        run(PROGRAM, "name", "-n", "rxe0").expect("^rxe0 would become rocep59s0$")
    equal(system.devices(), {"rxe0"})


@step
def a_refused_rename_says_why():
    write(CONFIG, "names = guid\n")
    run("setpriv", "--bounding-set=-net_admin", PROGRAM, "name", "rxe0", status=1).expect(
        "rxe0 keeps its name: cannot rename it to rocex0+fffe000001: Operation not permitted",
        status=1)
    run(PROGRAM, "name", "rxe9", status=1).expect("rxe9: no such RDMA device", status=1)
    equal(system.devices(), {"rxe0"})


@step
def under_usr_the_settings_are_in_etc():
    run("cp", "--remove-destination", PROGRAM, "/usr/sbin")
    write("/etc/verbena/boot.conf", "layers = rds\n")
    run("/usr/sbin/verbena-boot", "check").expect("^layers = rds$")


@step
def a_second_port_adds_its_protocol():
    with places.made_up(places.Place("")):
        write(CLASS / "rxe0/ports/1/link_layer", "Ethernet\n")
        write(CLASS / "rxe0/ports/2/link_layer", "InfiniBand\n")
        equal(run(PROGRAM, "identify", "rxe0").output, "VERBENA_PROTOCOLS=infiniband,roce\n")


@step
def a_long_description_is_cut_between_characters():
    socket.sethostname("h" * 61)
    for pattern, expected in (("%h%%é!", "h" * 61 + "%é"), ("%h %%é", "h" * 61 + " %")):
        write(CONFIG, f"description = {pattern}\n")
        run(PROGRAM, "describe")
        equal(system.description("rxe0"), expected)
    write(CONFIG, "description = none\n")
    run(PROGRAM, "describe").expect("left alone")
    equal(system.description("rxe0"), expected)


@step
def a_device_that_is_there_at_boot_gets_its_modules():
    run("rmmod", "rdma_ucm")
    write(CONFIG, "layers = nfs\n")
    write("/etc/fstab",
          "far /run/far tmpfs noauto,_netdev,x-systemd.requires=verbena-ready.service")
    # The kernel's own modes are the wanted ones, so an earlier rule spoils them.
    write(RULES / "00-spoil.rules", 'KERNEL=="uverbs*|rdma_cm", MODE="0600"\n'
                                    'KERNEL=="umad*|issm*", MODE="0666"\n')
    write(RULES / "85-pretend.rules", 'KERNEL=="pretend0", ENV{ID_NET_DRIVER}="mlx4_en"\n')
    equal(system.modules() & {"rdma_ucm", "ib_ipoib", *LAYER_MODULES}, set())
    system.start_systemd(package("udev"))
    equal(Path("/proc/1/comm").read_text(), "systemd\n")
    await_active("verbena-adapter.target", ROCE_UNIT)
    equal(system.modules() & {"rdma_ucm", "ib_ipoib", *LAYER_MODULES}, {"rdma_ucm", "rpcrdma"})
    equal(system.devices(), {"rxe0"})


@step
def the_description_follows_the_host_name():
    await_description("rxe0", "first rxe0")
    socket.sethostname("second.example.org")
    await_description("rxe0", "second rxe0")


@step
def a_new_link_gets_its_name_units_and_description():
    write(CONFIG, "names = guid\nlayers = none\n")
    name = replug("rxe1", 2)
    equal(name, "rocex000000fffe000002")
    found = properties(name)
    equal(found["VERBENA_PROTOCOLS"], "roce")
    equal(set(found["SYSTEMD_WANTS"].split()), {"verbena-adapter.target", ROCE_UNIT})
    await_description(name, f"second {name}")


@step
def users_get_verbs_but_not_management():
    modes = {node.name.rstrip("0123456789"): node.stat().st_mode & 0o777
             for node in Path("/dev/infiniband").iterdir() if node.is_char_device()}
    equal(modes.pop("issm", 0o600), 0o600)  # recent kernels make none for RoCE
    equal(modes, {"uverbs": 0o666, "rdma_cm": 0o666, "umad": 0o600})


@step
def a_sites_own_mode_is_not_widened():
    write(RULES / "01-site.rules", 'KERNEL=="uverbs*", MODE="0660"\n')
    run("udevadm", "control", "--reload")
    replug("rxe1", 2)
    (RULES / "01-site.rules").unlink()
    equal([node.stat().st_mode & 0o777 for node in Path("/dev/infiniband").glob("uverbs*")],
          [0o660])


@step
def a_collision_keeps_the_name_and_is_logged():
    (taken,) = system.devices()
    run("rdma", "dev", "set", taken, "name", "rocex000000fffe000003")
    system.add_device("rxe2", 3)
    settle()
    equal(system.devices(), {"rocex000000fffe000003", "rxe2"})
    system.await_journal("rxe2 keeps its name: another device is called rocex000000fffe000003")


@step
def iwarp_has_its_own_name_and_unit():
    equal(system.state("verbena-modules@iwarp.service"), "inactive")
    equal(replug("siw0", 4, "siw"), "iwx000000fffe000004")
    await_active("verbena-modules@iwarp.service")


@step
def a_mount_waits_for_a_device_and_its_layers():
    for device in system.devices():
        run("rdma", "link", "delete", device)
    run(PROGRAM, "load", "--wait=1", status=1).expect("no RDMA device appeared in 1 s", status=1)
    run(PROGRAM, "detect", "--wait=1", status=1).expect("no RDMA device appeared", status=1)
    # Neither the mistake nor the broken layer concerns the mount.
    write(CONFIG, "layers = srp, nvme\ndescription = %x\n")
    write("/etc/modprobe.d/broken.conf", "install ib_srp /bin/false\n")
    run("systemctl", "start", "--no-block", "run-far.mount")
    eventually(lambda: system.state("verbena-ready.service") == "activating", "the wait to begin")
    check(not os.path.ismount("/run/far") and "nvme_rdma" not in system.modules(), "too early")
    system.add_device("rxe0", 1)
    eventually(lambda: os.path.ismount("/run/far"), "the mount")
    os.unlink("/etc/modprobe.d/broken.conf")
    system.await_journal("cannot load ib_srp")
    check("nvme_rdma" in system.modules(), "mounted before nvme_rdma was loaded")
    for target in ("remote-fs-pre.target", "network-pre.target"):
        run("systemctl", "show", "-p", "After,ActiveState", target).expect(ROCE_UNIT, "=active")


@step
def every_layer_loads_despite_a_mistake():
    write(CONFIG, "layers = ipoib, srp, srp-target, iser, iser-target, nsf\n"
                  "layers = rds, nfs, nfs-server, nvme, nvme-target\n")
    run("systemctl", "restart", ROCE_UNIT, status=1)
    equal(system.modules() & {"ib_ipoib", *LAYER_MODULES}, LAYER_MODULES)
    system.await_journal(f"{CONFIG}:1: unknown layer 'nsf'")
    write(CONFIG, "layers = ipoib\n")
    run("systemctl", "restart", ROCE_UNIT, "verbena-modules@infiniband.service")
    check("ib_ipoib" in system.modules(), "InfiniBand did not get IPoIB")


@step
def a_module_that_fails_is_named():
    run("rmmod", "ib_srp", "ib_iser")
    write("/etc/modprobe.d/broken.conf", "install ib_srp /bin/false\n")
    write(CONFIG, "layers = srp, iser\n")
    run(PROGRAM, "load", status=1).expect("cannot load ib_srp$", status=1)
    equal(system.modules() & {"ib_srp", "ib_iser"}, {"ib_iser"})


@step
def a_network_driver_brings_its_rdma_driver():
    check("mlx4_ib" not in system.modules(), "mlx4_ib is loaded already")
    system.add_interface("pretend0", 9)
    eventually(lambda: "mlx4_ib" in system.modules(), "mlx4_ib")


@step
def udev_has_no_complaint_about_the_rules():
    output = run("udevadm", "test", "--action=change", CLASS / "rxe0").output
    for rules in ("00-verbena-permissions.rules", "60-verbena.rules", "90-verbena-drivers.rules"):
        check(f"Reading rules file: /usr/local/lib/udev/rules.d/{rules}" in output, output)
    equal(re.findall(r"^/usr/local/lib/udev/rules.d/.*", output, re.M), [])


@step
def systemd_analyze_accepts_the_units():
    units = sorted(Path("/usr/local/lib/systemd/system").iterdir())
    equal(len(units), 4)
    verify = ["systemd-analyze", "verify", "--man=no"]
    equal(run(*verify, *units).output, "")
    text = Path(units[1]).read_text()
    write("/run/planted.service", text.replace("sbin/", "bin/").replace("Restart=", "Restrat="))
    run(*verify, "/run/planted.service", status=1).expect("Restrat", "not executable", status=1)


@step
def rdma_core_keeps_its_names_and_descriptions():
    theirs = package("rdma-core")
    ours = {path.name for kind in ("udev", "systemd") for path in
            Path("/usr/local/lib", kind).rglob("*") if path.is_file()}
    equal(ours & {path.name for path in theirs.rglob("*")}, set())
    run("cp", "-r", theirs / "lib/udev", theirs / "lib/systemd", "/lib/")
    run("cp", theirs / "usr/sbin/rdma-ndd", "/usr/sbin")
    run("cp", "-r", theirs / "etc/rdma", "/etc")
    write(UNITS / "rdma-ndd.service.d/format.conf",
          '[Service]\nEnvironment="RDMA_NDD_ND_FORMAT=theirs %%h"\n')
    write(CONFIG, "names = guid\ndescription = ours %h\nlayers = none\n")
    run("systemctl", "daemon-reload")
    run("systemctl", "restart", "verbena-description.service")
    run("udevadm", "control", "--reload")
    equal(replug("rxe5", 5), "rxe5")
    system.await_journal("rxe5 is left to rdma-core")
    await_active("rdma-ndd.service", "rdma-hw.target")
    socket.sethostname("third")
    await_description("rxe5", "theirs third")
    run(PROGRAM, "describe").expect("left to rdma-core")
    equal(system.description("rxe5"), "theirs third")


@step
def a_device_that_rdma_core_renames_still_gets_our_units():
    rule = Path("/lib/udev/rules.d", THEIR_RULE).read_text()
    write(RULES / THEIR_RULE, rule.replace("%k NAME_FALLBACK", "%k NAME_GUID"))
    run("udevadm", "control", "--reload")
    name = replug("rxe6", 6)
    equal(name, "rocex000000fffe000006")
    wanted = set(properties(name)["SYSTEMD_WANTS"].split())
    check({ROCE_UNIT, "rdma-hw.target"} <= wanted, f"it wants only {wanted}")


@step
def masking_rdma_core_hands_over_only_what_is_chosen():
    (RULES / THEIR_RULE).unlink()
    (RULES / THEIR_RULE).symlink_to("/dev/null")
    run("systemctl", "mask", "--now", "rdma-ndd.service")
    (name,) = system.devices()
    run("rdma", "dev", "set", name, "name", "rxe6")
    run(PROGRAM, "-c", "/dev/null", "name", "rxe6").expect("left to rdma-core")
    run(PROGRAM, "-c", "/dev/null", "describe").expect("left to rdma-core")
    run(PROGRAM, "name", "rxe6").expect(f"^rxe6 is now {name}$")
    await_description(name, "ours third")


def main():
    if not Path("/run/job/init").exists():
        sys.exit("this takes over the machine, so it runs only under tests/kernel/guest")
    system.install(sys.argv[1])
    system.add_device("rxe0", 1)
    for name, function in STEPS.items():
        began, problem = time.monotonic(), ""
        try:
            function()
        except Exception as error:
            problem = str(error) if isinstance(error, Failure) else traceback.format_exc()
            if Path("/run/systemd/journal").exists():
                problem += "\n" + run("journalctl", "-n", 25, status=None).output
        print(REPORT + json.dumps([name, problem, round(time.monotonic() - began, 1)]), flush=True)


if __name__ == "__main__":
    main()
