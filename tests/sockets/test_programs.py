"""Debian's iperf3 and Redis, unchanged, under `verbena run --sockets`."""

import json
import random

import hosts
import unpacked
from harness import check
from preload.launch import MOVED, under
from soft_counters import counters

PACKAGES = ("iperf3", "libiperf0", "libsctp1", "redis-tools", "libjemalloc2", "liblzf1",
            "libatomic1")
PORT = 7000
MEGABYTE = 1 << 20


def host_with_programs(box, root):
    """A host of its own, so that its loopback counts only this test's TCP."""
    host = hosts.Host(box, "host", 1)
    add_programs(host, root)
    return host


def add_programs(host, root):
    host.env["PATH"] = f"{root}/usr/bin:{host.env['PATH']}"
    host.env["LD_LIBRARY_PATH"] = ":".join(map(str, (root / "usr/lib").glob("*-linux-*")))


def check_carrier(host, total):
    on_tcp, on_rdma = host.counters("lo").tx_bytes, counters(host)["write_bytes"]
    check(on_rdma > total / 2 and on_tcp < on_rdma / 4,
          f"of {total} bytes, soft0 carried {on_rdma} and TCP {on_tcp}")


def run_iperf3(server_host, client_host, address, link, options):
    server = server_host.start(under(server_host, "iperf3", "-s", "-1", "-p", PORT, link=link))
    server_host.await_listener(server, PORT)
    client_host.run(under(client_host, "iperf3", "-c", address, "-p", PORT, "--json", "--logfile",
                          "report", *options, link=link)).expect(MOVED)
    server.wait().expect(MOVED)
    report = json.loads((client_host.dir / "report").read_text())
    check("error" not in report, str(report))
    return report["end"]["sum_received"]["bytes"]


def iperf3(box, root, *options):
    host = host_with_programs(box, root)
    received = run_iperf3(host, host, "127.0.0.1", "local", ["-n", "1G", *options])
    check(received > 900 * MEGABYTE, f"only {received} bytes came")
    check_carrier(host, received)


def iperf3_between_hosts(box, root, link):
    a, b = hosts.Network(box)
    for host in a, b:
        add_programs(host, root)
    received = run_iperf3(a, b, a.ipv4, link, ["-n", "200M", "-P", 2])
    check(received > 150 * MEGABYTE, f"only {received} bytes came")


class Redis:
    def __init__(self, host, root, preloaded=True):
        # One binary is both, by its name. The package with this link would start a service.
        program = host.dir / "redis-server"
        program.symlink_to(root / "usr/bin/redis-check-rdb")
        command = [program, "--port", PORT, "--save", ""]
        self.host = host
        self.server = host.start(under(host, *command) if preloaded else command)
        host.await_listener(self.server, PORT)

    def command(self, program, *arguments):
        return under(self.host, program, "-p", PORT, *arguments, log="off")

    def ask(self, *words):
        return self.host.run(self.command("redis-cli", *words)).expect().output.strip()


def redis_carries_data(box, root):
    redis = Redis(host := host_with_programs(box, root), root)
    host.run(redis.command("redis-benchmark", "-q", "-c", 10, "-n", 8000, "-d", 4096, "-t",
                           "set,get")).expect(r"SET: [\d.]+ requests", r"GET: [\d.]+ requests")
    check_carrier(host, 2 * 8000 * 4096)
    value = random.Random(1).randbytes(2 * MEGABYTE).hex()
    (host.dir / "value").write_text(value)
    host.run(["sh", "-c", '"$@" <value', "sh", *redis.command("redis-cli", "-x", "set", "big")]
             ).expect("^OK")
    check(redis.ask("-r", 3, "get", "big").split() == [value] * 3, "the value changed")
    redis.ask("shutdown", "nosave")
    redis.server.wait().expect(MOVED)


def redis_saves_under_load(box, root):
    """Each of the increments must count once, across the fork."""
    redis = Redis(host := host_with_programs(box, root), root)
    # This one is certain to be connected when the server forks.
    waiting = host.start(redis.command("redis-cli", "blpop", "earlier", 0))
    redis.server.wait_for_output(MOVED)
    counting = host.start(redis.command("redis-benchmark", "-q", "-c", 4, "-P", 8, "-n", 400000,
                                        "incr", "count"))
    redis.server.wait_until(lambda: redis.server.output().count(MOVED) >= 5, "five clients on RDMA")
    redis.ask("bgsave")
    redis.server.wait_for_output("Background saving terminated with success")
    counting.wait().expect()
    check(redis.ask("get", "count") == "400000", "increments were lost or repeated")
    before = redis.server.output().count(MOVED)
    later = host.start(redis.command("redis-cli", "blpop", "nothing", 0))
    redis.server.wait_until(lambda: redis.server.output().count(MOVED) > before, "RDMA again")
    redis.ask("rpush", "nothing", "something")
    redis.ask("rpush", "earlier", "something")
    for client in waiting, later:
        client.wait().expect("something")
    redis.server.kill().expect("returns to TCP: the program is starting a child", status=None)


def redis_with_mixed_ends(box, root, preloaded_server):
    redis = Redis(host := host_with_programs(box, root), root, preloaded_server)
    command = ["redis-benchmark", "-p", PORT, "-q", "-c", 5, "-n", 2000, "incr", "count"]
    host.run(command if preloaded_server else under(host, *command)).expect()
    check(counters(host)["write_bytes"] == 0, "soft0 carried data")
    check(redis.ask("get", "count") == "2000", "increments were lost or repeated")


def register(suite):
    root = unpacked.packages(*PACKAGES)
    suite.add("iperf3", iperf3, root)
    suite.add("iperf3 in reverse on four streams", iperf3, root, "-R", "-P", 4)
    suite.add("Redis carries data", redis_carries_data, root)
    suite.add("Redis saves under load", redis_saves_under_load, root)
    suite.add("Redis serves plain clients", redis_with_mixed_ends, root, True)
    suite.add("Redis's clients call a plain server", redis_with_mixed_ends, root, False)
    if suite.whole:
        suite.add("iperf3 both ways", iperf3, root, "--bidir")
        suite.add("iperf3 with sendfile", iperf3, root, "-Z")
        for link in "roce", "iwarp":
            suite.add(f"iperf3 between hosts on {link}", iperf3_between_hosts, root, link)
