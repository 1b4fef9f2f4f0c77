"""Ports to listen on, and who listens."""

from __future__ import annotations

import random
import re
from pathlib import Path

# Below the kernel's ephemeral range, so that no outgoing connection takes one before its server.
_unused_ports = random.SystemRandom().sample(range(20000, 32768), 12768)


def free_port() -> int:
    """A TCP port that nobody holds, on IPv4 or IPv6, and no other test gets. Fit for rdma_cm."""
    while True:
        port = _unused_ports.pop()
        # A socket bound as a probe would live on in any child that another thread is starting.
        if not _in_tables("tcp", "self", f"{port:04X}"):
            return port


def _in_tables(protocol: str, pid: object, entry: str) -> bool:
    tables = (Path(f"/proc/{pid}/net/{name}") for name in (protocol, f"{protocol}6"))
    return any(re.search(rf"^ *\d+: \w+:{entry} ", table.read_text(), re.MULTILINE)
               for table in tables if table.exists())


def tcp_listening(port: int, pid: object = "self") -> bool:
    """Looks without connecting, since most servers here accept only once."""
    return _in_tables("tcp", pid, rf"{port:04X} \w+:0000 0A")


def udp_bound(port: int, pid: object = "self") -> bool:
    return _in_tables("udp", pid, f"{port:04X}")
