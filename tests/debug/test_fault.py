"""Injected faults, on each link. See fault/faults.c."""

import harness
import hosts
from harness import check

PROGRAM = "fault_test"
LINKS = ("local", "roce", "iwarp")


class Place:
    """Where the two ends of a link are."""

    def __init__(self, box, link):
        self.link = link
        self.network = None if link == "local" else hosts.Network(box, 2)
        self.first, self.second = self.network or (box, box)

    def cases(self, *filters, spec=""):
        self.first.env["VERBENA_FAULT"] = spec
        if self.network:
            result = self.network.start_peers(self.link, PROGRAM, *filters).wait()
        else:
            result = self.first.run(self.first.launched(self.first.tests / PROGRAM, *filters))
        verdicts = {verdict for _, verdict, _ in harness.cmocka_cases(result.expect().output)}
        check(verdicts == {"OK"}, str(result))

    def launcher(self, *options):
        device = [f"--{self.link}", hosts.NETDEV] if self.network else ["--local"]
        return [self.first.bin / "verbena", "run", *device, *options, "--"]

    def transcript(self, case, spec):
        self.cases(case, spec=spec)
        path = self.first.dir / "transcript"
        text = path.read_text()
        path.unlink()
        return text


def cases(box, link, *filters):
    Place(box, link).cases(*filters)


def repeats(box, link, case, spec):
    place = Place(box, link)
    first, again, other = (place.transcript(case, f"{spec}{seed}")
                           for seed in ("", ", seed=1", ", seed=7"))
    check(first == again, f"one seed gave\n{first}and then\n{again}")
    check(first != other, f"two seeds both gave\n{first}")


def removal_reaches_rdma_cm(box, link):
    place = Place(box, link)
    rping = [place.first.bin / "rping", "-a", place.first.ipv4 if place.network else "127.0.0.1"]
    server = place.first.start([*place.launcher(), *rping, "-s"])
    while True:
        client = place.second.run([*place.launcher("--log", "warn", "--fault", "remove@6"),
                                   *rping, "-c", "-C", 100])
        if not harness.was_refused(client) or server.ended(0.02):
            break
    client.expect(r"DEVICE_REMOVAL, status 0: injected fault \(remove, seed 1\)", status=255)
    server.wait_for_output("DISCONNECT")


def launch(box, *specs):
    options = [word for spec in specs for word in ("--fault", spec)]
    return box.run([box.bin / "verbena", "run", "--local", *options, "--", "true"])


def spellings(box):
    for specs in ([" LOSS = 1 % ,Delay=2 ms,\r\n"], ["loss=0.01; seed=0x10", "reorder:5%"],
                  ["qp_error after 3, peer-loss=4, remove, rnr @ 2"],
                  ["port-down@0", "port-up after 2s"], ["off"], [""], ["remove", "OFF"],
                  ["loss=0, rnr=1.0, reorder=100%"]):
        check(launch(box, *specs).expect().output == "", f"{specs} drew a remark")
    for spec, *patterns in (("los=1%", "'los'", "peer-loss"), ("loss=5", "loss=1%", "loss@5"),
                            ("loss=101%", "'101%'"), ("loss", "loss=1%"), ("delay=2", "ms"),
                            ("qp-error=1%", "qp-error", "'1%'"), ("=3", "'=3'"),
                            ("alloc=1", "alloc=1%", "alloc@1"), ("remove=", "remove@10", "''"),
                            ("port-down=2s", "port-up=2s"), ("port-down, off, port-up=1s", "needs"),
                            ("port-up=1s", "needs port-down"), ("loss=1% delay=1ms", "delay=1ms")):
        launch(box, spec).expect(*patterns, status=125)
    box.run([box.bin / "ibv_devices"], {"VERBENA_FAULT": "los"}).expect("VERBENA_FAULT.*'los'",
                                                                        status=1)


def rnr_on_iwarp(box):
    box.run([box.bin / "verbena", "run", "--iwarp", "lo", "--fault", "rnr=1%", "--", "true"]
            ).expect("iWARP has no RNR", status=125)


def no_software_device(box):
    box.run([box.bin / "verbena", "run", "--fault", "loss=1%", "--", "true"],
            {"VERBENA_DEVICES": "none"}).expect("only on software devices", status=125)


def register(suite):
    suite.add("what may be typed, and what is refused", spellings)
    suite.add("iWARP refuses rnr", rnr_on_iwarp)
    suite.add("a run without a software device is refused", no_software_device)
    for link in LINKS:
        suite.add(f"{link}: each fault shows as on an adapter", cases, link, "_any_")
        suite.add(f"{link}: a seed repeats RC's completions", repeats, link, "transcript_rc",
                  "loss=75%")
        suite.add(f"{link}: removal reaches rdma_cm", removal_reaches_rdma_cm, link)
        if link != "iwarp":
            suite.add(f"{link}: UC, UD, retry counts and states", cases, link, "_ib_")
            suite.add(f"{link}: a seed repeats UD's completions", repeats, link, "transcript_ud",
                      "loss=20%, reorder=20%")
