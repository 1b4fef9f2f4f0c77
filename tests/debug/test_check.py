"""--check: each mistake is reported at its line, and programs that are right are left in peace."""

import re
import signal
import sys
from collections import Counter

import harness
import hosts
import misuse
import perftest
from harness import check
from misuse import FAILED, findings

sys.path += [str(harness.SOURCE / "tests" / name) for name in ("consumers", "model")]
import models
import mpi_jobs
import support
import test_mpi

ON = {"VERBENA_CHECK": "on"}
WAYS = ("post", "builders")


def program(box, *words, way="post", level=2):
    return [box.tests / f"misuse_O{level}", "soft0", 0, way, *words]


def launched(box, mode, *command):
    return [box.bin / "verbena", "run", "--local", mode, "--", *command]


def mistake(box, case, way):
    result = box.run(program(box, "wrong", case, way=way), ON)
    misuse.verify(result, way, [case])
    if case == "changed":
        result.expect(r"1 finding in 6 requests and 6 objects: 1 buffer-changed \(6 times\)$")


def waits(box):
    """Both at once, since each takes its two seconds."""
    running = {case: box.start(program(box, "wrong", case), ON) for case in misuse.WAITS}
    for case, process in running.items():
        process.wait_for_output(f"check: {misuse.WAITS[case]}: ")
        (box.dir / misuse.WAITS[case]).touch()
        misuse.verify(process.wait(), "post", [case])


def on_soft0(box, way, level):
    device = misuse.Device("soft0", 0, lambda command: box.run(command, ON))
    device.finds_only_mistakes(box.tests / f"misuse_O{level}", way)


def on_softroce(box):
    (host, _) = hosts.Network(box, 2)
    device = misuse.Device("softroce0", 1, lambda command: host.run(host.on("roce", *command), ON))
    device.finds_only_mistakes(box.tests / "misuse_O2", "builders")


def on_model(box, kind, way):
    device = misuse.Device(f"{kind}_0", 0,
                           lambda command: models.on_model(box, kind, "ours", command, **ON))
    # The hfi1 driver refuses a receive with a bad SGE when it is posted.
    without = ("before_the_start", "other_pd") if kind == "hfi1" else ()
    device.finds_only_mistakes(box.tests / "misuse_O2", way, without)


def without_addr2line(box):
    result = box.run(["/usr/bin/env", "PATH=/nowhere", *program(box, "wrong", "other_pd")], ON)
    offset = re.search(r"^    at misuse_O2\+(0x\w+)$", result.expect().output, re.M)
    check(offset, str(result))
    box.run(["addr2line", "-ie", box.tests / "misuse_O2", offset[1]]).expect(
        rf"misuse\.c:{misuse.line_of('recv', 'post')}\b")


def off_is_silent(box):
    for value in (None, "", "off", " No\r\n"):
        result = box.run(program(box, "wrong", "changed", "leak"), {"VERBENA_CHECK": value})
        check(result.expect().output == "finished\n", str(result))


def the_variable(box):
    wrong = program(box, "wrong", "changed")
    box.run(wrong, {"VERBENA_CHECK": " FAIL\r\n"}).expect("^finished$", status=FAILED)
    box.run(program(box, "wrong", "leak"), {"VERBENA_CHECK": "fail"}).expect(status=FAILED)
    box.run(program(box, "right", "changed"), {"VERBENA_CHECK": "fail"}).expect()
    box.run(wrong, {"VERBENA_CHECK": "fial"}).expect("not 'fial'.*; using on$", "buffer-changed")


def failing_the_run(box):
    wrong, right = (program(box, how, "changed") for how in ("wrong", "right"))
    box.env["TMPDIR"] = str(box.dir)
    box.run(launched(box, "--check", *wrong)).expect("buffer-changed")
    box.run(launched(box, "--check=fail", *right)).expect("no findings")
    for ending, status in (("true", FAILED), ("exit 3", 3), ("kill -TERM $$", -signal.SIGTERM)):
        shell = ["sh", "-c", f'"$@" 2>/dev/null; {ending}', "sh", *wrong]
        box.run(launched(box, "--check=fail", *shell)).expect("--check=fail: 1 finding$",
                                                              status=status)
    box.run(launched(box, "--check=fail", "no-such-command")).expect(status=127)
    check(not list(box.dir.glob("verbena-check-*")), "the launcher left its file")


def signals_are_passed_on(box):
    script = 'trap "exit 7" TERM; kill -TERM $PPID; while :; do sleep 0.01; done'
    box.run(launched(box, "--check=fail", "sh", "-c", script)).expect(status=7)


def expect_none(result):
    result.expect(r"check: no findings in [1-9]\d* requests?")


def own_tool(box, name, flags):
    port, words = harness.free_port(), flags.split()
    tool, host = box.bin / name, "127.0.0.1"
    if name.endswith("pingpong"):
        server = [tool, "-p", port, "-n", 30, *words]
        client = [*server, host]
    elif name == "rping":
        server, client = ([tool, side, "-a", host, "-C", 5, *words] for side in ("-s", "-c"))
    elif name == "rdma":
        server, client = [box.bin / "rdma_server"], [box.bin / "rdma_client", "-s", host]
    else:
        server, client = [tool, *words], [tool, "-s", host, *words]
    for side in box.pair(server, client, env=ON,
                         tcp_port=port if name.endswith("pingpong") else None):
        expect_none(side)


def unmatched_calls(trace):
    """By the call that would end them: the objects that --trace saw made and not ended."""
    def count(calls, result=""):
        return len(re.findall(rf"^\S+ \S+ (?:{calls})\({result}", trace, re.M))

    pairs = {"ibv_close_device": ("ibv_open_device", ""), "ibv_dealloc_pd": ("ibv_alloc_pd", ""),
             "ibv_dereg_mr": (r"ibv_reg_mr\w*", ""), "ibv_destroy_cq": (r"ibv_create_cq\w*", ""),
             "ibv_destroy_qp": (r"(ibv|rdma)_create_qp\w*", "|rdma_destroy_qp")}
    return Counter({end: left for end, (start, also) in pairs.items()
                    if (left := count(start, "(?!.* = (NULL|-1))") - count(end + also))})


def stock_perftest(box, name, flags):
    """With -R, and as ib_atomic_lat's server, it leaks: exactly what its own calls add up to."""
    server, client, port = perftest.commands(box, name, "-n", 200, *flags.split())
    leaks = "-R" in flags or name == "ib_atomic_lat"
    env = {**ON, "VERBENA_TRACE": "on" if leaks else None}
    for side in box.pair(server, client, tcp_port=port, env=env):
        side.expect(r"check: (no|\d+) findings? in")
        reported = Counter()
        for kind, sentence, _ in findings(side):
            check(leaks and kind == "leak", str(side))
            reported[sentence.split()[-1]] += int(sentence.split()[0])
        left = unmatched_calls(side.output)
        check(reported == left, f"{name} reports {reported}, but its calls leave {left}")


# What the MPI libraries really do. docs/check.md has the evidence.
OPENIB_PROBE = r"unknown-lkey: ibv_post_srq_recv\(.*\n    at mca_btl_openib"


def mpi(box, stack, ranks, parts, true_finding):
    name, *words = ["shmem"] if parts == ("shmem",) else ["exercise", *parts]
    result = support.run(box, *stack.launcher, "-n", ranks, mpi_jobs.built(stack.compiler, name),
                         *words, env={"TMPDIR": str(box.dir), **ON, **stack.env},
                         timeout=mpi_jobs.TIMEOUT)
    summaries = re.findall(r"check: (?:no|\d+) findings? in [1-9]\d* requests", result.output)
    check(len(summaries) == ranks, f"expected a summary from each rank\n{result}")
    true = len(re.findall(true_finding, result.output)) if true_finding else 0
    check(len(findings(result)) == true == (ranks if true_finding else 0), str(result))


MPIS = [("Open MPI UCX", test_mpi.UCX, mpi_jobs.PARTS, None),
        ("Open MPI openib", test_mpi.openib("rdma"), mpi_jobs.PARTS[:-1], OPENIB_PROBE),
        ("Open MPI openib pt2pt", test_mpi.openib("pt2pt"), mpi_jobs.PARTS[-1:], OPENIB_PROBE),
        ("Open MPI libfabric", test_mpi.LIBFABRIC, mpi_jobs.PARTS, None),
        ("MPICH", test_mpi.MPICH, mpi_jobs.PARTS, None),
        ("OpenSHMEM", test_mpi.OPENSHMEM, ("shmem",), None)]
TOOLS = [("ibv_rc_pingpong", "-c"), ("ibv_rc_pingpong", "-e -N -t"), ("ibv_uc_pingpong", "-c -e"),
         ("ibv_ud_pingpong", "-c -e"), ("ibv_srq_pingpong", "-c -e"), ("ibv_xsrq_pingpong", "-e"),
         ("rping", "-V"), ("rping", "-q"), ("ucmatose", "-c 3"), ("udaddy", "-c 2"), ("rdma", "")]
PERFTEST = [("ib_send_lat", ""), ("ib_write_bw", "-R")]
MORE_PERFTEST = [
    *((f"ib_{verb}_{kind}", flags) for verb in ("send", "write", "read", "atomic")
      for kind in ("lat", "bw") for flags in ("", "-R")),
    *(("ib_send_bw", flags) for flags in ("-b", "-e", "-c UD", "-c UC", "-c XRC", "--use-srq",
                                          "-q 4", "-l 4 -s 64", "-s 8")),
    *(("ib_send_lat", flags) for flags in ("-e", "-c UD", "-I 0", "--use-srq", "-s 65536")),
    ("ib_write_bw", "-b"), ("ib_write_lat", "-I 0"), ("ib_read_bw", "-b")]


def register(suite):
    for case in misuse.QUICK:
        for way in WAYS:
            if suite.whole or case not in misuse.TOGETHER or (case, way) == ("changed", "post"):
                suite.add(f"{case}, {way}", mistake, case, way)
    for way in WAYS:
        for level in (0, 2):
            suite.add(f"soft0, {way}, -O{level}", on_soft0, way, level)
    for test in (waits, on_softroce, without_addr2line, off_is_silent, the_variable,
                 failing_the_run, signals_are_passed_on):
        suite.add(test.__name__.replace("_", " "), test)
    for kind, way in (("mlx5", "post"), ("mlx5", "builders"), ("mlx4", "post"), ("hfi1", "post")):
        suite.add(f"model {kind}, {way}", on_model, kind, way)
    for name, flags in TOOLS:
        suite.add(f"tool {name} {flags}", own_tool, name, flags)
    for name, flags in dict.fromkeys(PERFTEST + MORE_PERFTEST * suite.whole):
        suite.add(f"perftest {name} {flags}", stock_perftest, name, flags)
    for name, stack, parts, true_finding in MPIS if suite.whole else MPIS[:1]:
        for ranks in mpi_jobs.RANKS if suite.whole else (2,):
            suite.add(f"{name}, {ranks} ranks", mpi, stack, ranks,
                      parts if suite.whole else parts[:1], true_finding)
