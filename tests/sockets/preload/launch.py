"""Running programs under `verbena run --sockets`."""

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
