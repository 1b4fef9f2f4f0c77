"""What is compared with what, and the ratio that each comparison aims for."""

from __future__ import annotations

from dataclasses import dataclass

import mpi
import ucx
from harness import Env
from instructions import MODELS, RXE, Count, counts_on
from places import Loss, veth
from programs import Peer, Program, Unit, mesh, ours, stock
from sockets import Way, rstream
from subnets import fabric, ibnetdiscover

KIB, MIB = 1 << 10, 1 << 20
SIZES = {"64k": (64 * KIB, "64 KiB"), "1m": (MIB, "1 MiB")}
NO_CRC = {"VERBENA_IWARP_CRC": "off"}
RING = {"VERBENA_COPY": "ring"}
MPI_TRANSPORTS = {"openib": mpi.OPENIB, "UCX": mpi.UCX}


@dataclass
class Comparison:
    name: str
    meaning: str
    program: Program
    peers: tuple[Peer, ...]  # the best of them counts
    unit: Unit
    size: int
    iterations: int
    target: float | None  # ours over the peer's: a ceiling for a cost, a floor for a rate


def _peer(name: str, program: Program) -> tuple[Peer, ...]:
    return (Peer(name, program),)


def _latency(name: str, meaning: str, program: Program, peers: tuple[Peer, ...], target: float,
             iterations: int = 200_000) -> Comparison:
    return Comparison(name, meaning, program, peers, Unit.LATENCY, 8, iterations, target)


def _rate(verb: str, target: float) -> Comparison:
    return Comparison(f"{verb}_bw-8", f"{verb} rate, 8 B", stock(f"ib_{verb}_bw"), ucx.RATE,
                      Unit.MESSAGES, size=8, iterations=2_000_000, target=target)


def _bandwidths(suffix: str, target: float) -> list[Comparison]:
    size, words = SIZES[suffix]
    ways = (("", "", None, target), ("ring-", ", by the ring", RING, 0.65))
    return [Comparison(f"{prefix}{verb}_bw-{suffix}", f"{verb}, {words}{way}",
                       stock(f"ib_{verb}_bw", env), ucx.BANDWIDTH, Unit.BYTES, size,
                       iterations=2048 * MIB // size, target=least)
            for prefix, way, env, least in ways for verb in ("write", "read", "send")]


def _shareable_bandwidths(suffix: str) -> list[Comparison]:
    size, words = SIZES[suffix]
    memcpy = _peer("memcpy", ours("shareable", "memcpy", size))
    return [Comparison(f"buf-{verb}_bw-{suffix}", f"{verb}, {words}, shareable memory",
                       ours("shareable", verb, size), memcpy, Unit.BYTES, size,
                       iterations=4096 * MIB // size, target=0.8) for verb in ("write", "read")]


def _mpi_latencies() -> list[Comparison]:
    shared = _peer("MPI, shared memory", mpi.ping_pong(mpi.SHARED_MEMORY))
    return [_latency(f"mpi-{name.lower()}-8", f"MPI latency through {name}, 8 B",
                     mpi.ping_pong(transport), shared, target=2, iterations=100_000)
            for name, transport in MPI_TRANSPORTS.items()]


def _growth(name: str, meaning: str, large: Program, small_name: str,
            small: Program) -> list[Comparison]:
    """A connection may cost no more among many than among few."""
    return [Comparison(f"{name}-{suffix}", f"{words}, {meaning}", large, _peer(small_name, small),
                       unit, size=8, iterations=1, target=1)
            for suffix, words, unit in (("time", "set-up", Unit.LATENCY),
                                        ("memory", "memory", Unit.MEMORY))]


def _mpi_steps(figure: str) -> list[Comparison]:
    shared = _peer("MPI, shared memory", mpi.steps(mpi.SHARED_MEMORY, 8, figure))
    return [Comparison(f"ranks-{name.lower()}-{figure}", f"{figure} step of 8 ranks, {name}",
                       mpi.steps(transport, 8, figure), shared, Unit.DURATION, mpi.HALO,
                       iterations=300, target=None) for name, transport in MPI_TRANSPORTS.items()]


def _wire_latency(name: str, link: str, env: Env = None) -> Comparison:
    return _latency(name, "send latency, 8 B", stock("ib_send_lat", env, veth(link)),
                    ucx.over_tcp("tag_lat", veth(link)), target=1.3, iterations=100_000)


def _wire_bandwidth(name: str, link: str, target: float, env: Env = None,
                    mtu: int = 1500) -> Comparison:
    place = veth(link, mtu)
    return Comparison(name, "write, 1 MiB", stock("ib_write_bw", env, place),
                      ucx.over_tcp("tag_bw", place), Unit.BYTES, MIB, iterations=4096,
                      target=target)


def _lossy_bandwidth(name: str, singly: bool) -> Comparison:
    lossy, sound = (stock("ib_write_bw", place=veth("roce", loss=Loss(percent, singly)))
                    for percent in (1, 0))
    return Comparison(name, "write, 1 MiB, losing 1%", lossy, _peer("without loss", sound),
                      Unit.BYTES, MIB, iterations=512 if singly else 2048, target=0.334)


def _socket_rows(name: str, title: str, way: Way) -> list[Comparison]:
    """TCP waits for its messages in the same manner as we do, in each row."""
    manners = (("block", "blocking", ("blocking",)), ("poll", "in poll", ("blocking", "async")),
               ("spin", "busy-polling", ("nonblocking",)))
    latencies = [_latency(f"{name}-{row}-8", f"{title} latency, 8 B, {words}",
                          rstream(way, *waiting),
                          _peer(f"TCP, {words}", rstream(Way.TCP, *waiting)), target=0.5,
                          iterations=100_000) for row, words, waiting in manners]
    rates = [Comparison(f"{name}-bw-{row}", f"{title} stream, {words}", rstream(way, "blocking"),
                        _peer("TCP, blocking", rstream(Way.TCP, "blocking")), Unit.BYTES, size,
                        iterations=2048 * MIB // size, target=1)
             for row, (size, words) in SIZES.items()]
    return latencies + rates


BENCHMARKS: dict[str, list[Comparison | Count]] = {
    "local": [
        _latency("send_lat-8", "send latency, 8 B", stock("ib_send_lat"), ucx.LATENCY, 1.1),
        _rate("send", target=1),
        _rate("write", target=0.3),
        *_bandwidths("64k", target=1.25),
        *_bandwidths("1m", target=1.4),
        _latency("buf-write_lat-8", "write latency, 8 B, shareable memory",
                 ours("shareable", "ping-pong", 8), ucx.PUT_LATENCY, 1.1),
        *_shareable_bandwidths("64k"),
        *_shareable_bandwidths("1m"),
        _latency("event-send_lat-8", "send latency, 8 B, sleeping on events",
                 stock("ib_send_lat", options=["-e"]),
                 _peer("eventfd", ours("eventfd_pingpong")), 1.2, iterations=10_000),
        *_mpi_latencies(),
        _latency("write_lat-8", "write latency, 8 B", stock("ib_write_lat"),
                 _peer("process_vm_writev", ours("writev_pingpong")), 1.25, iterations=50_000),
        _latency("busy_qp-10000", "send latency among 10,000 QPs", ours("busy_qp", 10_000),
                 _peer("the QP alone", ours("busy_qp", 1)), 1.2),
        _latency("check-send_lat-8", "send latency under --check",
                 stock("ib_send_lat", {"VERBENA_CHECK": "on"}),
                 _peer("unchecked", stock("ib_send_lat")), 3),
    ],
    "scale": [
        *_growth("qps", "10,000 QPs by hand", mesh("hand", 2, 10_000),
                 "1,000 QPs", mesh("hand", 2, 1000)),
        *_growth("cm", "10,000 QPs by rdma_cm", mesh("cm", 2, 10_000),
                 "1,000 QPs", mesh("cm", 2, 1000)),
        *_growth("processes", "80 processes", mesh("hand", 80, 1),
                 "8 processes", mesh("hand", 8, 1)),
        *_mpi_steps("median"),
        *_mpi_steps("worst"),
    ],
    "wire": [
        _wire_latency("roce-send_lat-8", "roce"),
        _wire_bandwidth("roce-write_bw-1m", "roce", target=0.6),
        _wire_bandwidth("roce-jumbo-1m", "roce", target=0.6, mtu=9000),
        _lossy_bandwidth("roce-lose-trains", singly=False),
        _lossy_bandwidth("roce-lose-packets", singly=True),
        _wire_latency("iwarp-send_lat-8", "iwarp"),
        _wire_bandwidth("iwarp-write_bw-1m", "iwarp", target=0.9),
        _wire_latency("iwarp-nocrc-lat-8", "iwarp", NO_CRC),
        _wire_bandwidth("iwarp-nocrc-bw-1m", "iwarp", target=0.9, env=NO_CRC),
    ],
    "sockets": [*_socket_rows("rsocket", "rsockets", Way.RSOCKETS),
                *_socket_rows("preload", "--sockets", Way.PRELOADED)],
    "fabric": [
        Comparison(name, meaning, program, _peer("ibnetdiscover", ibnetdiscover), Unit.DURATION,
                   size=0, iterations=15, target=1)
        for name, meaning, program in (
            ("fabric-531", "531 nodes, with counters", fabric()),
            ("topology-531", "531 nodes, topology only", fabric("--no-counters")))
    ],
    "kernel": [*counts_on(RXE)],
    "model": [count for device in MODELS for count in counts_on(device)],
}
