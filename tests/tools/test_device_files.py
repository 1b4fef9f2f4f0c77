"""soft0 in /dev and /sys, as `verbena run` shows it."""

import os
import re
import shutil
import subprocess

from harness import SOURCE, Skip, check, fixed_addresses
from support import cases, check_same
from test_launcher import UNSET, launch, move, variables

DEVICE = "/sys/class/infiniband/soft0"
PARENTS = ("/dev/infiniband", "/sys/class/infiniband", "/sys/class/infiniband_verbs")
SHIM = "libverbena-files.so"


def shell(box, script, env=None):
    return box.run(box.launched("bash", "-ec", script), env)


def from_verbs(box, env=None):
    """What each file should hold, by the distribution's ibv_devinfo."""
    output = box.run(box.launched("/usr/bin/ibv_devinfo", "-v"), env).expect().output
    field = dict(re.findall(r"^\s*([^:\n]+):\s+(.*)", output, re.MULTILINE))
    lanes, gigabits = field["active_width"].split("X")[0], field["active_speed"].split()[0]
    speed = {"25.0": "EDR"}[gigabits]
    port = {
        "cap_mask": field["port_cap_flags"], "gids/0": field["GID[  0]"],
        "lid": hex(int(field["port_lid"])), "lid_mask_count": str(int(field["port_lmc"], 16)),
        "link_layer": field["link_layer"], "pkeys/0": "0xffff",
        "phys_state": {"LINK_UP (5)": "5: LinkUp"}[field["phys_state"]],
        "rate": f"{int(lanes) * float(gigabits):g} Gb/sec ({lanes}X {speed})",
        "sm_lid": hex(int(field["sm_lid"])), "sm_sl": field["sm_sl"],
        "state": re.sub(r"PORT_(\w+) \((\d)\)", r"\2: \1", field["state"]),
    }
    device = {name: field[name] for name in ("fw_ver", "node_guid", "sys_image_guid")}
    device.update({"node_type": "1: CA", "node_desc": "Verbena soft0", "device/numa_node": "-1"})
    device.update({f"ports/1/{name}": text for name, text in port.items()})
    return {f"{DEVICE}/{name}": text for name, text in device.items()}


def shown(result):
    return dict(line.split(":", 1) for line in result.expect().output.splitlines())


def test_agree_with_verbs(box):
    found, wanted = shown(shell(box, f"grep -r . {DEVICE}")), from_verbs(box)
    check(found == wanted, f"differences: {found.items() ^ wanted.items()}")
    shell(box, "cd /sys/class/infiniband_verbs/soft0; cat ibdev dev; "
               "stat -c '%t:%T %A' /dev/infiniband/soft0").expect(r"\Asoft0\n(.*)\n\1 crw-rw-rw-$")


def test_follow_a_fabric_that_the_command_chooses(box):
    found = shown(shell(box, f"VERBENA_FABRIC=$PWD/other grep -r . {DEVICE}"))
    check(found == from_verbs(box, {"VERBENA_FABRIC": str(box.dir / "other")}), str(found))
    check(found != from_verbs(box), "two fabrics have the same addresses")


def test_every_call_sees_what_it_would_in_real_files(box):
    twin = box.dir.resolve() / "twin"
    for name, text in from_verbs(box).items():
        (twin / name[1:]).parent.mkdir(parents=True, exist_ok=True)
        (twin / name[1:]).write_text(text + "\n")
        (twin / name[1:]).chmod(0o444)
    (twin / DEVICE[1:] / "device/net/lo").mkdir(parents=True)
    directories = [path for path in twin.rglob("*") if path.is_dir()]
    paths = [DEVICE + rest for rest in (
        "", "/", "/node_guid", "/ports/1", "/ports/1/gids/0", "/device/net/", "/absent",
        "//ports/./1/../1/state", "/node_type/", "/node_type/x", "/absent/../node_type")]
    try:
        for directory in directories:
            directory.chmod(0o555)
        real = box.run([box.tests / "ways_in", twin, *paths]).expect("1: CA").output
    finally:
        for directory in directories:
            directory.chmod(0o755)
    ours = box.run(box.launched(box.tests / "ways_in", "", *paths)).expect().output

    def comparable(output):
        """A directory has the build's mode, and some calls that succeed may leave any errno."""
        output = re.sub(r" 40[0-7]{3}\b", " directory", output)
        loose = r"^(.*(realpath|canonicalize|glob|xattr|eaccess|euidaccess).*: )\[\w+\]"
        return re.sub(loose, r"\1", output, flags=re.MULTILINE)

    check_same(comparable(ours), comparable(real))


def test_the_node_is_a_device_to_every_call(box):
    result = box.run(box.launched(box.tests / "ways_in", "", "/dev/infiniband/soft0")).expect(
        rf"^access\(path, {os.W_OK}\): \[EDOM\] 0$", r"^open\(path, O_RDWR\): \[EDOM\] fd 3",
        r"^realpath\(path, text\):.* /dev/infiniband/soft0$")
    modes = re.findall(r"stat(?!v?fs)\w*\(.*path.*: (.*)", result.output)
    check(len(modes) == 13 and set(modes) == {"[EDOM] 20666"}, str(result))


def test_other_paths_look_the_same(box):
    """Before and after the process has been in a directory of ours."""
    for name in ("infiniband/soft0", "ports/1"):
        (box.dir / "work" / name).mkdir(parents=True)
    (box.dir / "work/infiniband/soft0/node_type").write_text("mine\n")
    (box.dir / "work/link").symlink_to("nowhere")
    paths = ["NULL", "BAD", "x" * 300, "/dev", "/dev/null", "/sys/class", "/sys/class/net/lo",
             "/sys/class/net/lo/mtu", "/dev/infiniband/absent", "/dev/infiniband/soft00",
             "/dev/infiniband2", "/sys/class/infiniband/soft1", "/sys/class/infiniband/soft",
             "/sys/class/infiniband_mad", "work", "work/link", "work/infiniband/soft0", "lid",
             "work/infiniband/soft0/node_guid", "work/ports/1", "soft0", "dev/infiniband/soft0"]
    program = [box.tests / "ways_in", ""]
    bare = box.run(program + paths).expect("mine", r"\[EFAULT\]", "dlerror: none").output
    check_same(box.run(box.launched(*program, *paths)).expect().output, bare)
    after = box.run(box.launched(*program, DEVICE, *paths)).expect().output
    check_same(after[after.index("== NULL"):], bare[bare.index("== NULL"):])


def test_verbenas_own_directories_look_the_same(box):
    command = ["find", box.lib / "verbena"]
    check_same(box.run(box.launched(*command)).expect().output,
               box.run(command).expect("skeleton").output)


def test_looking_for_the_device_leaves_them_so(box):
    script = f"cd {box.lib}/verbena/skeleton/sys; echo class/infiniband/soft0/*"
    check_same(shell(box, f"test -d {DEVICE}; test -x {DEVICE}; {script}").expect().output,
               box.run(["bash", "-ec", script]).expect("ports").output)


def test_survive_a_copy_that_drops_empty_directories(box):
    prefix = move(box, "packed")
    for directory in sorted(prefix.rglob("*/"), reverse=True):
        if directory.is_dir() and not any(directory.iterdir()):
            directory.rmdir()
    command = ["ls", "-aR", *PARENTS]
    listing = launch(box, *command, prefix=prefix).expect("pkeys").output
    check_same(listing, launch(box, *command).expect().output)
    check("keep" not in listing, listing)


def test_a_missing_skeleton_is_explained(box):
    prefix = move(box, "partial")
    shutil.rmtree(prefix / "lib/verbena/skeleton/dev")
    launch(box, "echo", "ran", prefix=prefix).expect(
        "^verbena: .*/skeleton/dev/infiniband is missing.*UCX", "^ran$")


def test_shell_tools(box):
    result = shell(box, f"""
        ls -laR {' '.join(PARENTS)} >/dev/null; find {DEVICE} -name lid -type f
        cat /sys/class/infiniband/s*0/ports/*/state; ls {DEVICE}/device/net/
        cd /sys/class; cat infiniband/soft0/node_type
        cd {DEVICE}/ports/1; echo link_*; cat ../1/link_layer
        cp -r {DEVICE} {box.dir}/copy; cat {box.dir}/copy/ports/1/pkeys/0""").expect()
    check_same(result.output,
               f"{DEVICE}/ports/1/lid\n4: ACTIVE\nlo\n1: CA\nlink_layer\nInfiniBand\n0xffff\n")


def test_cannot_be_changed_and_leave_nothing(box):
    """The user owns this copy of the skeleton."""
    box.run(["sh", "-c", f"mkdir own; cp -a {box.bin} {box.lib} own"]).expect()
    before = sorted(box.dir.rglob("*"))
    for attempt in ("echo x >node_desc", f"echo x >{DEVICE}/node_desc", "touch new", "mkdir new",
                    "rmdir ports/1/gids", f"rm -r {DEVICE}/ports", "ln -s x new", "mkfifo new",
                    "mknod new p", "mv ports new", f"mv ports {box.dir}", "tar cf new /dev/null",
                    f"ln {box.dir}/own/bin/rping new"):
        launch(box, "sh", "-c", f"cd {DEVICE} && cat node_guid && ! {attempt}",
               prefix=box.dir / "own", env={"TMPDIR": str(box.dir)}).expect()
    check(sorted(box.dir.rglob("*")) == before, "files came or went")


def test_merge_with_an_adapters(box):
    if box.run(["unshare", "-Urm", "true"]).status:
        raise Skip("only a user namespace can stand in for an adapter's files")
    script = f"""
        touch null; mount --bind /dev/null null; mount -t tmpfs none /dev
        touch /dev/null; mount --bind null /dev/null; mount -t tmpfs none /sys/class
        mkdir -p /dev/infiniband /sys/class/infiniband/alien0 /sys/class/infiniband_verbs/uverbs0
        touch /dev/infiniband/uverbs0; echo '4: RNIC' >/sys/class/infiniband/alien0/node_type
        "$@" ls -m {' '.join(PARENTS)}
        "$@" sh -c 'cd /sys/class/infiniband; echo *; ls -m; cat */node_type'
        "$@" find /sys/class -name node_type -printf 'found %p\\n'
        "$@" {box.tests}/ways_in '' /sys/class/infiniband
        SYSFS_PATH=/sys VERBENA_LOG=debug "$@" ibv_devices 2>&1 | sed 's/^/list: /'
        mkdir {DEVICE}; echo real >{DEVICE}/node_type
        "$@" sh -c 'echo twice /sys/class/infiniband/*0 $(cat {DEVICE}/node_type)'"""
    result = box.run(["unshare", "-Urm", "sh", "-ec", script, "sh", *box.launched()]).expect(
        "infiniband:\nsoft0, uverbs0\n", "infiniband:\nalien0, soft0\n", "verbs:\nsoft0, uverbs0\n",
        "^alien0 soft0\nalien0, soft0\n4: RNIC\n1: CA$", "^found .*alien0/", "^found .*soft0/",
        r"^scandir\(path.* alien0 soft0$", r"^glob\(.*alien0/ .*soft0/ ", "^list: .*alien0",
        rf"^twice \S+alien0 {DEVICE} real$")
    check(len(re.findall("^list: .*soft0", result.output, re.MULTILINE)) == 1,
          f"the library took soft0 for a device of the kernel's\n{result}")


def test_absent_without_soft0(box):
    none = {"VERBENA_DEVICES": "none"}
    preloads = variables(launch(box, "env", env=none))["LD_PRELOAD"]
    check(SHIM not in preloads, preloads)
    shell(box, f"VERBENA_DEVICES=none ls {DEVICE}").expect("No such file", status=2)
    launch(box, "--no-preload", "ls", DEVICE).expect("No such file", status=2)
    launch(box, "ls", DEVICE, env={"VERBENA_DEVICES": ", LOCAL "}).expect("node_guid")
    # With an adapter there is no fallback, and then no file either.
    result = launch(box, "sh", "-c", f"ibv_devices; ls -d {DEVICE}", env=UNSET)
    check(bool(re.search(r"^ +soft0", result.output, re.M)) == (result.status == 0), str(result))


@cases("undefined", "address", "thread")
def test_at_awkward_moments(box, sanitizer):
    program = box.dir / "program"
    subprocess.run(["cc", "-D_GNU_SOURCE", f"-fsanitize={sanitizer}", "-pthread", "-o", program,
                    SOURCE / "tests/tools/awkward_moments.c"], check=True)
    # A sanitizer's own allocator may be locked in the child of a threaded process.
    children = 20 if sanitizer == "undefined" else 0
    box.run(box.launched(*fixed_addresses(), program, children)).expect(
        "^early: 1 ENOENT$", f"^handler: {from_verbs(box)[DEVICE + '/node_guid']}$",
        "^threads: 800$", f"^children: {children}$")


def test_from_a_moved_prefix_inside_another_launcher(box):
    prefix = move(box, "a b")
    script = f"echo $LD_PRELOAD; cd {DEVICE}; cat ports/1/state; pwd -P"
    result = launch(box, prefix / "bin/verbena", "run", "sh", "-c", script,
                    env={"TMPDIR": str(box.dir)}).expect("^4: ACTIVE$", "/a b/lib/")
    check(result.output.count(SHIM) == 1, str(result))


def test_the_library_alone_reads_them(box):
    wanted = from_verbs(box)
    names = ["node_guid", "ports/1/lid", "ports/1/state"]
    result = box.run([box.tests / "read_sysfs", *names, "ports/1/gids/0", "ports",
                      "absent"]).expect()
    check_same(result.output, "".join(wanted[f"{DEVICE}/{name}"] + "\n" for name in names) +
               "-\n" * 3)
