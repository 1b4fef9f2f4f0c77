"""RC on real sockets while nftables drops what arrives. interop/loss.c checks data and times."""

import re

import hosts
from harness import check
from interop import peers

PERCENT = 5
ROCE, TCP = "udp dport 4791", "meta l4proto tcp"
LARGEST_PACKET = 1500


def lossy_network(box, match, singly):
    network = hosts.Network(box, 2)
    for host in network:
        if singly:
            host.send_single_packets()
        host.drop(PERCENT, match)
    return network


def check_losses(network, singly):
    """Both ways must have lost something, and of the intended kind."""
    sizes = []
    for host in network:
        packets, size = map(int, re.search(r"counter packets (\d+) bytes (\d+)",
                                           host.admin("nft", "list", "ruleset")).groups())
        check(packets, f"{host.name} lost nothing")
        sizes.append(size // packets)
    check((max(sizes) <= LARGEST_PACKET) == singly, f"the mean losses were of {sizes} bytes")


def roce(box, singly, seed):
    network = lossy_network(box, ROCE, singly)
    peers.run(network, "roce", "-s", seed, "loss/everything")
    check_losses(network, singly)


def iwarp(box):
    """TCP repairs the loss, but hands over the stream in pieces that split frames anywhere."""
    network = lossy_network(box, TCP, singly=True)
    peers.run(network, "iwarp", "-x", 25, "model/mixture_matches_fenced_1",
              program="behaviour_test")
    check_losses(network, singly=True)


def partition(box, operation, deaf):
    network = hosts.Network(box, 2)
    test, folder = peers.start(network, "roce", f"loss/partition_{operation}"), network[0].dir
    test.wait_until((folder / "connected").exists, "a connection")
    for rank in deaf:
        network[rank].drop()
    (folder / "cut").touch()
    peers.finish(test)


def register(suite):
    for seed in range(1, 6 if suite.whole else 2):
        suite.add(f"roce loses {PERCENT}% of packets, seed {seed}", roce, True, seed)
        suite.add(f"roce loses {PERCENT}% of trains, seed {seed}", roce, False, seed)
    suite.add(f"iwarp loses {PERCENT}% of packets", iwarp)
    suite.add("partition: a send, both ways cut", partition, "send", deaf=(0, 1))
    suite.add("partition: a write, requests cut", partition, "write", deaf=(1,))
    suite.add("partition: a read, responses cut", partition, "read", deaf=(0,))
