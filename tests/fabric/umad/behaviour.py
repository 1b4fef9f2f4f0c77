"""What libibumad does as rdma-core 65's does. The conda suite runs the same on that library."""

import os
import random
import re

from harness import check
from umad.sysfs import Machine


def run(box, library, *calls, **env):
    """`library` is the directory of a libibumad, or None for ours."""
    env = {"LD_LIBRARY_PATH": str(library or box.lib), "VERBENA_DEVICES": None, **env}
    return box.run([box.tests / "umad_calls", *calls], env).expect()


def expect(box, library, answers, **env):
    """Makes the calls in one process. In an answer, "*" stands for anything."""
    answers = list(answers.items() if isinstance(answers, dict) else answers)
    result = run(box, library, *(call for call, _ in answers), **env)
    pattern = ""
    for call, answer in answers:
        pattern += re.escape(f"{call}: {answer}\n").replace(r"\*", ".*")
        check(re.match(pattern, result.output), f"'{call}' should give '{answer}'\n{result}")


def port(name):
    return f"0 {{{name} *"


def opened(node):
    return f"[open /dev/infiniband/umad{node} 0x802] [ioctl 0x1b03] 0"


def reads_every_field(box, library):
    machine = Machine(box.dir, "Ae I/Aw")
    (machine.devices / "b/ports/0/link_layer").unlink()
    rest = "lmc 2 sm 1 sl 3 state {} rate 2 caps 0xa651e848 gid fe80000000000000:2c90300000{}"
    first = f"{{a/1 lid 17 {rest.format('4/5', 101)} Ethernet pkeys ffff 8001}}"
    second = f"{{a/2 lid 18 {rest.format('2/5', 102)} InfiniBand pkeys ffff 8001}}"
    expect(box, library, {
        "ca a": "0 a type 1 ports 2 '20.31.1014' 'MT4123' '0x0' 2c90300000100 2c903000001ff "
                f"{first} {second} 0",
        "port a 1": f"0 {first} 0",
        "ca b": "0 b type 2 ports 0 *{b/0 lid 32 * IB pkeys ffff 8001} 0",
        "guids a 3": "3 0 2c90300000101 2c90300000102", "guids b 3": "1 2c90300000200",
        "guids a 2": "-12", "issm a 2": "0 /dev/infiniband/issm1",
        "ca z": "-2", "guids z 3": "-1", "port z 1": "-5", "port z 0": "-19", "port a 3": "-5",
        "open z 1": "-22", "open a 3": "-22", "issm a 3": "-22"})


def lists_and_sorts(box, library):
    machine = Machine(box.dir)
    expect(box, library, {"names 4": "0", "list 0": "0", "ca -": "-19", "port - 0": "-19",
                          "guids - 4": "-19", "open - 0": "-19", "issm - 0": "-19", "pairs 4": "0"})
    for name, kind in (("mlx5_2", 1), ("siw0", 4), ("x" * 20, 1), ("mlx5_10", 3), ("hfi1_0", 1)):
        machine.add(name, "A", kind)
    expect(box, library, {
        "names 9": "3 hfi1_0 mlx5_10 mlx5_2", "names 1": "1 hfi1_0", "names 0": "0",
        "list 0": f"0 hfi1_0 mlx5_10 mlx5_2 {'x' * 20}", "ca siw0": "0 siw0 type 4 *",
        "sort b,a10,a2,B 0": "0 B a10 a2 b", "sort b,a10,a2,B 4": "0 B a10 a2 b",
        "sort b,a,c 1": "0 b a c", "sort b,a,c 2": "22 b a c", "sort b,a,c 4": "22 b a c"})


def chooses_a_port(box, library):
    for adapters, answers in {
        "I A": {"port - 0": port("a/2"), "port - 1": port("a/1"), "open a 0": opened(1)},
        "P I I": {"port - 0": port("a/2")},
        "D P P": {"port - 0": port("a/2"), "port - 1": "-5", "port a 1": port("a/1")},
        "Ae I": {"port - 0": port("a/2"), "port - 1": "-5"},
        "Ae P": {"port - 0": port("a/1")},
        "An P": {"open - 0": opened(0), "smi - 0": opened(1), "smi a 1": opened(0),
                 "smi - 1": "-22"},
        "I/Ae/D A/P": {"ca -": "0 c *", "port - 0": port("c/2"), "port a 0": port("a/1"),
                       "issm - 0": "0 /dev/infiniband/issm3"},
        "I/Dw": {"port - 0": port("b/0"), "port - 3": port("b/0")},
        "D D": {"ca -": "-2", "port - 0": "-5", "port a 0": "-19", "open - 0": "-22",
                "guids - 4": "-1", "ca a": "0 a *"},
    }.items():
        Machine(box.dir, adapters)
        expect(box, library, answers)
    for adapters in ("A/A/A", "P/I/Ae"):
        first = os.listdir(Machine(box.dir, adapters).devices)[0]
        expect(box, library, {"port - 0": port(f"{first}/1")})


def pairs_the_halves(box, library):
    for adapters, answers in {
        "P/P A": {"pairs 9": "2 {a/0 a/0} {b/0 b/0}", "pairs 1": "1 {a/0 a/0}",
                  "pair - 0 1": "0 {b/2 b/2}", "pair - 1 0": "-19", "pair a 0 1": "0 {a/1 a/1}",
                  "pair b 1 0": "0 {b/1 b/1}", "pair a 2 0": "-19", "pair z 0 0": "-19"},
        "An1/An2/A2 A2/A1": {"pairs 9": "2 {d/0 a/0} {c/0 b/0}", "pair - 0 1": "0 {d/1 a/1}",
                             "pair b 0 1": "0 {c/1 b/1}", "pair c 2 1": "0 {c/2 b/1}"},
        "An/A": {"pair - 0 0": "0 {/1 a/1}", "pair - 0 1": "0 {b/1 b/1}", "pair a 0 1": "-19"},
        "A1/A1": {"pairs 9": "1 {b/0 /0}", "pair - 0 0": "-19"},
        "Ae/A0": {"pairs 9": "0", "pair a 0 1": "0 {/0 /0}"},
    }.items():
        Machine(box.dir, adapters)
        expect(box, library, answers)


def negotiates_the_header(box, library):
    machine = Machine(box.dir, "A")
    short, long = (("layout", f"size {size} mad at {size} address at 20 fd 7 init 0 done 0")
                   for size in (56, 64))
    opening = ("open a 1", opened(0))
    expect(box, library, [short, opening, long, ("address", "* pkey 32771 *")])
    expect(box, library, [opening, short, ("address", "0 pkey 0 *b8b7b6b5b4b3b2b1 ")],
           KERNEL_REFUSES="3=25")
    (machine.mad / "abi_version").write_text("6\n")
    expect(box, library, [("open a 1", "[open * 0x802] 0"), long])
    (machine.mad / "abi_version").write_text("4\n")
    expect(box, library, [("open a 1", "-95"), short])


def registers_agents(box, library):
    Machine(box.dir, "A")
    old, new = "[ioctl 0xc01c1b01 *", "[ioctl 0xc0281b04 00000000 "
    methods = "07000000 00000000 55443322 11000000"
    expect(box, library, {
        "open a 1": opened(0),
        "register 0x81 1 0": f"{old} 00000000 00000000 00000000 00000000 00810100 140500] 0",
        "register 3 2 1 0x1234": f"{old} 34120000 00000000 cbedffff ffffffff 01030200 140501] 1",
        "oui 0x4f 1 5": f"{old} 05000000 00000000 faffffff ffffffff 014f0112 345601] 2",
        "oui 0x50 0": "-22",
        "register2 0x30 1 1 7 0x123456 1":
            f"{new}01000000 30010000 01000000 {methods} 56341200 01000000] 0 agent 3 flags 0x1",
        "register2 1 1 0 7": f"{new}00000000 01010000 * 0 agent 4 flags 0",
        "register2 0x30 1 0 7 0": "22 agent 99 flags 0",
        "register2 0x30 1 0 7 0x1000000": "22 agent 99 flags 0",
        "unregister 3": "[ioctl 0x40041b02 03000000] 0", "close": "0"})
    expect(box, library, {
        "open a 1": opened(0),
        "register2 0x30 1 0 7 0x123456 1": f"{new}* {old} {methods} 01300112 345601] 0 agent 0 *",
        "register2 3 2 1": f"{new}*00] 25 agent 99 flags 0"}, KERNEL_REFUSES="4=25")
    expect(box, library, {
        "open a 1": opened(0), "register 1 1": "*] -1 errno 12", "oui 0x30": "*] -1 errno 12",
        "register2 3 2 1": "*] 12 agent 99 flags 0x1", "unregister 0": "*] -1 errno 22"},
        KERNEL_REFUSES="1=12,2=22,4=12", SHOW_ERRNO="1")


def sends_and_receives(box, library):
    Machine(box.dir, "A")
    expect(box, library, [
        ("open a 1", opened(0)), ("register 4 1", "*] 0"), ("register 3 2", "*] 1"),
        ("poll 1", "-110 *"), ("recv 256 0", "[read 320] -11 errno 11 *"),
        ("recv 256 1", "-110 errno 110 length 256"),
        ("send 1 256 100 3", "[write 320 01000000 00000000 64000000 03000000 00000000] 0"),
        ("poll 0", "0"), ("recv 300 -1", "[read 364] 1 length 256"),
        ("send 0 1000 -1 0", "[write 1064 00000000 00000000 ffffffff 00000000 *] 0"),
        ("recv 256 0", "[read 320] -28 errno 28 length 1000"),
        ("recv 1000 0", "[read 1064] 0 length 1000"),
        ("recv - 0", "-22 errno 22 *"), ("send 50 256", "*] -5 errno 22"),
        ("debug -1", "0"), ("debug 2", "2"), ("debug -1", "2")], SHOW_ERRNO="1")


AS_STOCK = (reads_every_field, lists_and_sorts, chooses_a_port, pairs_the_halves,
            negotiates_the_header, registers_agents, sends_and_receives)


def same(box, stock, *calls):
    ours, theirs = (re.sub(r"\[\d+\]", "[PID]", run(box, library, *calls).output).splitlines()
                    for library in (None, stock))
    differences = [f"ours:   {a}\ntheirs: {b}" for a, b in zip(ours, theirs) if a != b]
    check(ours == theirs, "\n".join(differences[:10]) or "one printed more lines")
    return ours


def names_every_number_alike(box, stock):
    """All classes, methods, attributes and statuses: 17 million names."""
    check("attribute 0x30035 PathRecord" in same(box, stock, "strings"), "no names were printed")


def fills_and_dumps_headers_alike(box, stock):
    Machine(box.dir, "A")
    lines = same(box, stock, "address", "dump", "open a 1", "address", "dump")
    check("Gid 0x1112131415161718191a1b1c1d1e1f20" in lines, f"no dump: {lines}")


def chooses_alike_on_random_machines(box, stock):
    draw = random.Random(1)
    calls = ["ca -", "guids - 9", "names 9", "list 0", "pairs 9"]
    for where in (f"{name} {number}" for name in "-ab" for number in range(3)):
        calls += [f"{call} {where}" for call in ("port", "issm", "open", "smi")]
        calls += [f"pair {where} {smi}" for smi in (0, 1)]

    def one_port():
        return "".join(map(draw.choice, ("AAIPDR", ["", "", "e"], ["", "n"], ["", "", "1", "2"])))

    for _ in range(200):
        # With as many ports in each, stock never pairs a port with one that does not exist.
        width = draw.randint(1, 3)
        Machine(box.dir, "/".join(" ".join(one_port() for _ in range(width))
                                  for _ in range(draw.randint(1, 3))))
        same(box, stock, *calls)
