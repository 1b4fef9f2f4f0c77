"""verbena status, and the counters behind it."""

import json
import os
import re
from pathlib import Path

from harness import Skip, check
from support import cases

SMALL, MEDIUM, LARGE = 8, 3000, 300 * 1024 + 5
REQUESTS = ("send", "write", "read", "compare_swap", "fetch_add", "bind_window", "invalidate",
            "flush", "atomic_write")


def traffic(errors=0, flushed=0, dropped=0, **amounts):
    """The whole object, from (operations, bytes) for each kind that is not zero."""
    amounts = {**dict.fromkeys((*REQUESTS, "receive"), (0, 0)), **amounts}
    amounts["requests"] = [sum(amounts[kind][part] for kind in REQUESTS) for part in (0, 1)]
    return {**{kind: {"operations": count, "bytes": size}
               for kind, (count, size) in amounts.items()},
            "errors": errors, "flushed": flushed, "dropped": dropped}


def writes(count):
    return traffic(write=(count, 100 * count))


KNOWN = {
    "transfer_write_with_immediate": traffic(write=(1, MEDIUM), receive=(1, 0)),
    "transfer_fetch_add": traffic(fetch_add=(1, 8)),
    "transfer_unreliable": traffic(send=(1, LARGE), receive=(1, LARGE)),
    "transfer_datagram": traffic(send=(1, MEDIUM), receive=(1, MEDIUM)),
    "compare_swap": traffic(compare_swap=(1, 8)),
    "window": traffic(bind_window=(1, 0), invalidate=(1, 0)),
    "atomic_write_and_flush": traffic(atomic_write=(1, 8), flush=(1, 0)),
    "bad_key": traffic(errors=1, flushed=2),
    "no_receive_datagram": traffic(send=(1, SMALL), dropped=1),
    "no_receive_unreliable": traffic(send=(1, LARGE), dropped=1),
    "write_to_self_together": writes(40),
    "forked": writes(9),
    "killed": writes(14),
    "reopened": writes(5),
    "crowd": writes(4100),
}
for label, size in (("small", SMALL), ("medium", MEDIUM), ("large", LARGE)):
    KNOWN[f"transfer_send_{label}"] = traffic(send=(1, size), receive=(1, size))
    KNOWN[f"transfer_write_{label}"] = traffic(write=(1, size))
    KNOWN[f"transfer_read_{label}"] = traffic(read=(1, size))


def status(box, *arguments, env=None):
    return box.run([box.bin / "verbena", "status", *arguments], env)


def devices(box, *arguments, env=None, exit_status=0):
    output = status(box, "--json", *arguments, env=env).expect(status=exit_status).output
    report, end = json.JSONDecoder().raw_decode(output)
    check(report["version"] == 1 and bool(output[end:].strip()) == bool(exit_status), output)
    return report["devices"]


def soft0(box, *arguments, **settings):
    return devices(box, *arguments, **settings)[0]


def program(box, case):
    return [box.tests / "known_traffic", f"known_traffic/{case}"]


def make(box, case, env=None):
    return box.run(program(box, case), env).expect(r"PASSED +\] 1 test")


def check_equal(found, wanted):
    check(found == wanted, f"found  {found}\nwanted {wanted}")


def shell(box, script):
    """As the fabric's owner, in the fabric."""
    return box.run(["sh", "-ec", f'cd "$VERBENA_FABRIC"; {script}'])


def lingering(box):
    process = box.start(program(box, "lingering"))
    process.wait_until((box.dir / "ready").exists, "its first writes")
    return process


def release(box, process):
    (box.dir / "go").touch()
    process.wait().expect(r"PASSED +\] 1 test")


@cases(*KNOWN, *((f"transfer_{kind}_large", "ring") for kind in ("write", "read")))
def test_counts_exactly(box, case, copy=None):
    make(box, case, {"VERBENA_COPY": copy})
    device = soft0(box)
    check_equal(device["traffic"], KNOWN[case])
    check_equal(device["processes"], [])


def test_later_processes_add_on_in_the_same_space(box):
    sizes = set()
    for _ in range(6):
        make(box, "write_to_self_alone")
        sizes.add((box.fabric / "counters").stat().st_size)
    check_equal(soft0(box)["traffic"], writes(30))
    check_equal(sizes, {os.sysconf("SC_PAGESIZE")})


def test_live_processes_have_their_own_shares(box):
    make(box, "write_to_self_alone")
    process = lingering(box)
    device = soft0(box)
    check_equal(device["traffic"], writes(8))
    live = sorted(device["processes"], key=lambda each: each["pid"])
    check_equal([each["pid"] for each in live], sorted(process.members()[1:]))
    check_equal({each["name"] for each in live}, {"known_traffic"})
    shares = [each["traffic"] for each in live]
    check(shares in ([writes(1), writes(2)], [writes(2), writes(1)]), str(shares))
    for each in live:
        qp, = each["qps"]
        check_equal(qp, {"number": qp["number"], "type": "RC", "state": "RTS",
                         "peer": qp["number"], "traffic": each["traffic"]})
    status(box).expect(r"^    write +8 +800$", "^  processes: 2$",
                       r"^    \d+ known_traffic: 2 requests, 0 receives, 0 errors$")


def test_a_process_is_found_past_a_gap(box):
    first = box.start([box.bin / "rping", "-s", "-d", "-a", "127.0.0.1"])
    first.wait_for_output("rdma_listen")
    process = lingering(box)
    first.kill()
    check_equal({each["pid"] for each in soft0(box)["processes"]}, set(process.members()[1:]))


def test_the_address_is_what_programs_see(box):
    device = soft0(box, env={"VERBENA_DEVICES": None})
    port, = device["ports"]
    box.run([box.bin / "ibv_devinfo", "-v"]).expect(
        rf"node_guid:\s+{device['guid']}$", rf"port_lid:\s+{port['lid']}$",
        rf"GID\[ +0\]:\s+{port['gid']}$", rf"state:\s+PORT_{port['state']} ",
        rf"link_layer:\s+{port['link_layer']}$")
    status(box).expect(f"GUID {device['guid']}$", f"LID {port['lid']}, GID {port['gid']}$")
    check_equal(list(box.fabric.iterdir()), [])


def test_the_launcher_changes_nothing(box):
    inside = box.run(box.launched(box.bin / "verbena", "status", "--json")).expect().output
    check_equal(json.loads(inside)["devices"], devices(box))


def test_a_missing_fabric_is_not_created(box):
    missing = box.dir.resolve() / "missing"
    check_equal(soft0(box, "--fabric", "missing"),
                {"name": "soft0", "kind": "local", "guid": None, "ports": [],
                 "fabric": str(missing), "fabric_exists": False, "problem": None,
                 "traffic": traffic(), "processes": []})
    status(box, "--fabric", missing).expect("missing .not created yet.$")
    check(not missing.exists(), "it was created")


def test_a_refused_fabric_is_explained(box):
    box.fabric.chmod(0o755)
    check("mode 0755" in soft0(box, exit_status=1)["problem"], "the mode is not named")
    status(box).expect("^verbena: .*chmod it to 0700$", status=1)


def test_any_name_gives_valid_json(box):
    valid = 'a"b\\c\n\t\x1b[0m\x7f é€\U0001f600'
    # A stray continuation, an overlong form, a surrogate, too high a code, and a cut character.
    invalid = b"\x80\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xff\xe2\x82"
    name = os.fsdecode(valid.encode() + invalid)
    check_equal(Path(soft0(box, "--fabric", name)["fabric"]).name, valid + "\ufffd" * len(invalid))
    raw = box.run(["sh", "-c", '"$@" >raw', "sh", box.bin / "verbena", "status", "--json",
                   "--fabric", name])
    raw.expect()
    (box.dir / "raw").read_bytes().decode()
    check("\x1b" not in status(box, "--fabric", name).expect().output, "an escape got through")


def test_the_counters_refuse_truncation_while_in_use(box):
    process = lingering(box)
    shell(box, "truncate -s 0 counters").expect("Permission denied", status=1)
    release(box, process)
    check_equal(soft0(box)["traffic"], writes(5))


def test_removing_the_counters_starts_from_zero(box):
    process = lingering(box)
    (box.fabric / "counters").unlink()
    check_equal(soft0(box)["processes"], 2 * [{"pid": None, "name": None, "traffic": None}])
    status(box).expect("not counted")
    release(box, process)
    make(box, "write_to_self_alone")
    check_equal(soft0(box)["traffic"], writes(5))


def test_an_uncounted_process_is_not_taken_for_an_earlier_one(box):
    make(box, "write_to_self_together")
    counters = box.fabric / "counters"
    counters.chmod(0)
    lingering(box)
    counters.chmod(0o400)
    device = soft0(box)
    check_equal(device["processes"], 2 * [{"pid": None, "name": None, "traffic": None}])
    check_equal(device["traffic"], writes(40))


@cases("mkdir qp-counters", "touch qp-counters; chmod 0 qp-counters")
def test_without_a_ledger_processes_are_still_counted(box, obstacle):
    shell(box, obstacle).expect()
    lingering(box)
    device = soft0(box)
    check_equal((device["traffic"], [each["qps"] for each in device["processes"]]),
                (writes(3), [[], []]))


def test_a_ledger_may_be_removed_while_in_use(box):
    process = lingering(box)
    (box.fabric / "qp-counters").unlink()
    release(box, process)
    make(box, "compare_swap")
    check_equal(soft0(box)["traffic"], KNOWN["compare_swap"])


@cases("truncate -s 0 counters", "truncate -s 600 counters", "yes | head -c 1024 >counters",
       "printf '\\377' | dd of=counters bs=1 seek=4 conv=notrunc")
def test_a_damaged_account_starts_again(box, damage):
    make(box, "reopened")
    shell(box, f"chmod u+w counters; {damage}").expect()
    device = soft0(box, exit_status=int("-s 0" not in damage))
    check_equal(device["traffic"], traffic())
    make(box, "compare_swap")
    check_equal(soft0(box)["traffic"], KNOWN["compare_swap"])


@cases("mkdir counters", "mkfifo counters", "touch counters; chmod 0 counters",
       "touch ../other; ln -s ../other counters")
def test_an_unusable_file_fails_no_program(box, obstacle):
    shell(box, obstacle).expect()
    server = [box.bin / "rping", "-s", "-a", "127.0.0.1", "-p", 7175]
    client = [box.bin / "rping", "-c", "-a", "127.0.0.1", "-p", 7175, "-C", 3, "-V"]
    for side in box.pair(server, client, env={"VERBENA_LOG": "warn"}):
        side.expect("verbena status will miss this process's traffic: cannot use .*/counters")
    check(re.match("cannot read .*/counters: ", soft0(box, exit_status=1)["problem"]), "no reason")
    other = box.dir / "other"
    check(not other.exists() or other.stat().st_size == 0, "the link was followed")


def test_a_full_disk_fails_no_program(box):
    """Its one page goes to the registry, and the counters' account is a hole."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = 'mount -t tmpfs -o size=1,mode=700 tmpfs "$VERBENA_FABRIC"'
    if box.run([*private, mount]).status != 0:
        raise Skip("this machine allows no user namespace in which to mount one")
    script = f'{mount}; cd "$VERBENA_FABRIC"; echo >registry; truncate -s 1M counters; "$@"; ' \
        f"{box.bin}/verbena status"
    box.run([*private, script, "sh", *program(box, "write_to_self_alone")]).expect(
        r"PASSED +\] 1 test", r"^    write +0 +0$")


def test_kernel_devices_come_from_sysfs(box):
    gid = "fe80:0000:0000:0000:0002:c903:0000:0001"
    files = {"hca10/ports/1/state": "1: DOWN", "hca2/node_guid": "0002:c903:0000:0001"}
    files.update({f"hca2/ports/1/{name}": text for name, text in {
        "state": "4: ACTIVE", "lid": "0x1f", "link_layer": "InfiniBand", "gids/0": gid,
        "phys_state": "5: LinkUp", "rate": "2.5 Gb/sec (1X SDR)", "hw_counters/tx_bytes": 21,
        "counters/port_xmit_data": 5, "counters/unicast_rcv_packets": 2**64 - 1,
        "counters/symbol_error": 0,
        "counters/port_xmit_wait": "N/A (no PMA)", "hw_counters/lifespan": 10,
        "hw_counters/out_of_buffer": 3}.items()})
    for name, text in files.items():
        path = box.dir / "sys/class/infiniband" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    env = {"SYSFS_PATH": str(box.dir / "sys"), "VERBENA_DEVICES": "none"}
    soft, *kernel = devices(box, env=env)
    check_equal(soft["ports"][0]["state"], "ACTIVE")
    check_equal(kernel, [
        {"name": "hca2", "kind": "kernel", "guid": "0002:c903:0000:0001", "ports": [
            {"number": 1, "state": "ACTIVE", "link_layer": "InfiniBand", "lid": 31, "gid": gid,
             "physical_state": "LinkUp", "rate": "2.5 Gb/sec (1X SDR)",
             "bits_per_second": 2_500_000_000,
             "totals": {"sent_bytes": 20, "errors": 0, "drops": 3},
             "counters": {"port_xmit_data": 5, "unicast_rcv_packets": 2**64 - 1, "symbol_error": 0},
             "hw_counters": {"out_of_buffer": 3, "tx_bytes": 21}}], "processes": None},
        {"name": "hca10", "kind": "kernel", "guid": None, "ports": [
            {"number": 1, "state": "DOWN", "link_layer": None, "lid": 0, "gid": None,
             "physical_state": None, "rate": None, "bits_per_second": None, "totals": {},
             "counters": {}, "hw_counters": {}}], "processes": None}])
    status(box, env=env).expect("^hca2: kernel device", "^  port 1: DOWN$",
                                r"^    drops +3\n      out_of_buffer +3$", r", 2\.5 Gb/sec")
