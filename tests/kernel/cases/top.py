"""verbena status and top on rxe, against what iproute2's rdma says of the same kernel."""

import json

import harness
import machine
from harness import check
from machine import RXE, suite

NAME = 'a"b\\\n\x1b[2J'


def status_and_top_see_rxe(box):
    def verbena(*arguments):
        return box.run([box.bin / "verbena", *arguments]).expect()

    def device():
        devices = json.loads(verbena("status", "--json").output)["devices"]
        return next(each for each in devices if each["name"] == RXE.name)

    (box.dir / NAME).symlink_to(box.bin / "ibv_srq_pingpong")
    port = harness.free_port()
    # Forty QPs take the kernel more than one message.
    command = ["-d", RXE.name, "-g", RXE.gid_index, "-p", port, "-q", 40, "-n", 40, "-r", 64]
    server = box.start(machine.ours(box, box.dir / NAME, *command))
    server.wait_until(lambda: harness.tcp_listening(port), "its port")

    before = device()
    listed = json.loads(box.run(["rdma", "-j", "resource", "show", "qp"]).expect().output,
                        strict=False)
    owners = {each["name"]: each for each in before["processes"]}
    ours = sorted((qp["number"], qp["type"], qp["state"]) for qp in owners[NAME]["qps"])
    theirs = sorted((qp["lqpn"], qp["type"], qp["state"]) for qp in listed
                    if qp.get("pid") == owners[NAME]["pid"])
    check(len(ours) == 40 and ours == theirs, f"{ours}\n{theirs}")
    check([qp["type"] for qp in owners["[ib_core]"]["qps"]] == ["GSI"], f"{owners}")
    link, = before["ports"]
    check(link["physical_state"] == "LinkUp" and link["bits_per_second"], f"{link}")
    verbena("top", "-n", 1, "-d", "10ms", "--view", "qps").expect(
        rf"^{RXE.name} +- +ACTIVE +[\d.]+Gb +\d\d ",
        rf'a"b\\\\x0a\\x1b\[2J +{RXE.name} +{ours[0][0]:#x} +RC +INIT ')

    box.run(machine.ours(box, box.bin / "ibv_srq_pingpong", *command, RXE.address)).expect()
    server.wait().expect()
    after = device()
    check(after["ports"][0]["totals"]["packets"] >= link["totals"]["packets"] + 160, f"{after}")
    check(NAME not in [each["name"] for each in after["processes"]], f"{after}")


suite.test(status_and_top_see_rxe)
