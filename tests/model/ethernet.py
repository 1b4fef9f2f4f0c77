"""mlx5 and mlx4 with an Ethernet port: RoCE, and on mlx5 DC and raw packets."""

import subprocess

import behaviour_cases
from harness import check
from models import on_model

# Indices in the model's GID table.
V1_LINK_LOCAL, V2_IPV4, V2_IPV6 = 0, 3, 5
# The bits to flip in a byte, counted from the GID of rdma-core's vector, and the model's report.
FAULTS = {
    "mlx5": [(-7, 1, "MAC that is not"), (-18, 0x80, "below RoCE v2's range"),
             (-17, 1, "not its flow label's"), (-3, 0x10, "UDP port for RoCE v1"),
             (-3, 0x40, "GID 7, which is empty"), (-20, 1, "reserved bits set in a RoCE")],
    "mlx4": [(23, 1, "MAC that is not"), (-11, 0x80, "no GRH"), (-10, 0xc0, "with a LID"),
             (-7, 4, "GID 7, which is empty"), (-4, 0x10, "fourth bit of priority"),
             (-16, 0x20, "another port or PD")],
}
# Both ends of a tool, in the model's network. 4853 is perftest's port, and 0A means listening.
PAIR = """"$@" & server=$!
until grep -qs ':4853 0*:0000 0A' /proc/net/tcp /proc/net/tcp6; do
    kill -0 $server || exit 1
    sleep 0.02
done
"$@" 127.0.0.1 || kill $server
wait $server"""


def on_ethernet(box, kind, side, program, *arguments, **settings):
    return on_model(box, kind, side, [box.tests / program, *arguments], MODEL_LINK="ethernet",
                    **settings)


def passes(box, *details, **settings):
    result = on_ethernet(box, *details, **settings).expect(r"PASSED +\] [1-9]")
    check("SKIPPED" not in result.output, str(result))


def behaves(box, kind, side, gid, stem):
    cases = behaviour_cases.one_case_of_each_test(box.tests / "behaviour_test",
                                                  behaviour_cases.FOLDER / f"{stem}.c")
    # Only the software device promises the first.
    cases.append("!needs_an_address_handle")
    if (kind, side) == ("mlx5", "stock") and gid != V1_LINK_LOCAL:
        # It reports the kind of header, which takes the service level's bits, as wc.sl.
        cases.append("!the_route_header_describes")
    passes(box, kind, side, "behaviour_test", "-x", 20, "-g", gid, *cases)


def equal_stocks(box, kind, *command, **settings):
    """Both sides pass, with the same send descriptors."""
    traces = []
    for side in ("stock", "ours"):
        path = box.dir / f"{side}.trace"
        passes(box, kind, side, *command, MODEL_TRACE=str(path), **settings)
        traces.append([line for line in path.read_text().splitlines() if "send" in line])
    check(len(traces[0]) == len(traces[1]) >= 50, f"{list(map(len, traces))} descriptors")
    for number, (stock, ours) in enumerate(zip(*traces)):
        check(stock == ours, f"descriptor {number}:\nstock {stock}\nours  {ours}")


def perftest_runs(box, kind, side, transport):
    command = ["sh", "-c", PAIR, "sh", "/usr/bin/ib_send_bw", "-c", transport, "-x", V2_IPV4,
               "-n", 20, "-s", 64, "-F"]
    on_model(box, kind, side, command, MODEL_LINK="ethernet",
             LD_PRELOAD=str(box.tests / "own_xrc_files.so")).expect(r"^ 64 +20 ")


def faults_are_reported(box, kind):
    passes(box, kind, "stock", "roce_test", "planted")
    for offset, bits, report in FAULTS[kind]:
        result = on_ethernet(box, kind, "stock", "roce_test", "planted",
                             ROCE_FAULT=f"{offset} {bits}")
        result.expect(f"malformed: .*{report}", status=99)


def add_tests(suite):
    if subprocess.run(["unshare", "-rn", "true"], stderr=subprocess.DEVNULL).returncode:
        if not suite.filter or "ethernet" in suite.filter:
            suite.record_skip("ethernet", "network namespaces are forbidden here")
        return
    for kind in FAULTS:
        suite.add(f"{kind} ethernet vectors", equal_stocks, kind, "roce_test", "!planted")
        suite.add(f"{kind} ethernet planted faults", faults_are_reported, kind)
        for side in ("stock", "ours"):
            for gid, stem in ((V1_LINK_LOCAL, "datagram"), (V2_IPV4, "datagram"),
                              (V2_IPV6, "immediate")):
                suite.add(f"{kind} {side} ethernet {stem}, GID {gid}", behaves, kind, side, gid,
                          stem)
    for kind, transport in (("mlx5", "DC"), ("mlx5", "XRC"), ("mlx4", "XRC")):
        for side in ("stock", "ours"):
            suite.add(f"{kind} {side} ethernet perftest {transport}", perftest_runs, kind, side,
                      transport)
    suite.add("mlx5 ethernet dc descriptors", equal_stocks, "mlx5", "dc_test", "-g", V2_IPV4,
              "random")
    for variant in ("", "inline-l2"):
        suite.add(f"mlx5 ethernet raw descriptors {variant}".strip(), equal_stocks, "mlx5",
                  "raw_test", "random", MODEL_MLX5=variant)
        for side in ("stock", "ours"):
            suite.add(f"mlx5 {side} ethernet raw {variant}".strip(), passes, "mlx5", side,
                      "raw_test", "!random", MODEL_MLX5=variant)
    suite.add("mlx5 ours ethernet raw rings", passes, "mlx5", "ours", "direct_raw_test",
              MODEL_MLX5="inline-l2")
