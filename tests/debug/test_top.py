"""verbena top, and the metrics and hostile names of verbena status."""

import fcntl
import json
import os
import re
import select
import signal
import struct
import termios
import time
import unicodedata
from contextlib import closing

import hosts
from harness import check, wait_until

UTF8 = {"LC_ALL": "C.UTF-8", "TERM": "xterm"}
# C1's CSI, a reversal of direction, and two bytes that are not UTF-8.
HOSTILE = os.fsdecode('q"\\\n\x1b[2J\x9b\u202e日本'.encode() + b"\xff\xc0")
AS_JSON = 'q"\\\n\x1b[2J\x9b\u202e日本\ufffd\ufffd'
AS_LABEL = 'q"\\\n\\x1b[2J\\xc2\\x9b\u202e日本\\xff\\xc0'
AS_TEXT = r'q"\\x0a\x1b[2J\xc2\x9b\xe2\x80\xae日本\xff\xc0'
# For the distribution's Python, which has the parser.
PARSE = """
import json, sys
from prometheus_client.parser import text_string_to_metric_families as parse
print(json.dumps([(each.name, each.type, each.samples) for each in parse(sys.argv[1])]))
"""
ENTER, LEAVE = b"\x1b[?1049h", b"\x1b[?25h\x1b[?1049l"


def verbena(box, *arguments, env=None):
    return box.run([box.bin / "verbena", *arguments], {**UTF8, **(env or {})})


def put(box, device, files, port=1):
    """Files of a port in a fake sysfs, each replaced at a stroke."""
    for name, text in files.items():
        path = box.dir / f"sys/class/infiniband/{device}/ports/{port}/{name}"
        path.parent.mkdir(parents=True, exist_ok=True)
        (box.dir / "new").write_bytes(os.fsencode(f"{text}\n"))
        (box.dir / "new").replace(path)
    box.env["SYSFS_PATH"] = str(box.dir / "sys")


def adapter(box, name, errors=0, port=1):
    put(box, name, {"state": "4: ACTIVE", "rate": "100 Gb/sec (4X EDR)",
                    "counters/port_xmit_data": 250, "counters/symbol_error": errors}, port)


def metrics(box):
    """By (name, labels). The parser is lenient, so each line's shape is checked too."""
    output = verbena(box, "status", "--prometheus").expect().output
    label = r'[a-z_]+="(?:[^"\\\0-\x1f\x7f-\x9f\ufffd]|\\["\\n])*"'
    for line in output.split("\n")[:-1]:
        check(re.fullmatch(rf"# (HELP|TYPE) \w+ .+|\w+(\{{{label}(,{label})*\}})? \d+", line), line)
    families = json.loads(box.run(["/usr/bin/python3", "-c", PARSE, output], UTF8).expect().output)
    names, types, groups = zip(*families)
    check(len(set(names)) == len(names), "a metric is in two parts")
    check(set(types) == {"counter", "gauge"}, output)
    samples = [sample for group in groups for sample in group]
    found = {(name, frozenset(labels.items())): value for name, labels, value, *_ in samples}
    check(len(found) == len(samples), f"a series is there twice:\n{output}")
    return found


def values(found, name, **labels):
    return sorted(value for (own, pairs), value in found.items()
                  if own == f"verbena_{name}" and set(labels.items()) <= pairs)


def lingering(box, name="known_traffic"):
    """Two processes, which have made one write of 100 bytes and two."""
    (box.dir / name).symlink_to(box.tests / "known_traffic")
    process = box.start([box.dir / name, "known_traffic/lingering"])
    process.wait_until((box.dir / "ready").exists, "its first writes")
    return process


def width(text):
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


class Terminal:
    """A shell with job control runs top, and says how it ended or stopped."""

    def __init__(self, box, *arguments, columns=80, lines=24):
        self.master, self.slave = os.openpty()
        os.fchmod(self.slave, 0o666)
        self.resize(columns, lines)
        self.modes = termios.tcgetattr(self.slave)
        script = ('exec <"$0" >"$0" 2>&1; ulimit -c 0; trap : INT; set -m; "$@"; '
                  'while echo "status $?"; read -r _; do fg; done')
        # A sanitizer would keep these signals to itself.
        asan = box.env.get("ASAN_OPTIONS", "") + ":handle_segv=0:handle_abort=0"
        box.start(["dash", "-c", script, os.ttyname(self.slave), box.bin / "verbena", "top",
                   *arguments], {**UTF8, "ASAN_OPTIONS": asan})

    def close(self):
        os.close(self.master)
        os.close(self.slave)

    def resize(self, columns, lines):
        self.size, self.seen = (columns, lines), b""
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def type(self, keys):
        self.seen = b""
        os.write(self.master, keys.encode())

    def signal(self, number):
        os.kill(os.tcgetpgrp(self.master), number)

    def wait(self, condition, what):
        def look():
            while select.select([self.master], [], [], 0)[0] and not condition():
                self.seen += os.read(self.master, 65536)
            return condition()

        try:
            wait_until(look, what)
        except Exception as failure:
            check(False, f"{failure}\n{self.seen[-3000:]}")

    def frames(self):
        """The whole ones, without the sequences that top may use in a frame."""
        for raw in self.seen.split(b"\x1b[H")[1:]:
            text = re.sub(r"\x1b\[(K|[\d;]*m)", "", raw.decode(errors="replace"))
            lines = text.split("\n")
            if len(lines) == self.size[1] and raw.endswith(b"\x1b[K"):
                yield "\n".join(line.rstrip("\r") for line in lines)

    def shows(self, pattern):
        def match():
            return next((each for each in self.frames() if re.search(pattern, each, re.M)), None)

        self.wait(match, pattern)
        frame = match()
        check(not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\ufffd]", frame), repr(frame))
        check(max(map(width, frame.split("\n"))) <= self.size[0], f"too wide:\n{frame}")
        return frame

    def check_restored(self, status):
        self.wait(lambda: re.search(rb"status \d+\r", self.seen), "its end")
        check(f"status {status}\r".encode() in self.seen, f"{self.seen[-200:]}")
        check(self.seen.rfind(LEAVE) > self.seen.rfind(ENTER), "the screen is not restored")
        check(termios.tcgetattr(self.slave) == self.modes, "the modes are not restored")


def a_signal_restores_the_terminal(box, number):
    with closing(Terminal(box)) as terminal:
        terminal.shows("q quit")
        check(termios.tcgetattr(terminal.slave) != terminal.modes, "the modes never changed")
        terminal.signal(number)
        terminal.check_restored(128 + number)


def a_stop_restores_the_terminal(box, number):
    with closing(Terminal(box)) as terminal:
        for _ in range(2):
            terminal.shows("q quit")
            terminal.signal(number)
            terminal.check_restored(128 + number)
            terminal.type("\n")
        terminal.shows("q quit")
        terminal.type("q")
        terminal.check_restored(0)


def keys_sort_scroll_and_switch(box):
    for number in range(12):
        adapter(box, f"hca{number}", errors=number)
    lingering(box)
    with closing(Terminal(box, "-d", "1h")) as terminal:
        terminal.shows(r"processes by bytes[^$]*and 5 more[^$]*known_traffic +soft0 +1 ")
        terminal.type("v")
        terminal.shows(r"QPs by bytes[^$]*known_traffic +soft0 +0x\w+ +RC +RTS ")
        terminal.type("1ss")
        terminal.shows(r"devices by errors.*\nDEVICE.*\nhca11 .*\nhca10 ")
        terminal.type("sR")
        terminal.shows(r"by name, reversed.*\nDEVICE.*\nhca11 [^$]*\nhca0 .*\nsoft0 ")
        terminal.resize(60, 8)
        terminal.shows(r"1-5 of 13")
        # The last is no key of top's, though it ends as Q does.
        for keys, shown in (("\x1b[B", "2-6"), ("\x1b[F", "9-13"), ("\x1b[5~", "4-8"),
                            ("\x1b[1;5Qk", "3-7")):
            terminal.type(keys)
            terminal.shows(f"{shown} of 13")
        terminal.type(" ")
        terminal.shows("paused$")
        terminal.type("\x03")
        terminal.check_restored(128 + signal.SIGINT)


def any_size_holds_hostile_names(box):
    adapter(box, HOSTILE)
    adapter(box, "日本語" * 20)
    lingering(box, HOSTILE)
    with closing(Terminal(box, "-d", "1h", "--view", "qps", columns=250)) as terminal:
        frame = terminal.shows(re.escape(AS_TEXT) + " +soft0 ")
        check(frame.count(AS_TEXT) == 3, frame)
        for columns, lines in ((80, 23), (79, 22), (41, 21), (40, 20), (21, 13), (9, 6), (1, 5)):
            terminal.resize(columns, lines)
            frame = terminal.shows("")
            check(columns < 40 or (re.search(r"^日本語\S*\+ ", frame, re.M) and "TX/s" in frame),
                  frame)
        for size in ((30, 3), (1, 1), (80, 24)):
            terminal.resize(*size)
            terminal.wait(lambda: b"\x1b[H" in terminal.seen, "a frame")
        terminal.type("q")
        terminal.check_restored(0)


def hostile_names_stay_text(box):
    adapter(box, HOSTILE)
    put(box, HOSTILE, {f"hw_counters/{HOSTILE}": 7, "link_layer": "\x1b[2J"})
    # It differs only in a byte that is not UTF-8.
    adapter(box, HOSTILE[:-1] + "\udcc1")
    lingering(box, HOSTILE)

    raw = verbena(box, "status", "--json").expect().output
    soft, kernel, _ = json.loads(raw)["devices"]
    check(not re.search("[\x1b\x9b\ufffd]", raw), raw)
    check((soft["processes"][0]["name"], kernel["name"], kernel["ports"][0]["hw_counters"])
          == (AS_JSON, AS_JSON, {AS_JSON: 7}), raw)

    found = metrics(box)
    check(values(found, "port_raw_total", device=AS_LABEL, counter=AS_LABEL) == [7], f"{found}")
    check(values(found, "process_sent_bytes_total", process=AS_LABEL) == [100, 200], f"{found}")

    for command, count in ((["status"], 4), (["top", "-n", 1, "-d", "10ms"], 3)):
        output = verbena(box, *command).expect().output
        check(output.count(AS_TEXT) == count and "\x1b" not in output, output)
        plain = verbena(box, *command, env={"LC_ALL": "C"}).expect().output
        check(plain.isascii() and r"\xe6\x97\xa5" in plain, plain)
    refused = box.dir / "open\x1b[2J"
    refused.mkdir(mode=0o755)
    output = verbena(box, "status", "--fabric", refused).expect(r"^verbena: .*open\\x1b", status=1)
    check("\x1b" not in output.output, output.output)


def metrics_give_exact_counts(box):
    adapter(box, "hca", errors=3)
    put(box, "hca", {"state": "1: DOWN", "hw_counters/out_of_buffer": 4}, port=2)
    lingering(box)
    found = metrics(box)
    for name, labels, wanted in (
            ("complete", {}, [1]),
            ("port_active", {"device": "hca"}, [0, 1]),
            ("port_speed_bytes_per_second", {}, [12.5e9]),
            ("port_sent_bytes_total", {}, [300, 1000]),
            ("port_errors_total", {"device": "hca", "port": "1"}, [3]),
            ("port_drops_total", {"device": "hca"}, [4]),
            ("port_raw_total", {"group": "operations", "counter": "write"}, [3]),
            ("process_operations_total", {"device": "soft0"}, [1, 2]),
            ("process_qps", {}, [1, 1])):
        check(values(found, name, **labels) == wanted, f"{name} {labels}: {found}")


def rates_follow_the_counters(box):
    """The interval that a rate covers is no shorter than asked, and no longer than this test."""
    def rates():
        found = re.findall(r"^hca .*? ([\d.]+)([kMG]?)B ", top.output(), re.M)
        return [float(digits) * 1000 ** " kMG".index(prefix or " ") for digits, prefix in found]

    put(box, "hca", {"counters/port_xmit_data": 10**9})
    adapter(box, "two", errors=1234, port=1)
    adapter(box, "two", errors=999_999, port=2)
    began = time.monotonic()
    top = box.start([box.bin / "verbena", "top", "--interval", " 50 MS", "--view", "Devices"])
    top.wait_for_output(r"^two/1 .* 100Gb .* 1\.23k .*\ntwo/2 .* 1\.00M ")
    put(box, "hca", {"counters/port_xmit_data": 10**9 + 250_000})
    top.wait_until(lambda: any(rates()), "a rate")
    longest = time.monotonic() - began
    # A reset is no traffic.
    put(box, "hca", {"counters/port_xmit_data": 0})
    frames = len(rates())
    top.wait_until(lambda: len(rates()) > frames + 2, "more frames")
    moving = [rate for rate in rates() if rate]
    check(len(moving) == 1 and 0.99e6 / longest <= moving[0] <= 1e6 / 0.05, top.output())


def loss_shows_as_retries(box):
    a, b = hosts.Network(box, 2)
    a.send_single_packets()
    b.drop(percent=10)
    command = a.on("roce", a.bin / "ibv_rc_pingpong", "-g", 1, "-e", "-n", 10**7)
    a.await_listener(a.start(command), 18515)
    client = b.start([*command, a.ipv4])
    top = a.start([a.bin / "verbena", "top", "-d", "50ms", "--view", "qps"])
    rate = r"[1-9][\d.]*[kMG]?B +"
    top.wait_for_output(rf"ibv_rc_pingpong +softroce0 +0x\w+ +RC +RTS +0x\w+ +{rate}{rate}"
                        r"\S+ +0 +[1-9]\S* +0$")
    client.kill()
    soft, roce = json.loads(verbena(a, "status", "--json").expect().output)["devices"]
    check("packets" not in soft["traffic"] and roce["traffic"]["packets"]["resent"], f"{roce}")
    check(values(metrics(a), "port_retries_total", interface="eth0")[0], "no metric has them")


def a_stray_packet_is_a_drop(box):
    a, b = hosts.Network(box, 2)
    a.await_listener(a.start(a.on("roce", a.bin / "ibv_rc_pingpong", "-g", 1)), 18515)
    b.run(["bash", "-c", f"echo nonsense >/dev/udp/{a.ipv4}/4791"]).expect()
    wait_until(lambda: values(metrics(a), "port_drops_total", kind="roce") == [1], "the drop")


def iwarp_has_qps_too(box):
    a, b = hosts.Network(box, 2)
    a.await_listener(a.start(a.on("iwarp", a.bin / "rping", "-s", "-p", 7174)), 7174)
    b.start(b.on("iwarp", b.bin / "rping", "-c", "-a", a.ipv4, "-p", 7174))
    top = a.start([a.bin / "verbena", "top", "-d", "50ms", "--view", "qps"])
    top.wait_for_output(r"rping +softiwarp0 +0x\w+ +RC +RTS +- +[1-9]")


def refuses(box, arguments, complaint):
    verbena(box, *arguments.split()).expect(complaint, status=2)


def register(suite):
    for test in (keys_sort_scroll_and_switch, any_size_holds_hostile_names, hostile_names_stay_text,
                 metrics_give_exact_counts, rates_follow_the_counters, loss_shows_as_retries,
                 a_stray_packet_is_a_drop, iwarp_has_qps_too):
        suite.test(test)
    for name in ("TERM", "HUP", "QUIT", "USR1", "SEGV", "RTMIN"):
        suite.add(f"SIG{name} restores the terminal", a_signal_restores_the_terminal,
                  getattr(signal, f"SIG{name}"))
    for name in ("TSTP", "TTIN", "TTOU"):
        suite.add(f"SIG{name} restores the terminal", a_stop_restores_the_terminal,
                  getattr(signal, f"SIG{name}"))
    for arguments, complaint in (("top --view qqq", "devices, processes or qps, not 'qqq'"),
                                 ("top --sort size", "bytes, operations, errors or name"),
                                 ("top -d 0", "--interval takes .* not '0'"),
                                 ("top -n 0", "not '0'"),
                                 ("top soft0", "unexpected argument 'soft0'"),
                                 ("status --json --prometheus", "not both")):
        suite.add(f"refuses {arguments}", refuses, arguments, complaint)
