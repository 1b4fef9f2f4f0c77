"""uDAPL's dtest, with each provider: they connect through rdma_cm, by datagrams and by TCP."""

import support
from soft_counters import counted

TCP_PORT = 15828  # where dtest's server always hands out its options
PROVIDERS = {"cma": f'libdaplofa.so.2 dapl.2.0 "{support.LOOPBACK} 0"',
             "ucm": 'libdaploucm.so.2 dapl.2.0 "soft0 1"',
             "scm": 'libdaploscm.so.2 dapl.2.0 "soft0 1"'}


def dtest(box, provider, *options):
    registry = box.dir / "dat.conf"
    registry.write_text(f'{provider} u2.0 nonthreadsafe default {PROVIDERS[provider]} ""\n')
    server = support.command(box, "dtest", "-P", provider, *options)
    sides = box.pair(server, [*server, "-h", support.LOOPBACK], tcp_port=TCP_PORT,
                     env={"DAT_OVERRIDE": str(registry), "DAPL_SCM_NETDEV": "lo"})
    return [side.expect("DAPL Test Complete. PASSED") for side in sides]


def each_operation(box, provider):
    """dtest prints what it was written and what it read, but does not judge them."""
    with counted(box, send_operations=200, write_operations=200, read_operations=2):
        server, client = dtest(box, provider, "-b", 64, "-B", 100)
    for side, me, peer in ((server, "server", "client"), (client, "client", "server")):
        # Nothing makes it wait for the peer to replace what it wrote there.
        side.expect(f"RDMA write buffer contains: {peer} RDMA write data",
                    f"RDMA read buffer contains: ({peer} RDMA read|{me} RDMA write) data")


def checked_writes(box, provider):
    size, rounds = 65536, 20
    with counted(box, write_bytes=2 * rounds * size):
        for side in dtest(box, provider, "-W", "-D", "-b", size, "-B", rounds):
            side.expect("PINGPONG with DATA CHECK", rf"\({rounds} x {size}\)")


def register(suite):
    for provider in PROVIDERS:
        suite.add(f"dtest {provider}", each_operation, provider)
        suite.add(f"dtest {provider}, checked writes", checked_writes, provider)
