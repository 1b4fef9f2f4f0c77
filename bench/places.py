"""Where the two ends of a run are: on one host, or on two that a veth pair joins."""

from __future__ import annotations

from typing import Callable, NamedTuple, Optional, Protocol

import harness
import hosts
import perftest
from harness import Command, Env, Result, Sandbox

TIMEOUT = 300

# The server, the client, and the TCP port on which the server first listens, if it does.
Commands = tuple[list[object], list[object], Optional[int]]


class Ends(Protocol):
    address: str  # the server's
    ucx_settings: dict[str, str]

    def perftest(self, program: str, *options: object) -> Commands: ...

    def pair(self, server: Command, client: Command, port: int | None, env: Env) -> Result:
        """Runs both to the end, and gives the client's result."""


Place = Callable[[Sandbox], Ends]


class OneHost:
    address = "127.0.0.1"
    ucx_settings = {"UCX_TLS": "posix,cma,self"}

    def __init__(self, box: Sandbox) -> None:
        self.box = box

    def perftest(self, program: str, *options: object) -> Commands:
        return perftest.commands(self.box, program, *options)

    def pair(self, server: Command, client: Command, port: int | None, env: Env) -> Result:
        return self.box.pair(server, client, tcp_port=port, env=env, timeout=TIMEOUT)[1]


class Loss(NamedTuple):
    """Of RoCE, each way. veth passes a train on whole, and so loses it whole, unless `singly`."""

    percent: float = 0
    singly: bool = False


class TwoHosts:
    ucx_settings = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": hosts.NETDEV}

    def __init__(self, box: Sandbox, link: str, mtu: int, loss: Loss) -> None:
        self.server, self.client = hosts.Network(box, 2, mtu)
        self.address, self.link, self.loss = self.server.ipv4, link, loss
        for host in (self.server, self.client):
            if loss.singly:
                host.send_single_packets()
            if loss.percent:
                host.drop(loss.percent)

    def perftest(self, program: str, *options: object) -> Commands:
        port = harness.free_port()
        meeting = ["-x", 1] if self.link == "roce" else ["-R"]
        server = self.server.on(self.link, f"/usr/bin/{program}", *meeting, *options,
                                *perftest.common_options(port, hosts.DEVICES[self.link]))
        return server, [*server, self.address], port

    def pair(self, server: Command, client: Command, port: int | None, env: Env) -> Result:
        for tries_left in reversed(range(10)):
            try:
                _, result = hosts.pair(self.server, server, self.client, client, tcp_port=port,
                                       env=env, timeout=TIMEOUT)
                break
            except harness.Failure as failure:
                if not tries_left or harness.CM_REFUSED_SECOND not in str(failure):
                    raise
        harness.check(not self.loss.percent or self.server.dropped(),
                      "nothing was lost: the run is too short")
        return result


def veth(link: str, mtu: int = 1500, loss: Loss = Loss()) -> Place:
    return lambda box: TwoHosts(box, link, mtu, loss)
