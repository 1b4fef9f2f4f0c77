"""libibumad's calls, on made-up machines."""

import shutil

import ibsim
from harness import check
from umad import behaviour
from umad.behaviour import expect, opened, port, run
from umad.sysfs import Machine, write

PORT = "sys/class/infiniband/a/ports/1"


def causes(box, *rows, **env):
    """Each row is a call, its answer and its cause, as verbena_last_error() gives that."""
    for call, answer, cause in rows:
        expect(box, None, [(call, answer), ("cause", cause)],
               LD_PRELOAD=str(box.lib / "libibverbs.so.1"),
               ASAN_OPTIONS="verify_asan_link_order=0", **env)


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def a_missing_file_is_named(box):
    for file in ("lid", "lid_mask_count", "sm_lid", "sm_sl", "state", "phys_state", "rate",
                 "cap_mask", "gids/0", "pkeys"):
        Machine(box.dir, "A/I")
        remove(box.dir / PORT / file)
        causes(box, ("port a 1", "-5", f"umad_get_port: cannot * /{PORT}/{file}: No such file*"))
        expect(box, None, {"ca a": "-5", "port - 0": port("b/1"), "pairs 9": "1 {b/0 b/0}"})
    for file in ("node_type", "node_guid", "sys_image_guid", "ports"):
        remove(Machine(box.dir, "A").devices / "a" / file)
        causes(box, ("ca a", "-2", f"umad_get_ca: cannot */a/{file}: No such file*"))


def a_damaged_file_is_named(box):
    for file, text, cause in (
            ("state", "", "holds '', not a number*"), ("lid", "-1", "holds '-1'*"),
            ("rate", "\x1b[2J", "holds '\\x1b[2J'*"), ("cap_mask", "0x100000000", "* 32 bits"),
            ("gids/0", "fe80:0000", "* not 8 groups*"), ("gids/0", "0:" * 8 + "0", "* 8 groups*"),
            ("gids/0", "12345:" * 7 + "0", "* 8 groups*"), ("sm_sl", "1" * 5000, "* too large*")):
        Machine(box.dir, "A")
        write(box.dir / PORT, **{file: text})
        causes(box, ("port a 1", "-5", f"umad_get_port: */{PORT}/{file}*{cause}"))


def odd_files_lose_nothing_else(box):
    machine = Machine(box.dir, "A")
    machine.add("x" * 63, "I")
    write(machine.devices / "a", hca_type="T" * 100)
    remove(machine.devices / "a/fw_ver")
    remove(box.dir / PORT / "pkeys/0")
    write(box.dir / PORT / "pkeys", **{"3": "0x7fff", "99999999999": "0x1", "notes": "x"})
    write(machine.devices / "a/ports", notes="x")
    write(machine.mad / "umad7")
    (machine.mad / "umad0").rename(machine.mad / "umad300")
    (machine.dev / "umad0").rename(machine.dev / "umad300")
    expect(box, None, {"ca a": f"0 a type 1 ports 1 '' '{'T' * 39}' * pkeys 0 8001 0 7fff}} 0",
                       "open a 1": opened(300), f"ca {'x' * 63}": f"0 {'x' * 19} type 1 *",
                       f"open {'x' * 63} 0": opened(1)})
    Machine(box.dir, "An1/P1 A1")
    expect(box, None, {"pair - 0 1": "0 {b/2 a/1}"})


def refusals_have_causes(box):
    machine = Machine(box.dir, f"An/D/{'A ' * 10}")
    causes(box,
           ("smi a 0", "-19", "umad_open_smi_port: a has no enabled port for subnet management"),
           ("port b 0", "-19", "umad_get_port: b has no enabled port"),
           ("ca c", "-5", "umad_get_ca: c has a port 10, and umad_ca_t holds ports up to 9"),
           ("ca ../infiniband/a", "-2", "* is no device's name"),
           (f"ca {'x' * 300}", "-2", "* is no device's name"),
           ("open a 2", "-22", "*infiniband_mad has nothing for port 2 of a"),
           ("issm a 1 21", "-36", "umad_get_issm_path: max is 21, *"),
           ("guids a 1", "-12", "*: max is 1, and a needs 2 entries"),
           ("pair b 3 0", "-19", "* the name b *"),
           ("close", "-22", "umad_close_port: portid -1 is not an open port"),
           ("poll -1", "-22", "umad_poll: portid -1 is not an open port"),
           ("send 0 -1", "-22", "umad_send: length is -1"),
           ("recv -1 0", "-22 *", "umad_recv: *length is -1"),
           ("register 1 1", "-1", "umad_register: port -1 refused *: Bad file descriptor"))
    (machine.dev / "umad0").chmod(0)
    causes(box, ("open a 1", "-5", "*cannot open /dev/infiniband/umad0, *Permission denied; *"))
    remove(machine.mad)
    causes(box, ("open a 1", "-95", "*is the module ib_umad loaded?"))
    remove(machine.devices)
    expect(box, None, {"names 4": "0"})
    causes(box, ("port - 0", "-19", "* has no InfiniBand or RoCE device"))


def no_adapter_for_guids_is_enoent(box):
    Machine(box.dir, "D")
    expect(box, None, {"guids - 4": "-1 errno 2", "guids x/ 4": "-1 errno 2"}, SHOW_ERRNO="1")


def only_a_vendors_class_has_an_oui(box):
    Machine(box.dir, "A")
    expect(box, None, {"open a 1": opened(0),
                       "register2 3 2 1 7 0x7f123456 1": "* 00000000 01000000] 0 agent 0 *"})


def logs_only_when_asked(box):
    Machine(box.dir, "A")
    calls = ("open a 1", "register 4 1", "recv 256 1", "recv 256 0", "send 0 256", "port a 2")
    for env in ({}, {"LD_PRELOAD": str(box.lib / "libibverbs.so.1"),
                     "ASAN_OPTIONS": "verify_asan_link_order=0"}):
        quiet = run(box, None, *calls, **env)
        check(len(quiet.output.splitlines()) == len(calls), str(quiet))
        logged = run(box, None, *calls, VERBENA_LOG="warn", **env)
        logged.expect(r"verbena\[\d+\]: warn: umad_get_port: cannot read")
        check(logged.output.count("warn:") == 1, f"waiting is no failure\n{logged}")
    run(box, None, "debug 2", *calls).expect(r"ibwarn: \[\d+\] umad_send: .* 256 bytes",
                                             "umad_addr_dump: qpn 0", "umad_get_port: cannot read")


def software_devices_come_last_and_do_not_open(box):
    local = {"VERBENA_DEVICES": "local"}
    machine = Machine(box.dir)
    machine.add("zeta0", "P")
    expect(box, None, {"names 9": "1 zeta0", "ca soft0": "-2"})
    expect(box, None, {"names 9": "2 zeta0 soft0", "list 0": "0 soft0 zeta0",
                       "open - 0": opened(0),
                       "ca soft0": "0 soft0 type 1 ports 1 * state 4/5 rate 100 * pkeys ffff} 0"},
           **local)
    remove(box.dir / "sys")
    expect(box, None, {"port - 0": port("soft0/1"), "pair - 0 0": "0 {soft0/1 soft0/1}"}, **local)
    cause = "*: soft0 is a software device, which has no management port"
    causes(box, ("open - 0", "-95", cause), ("smi soft0 1", "-95", cause),
           ("issm soft0 0", "-22", cause), **local)


def register(suite):
    ibsim.prepare()
    for test in behaviour.AS_STOCK:
        suite.add(test.__name__, test, None)
    for test in (behaviour.names_every_number_alike, behaviour.fills_and_dumps_headers_alike):
        suite.add(test.__name__, test, ibsim.libraries())
    for test in (a_missing_file_is_named, a_damaged_file_is_named, odd_files_lose_nothing_else,
                 refusals_have_causes, no_adapter_for_guids_is_enoent,
                 only_a_vendors_class_has_an_oui, logs_only_when_asked,
                 software_devices_come_last_and_do_not_open):
        suite.test(test)
