"""What people type into options and variables is understood, or refused with the choices."""

import random

from harness import check

PROBABILITY = "a probability from 0 to 1, or from 0% to 100%"
TIME = "a time from 0 to 2h, in ns, us, ms, s, m or h"
LARGEST = 2**64 - 1

# For each kind: what it allows, the spellings of each value, and what it refuses.
KINDS = {
    "choice": ("red, sea-green or blue",
               {0: ["red", " RED\r\n", "'Red'", "rouge"],
                1: ["sea_green", "Sea Green", "seagreen"]},
               ["", "re", "redd", "-red", "red|rouge", "red,blue"]),
    "boolean": ("on or off",
                {1: ["on", "1", "Yes", "TRUE\r", '"on"'], 0: ["Off", "0", "no", "false", "none"]},
                ["", "2", "-1", "maybe", "o"]),
    "integer": (f"a number from {-2**63} to 99",
                {10: ["10", "010", "+10", "0xA", " 0Xa\r\n"], -2**63: [str(-2**63)]},
                ["", "100", "1.0", "0x", "--1", "1 0", "ten", str(-2**63 - 1), str(2**64 + 1)]),
    "count": (f"a number from 1 to {LARGEST}",
              {7: ["7", "+7 "], LARGEST: [str(LARGEST), hex(LARGEST)]},
              ["0", "-1", str(2**64 + 1), "7x"]),
    "probability": (PROBABILITY,
                    {0.01: ["1%", "0.01", ".01", "1 %", "1e-2", "1.00%\r\n", "0.010"],
                     0: ["0", "0%"], 1: ["1", "100%", "1."]},
                    ["", "%", "5", "101%", "-1%", "0,01", "nan", "1%%", "1e", "1e999"]),
    "duration": (TIME,
                 {2000000: ["2ms", "2 MS", "0.002s", "2000us", "2000\u00b5s", "2e6ns"],
                  90 * 10**9: ["1.5m", "90 seconds"], 0: ["0", "0s"]},
                 ["", "2", "ms", "-2ms", "2 weeks", "3h", "1e99h"]),
}


def read(box, kind, words):
    return box.run([box.tests / "read_word", kind, *words]).expect().output.splitlines()


def understands(box, kind):
    allowed, values, refused = KINDS[kind]
    for value, words in values.items():
        found = read(box, kind, words)
        check(list(map(type(value), found)) == [value] * len(words), f"{words}: {found}")
    found = read(box, kind, refused)
    check(found == [f"it takes {allowed}, not '{word}'" for word in refused], found)


def a_percentage_is_its_fraction(box):
    parts = random.Random(8).sample(range(1000001), 300)
    percentages = read(box, "probability", [f"{n // 10000}.{n % 10000:04}%" for n in parts])
    check(percentages == read(box, "probability", [f"{n}e-6" for n in parts]), percentages)
    check(list(map(float, percentages)) == [n / 10**6 for n in parts], percentages)


def lists_and_slips(box):
    found = read(box, "list", ["a,b", " a , b,\r\n", ",,a,,b", '"a, b"', ", ,"])
    check(found == ["[a][b]"] * 4 + [""], found)
    found = read(box, "nearest", ["bleu", "BLU", "seagren", "black", "x", "b" * 5000])
    check(found == ["blue", "blue", "sea-green"] + ["nothing"] * 3, found)


def a_bad_word_stays_text(box):
    found = read(box, "boolean", ["a\x1b[2J\nb\u009b", "x" * 100000, "\u20ac" * 100])
    shown = [r"a\x1b[2J\x0ab\xc2\x9b", "x" * 48 + "...", "\u20ac" * 16 + "..."]
    check(found == [f"it takes on or off, not '{word}'" for word in shown], found)


def launch(box, *words, env=None):
    return box.run([box.bin / "verbena", "run", *words], env)


def options_set_variables(box):
    for words, setting in (
            (["--log", " Warning\r"], "LOG=warn"), (["--log=0"], "LOG=off"),
            (["--copy=RING"], "COPY=ring"), (["--Check"], "CHECK=on"),
            (["--TRACE=Calls"], f"TRACE={box.dir}/Calls"),
            (["--check=No"], "CHECK=off"), (["--trace"], "TRACE=on"), (["--trace=0"], "TRACE=off"),
            (["--trace=calls"], f"TRACE={box.dir}/calls"),
            (["--pcap", "a b.pcap"], f"PCAP={box.dir}/a b.pcap"),
            (["--fault", "loss=1%", "--fault", "seed=7"], "FAULT=loss=1%,seed=7")):
        launch(box, *words, "env").expect(f"^VERBENA_{setting}$")


def options_are_refused(box):
    for words, message in (
            (["--check=strict"], "--check takes on, fail or off, not 'strict'"),
            (["--check", "fail"], "write --check=fail, with the '='"),
            (["--trace", "calls.txt", "--"], "write --trace=calls.txt, with the '='"),
            (["--trace="], "--trace= takes a file"), (["--pcap="], "--pcap takes a file"),
            (["--pcap", "--"], "--pcap takes a file, not '--'"),
            (["--fabric", "--check"], "--fabric takes a directory, not '--check'"),
            (["--log", "\x1b[2J"], r"not '\\x1b\[2J'")):
        launch(box, *words, "true").expect(message, status=125)


def commands_take_any_case_and_quote_safely(box):
    verbena = box.bin / "verbena"
    box.run([verbena, "Run", "--LOCAL", "echo", "--Kept"]).expect("^--Kept$")
    box.run([verbena, "STATUS", "caf\u00e9\x1b[2J", "--JSON"], {"LC_ALL": "C.UTF-8"}).expect(
        "unexpected argument 'caf\u00e9" + r"\\x1b\[2J'", status=2)
    box.run([verbena, "top", "-n", "1", "-d", "0.1", "--fabric", box.dir / "mistyped"]).expect(
        "mistyped does not exist yet")


def an_env_file_from_windows(box):
    """`docker run --env-file` keeps its carriage returns and its quotes."""
    env = {"VERBENA_DEVICES": '" Local, "\r', "VERBENA_LOG": "'INFO'\r", "VERBENA_COPY": "Ring\r",
           "VERBENA_FABRIC": f"{box.fabric}\r", "LD_LIBRARY_PATH": str(box.lib)}
    for command in ([], [box.bin / "verbena", "run", "--"]):
        result = box.run([*command, box.tests / "complaint", "nothing"], env)
        result.expect("^opened$", "info: opened soft0")
        check(list(box.dir.glob("fabric*")) == [box.fabric], "it made another fabric")
    launch(box, "cat", "/sys/class/infiniband/soft0/node_type", env=env).expect("CA")


def variables_are_refused(box):
    for name, value, message in (
            ("PTRACEABLE", "any", "VERBENA_PTRACEABLE takes on or off, not 'any'"),
            ("COPY", "rign", "VERBENA_COPY takes ring or auto, not 'rign'"),
            ("DEVICES", "locl", 'unknown kind "locl"; known: local, '),
            ("CHECK", "strict", "VERBENA_CHECK takes on, fail or off, not 'strict'")):
        launch(box, "true", env={f"VERBENA_{name}": value}).expect(message, status=125)


def slips_are_pointed_out(box):
    slips = {"VERBENA_DEVICE": "VERBENA_DEVICES", "verbena_log": "VERBENA_LOG",
             "VERBNA_TRACE": "VERBENA_TRACE", "VERBENA_DEBUG": "VERBENA_LOG",
             "VERBENA_FAULTS": "VERBENA_FAULT", "MLX5_SHUTUP_BF": "MLX5_SHUT_UP_BF"}
    others = ["VERBENA_HOME", "VERBENA_DIR", "VERBENA_LIB", "VERBENA_ROOT", "VERBENA_SRC",
              "VERBENA_TEST_VERBOSE", "MLX5_SHUT_UP_BF"]
    result = launch(box, "true", env=dict.fromkeys([*slips, *others], "1")).expect()
    check(sorted(result.output.splitlines()) == sorted(
        f"verbena: nothing reads the variable {slip}; did you mean {meant}?"
        for slip, meant in slips.items()), str(result))


def mlx5_variables(box):
    def open_with(**variables):
        command = [box.tests / "adapter_model", "mlx5", "--", box.tests / "complaint", "nothing",
                   "mlx5_0", 0]
        return box.run(command, {"VERBENA_LOG": "warn", "VERBENA_DEVICES": None, **variables})

    open_with(MLX5_CQE_SIZE=" 128\r", MLX5_SHUT_UP_BF="Yes", MLX5_SCATTER_TO_CQE="off",
              MLX5_SINGLE_THREADED="").expect("^opened$")
    open_with(MLX5_CQE_SIZE="32").expect("MLX5_CQE_SIZE takes 64 or 128, not '32'", status=2)
    open_with(MLX5_SINGLE_THREADED="2").expect("THREADED takes on or off, not '2'", status=2)


def status_refuses_unknown_kinds(box):
    for value, message in (("local, rocee:eth0", "local, roce:NETDEV, iwarp:NETDEV or none, "
                                                 "not 'rocee:eth0'"),
                           ("roce", "not 'roce'"), ("soft0", "not 'soft0'")):
        box.run([box.bin / "verbena", "status"], {"VERBENA_DEVICES": value}).expect(
            f"VERBENA_DEVICES takes .*{message}", status=1)
    box.run([box.bin / "verbena", "status"], {"VERBENA_DEVICES": " LOCAL,\r"}).expect("soft0")


def register(suite):
    for kind in KINDS:
        suite.add(kind, understands, kind)
    for test in (a_percentage_is_its_fraction, lists_and_slips, a_bad_word_stays_text,
                 options_set_variables, options_are_refused, an_env_file_from_windows,
                 variables_are_refused, slips_are_pointed_out, mlx5_variables,
                 status_refuses_unknown_kinds, commands_take_any_case_and_quote_safely):
        suite.add(test.__name__.replace("_", " "), test)
