"""Running programs under `verbena run --sockets`, and seeing what carried their bytes."""

import json
import shutil
from pathlib import Path

import harness
import hosts

HERE = Path(__file__).resolve().parent
MOVED = "moves to RDMA"


def under(box: harness.Sandbox, *command: object, link: str = "local",
          log: str = "info") -> list[object]:
    device = ["--local"] if link == "local" else [f"--{link}", hosts.NETDEV]
    return [box.bin / "verbena", "run", "--sockets", "--log", log, *device, "--", *command]


def script(box: harness.Sandbox, name: str) -> list[object]:
    """Copied, since the checkout may be closed to the user who runs it."""
    return ["python3", "-S", shutil.copy(HERE / name, box.dir)]


def soft0_bytes(box: harness.Sandbox) -> int:
    report = json.loads(box.run([box.bin / "verbena", "status", "--json"]).expect().output)
    soft0 = next(each for each in report["devices"] if each["name"] == "soft0")
    return int(soft0["traffic"]["write"]["bytes"])
