"""ibv_devices and ibv_devinfo print what the distribution's print, byte for byte."""

import re

from harness import check
from support import cases, check_same, preloaded, tool, without_reasons

LINES = ("ibv_devices", "ibv_devinfo", "ibv_devinfo -v", "ibv_devinfo -l", "ibv_devinfo -i 1",
         "ibv_devinfo -i 2", "ibv_devinfo -i 3", "ibv_devinfo -d soft0", "ibv_devinfo -d fake1 -v",
         "ibv_devinfo --ib-dev=soft0 --ib-port=1 --verbose", "ibv_devinfo --list")

# Lines that rdma-core gained after version 44, as a fake device with FAKE_NEWEST causes them.
NEWEST = (r"^\tmax_comp_cntr:\t\t\t-?\d+\n\tcomp_cntr_caps:$", r"^\t{5}QP_ATTACH_SEND$",
          r"^\t{3}effective_speed:\t\d+\.\d Gbps$", r"^\t{3}active_speed:\t\t200.0 Gbps \(256\)$",
          r"^\t{5}SUPPORT_FLUSH$", r"^\t{5}SUPPORT_ATOMIC_WRITE$", r"^\t{5}CC_DMA_BOUNCE$")
# Those of them that soft0 causes.
NEWER_LINES = re.compile(r"^\t+effective_speed:.*\n", re.MULTILINE)
# On soft0 alone. The last is how version 44 shows the two before it.
NEWER_CAPS = re.compile(r"^\t+(max_comp_cntr:.*|comp_cntr_caps:|QP_ATTACH_\w+|SUPPORT_FLUSH|"
                        r"SUPPORT_ATOMIC_WRITE|Unknown flags: 0xC0)\n", re.MULTILINE)


def compare(box, line, devices="none", prepare=lambda command: command):
    """Both streams, each by itself, and the status. Returns our result."""
    name, *words = line.split()
    outputs = []
    for maker in ("stock", "ours"):
        command = [box.bin / "verbena", "run", "--", tool(box, maker, name)[-1], *words]
        result = box.run(["sh", "-c", '"$@" 2>errors; s=$?; echo ---; cat errors; exit $s', "sh",
                          *command[:3], *prepare(command[3:])], {"VERBENA_DEVICES": devices})
        result.expect(status=None)
        # One of the stock messages lacks its newline.
        text = NEWER_LINES.sub("", without_reasons(result.output, name)).removesuffix("\n")
        text = NEWER_CAPS.sub("", text) if devices == "local" else text
        outputs.append(f"{text}\nstatus {result.status}")
    check_same(outputs[1], outputs[0])
    return result


def faked(box, **settings):
    return lambda command: preloaded(box, "fake_devices", command, **settings)


@cases(*LINES)
def test_same_on_soft0(box, line):
    compare(box, line, "local").expect("soft0", status=None)


@cases(*LINES)
def test_same_on_two_adapters(box, line):
    compare(box, line, prepare=faked(box)).expect("fake", status=None)


def test_same_on_random_attributes(box):
    reports = set()
    for seed in range(40):
        result = compare(box, "ibv_devinfo -v", prepare=faked(box, FAKE_SEED=seed))
        reports.add(result.expect().output)
    check(len(reports) == 40, "different seeds gave the same report")


def test_shows_the_newest_attributes(box):
    script = 'for seed in $(seq 20); do FAKE_SEED=$seed "$@" || exit; done'
    command = faked(box, FAKE_NEWEST=1)(tool(box, "ours", "ibv_devinfo", "-v"))
    box.run(["sh", "-c", script, "sh", *command]).expect(*NEWEST)


@cases(("ibv_devices", "get_device_list"),
       *(("ibv_devinfo -v -d fake0", call) for call in (
           "get_device_list", "open_device", "query_device", "query_port", "query_gid",
           "close_device")))
def test_failure_is_the_same_and_explained(box, line, call):
    result = compare(box, line, prepare=faked(box, FAKE_FAIL=call))
    result.expect(rf"^Failed to .*\n{line.split()[0]}: the fake was told to fail$", status=None)
    check(result.status != 0, str(result))


@cases("ibv_devices", "ibv_devinfo", "ibv_devinfo -l", "ibv_devinfo -d soft0")
def test_same_without_devices(box, line):
    compare(box, line).expect("verbena run", status=None)


@cases(("ibv_rc_pingpong", 1), ("rping -s", 255), ("rping -c -a 127.0.0.1", 255))
def test_no_device_suggests_the_launcher(box, line, status):
    result = box.run(tool(box, "ours", *line.split()), {"VERBENA_DEVICES": "none"})
    result.expect("^No (IB|RDMA) devices", "verbena run", status=status)


@cases(("ibv_devices", 1), ("ibv_devinfo", 255), ("ibv_rc_pingpong", 1), ("rping -s", 255))
def test_bad_setting_is_explained(box, line, status):
    result = box.run(tool(box, "ours", *line.split()), {"VERBENA_DEVICES": "lokal"})
    result.expect("VERBENA_DEVICES.*lokal", status=status)
