"""`verbena doctor` on broken set-ups. Where it can, a test runs the fix and sees the problem go."""

import fcntl
import os
import pty
import re
import shutil
import struct
import subprocess
import termios

import hosts
from doctor_report import Report, as_root
from harness import check, wait_until

PCI = "0000:3b:00.0"
ADAPTER = f"devices/pci0000:3a/0000:3a:00.0/{PCI}"
# The adapters' models and sabotage.so come before ASan's runtime.
PRELOADED = {"ASAN_OPTIONS": "verify_asan_link_order=0"}


def doctor(box, *arguments):
    return [box.bin / "verbena", "doctor", *arguments]


def settings(box, env):
    """The machine's own adapters stay out of it."""
    return {"SYSFS_PATH": str(box.dir / "sys"), "VERBENA_DEVICES": None, **PRELOADED, **env}


def consult(box, *arguments, before=(), **env):
    return Report(box.run([*before, *doctor(box, *arguments, "--json")], settings(box, env)))


def write(box, files):
    for name, text in files.items():
        path = box.dir / "sys" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
        path.chmod(0o666)


def adapter(box, name="mlx5_0", node=True, ports=(("4: ACTIVE", 5),), **pci):
    """A device in sysfs whose node, if the kernel has made one, is not in /dev."""
    folder = f"class/infiniband/{name}"
    write(box, {f"{folder}/node_type": "1: CA", f"{folder}/node_guid": "0002:c903:0000:0001",
                f"{ADAPTER}/modalias": "pci:v00001234d00005678",
                **{f"{ADAPTER}/{key}": value for key, value in pci.items()}})
    (box.dir / "sys" / folder / "device").symlink_to(box.dir / "sys" / ADAPTER)
    for number, (state, physical) in enumerate(ports, 1):
        write(box, {f"{folder}/ports/{number}/{key}": value for key, value in dict(
            state=state, phys_state=physical, lid="0x1a", link_layer="InfiniBand").items()})
    if node:
        write(box, {f"class/infiniband_verbs/uverbs917/{key}": value
                    for key, value in dict(ibdev=name, dev="231:917", abi_version=1).items()})


def healthy(box):
    report = consult(box)
    report.result.expect()
    report.expect("host", "providers", "ok", "mlx5", "soft")
    report.expect("host", "fabric", "ok", str(box.fabric))
    report.expect("soft0", "loopback", "ok")
    check("verbena run -- PROGRAM" in report.expect("host", "devices", "note", "no RDMA driver"),
          str(report.result))
    launched = Report(box.run(box.launched(*doctor(box, "--json", "-d", "soft0"))))
    launched.expect("soft0", "port", "ok", "shared memory")
    launched.lacks("host", "memlock")


def no_device(box):
    report = consult(box, VERBENA_DEVICES="none", container="podman")
    launch, container = report.expect("host", "devices", "problem", "asks for no software device")
    check("--device=/dev/infiniband" in container, container)
    words = launch.replace("PROGRAM", str(box.bin / "ibv_devices")).split()
    box.run([box.bin / words[0], *words[1:]], {"VERBENA_DEVICES": "none"}).expect("soft0")
    box.run([box.bin / "ibv_devices"], settings(box, {})).expect("verbena doctor", status=None)


def bad_settings(box):
    for name, value, word in (("VERBENA_DEVICES", "locl", "locl"),
                              ("VERBENA_DEVICES", "roce:nope0", "nope0"),
                              ("VERBENA_DEVICES", "roce:rdma_ucm", "rdma_ucm"),
                              ("VERBENA_FAULT", "memlock", "memlock"),
                              ("VERBENA_COPY", "rung", "rung")):
        report = consult(box, **{name: value})
        problem, = (each for each in report.findings if each["verdict"] == "problem")
        check(word in problem["text"] and problem["commands"][0]["command"] == f"unset {name}",
              str(report.result))


def command_line(box):
    box.run(doctor(box), {"VERBENA_LOG": "loud", "VERBENA_CHECK": "strict"}).expect(
        "VERBENA_LOG takes .* not 'loud'", "VERBENA_CHECK takes .* not 'strict'")
    for arguments, message in ((["--jsno"], "--jsno"), (["::1", "::2"], "unexpected argument"),
                               ([" "], "1 to 255"), (["a" * 256], "1 to 255"),
                               (["--timeout", "0"], "from 1s to 1h")):
        box.run(doctor(box, *arguments)).expect(message, status=2)
    box.run(doctor(box, "-d", "no\x1bpe")).expect(r"no device 'no\\x1bpe'", status=1)
    consult(box, "-d", " SOFT0\r", "--timeout", "2 min").expect("soft0", "loopback", "ok")


def fabric_mode(box):
    for name in ("plain", "it's $HOME", "line\n\x1b[31m\\"):
        path = box.dir / name
        box.run(["mkdir", "-m", "755", path]).expect()
        report = consult(box, VERBENA_FABRIC=str(path))
        fix, = report.expect("host", "fabric", "problem", "mode 0755")
        check(report.json["problems"] == 1 and fix.isprintable(), str(report.result))
        box.run(["bash", "-c", fix]).expect()
        consult(box, VERBENA_FABRIC=str(path)).expect("soft0", "loopback", "ok")


def after(fix):
    return ["bash", "-c", f'{fix}; exec "$@"', "-"]


def fabric_with_other_uses(box):
    """`chmod 700 /tmp` would be a cure too."""
    for name, script in (("tmp", 'mkdir -m 1777 "$0"'),
                         ("my home", 'mkdir -m 755 "$0"; touch "$0/notes"')):
        path = box.dir / name
        box.run(["sh", "-c", script, path]).expect()
        mode = path.stat().st_mode
        fix, = consult(box, VERBENA_FABRIC=str(path)).expect("host", "fabric", "problem", "mode")
        consult(box, before=after(fix), VERBENA_FABRIC=str(path)).expect("soft0", "loopback", "ok")
        check(path.stat().st_mode == mode, fix)
    box.run([box.bin / "verbena", "status", "--fabric", box.dir / "tmp"]).expect(
        "a new directory inside it", status=1)


def with_mounts(script):
    return ["unshare", "--map-root-user", "--mount", "bash", "-ec", f'{script}; exec "$@"', "-"]


def fabric_on_bad_disk(box, options, then, phrase):
    """It is TMPDIR too, as when /tmp is full."""
    disk = box.dir / "disk"
    disk.mkdir()
    script = (f"mount -t tmpfs none /dev/shm; mount -t tmpfs -o mode=700,{options} none $TMPDIR; "
              f"{then}")
    env = {"TMPDIR": str(disk), "VERBENA_FABRIC": str(disk)}
    report = consult(box, before=with_mounts(script), **env)
    fix, = report.expect("host", "fabric", "problem", phrase)
    check("dmesg" not in report.result.output, str(report.result))
    consult(box, before=with_mounts(f"{script}; {fix}"), **env).result.expect()


def no_isal(box):
    hide = "for each in $(/sbin/ldconfig -p | grep -o '/.*libisal.so.2'); do " \
           "mount --bind /dev/null $each; done"
    report = consult(box, before=with_mounts(hide), VERBENA_DEVICES="iwarp:lo")
    fixes = report.expect("host", "devices", "problem", "ISA-L")
    check(fixes == ["apt install libisal2"], str(fixes))
    consult(box, before=with_mounts(hide)).expect("soft0", "loopback", "ok")


def fabric_unusable(box):
    (box.dir / "file").touch()
    for path, why in ((box.dir / "file", "not a directory"), ("/usr", "another user"),
                      (box.dir / "no/parent", "parent does not exist"),
                      ("/usr/fabric", "cannot be created")):
        fixes = consult(box, VERBENA_FABRIC=str(path)).expect("host", "fabric", "problem", why)
        consult(box, before=after(fixes[-1]), TMPDIR=str(box.dir),
                VERBENA_FABRIC=str(path)).expect("soft0", "loopback", "ok")


def fabric_with_a_tilde(box):
    env = {"VERBENA_FABRIC": "~/my fabric", "HOME": str(box.dir)}
    *_, fix = consult(box, **env).expect("host", "fabric", "problem")
    consult(box, before=after(fix), **env).expect("host", "fabric", "ok", f"{box.dir}/my fabric")


def few_descriptors(box):
    limited = ["prlimit", "--nofile=5:256"]
    fix, = consult(box, before=limited).expect("soft0", "access", "problem", "Too many open files")
    consult(box, before=after(f"ulimit -Sn 5; {fix}")).result.expect()


def sabotaged(box, kind, *arguments, **env):
    return consult(box, *arguments, SABOTAGE=kind, LD_PRELOAD=str(box.tests / "sabotage.so"),
                   **env)


def loopback_fails(box, kind, phrase):
    """The report goes on, to the peer."""
    report = sabotaged(box, kind, "--timeout", 3 if kind == "hang" else 60, "127.0.0.1")
    report.expect("soft0", "loopback", "problem", phrase)
    report.expect("peer", "route", "ok")


def copy_is_forbidden(box):
    sabotaged(box, "forbid").expect("host", "copy", "slow", "Permission denied")
    fixes = sabotaged(box, "kill").expect("host", "copy", "problem", "seccomp")
    check(fixes == ["export VERBENA_COPY=ring"], str(fixes))
    sabotaged(box, "kill", VERBENA_COPY=" Ring").result.expect()


def own_prefix(box):
    prefix = box.dir / "prefix"
    shutil.copytree(box.lib, prefix / "lib", symlinks=True)
    (prefix / "bin").mkdir()
    shutil.copy(box.bin / "verbena", prefix / "bin")
    return prefix


def broken_provider(box):
    prefix = own_prefix(box)

    def report():
        return Report(box.run([prefix / "bin/verbena", "doctor", "--json"], settings(box, {})))

    (prefix / "lib/verbena/rxe.so").write_text("damaged")
    report().expect("host", "providers", "warning", "cannot load rxe.so")
    (prefix / "lib/verbena/soft.so").unlink()
    report().expect("host", "devices", "problem", "verbena-soft")


def container_lacks_node(box):
    adapter(box)
    *_, mknod, docker = consult(box).expect("mlx5_0", "access", "problem", "uverbs917 is missing")
    check(mknod.endswith("/dev/infiniband/uverbs917 c 231 917") and "--device" in docker, mknod)


def modules(box):
    adapter(box, node=False)
    write(box, {f"bus/pci/drivers/mlx4_core/{PCI}/vendor": "0x15b3",
                "bus/pci/devices/0000:5e:00.0/class": "0x020700",
                "bus/pci/devices/0000:5f:00.0/class": "0x020000"})
    report = consult(box)
    for module, *finding in (("ib_uverbs", "mlx5_0", "modules", "problem"),
                             ("mlx4_ib", "host", "modules", "problem", PCI),
                             ("rdma_ucm", "host", "rdma_cm", "warning")):
        check(report.expect(*finding) == [f"sudo modprobe {module}"], str(report.result))
    report.expect("host", "modules", "warning", "0000:5e:00.0 has no driver")
    check("5f:00" not in report.result.output, str(report.result))
    write(box, {"module/mlx4_ib/refcnt": 0, "bus/pci/devices/0000:5e:00.0/driver": ""})
    consult(box).lacks("host", "modules")


def port_states(box):
    adapter(box, ports=(("2: INIT", 5), ("1: DOWN", 3), ("1: DOWN", 2)))
    adapter(box, "mlx5_1", node=False, ports=(("4: ACTIVE", 5), ("1: DOWN", 2)))
    report = consult(box)
    for phrase, program in (("1 has a link, but no subnet manager", "opensm"),
                            ("2 is disabled", "ibportstate"), ("3 is down", "ibstat mlx5_0 3")):
        check(program in report.expect("mlx5_0", "port", "problem", phrase)[0], phrase)
    report.expect("mlx5_1", "port", "ok", "LID 26")
    report.expect("mlx5_1", "port", "warning", "2 is down")


def tuning(box):
    cpu = min(os.sched_getaffinity(0))
    pinned = ["taskset", "-c", cpu]
    adapter(box, current_link_speed="8.0 GT/s PCIe", max_link_speed="16.0 GT/s PCIe",
            current_link_width=8, max_link_width=16, numa_node=1,
            local_cpulist=f"{cpu + 1}-{cpu + 4},{cpu + 9}")
    write(box, {f"devices/system/cpu/cpu{number}/cpufreq/scaling_governor": name
                for number, name in enumerate(("performance", "powersave", "powersave"))})
    report = consult(box, before=pinned)
    report.expect("mlx5_0", "pcie", "slow", "x8 at 8 GT/s", "x16 at 16 GT/s")
    report.result.expect("reseat it", f"-s {PCI}", status=1)
    check("--cpunodebind=1" in report.expect("mlx5_0", "numa", "slow", "1 CPU elsewhere")[0], "")
    box.run(as_root(report.expect("host", "governor", "slow", "2 of 3", "powersave")[0])).expect()

    write(box, {f"{ADAPTER}/local_cpulist": f"{cpu + 9},0-{cpu}",
                f"{ADAPTER}/current_link_width": 16, f"{ADAPTER}/../max_link_width": 16,
                f"{ADAPTER}/../max_link_speed": "8.0 GT/s PCIe"})
    report = consult(box, before=pinned)
    report.expect("host", "governor", "ok")
    report.expect("mlx5_0", "numa", "ok")
    report.result.expect("its slot can do no more", status=1)

    write(box, {f"{ADAPTER}/current_link_speed": "16.0 GT/s PCIe", f"{ADAPTER}/numa_node": -1})
    report = consult(box)
    report.expect("mlx5_0", "pcie", "ok")
    report.lacks("mlx5_0", "numa")


def on_model(box, kind, *arguments, before=(), **env):
    return consult(box, *arguments, before=[box.tests / "adapter_model", kind, "--", *before],
                   SYSFS_PATH=None, **env)


def model(box, kind):
    report = on_model(box, kind, before=["prlimit", "--memlock=65536:65536"])
    report.expect(f"{kind}_0" if kind != "qib" else "qib0", "loopback", "ok")
    check("prlimit --pid $$" in report.expect("host", "memlock", "problem", "64 KiB")[0], "")


def model_without_provider(box):
    prefix = own_prefix(box)
    (prefix / "lib/verbena/mlx4.so").unlink()
    Report(box.run([box.tests / "adapter_model", "mlx4", "--", prefix / "bin/verbena", "doctor",
                    "--json"], PRELOADED)).expect("mlx4_0", "provider", "problem", "no provider")


def model_prefers_roce_v2(box):
    for peer, index in (("192.0.2.9", 3), ("2001:db8::9", 5)):
        report = on_model(box, "mlx5", peer, MODEL_LINK="ethernet")
        report.expect("mlx5_0", "loopback", "ok")
        report.expect("mlx5_0", "gid", "ok", "use index 3")
        check(report.paths() == [("mlx5_0", index)], str(report.result))


def peers(box):
    a, b = hosts.Network(box, 2)
    a.ip("link add other type veth peer far", "address add 198.51.100.1/24 dev other",
         "link set other up", "link set far up", "route add 203.0.113.0/24 via 192.0.2.2")
    a.await_interface("other")
    b.rule("meta l4proto { tcp, udp, icmp } counter")
    devices = "local,roce:other,roce:eth0,iwarp:eth0"
    far = [("softroce1", 1), ("softiwarp0", None)]
    for peer, paths in ((b.ipv4, far), (" 203.0.113.5\r\n", far), (a.ipv4, [("soft0", 0), *far]),
                        (f"[{b.ipv6}]", [("softroce1", a.ipv6_gid_index()), far[1]]),
                        ("fe80::2%eth0", [("softroce1", 0), far[1]]),
                        ("198.51.100.7", [("softroce0", 1)])):
        report = consult(a, peer, VERBENA_DEVICES=devices)
        check(report.paths() == paths, f"expected {paths}\n{report.result}")
        for device in ("soft0", "softroce0", "softroce1", "softiwarp0"):
            report.expect(device, "loopback", "ok")
    check(b.dropped() == 0, "something was sent to the peer")

    consult(a, "2001:db8:9::1").expect("peer", "route", "problem", "there is none")
    consult(a, "fe80::2").expect("peer", "route", "problem", "link-local")
    consult(a, "no such host").expect("peer", "name", "problem", "no such host")
    fixes = consult(a, "soft0").expect("peer", "name", "problem")
    check(fixes == ["verbena doctor --device soft0"], str(fixes))
    consult(a, "-d", "softroce0", b.ipv4, VERBENA_DEVICES=devices).expect(
        "peer", "device", "problem", "softroce0 is not on eth0")
    fix, = consult(a, b.ipv4).expect("peer", "device", "problem", "no RDMA device is on eth0")
    report = consult(a, b.ipv4, before=after(fix))
    check(report.paths() == [("softroce0", 1)], str(report.result))


def suggested_transfer_works(box):
    a, b = hosts.Network(box, 2)
    fix, = consult(a, b.ipv4, VERBENA_DEVICES="roce:eth0").expect("peer", "device", "ok")
    program, *words, peer = fix.split()
    command = [a.bin / program, *words, "-n", 5, "-F"]
    hosts.pair(b, command, a, [*command, peer], tcp_port=18515)[1].expect(r"^ 65536 +5 ")


def injected_faults(box):
    report = consult(box, VERBENA_FAULT="loss=100%")
    report.expect("host", "faults", "warning", "loss=100%")
    fixes = report.expect("soft0", "loopback", "problem", "the send failed", "RETRY_EXC_ERR")
    check(fixes == ["unset VERBENA_FAULT"], str(fixes))


def interface_is_mended(box):
    a, b = hosts.Network(box, 2)
    a.ip("address flush dev eth0", "link set eth0 down")

    def report():
        return consult(a, VERBENA_DEVICES="roce:eth0,iwarp:eth0")

    a.admin(*as_root(report().expect("softroce0", "port", "problem", "because eth0 is")[0]))
    a.await_interface()
    found = report()
    found.expect("softroce0", "gid", "warning", "link-local")
    fix, = found.expect("softiwarp0", "address", "problem", "no IP address")
    a.admin(*as_root(fix.replace("ADDRESS/PREFIX", "192.0.2.1/24")))
    a.admin(*as_root(found.expect("softroce0", "mtu", "slow", "1024 bytes")[0]))
    found = report()
    found.result.expect()
    found.expect("softroce0", "mtu", "ok", "4096")
    found.expect("softiwarp0", "loopback", "ok")
    b.ip("link set eth0 down")
    wait_until(lambda: "no carrier" in report().result.output, "the carrier to go")


def roce_port_is_taken(box):
    a, _ = hosts.Network(box, 2)
    holder = a.start(["python3", "-uc", "import signal, socket; s = socket.socket(type=2); "
                      "s.bind(('', 4791)); print('bound'); signal.pause()"])
    holder.wait_for_output("bound")
    fix, = consult(a, VERBENA_DEVICES="roce:eth0").expect("softroce0", "loopback", "problem",
                                                          "4791")
    check("ss -uap" in fix, fix)


def on_terminal(box, columns, **env):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    wanted = {**box.env, "TERM": "xterm", "NO_COLOR": None, **settings(box, env)}
    with subprocess.Popen([*box.prefix(), *doctor(box)], stdout=slave, env={
            name: value for name, value in wanted.items() if value is not None}):
        os.close(slave)
        output = b""
        try:
            while part := os.read(master, 4096):
                output += part
        except OSError:  # how a terminal reports its end
            pass
    os.close(master)
    return output.decode().replace("\r\n", "\n")


def terminal(box):
    host = hosts.Host(box, "host", 1)
    name = 'x\x1b[2J"\\'
    adapter(host, name)
    consult(host).expect(name, "access", "problem")
    coloured = on_terminal(host, 80)
    plain = on_terminal(host, 80, NO_COLOR="1")
    check("\x1b[1;31mFAIL" in coloured and "\x1b" not in plain and r"x\x1b[2J" in plain, plain)
    check(re.sub("\x1b\\[[0-9;]*m", "", coloured) == plain, coloured)
    check("\x1b" not in on_terminal(host, 80, TERM="dumb"), "colour on a dumb terminal")
    check("\x1b" not in host.run(doctor(host), settings(host, {"TERM": "xterm"})).output,
          "colour in a file")
    for columns, text in ((80, plain), (60, on_terminal(host, 60, NO_COLOR="1"))):
        for line in text.splitlines():
            check(len(line) <= columns or line.lstrip().startswith("$ ") or "fabric" in line, line)


def ipoib(box):
    """A veth whose address in sysfs ends, as IPoIB's does, with the model's port GUID."""
    a, b = hosts.Network(box, 2)
    script = 'mkdir -p $SYSFS_PATH/class/net/eth0 && echo $0 >$_/address && exec "$@"'
    for guid, paths in (("02:00:c0:ff:fe:00:00:07", [("mlx5_0", 0)]),
                        ("02:00:c0:ff:fe:00:00:08", [])):
        address = f"00:00:00:48:fe:80:00:00:00:00:00:00:{guid}"
        report = on_model(a, "mlx5", b.ipv4, before=["bash", "-c", script, address])
        check(report.paths() == paths, str(report.result))


def register(suite):
    for test in (healthy, no_device, bad_settings, command_line, fabric_mode, fabric_unusable,
                 copy_is_forbidden, broken_provider, container_lacks_node, modules, port_states,
                 tuning, model_without_provider, peers, interface_is_mended, roce_port_is_taken,
                 terminal, ipoib, suggested_transfer_works, injected_faults,
                 fabric_with_other_uses, fabric_with_a_tilde, few_descriptors, no_isal):
        suite.add(test.__name__.replace("_", " "), test)
    for options, then, phrase in (("ro", "true", "read-only"), ("nr_inodes=1", "true", "no inode"),
                                  ("size=64k", "fallocate -l 64k $TMPDIR/fill", "is full")):
        suite.add(f"fabric on a bad disk: {phrase}", fabric_on_bad_disk, options, then, phrase)
    suite.add_as_caller("model prefers RoCE v2", model_prefers_roce_v2)
    for kind in ("mlx5", "mlx4", "hfi1", "qib") if suite.whole else ("mlx5",):
        suite.add(f"model {kind}", model, kind)
    for kind, phrase in (("hang", "hung in the send"), ("crash", "crashed in the send: Aborted"),
                         ("exit", "exited with status 0"), ("corrupt", "byte 5999 arrived as")):
        suite.add(f"loopback survives: {kind}", loopback_fails, kind, phrase)
