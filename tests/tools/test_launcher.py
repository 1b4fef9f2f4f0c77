"""`verbena run`. Like the whole suite, these run as an unprivileged user."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness import SOURCE, Skip, check, fixed_addresses, is_sanitized
from support import cases

UNSET = {"VERBENA_DEVICES": None}


def launch(box, *words, env=None, prefix=None):
    return box.run([(prefix or box.build) / "bin/verbena", "run", *words], env)


def variables(result):
    return dict(line.split("=", 1) for line in result.expect().output.splitlines() if "=" in line)


def move(box, name):
    """A copy of the build's programs and libraries in another place."""
    prefix = box.dir / name
    for part in ("bin", "lib"):
        shutil.copytree(box.build / part, prefix / part, symlinks=True)
    return prefix


def stock_library():
    listing = subprocess.check_output(["ldd", "/usr/bin/ibv_devices"], env={}, text=True)
    return Path(re.search(r"libibverbs\.so\.1 => (\S+)", listing)[1])


def compile_program(box, *flags):
    """which_library.c, linked to the distribution's libibverbs as a user's program would be."""
    program = box.dir / "program"
    subprocess.run(["cc", "-D_GNU_SOURCE", f"-I{SOURCE}/include", "-o", program, *flags,
                    SOURCE / "tests/tools/which_library.c", stock_library(), "-ldl"], check=True)
    program.chmod(0o755)
    return program


def expect_ours(result, prefix):
    library = re.search("^library (.*)", result.expect("^device soft0$").output, re.MULTILINE)[1]
    check(Path(library).samefile(prefix / "lib/libibverbs.so.1"), f"not from {prefix}\n{result}")


def test_says_when_soft0_stands_in_for_an_adapter(box):
    adapter = box.dir / "sys/class/infiniband/alien0"
    adapter.mkdir(parents=True)
    (adapter / "node_type").write_text("1: CA\n")
    env = {**UNSET, "SYSFS_PATH": str(box.dir / "sys")}
    launch(box, "ibv_devices", env=env).expect("^verbena: using soft0, .*alien0", r"^ +soft0")
    check(launch(box, "--local", "true", env=env).expect().output == "", "--local gave a notice")
    adapter.rename(box.dir / "unplugged")
    check(launch(box, "true", env=env).expect().output == "", "no adapter gave a notice")


def test_an_empty_sysfs_path_is_sys(box):
    if box.run(["unshare", "-Urm", "true"]).status:
        raise Skip("only a user namespace can stand in for an adapter's files")
    script = """mount -t tmpfs none /sys/class; mkdir -p /sys/class/infiniband/alien0
                SYSFS_PATH= exec "$@" """
    box.run(["unshare", "-Urm", "sh", "-ec", script, "sh", box.bin / "verbena", "run", "true"],
            UNSET).expect("^verbena: using soft0, ")


def test_needs_no_privilege(box):
    result = launch(box, "--local", "sh", "-c", "id -u; /usr/bin/ibv_devinfo")
    result.expect(r"\A[1-9]\d*$", "soft0", "PORT_ACTIVE")


@cases(0, 1, 42, 255)
def test_passes_the_status(box, status):
    launch(box, "--", "sh", "-c", f"exit {status}").expect(r"\A\Z", status=status)


def test_passes_arguments_and_input(box):
    words = ["--help", "", "a b", "--", "*"]
    result = launch(box, "printf", "<%s>", *words).expect()
    check(result.output == "".join(f"<{word}>" for word in words), str(result))
    box.run(["sh", "-c", 'echo hello | "$@"', "sh", *box.launched("cat")]).expect(r"\Ahello\n\Z")


@cases("SIGTERM", "SIGKILL", "SIGUSR1")
def test_dies_of_the_same_signal(box, name):
    process = box.start(box.launched("sh", "-c", "echo pid $$; exec sleep 60"))
    process.wait_for_output(f"^pid {process.pid}$")
    process.signal(signal.Signals[name])
    process.wait().expect(status=-signal.Signals[name])


def test_leaves_the_process_as_it_was(box):
    """Signal masks and dispositions, threads and descriptors, also after preloading."""
    for probe in (["grep", "-E", "^(Sig[BI]|Threads)", "/proc/self/status"],
                  ["ls", "/proc/self/fd"]):
        wrapper = ["env", "--ignore-signal=HUP", "--block-signal=USR2"]
        bare = box.run(wrapper + probe).expect(r"\d")
        launched = box.run(wrapper + box.launched(*probe)).expect()
        check(bare.output == launched.output, f"{bare}\n{launched}")
    check(not list(box.fabric.iterdir()), "a program that uses no verbs joined the fabric")


def test_cannot_run(box):
    (box.dir / "text").write_text("")
    (box.dir / "script").write_text("#!/nowhere/sh\n")
    (box.dir / "script").chmod(0o755)
    launch(box, "no-such-program").expect("command not found", status=127)
    launch(box, "./nothing").expect("No such file", status=127)
    launch(box, "./script").expect("its interpreter is missing", status=127)
    launch(box, "./text").expect("Permission denied", status=126)


def test_options_set_the_variables(box):
    found = variables(launch(box, "--local", "--fabric", "job 1", "--copy=RING", "--log", "Warn",
                             "env", env={"VERBENA_DEVICES": "none"}))
    wanted = {"VERBENA_DEVICES": "local", "VERBENA_FABRIC": str(box.dir.resolve() / "job 1"),
              "VERBENA_COPY": "ring", "VERBENA_LOG": "warn"}
    check(wanted.items() <= found.items(), f"wanted {wanted}, found {found}")


def test_makes_an_inherited_fabric_absolute(box):
    found = variables(launch(box, "env", env={"VERBENA_FABRIC": "job"}))
    check(found["VERBENA_FABRIC"] == str(box.dir.resolve() / "job"), found["VERBENA_FABRIC"])


def test_puts_our_tools_last_on_the_path(box):
    ours = box.bin.resolve()
    for given, wanted in (("PATH=/usr/bin:/opt/a", f"/usr/bin:/opt/a:{ours}"),
                          (f"PATH={ours}:/usr/bin", f"{ours}:/usr/bin"),
                          ("--unset=PATH", f"/usr/bin:/bin:{ours}")):
        found = variables(box.run(["env", given, *box.launched("/usr/bin/env")]))
        check(found["PATH"] == wanted, f"{given} became {found['PATH']}")
    box.run(["env", "PATH=/nowhere", *box.launched("ibv_devices")]).expect("soft0")


@cases("ring", "auto")
def test_library_accepts_the_copy_mode(box, mode):
    launch(box, "--copy", mode, "/usr/bin/ibv_devinfo").expect(r"\Ahca_id:\tsoft0")


def test_fabrics_are_different_devices(box):
    first, again, other = (launch(box, "--fabric", name, "/usr/bin/ibv_devices").expect("soft0")
                           for name in ("a", "./a", "b"))
    check(first.output == again.output != other.output, f"{first}\n{again}\n{other}")


def test_log_prints_reasons(box):
    failing = ["/usr/bin/ibv_rc_pingpong", "-i", "9"]
    launch(box, "--log", "warn", *failing).expect("ibv_modify_qp.*9", status=1)
    quiet = launch(box, *failing).expect(status=1)
    check("ibv_modify_qp" not in quiet.output, str(quiet))


def test_log_off_overrides_the_variable(box):
    failing, env = ["/usr/bin/ibv_rc_pingpong", "-i", "9"], {"VERBENA_LOG": "warn"}
    launch(box, *failing, env=env).expect(r"verbena\[", status=1)
    quiet = launch(box, "--log", "off", *failing, env=env).expect(status=1)
    check("verbena[" not in quiet.output, str(quiet))


def test_logs_nothing_of_its_own(box):
    launch(box, "--log", "debug", "true", env=UNSET).expect(r"\A\Z")
    result = launch(box, "printenv", "VERBENA_LOG", env={**UNSET, "VERBENA_LOG": "warn"})
    result.expect(r"\Awarn\n\Z")


def test_keeps_what_the_user_set(box):
    own = str(box.tests / "meddler.so")
    found = variables(launch(box, "env", env={"LD_LIBRARY_PATH": "/opt/a:/opt/b", "LD_PRELOAD": own,
                                              "ASAN_OPTIONS": "verbosity=0"}))
    check(found["LD_LIBRARY_PATH"] == f"{box.lib}:/opt/a:/opt/b", found["LD_LIBRARY_PATH"])
    check(found["LD_PRELOAD"].startswith(f"{own}:{box.lib}/libibverbs.so.1"), found["LD_PRELOAD"])
    check(found["ASAN_OPTIONS"].endswith(":verbosity=0"), found["ASAN_OPTIONS"])


def test_falls_back_on_soft0(box):
    bare = box.run([box.bin / "ibv_devinfo", "-l"], UNSET).expect()
    check("soft0" not in bare.output, f"soft0 appeared unasked\n{bare}")
    launched = launch(box, "/usr/bin/ibv_devinfo", "-l", env=UNSET).expect()
    if bare.output.startswith("0 HCAs"):
        launched.expect("^1 HCA found:\n\tsoft0$")
    else:
        check(launched.output == bare.output, f"{bare}\n{launched}")


def test_prefers_the_machines_devices(box):
    prefix = move(box, "prefix")
    (prefix / "lib/libibverbs.so.1").unlink()
    shutil.copy(box.tests / "fake_devices.so", prefix / "lib/libibverbs.so.1")
    found = variables(launch(box, "--no-preload", "env", env=UNSET, prefix=prefix))
    check("VERBENA_DEVICES" not in found, "asked for a software device beside adapters")
    found = variables(launch(box, "--no-preload", "--local", "env", env=UNSET, prefix=prefix))
    check(found["VERBENA_DEVICES"] == "local", "--local did not ask for soft0")


def test_obeys_the_variable(box):
    launch(box, "/usr/bin/ibv_devinfo", "-l", env={"VERBENA_DEVICES": "none"}).expect("^0 HCAs")
    launch(box, "true", env={"VERBENA_DEVICES": "lokal"}).expect("lokal", status=125)


def test_answers_a_device_name_with_its_kind(box):
    result = launch(box, "true", env={"VERBENA_DEVICES": "soft0"})
    result.expect("soft0 is the device that VERBENA_DEVICES=local gives", status=125)


def test_beats_an_rpath(box):
    directory = stock_library().parent
    program = compile_program(box, f"-Wl,--disable-new-dtags,-rpath,{directory}")
    expect_ours(launch(box, program), box.build)
    launch(box, "--no-preload", program).expect(f"^library {directory}/")


def test_a_vendors_library_loads_and_a_provider_cannot(box):
    directory = stock_library().parent
    program = compile_program(box, "-Wl,--no-as-needed", directory / "libmlx4.so.1")
    expect_ours(launch(box, program), box.build)
    provider, = directory.glob("libibverbs/librxe-rdmav*.so")
    program = compile_program(box, "-Wl,--no-as-needed", provider, f"-Wl,-rpath,{provider.parent}")
    box.run([program]).expect("^library ")
    launch(box, program).expect("librxe.*undefined symbol.*IBVERBS_PRIVATE", status=127)


def test_no_preload(box):
    expect_ours(launch(box, "--no-preload", compile_program(box)), box.build)
    found = variables(launch(box, *box.launched()[:2], "--no-preload", "env"))
    check("LD_PRELOAD" not in found, "an outer launcher's preload remains")


@cases("address,undefined", "thread")
def test_runs_a_sanitized_program(box, sanitizers):
    program = compile_program(box, f"-fsanitize={sanitizers}")
    expect_ours(launch(box, *fixed_addresses(), program), box.build)


def test_valgrind_finds_no_fault_of_ours(box):
    if is_sanitized(box.origin):
        raise Skip("Valgrind cannot run a sanitized library")
    result = launch(box, "valgrind", "-q", "--read-inline-info=no", "--error-exitcode=9",
                    box.tests / "known_traffic", "known_traffic/transfer_datagram")
    check("==" not in result.expect(r"PASSED +\] 1 test").output.replace("=" * 10, ""), str(result))


@cases("moved", "with space", "a:b;$c")
def test_from_a_moved_prefix(box, name):
    prefix = move(box, name)
    env = {"TMPDIR": str(box.dir)}
    expect_ours(launch(box, compile_program(box), prefix=prefix, env=env), prefix)
    launch(box, prefix / "bin/ibv_devices", prefix=prefix, env=env).expect("soft0")


def test_tools_find_their_libraries_when_moved(box):
    prefix = move(box, "moved")
    box.run(["ldd", prefix / "bin/rping"]).expect(f"libibverbs.so.1 => {prefix}/",
                                                  f"librdmacm.so.1 => {prefix}/")
    box.run([prefix / "bin/ibv_devices"]).expect("soft0")


def test_refuses_a_link_directory_open_to_others(box):
    prefix = move(box, "with space")
    box.run(["sh", "-c", 'mkdir -m 777 "verbena-links-$(id -u)"']).expect()
    result = launch(box, "true", prefix=prefix, env={"TMPDIR": str(box.dir)})
    result.expect("mode 0700", "TMPDIR", status=125)


def test_through_a_link_but_not_a_lone_copy(box):
    (box.dir / "link").symlink_to(box.bin / "verbena")
    box.run([box.dir / "link", "run", "/usr/bin/ibv_devices"]).expect("soft0")
    (box.dir / "bin").mkdir()
    shutil.copy(box.bin / "verbena", box.dir / "bin")
    launch(box, "true", prefix=box.dir).expect("cannot find libibverbs.so.1", status=125)


def test_nested(box):
    once = variables(launch(box, "--local", "env"))
    twice = variables(launch(box, *box.launched("env")))
    check(once == twice, f"differences: {once.items() ^ twice.items()}")


def test_nested_uses_the_inner_build(box):
    inner = move(box, "inner")
    expect_ours(launch(box, inner / "bin/verbena", "run", compile_program(box)), inner)
