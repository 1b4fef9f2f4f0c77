"""Counts the user-space instructions of each post and poll on a device, ours and stock."""

from __future__ import annotations

import collections
import re
import subprocess
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

import harness

GUEST = harness.SOURCE / "tests/kernel/guest"
STOCK_LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
LINE = "{:<18}{:>7}{:>7}  {:>5}  {:<7}  {:<7} {}"


@dataclass(frozen=True)
class Device:
    kind: str
    provider: str  # a pattern for the provider's file, ours or stock
    target: float  # the most that ours may cost, as a share of stock's
    lacks: tuple[str, ...] = ()  # arguments of verb_cost


@dataclass(frozen=True)
class Count:
    device: Device
    row: str  # verb_cost.c has a function row_ROW
    meaning: str

    @property
    def name(self) -> str:
        return self.row if self.device is RXE else f"{self.device.kind}-{self.row}"


RXE = Device("rxe", "rxe", 1)
MODELS = [Device("mlx5", "mlx5", 0.6), Device("mlx4", "mlx4", 1, ("no-extended",)),
          Device("hfi1", "hfi", 1, ("no-extended", "no-inline"))]

ROWS = [
    ("post_send", "ibv_post_send, 8 bytes"),
    ("post_send_inline", "the same, inline"),
    ("post_write", "a write of 4 KiB"),
    ("post_datagram", "8 bytes on a UD QP"),
    ("post_send_list", "each of 16 sends in a list"),
    ("post_list_inline", "the same, inline"),
    ("post_write_list", "each of 16 writes in a list"),
    ("wr_send", "ibv_wr_*, 8 bytes"),
    ("wr_send_inline", "the same, inline"),
    ("wr_write", "a write of 4 KiB"),
    ("wr_send_list", "each of 16 sends in a batch"),
    ("post_recv", "ibv_post_recv"),
    ("post_recv_list", "each of 16 in a list"),
    ("post_srq_recv", "ibv_post_srq_recv"),
    ("poll_empty", "ibv_poll_cq, empty"),
    ("poll_send", "one send, asking for one"),
    ("poll_receive", "one receive of 4 KiB, asking for one"),
    ("poll_one", "one receive of 8 bytes, asking for 16"),
    ("poll_list", "each of 16"),
    ("cursor_empty", "ibv_start_poll, empty"),
    ("cursor_one", "one completion, reading two fields"),
    ("cursor_list", "each of 16"),
]


def counts_on(device: Device) -> list[Count]:
    absent = {"no-extended": r"^(wr|cursor)_", "no-inline": r"_inline$"}
    return [Count(device, row, meaning) for row, meaning in ROWS
            if not any(re.search(absent[lack], row) for lack in device.lacks)]


RXE_SETUP = """
ip link add net0 type dummy
ip address add 192.0.2.1/28 dev net0
ip link set net0 up
rdma link add rxe0 type rxe netdev net0
until grep -q ffff:c000:0201 /sys/class/infiniband/rxe0/ports/1/gids/1; do sleep 0.1; done
"""

# Binding at load keeps the linker out of the rows. By default callgrind would leave out the PLT.
SCRIPT = """
ours=$1 stock=$2 command=("${@:3}")
count() {
    echo "counting $1"
    LD_LIBRARY_PATH=$2 LD_BIND_NOW=1 valgrind --quiet --tool=callgrind --skip-plt=no \\
        --toggle-collect='row_*' --compress-strings=no --compress-pos=no \\
        --callgrind-out-file="$1.profile" "${command[@]}" >"$1.rows"
}
count ours "$ours"
count stock "$stock"
"""


def _cost_of_calls(profile: str) -> collections.Counter[str]:
    """In callgrind's format, the line after "calls=" has those calls' inclusive cost."""
    costs: collections.Counter[str] = collections.Counter()
    for block in re.split(r"^fn=", profile, flags=re.MULTILINE):
        if row := re.match(r"row_(\w+)", block):
            calls = re.findall(r"^calls=.*\n\d+ (\d+)$", block, re.MULTILINE)
            costs[row[1]] += sum(map(int, calls))
    return costs


def _read_side(directory: Path, device: Device, side: str, libraries: Path) -> dict[str, float]:
    profile = (directory / f"{side}.profile").read_text()
    providers = set(re.findall(rf"^c?ob=(.*/[^/]*{device.provider}[^/]*)$", profile, re.MULTILINE))
    harness.check(providers and all(Path(path).is_relative_to(libraries) for path in providers),
                  f"{side} ran on {providers or 'no provider'}, not on one in {libraries}")
    units: collections.Counter[str] = collections.Counter()
    for name, number in map(str.split, (directory / f"{side}.rows").read_text().splitlines()):
        units[name] += int(number)
    costs = _cost_of_calls(profile)
    for count in counts_on(device):
        harness.check(costs[count.row] and units[count.row], f"{side} lacks {count.name}")
    return {name: costs[name] / units[name] for name in units}


def _command(build: Path, device: Device) -> list[str | Path]:
    common: list[str | Path] = ["bench", build / "lib", STOCK_LIBRARIES, build / "bench/verb_cost"]
    if device is RXE:
        return [GUEST, "--", "bash", "-ec", RXE_SETUP + SCRIPT, *common, "rxe0", "1"]
    return [build / "tests/adapter_model", device.kind, "--", "bash", "-ec", SCRIPT, *common,
            f"{device.kind}_0", "0", *device.lacks]


def _compare_on(build: Path, device: Device, counts: list[Count]) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="verbena-") as scratch:
        result = subprocess.run(_command(build, device), cwd=scratch, text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT)
        harness.check(result.returncode == 0, f"the run on {device.kind} failed:\n{result.stdout}")
        ours = _read_side(Path(scratch), device, "ours", build / "lib")
        stock = _read_side(Path(scratch), device, "stock", STOCK_LIBRARIES)

    print(f"User-space instructions on {device.kind}, libc included, against the distribution's "
          "rdma-core.\n")
    print(LINE.format("row", "ours", "stock", "ratio", "target", "", "").rstrip())
    verdicts = []
    for count in counts:
        mine, theirs = ours[count.row], stock[count.row]
        verdicts.append("met" if mine <= device.target * theirs else
                        "missed" if mine <= theirs else "failed")
        print(LINE.format(count.row, f"{mine:.1f}", f"{theirs:.1f}", f"{mine / theirs:.2f}",
                          f"<= {device.target}", verdicts[-1], count.meaning), flush=True)
    return verdicts


def compare(build: Path, counts: list[Count]) -> list[str]:
    """Prints the rows, and returns their verdicts. Counts do not vary, so above stock fails."""
    verdicts: list[str] = []
    for device in dict.fromkeys(count.device for count in counts):
        if verdicts:
            print()
        verdicts += _compare_on(build, device, [each for each in counts if each.device is device])
    return verdicts
