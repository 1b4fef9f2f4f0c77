"""What is compared with what, and the ratio that each comparison aims for."""

from __future__ import annotations

from dataclasses import dataclass

from harness import Env
from instructions import MODELS, RXE, Count, counts_on
from places import Loss, veth
from programs import Program, Unit, ours, stock, ucx
from sockets import Way, rstream
from subnets import fabric, ibnetdiscover

KIB, MIB = 1 << 10, 1 << 20
NO_CRC = {"VERBENA_IWARP_CRC": "off"}


@dataclass
class Comparison:
    name: str
    program: Program
    peer_name: str
    peer: Program
    unit: Unit
    size: int
    iterations: int
    target: float  # ours over the peer's: a ceiling for a time, a floor for a rate

    def meets_target(self, ratio: float) -> bool:
        return ratio <= self.target if self.unit.is_time else ratio >= self.target


def _bandwidth(name: str, program: Program, size: int, target: float) -> Comparison:
    return Comparison(name, program, "UCX tag_bw", ucx("tag_bw"), Unit.BYTES, size,
                      iterations=8192 * MIB // size, target=target)


def _wire_latency(name: str, link: str, env: Env = None) -> Comparison:
    return Comparison(name, stock("ib_send_lat", env, veth(link)), "UCX TCP tag_lat",
                      ucx("tag_lat", veth(link)), Unit.LATENCY, size=8, iterations=100_000,
                      target=1.3)


def _wire_bandwidth(name: str, link: str, target: float, env: Env = None,
                    mtu: int = 1500) -> Comparison:
    place = veth(link, mtu)
    return Comparison(name, stock("ib_write_bw", env, place), "UCX TCP tag_bw",
                      ucx("tag_bw", place), Unit.BYTES, MIB, iterations=4096, target=target)


def _lossy_bandwidth(name: str, singly: bool) -> Comparison:
    lossy, sound = (stock("ib_write_bw", place=veth("roce", loss=Loss(percent, singly)))
                    for percent in (1, 0))
    return Comparison(name, lossy, "without loss", sound, Unit.BYTES, MIB,
                      iterations=512 if singly else 2048, target=0.334)


def _socket_rows(name: str, way: Way) -> list[Comparison]:
    """TCP waits for its messages in the same manner as we do, in each row."""
    manners = (("block", "blocking", ("blocking",)), ("poll", "in poll", ("blocking", "async")),
               ("spin", "busy-polling", ("nonblocking",)))
    latencies = [Comparison(f"{name}-{row}-8", rstream(way, *waiting), f"TCP, {words}",
                            rstream(Way.TCP, *waiting), Unit.LATENCY, size=8, iterations=100_000,
                            target=0.5) for row, words, waiting in manners]
    rates = [Comparison(f"{name}-bw-{row}", rstream(way, "blocking"), "TCP, blocking",
                        rstream(Way.TCP, "blocking"), Unit.BYTES, size,
                        iterations=2048 * MIB // size, target=1)
             for row, size in (("64k", 64 * KIB), ("1m", MIB))]
    return latencies + rates


BENCHMARKS: dict[str, list[Comparison | Count]] = {
    "local": [
        Comparison("send_lat-8", stock("ib_send_lat"), "UCX tag_lat", ucx("tag_lat"),
                   Unit.LATENCY, size=8, iterations=500_000, target=1.75),
        Comparison("send_bw-8", stock("ib_send_bw"), "UCX tag_bw", ucx("tag_bw"),
                   Unit.MESSAGES, size=8, iterations=5_000_000, target=0.5),
        _bandwidth("write_bw-64k", stock("ib_write_bw"), 64 * KIB, target=0.9),
        _bandwidth("write_bw-1m", stock("ib_write_bw"), MIB, target=0.9),
        _bandwidth("read_bw-64k", stock("ib_read_bw"), 64 * KIB, target=0.9),
        _bandwidth("read_bw-1m", stock("ib_read_bw"), MIB, target=0.9),
        _bandwidth("ring-write_bw-1m", stock("ib_write_bw", {"VERBENA_COPY": "ring"}), MIB,
                   target=0.5),
        Comparison("write_lat-8", stock("ib_write_lat"), "process_vm_writev",
                   ours("writev_pingpong"), Unit.LATENCY, size=8, iterations=200_000, target=1.25),
        Comparison("busy_qp-10000", ours("busy_qp", 10_000), "the QP alone", ours("busy_qp", 1),
                   Unit.LATENCY, size=8, iterations=500_000, target=1.2),
        Comparison("check-send_lat-8", stock("ib_send_lat", {"VERBENA_CHECK": "on"}), "unchecked",
                   stock("ib_send_lat"), Unit.LATENCY, size=8, iterations=500_000, target=3),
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
    "sockets": [*_socket_rows("rsocket", Way.RSOCKETS), *_socket_rows("preload", Way.PRELOADED)],
    "fabric": [
        Comparison(name, program, "ibnetdiscover", ibnetdiscover, Unit.DURATION, size=0,
                   iterations=15, target=1.0)
        for name, program in (("fabric-531", fabric()), ("topology-531", fabric("--no-counters")))
    ],
    "kernel": [*counts_on(RXE)],
    "model": [count for device in MODELS for count in counts_on(device)],
}
