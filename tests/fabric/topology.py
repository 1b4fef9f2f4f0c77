"""Subnets for ibsim, and the truth about them.

    net = topology.large()                          # 531 nodes
    net.cable("leaf03", 25).width = 1               # a slow link
    net.count("leaf07", 2, SymbolErrorCounter=12)   # errors
    path.write_text(net.text())                     # ibsim -s PATH
    net.commands                                    # for its console

The first node of the file is host0001, where a program without SIM_HOST runs. ibsim's default
limits hold 2048 nodes, of which 256 may be switches.
"""

from __future__ import annotations

from dataclasses import dataclass, field

# The codes of PortInfo, which ibsim's w=, s= and e= take.
WIDTHS = {1: 1, 4: 2, 8: 4, 12: 8, 2: 16}
SPEEDS = {"SDR": "s=1", "DDR": "s=2", "QDR": "s=4", "FDR": "s=4 e=1", "EDR": "s=4 e=2",
          "HDR": "s=4 e=4"}


@dataclass
class Cable:
    ends: tuple[tuple[str, int], tuple[str, int]]
    width: int
    speed: str


@dataclass
class Node:
    name: str
    is_switch: bool
    ports: int
    guid: int
    description: str
    cables: dict[int, Cable] = field(default_factory=dict)


class Subnet:
    def __init__(self, speed: str = "QDR") -> None:
        self.speed = speed
        self.nodes: dict[str, Node] = {}
        self.cables: list[Cable] = []
        self.commands: list[str] = []

    def _add(self, name: str, is_switch: bool, ports: int) -> str:
        # An adapter's ports take the GUIDs that follow its own.
        guid = 0x0200000000000000 + 0x100 * (len(self.nodes) + 1)
        self.nodes[name] = Node(name, is_switch, ports, guid, description=name)
        return name

    def adapter(self, name: str, ports: int = 1) -> str:
        return self._add(name, False, ports)

    def switch(self, name: str, ports: int = 36) -> str:
        return self._add(name, True, ports)

    def join(self, name: str, port: int, peer: str, peer_port: int) -> Cable:
        cable = Cable(((name, port), (peer, peer_port)), 4, self.speed)
        self.nodes[name].cables[port] = self.nodes[peer].cables[peer_port] = cable
        self.cables.append(cable)
        return cable

    def cable(self, name: str, port: int) -> Cable:
        return self.nodes[name].cables[port]

    def count(self, name: str, port: int, **counters: int) -> None:
        """Sets fields of PortCounters, by the specification's names."""
        self.commands += [f'PerformanceSet "{name}"[{port}] PortCounters.{counter}={value}'
                          for counter, value in counters.items()]

    def silence(self, name: str) -> None:
        """The node drops every MAD, while its links stay up."""
        self.commands.append(f'Error "{name}" 100')

    def text(self) -> str:
        lines = []
        for node in self.nodes.values():
            key, kind = ("switchguid", "Switch") if node.is_switch else ("caguid", "Hca")
            lines += [f"sysimgguid={node.guid:#x}", f"{key}={node.guid:#x}",
                      f'{kind} {node.ports} "{node.name}" # "{node.description}"']
            for port, cable in sorted(node.cables.items()):
                peer, peer_port = cable.ends[cable.ends[0] == (node.name, port)]
                lines.append(f'[{port}] "{peer}"[{peer_port}] w={WIDTHS[cable.width]} '
                             f"{SPEEDS[cable.speed]}")
            lines.append("")
        return "\n".join(lines)


def fat_tree(leaves: int, spines: int, hosts_per_leaf: int, trunk: int = 1,
             speed: str = "QDR") -> Subnet:
    """A leaf's first ports go to hosts; then `trunk` of them go to each spine."""
    net = Subnet(speed)
    hosts = [net.adapter(f"host{n + 1:04}") for n in range(leaves * hosts_per_leaf)]
    tops = [net.switch(f"spine{n + 1:02}", max(8, leaves * trunk)) for n in range(spines)]
    for row in range(leaves):
        leaf = net.switch(f"leaf{row + 1:02}", max(8, hosts_per_leaf + spines * trunk))
        for place in range(hosts_per_leaf):
            net.join(leaf, place + 1, hosts[row * hosts_per_leaf + place], 1)
        for place in range(spines * trunk):
            net.join(leaf, hosts_per_leaf + place + 1, tops[place // trunk],
                     row * trunk + place % trunk + 1)
    return net


def small() -> Subnet:
    """12 hosts, 3 leaves and 2 spines."""
    return fat_tree(leaves=3, spines=2, hosts_per_leaf=4, trunk=2)


def large() -> Subnet:
    """504 hosts, 21 leaves and 6 spines: 531 nodes and 756 links."""
    return fat_tree(leaves=21, spines=6, hosts_per_leaf=24, trunk=2)
