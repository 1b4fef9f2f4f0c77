"""Debian's Open MPI across hosts, as docs/recipes.md has it, with no way between ranks but RoCE."""

import json
import re
import shutil
import sys

import harness
import hosts
from harness import check
from interop import remote_shell

sys.path.append(str(harness.SOURCE / "tests/consumers"))
import mpi_jobs

HOSTS, RANKS = 4, 8
SETTINGS = {"UCX_TLS": "rc_verbs,ud_verbs,self", "UCX_NET_DEVICES": f"{hosts.DEVICES['roce']}:1",
            "VERBENA_LOG": "warn"}
MOST_TCP_BYTES = 1 << 20  # Open MPI's daemons use TCP to start the job


def start_shells(network):
    """Gives the command with which mpirun reaches another host."""
    script = shutil.copy(remote_shell.__file__, network[0].dir)
    for host in network:
        host.env["TMPDIR"] = str(host.dir)
    shells = [host.start(["/usr/bin/python3", "-IS", script, "--serve", host.ipv4])
              for host in network]
    for shell in shells:
        shell.wait_for_output("^serving")
    return f"/usr/bin/python3 -IS {script}"


def arrived(network, protocol):
    return sum(int(re.search(rf"{protocol} .*bytes (\d+)", host.admin("nft", "list", "ruleset"))[1])
               for host in network)


def device_traffic(host):
    status = host.run(host.on("roce", host.bin / "verbena", "status", "--json")).expect()
    device, = (each for each in json.loads(status.output)["devices"]
               if each["name"] == hosts.DEVICES["roce"])
    return device["traffic"]


def job(box, *parts, mtu=9000, loss_percent=0):
    network = hosts.Network(box, HOSTS, mtu)
    for host in network:
        host.rule("udp dport 4791 counter")
        host.rule("meta l4proto tcp counter")
        if loss_percent:
            host.drop(loss_percent)
    mpirun = ["mpirun.openmpi", "-n", RANKS, "--map-by", "node", "--bind-to", "none",
              "--host", ",".join(f"{host.ipv4}:{RANKS // HOSTS}" for host in network),
              *mpi_jobs.THROUGH_UCX, *(word for name in SETTINGS for word in ("-x", name)),
              *mpi_jobs.mca(plm_rsh_agent=start_shells(network), mpi_yield_when_idle=1)]
    rank = network[0].on("roce", mpi_jobs.built("mpicc.openmpi", "exercise"), *parts)
    result = network[0].run([*mpirun, *rank], SETTINGS, mpi_jobs.TIMEOUT).expect()
    crossed = mpi_jobs.bytes_checked(result, RANKS, parts)

    carried = sum(device_traffic(host)["requests"]["bytes"] for host in network)
    check(carried >= crossed, f"{crossed} bytes passed between ranks, but RoCE carried {carried}")
    # Of a rank's seven partners, one is on its own host, and never its neighbour.
    udp, tcp = arrived(network, "udp"), arrived(network, "tcp")
    check(udp >= 0.75 * crossed and tcp <= MOST_TCP_BYTES,
          f"{crossed} bytes passed between ranks: {udp} on UDP port 4791, and {tcp} on TCP")


def register(suite):
    name = f"{RANKS} ranks on {HOSTS} hosts"
    if suite.whole:
        for part in mpi_jobs.PARTS:
            suite.add(f"{name}, {part}", job, part)
        suite.add(f"{name}, small packets", job, *mpi_jobs.PARTS, mtu=1500)
        suite.add(f"{name}, with loss", job, *mpi_jobs.PARTS, loss_percent=2)
    else:
        suite.add(name, job, *mpi_jobs.PARTS)
