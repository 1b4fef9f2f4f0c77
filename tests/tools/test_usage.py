"""--help, --version, and command lines that make no sense."""

import re

from harness import check
from support import cases, tool

PINGPONGS = tuple(f"ibv_{kind}_pingpong" for kind in ("rc", "uc", "ud", "srq", "xsrq"))
WITH_OPTIONS = ("ibv_devinfo", "ibv_asyncwatch", *PINGPONGS, "rping", "ucmatose", "udaddy", "mckey",
                "rdma_server", "rdma_client")
TOOLS = ("verbena", "verbena run", "verbena status", "verbena top", "verbena fabric",
         "verbena doctor", "verbena adapters", "ibv_devices", *WITH_OPTIONS)


@cases(*TOOLS)
def test_help_and_version(box, command):
    name, *words = command.split()
    for option in ("--help", "-h"):
        result = box.run([box.bin / name, *words, option]).expect(f"^Usage: {command}", "--version")
        check(max(map(len, result.output.splitlines())) <= 100, f"a line is too long\n{result}")
    box.run([box.bin / name, *words, "--version"]).expect(rf"\A{name} \(Verbena\) \d+\.\d+\.\d+$")


def test_every_program_has_help_and_version(box):
    programs = sorted(box.bin.iterdir())
    check({command.split()[0] for command in TOOLS} <= {each.name for each in programs},
          f"found only {programs}")
    for program in programs:
        box.run([program, "--help"]).expect(f"^Usage: {program.name}", "--version")
        box.run([program, "--version"]).expect(rf"\A{program.name} \(Verbena\) [\d.]+$")


@cases(*TOOLS)
def test_full_disk_is_an_error(box, command):
    name, *words = command.split()
    result = box.run(["sh", "-c", '"$@" --help >/dev/full', "sh", box.bin / name, *words])
    result.expect("cannot write to standard output", status=1)


@cases(("run --local true", 125), ("doctor", 3), ("adapters", 3), ("fabric -d soft0", 3),
       ("status", 1))
def test_a_lack_of_memory_is_no_answer(box, line, status):
    env = {"LD_PRELOAD": str(box.tests / "no_memory_for_text.so"),
           "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    box.run([box.bin / "verbena", *line.split()], env).expect(r"\Averbena: out of memory\n\Z",
                                                              status=status)


@cases("doctor", "adapters")
def test_a_lost_report_is_no_answer(box, command):
    result = box.run(["sh", "-c", '"$@" >/dev/full', "sh", box.bin / "verbena", command])
    result.expect("cannot write to standard output", status=3)


@cases(*WITH_OPTIONS)
def test_every_stock_option_is_offered(box, name):
    pattern = re.compile(r"^\s+\[?(-\w)(?:, (--[\w-]+))?", re.MULTILINE)
    stock = pattern.findall(box.run(tool(box, "stock", name, "-?")).output)
    ours = pattern.findall(box.run(tool(box, "ours", name, "--help")).output)
    check(len(stock) >= 2, f"found only {stock} in the stock tool's help")
    check(set(stock) <= set(ours), f"missing: {set(stock) - set(ours)}")


@cases(
    ("verbena", 2, "Usage: verbena"),
    ("verbena walk", 2, "unknown command 'walk'"),
    ("verbena --walk", 2, "unknown option '--walk'"),
    ("verbena status soft0", 2, "unexpected argument 'soft0'"),
    ("verbena status --walk", 2, "--walk"),
    ("verbena status --fabric=", 2, "--fabric takes a directory"),
    ("verbena run", 125, "no command to run"),
    ("verbena run --", 125, "no command to run"),
    ("verbena run --walk true", 125, "--walk"),
    ("verbena run --copy fax true", 125, "--copy takes ring or auto, not 'fax'"),
    ("verbena run --log loud true", 125, "--log takes off, warn, info or debug, not 'loud'"),
    ("verbena run --fabric= true", 125, "--fabric takes a directory"),
    ("verbena run --fabric", 125, "requires an argument"),
    ("ibv_devices soft0", 1, "unexpected argument 'soft0'"),
    ("ibv_devices -x", 1, "invalid option"),
    ("ibv_devinfo -x", 255, "invalid option"),
    ("ibv_devinfo -i 0", 1, r"-i takes a number from 1 to \d+, not '0'"),
    ("ibv_devinfo -i one", 1, "not 'one'"),
    ("ibv_rc_pingpong -x", 1, "invalid option"),
    ("ibv_rc_pingpong -p 65536", 1, "-p takes a number from 1 to 65535, not '65536'"),
    ("ibv_rc_pingpong -s 4k", 1, "-s takes a number from 0 to 2147483648, not '4k'"),
    ("ibv_rc_pingpong -s -1", 1, "not '-1'"),
    ("ibv_rc_pingpong -s 0x", 1, "not '0x'"),
    ("ibv_rc_pingpong --size=", 1, "not ''"),
    ("ibv_rc_pingpong -n 0", 1, "-n takes a number from 1"),
    ("ibv_rc_pingpong -n 99999999999999999999", 1, "-n takes a number from 1"),
    ("ibv_rc_pingpong -r 0", 1, "-r takes a number from 1"),
    ("ibv_rc_pingpong -l 16", 1, "-l takes a number from 0 to 15"),
    ("ibv_rc_pingpong -m 1500", 1, "-m takes 256, 512, 1024, 2048 or 4096, not '1500'"),
    ("ibv_rc_pingpong -P", 1, "needs -o or -O"),
    ("ibv_rc_pingpong -o -j", 1, "one kind of memory"),
    ("ibv_rc_pingpong -U -j", 1, "one kind of memory"),
    ("ibv_rc_pingpong localhost 18515", 1, "unexpected argument '18515'"),
    ("ibv_uc_pingpong -N", 1, "invalid option"),
    ("ibv_ud_pingpong -m 1024", 1, "invalid option"),
    ("ibv_srq_pingpong -q 256", 1, "-q takes a number from 1 to 255"),
    ("ibv_srq_pingpong -r 3", 1, "-r 3 is too few: each of the 16 QPs"),
    ("ibv_xsrq_pingpong -c 0", 1, "-c takes a number from 1"),
    ("ibv_xsrq_pingpong --chk", 1, "unrecognized option"),
    ("ibv_asyncwatch soft0", 1, "unexpected argument 'soft0'"),
    ("ucmatose -c 0", 1, "-c takes a number from 1"),
    ("ucmatose -P udp", 1, "-P takes tcp or ib, not 'udp'"),
    ("ucmatose -f mac", 1, "-f takes name, ip, ipv6 or gid, not 'mac'"),
    ("ucmatose -a 32", 1, "-a takes a number from 0 to 31"),
    ("ucmatose localhost", 1, "unexpected argument 'localhost'"),
    ("udaddy -p 7174", 1, "-p takes a port space: 0x111 for UDP or 0x2 for IPoIB"),
    ("udaddy -t 256", 1, "-t takes a number from 0 to 255"),
    ("mckey", 1, "either -m or -M"),
    ("mckey -m 239.0.0.1 -M 0", 1, "either -m or -M"),
    ("mckey -M ff0e::1", 1, "-M needs -b"),
    ("mckey -M group -b 127.0.0.1", 1, "-M takes a GID or 0, not 'group'"),
    ("rdma_server -p 65536", 1, "-p takes a port up to 65535"),
    ("rdma_client localhost", 1, "unexpected argument 'localhost'"),
    ("rping", 22, "either -s for the server or -c for the client"),
    ("rping -s -c", 22, "either -s"),
    ("rping -c", 22, "needs the server's address"),
    ("rping -c localhost", 22, "unexpected argument 'localhost'; -a gives the address"),
    ("rping -s -x", 22, "invalid option"),
    ("rping -s -S 22", 22, "-S takes a number from 23 to 65535, not '22'"),
    ("rping -s -S 65536", 22, "-S takes a number from 23 to 65535"),
    ("rping -s -C -1", 22, "-C takes a number from 0"),
    ("rping -s -p http", 22, "-p takes a number from 1 to 65535, not 'http'"),
)
def test_refuses(box, line, status, complaint):
    name, *words = line.split()
    box.run([box.bin / name, *words]).expect(complaint, status=status)


@cases("10", "010", "0xA", "+10", " 10 ", "10\r\n")
def test_reads_as_ten(box, text):
    box.run([box.bin / "ibv_devinfo", "-i", text]).expect("soft0 has no port 10:", status=4)
