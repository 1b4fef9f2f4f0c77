"""Devices on network interfaces: asking for them, their ports and rules, and how they are shown."""

import json
import re
import time
from ipaddress import IPv6Address
from pathlib import Path

import harness
import hosts
from harness import SOURCE, check

ALL = ("--local", "--roce", "eth0", "--iwarp", "eth0")
LINK_LOCAL = "0=fe80::ff:fe00:1"
FIRST_TABLE = f"{LINK_LOCAL} 1=::ffff:192.0.2.1 2=2001:db8::1"
SYSFS = "/sys/class/infiniband"


def launched(host, options, *command):
    return [host.bin / "verbena", "run", *options, "--", *command]


def probe(host, *arguments):
    return launched(host, ALL, host.tests / "device_probe", *arguments)


def scenario(box, *arguments):
    host = hosts.Network(box)[0]
    host.run(probe(host, *arguments)).expect("^passed")


def guarded_copies_fail_without_a_signal(box):
    box.run([box.tests / "guard_test"]).expect("^passed")


def names_count_in_the_order_asked_for(box):
    host = hosts.Network(box)[0]
    host.ip("link property add dev lo altname loopback")
    options = ("--iwarp", "eth0", "--roce", "lo,loopback, eth0,", "--local", "--roce=lo")
    script = f"{host.bin}/ibv_devices; cd {SYSFS}; ls; cat softroce?/parent"
    result = host.run(launched(host, options, "sh", "-c", script)).expect(
        r"^soft0\nsoftiwarp0\nsoftroce0\nsoftroce1\nlo\neth0$")
    listed = re.findall(r"^ +(soft\w+)", result.output, re.M)
    check(listed == ["softiwarp0", "softroce0", "softroce1", "soft0"], f"{listed}")
    host.run([host.bin / "ibv_devices"], {"VERBENA_DEVICES": " RoCE : eth0 ,"}).expect(
        r"softroce0\s+000000fffe000001")


def a_missing_interface_is_named_with_those_there_are(box):
    host = hosts.Network(box)[0]
    said = 'there is no network interface "eth7"; there is: lo, eth0$'
    for option in ("--roce", "--iwarp"):
        host.run(launched(host, (option, "eth7"), "true")).expect(said, status=125)
        host.run(launched(host, (option, " ,"), "true")).expect(
            f"{option} takes a network interface", status=125)
    host.run([host.bin / "ibv_devices"], {"VERBENA_DEVICES": "roce:eth7"}).expect(said, status=1)
    host.run(launched(host, ("--roce", "x" * 500), "true")).expect("there is: lo", status=125)


def a_down_interface_is_named_with_the_cause(box):
    host, other = hosts.Network(box)
    other.ip("link set eth0 down")
    host.run(launched(host, ALL, "cat", f"{SYSFS}/softiwarp0/ports/1/state")).expect(
        "softiwarp0 reaches no other host: the interface eth0 has no carrier", "^1: DOWN")
    host.ip("link set eth0 down")
    host.run(probe(host, "down")).expect("softroce0 reaches no other host: .*eth0 is down",
                                         "^passed")


def the_gid_table_follows_the_addresses(box):
    host = hosts.Network(box)[0]
    watcher = host.start(probe(host, "watch", "softroce0"))
    watcher.wait_for_output(f"^ready: up mtu 1024 {FIRST_TABLE}$")
    for change, table in (
            ("add 198.51.100.1/24", f"{FIRST_TABLE} 3=::ffff:198.51.100.1"),
            ("del 192.0.2.1/24", f"{LINK_LOCAL} 2=2001:db8::1 3=::ffff:198.51.100.1"),
            ("del 2001:db8::1/64", f"{LINK_LOCAL} 3=::ffff:198.51.100.1"),
            ("add 192.0.2.7 peer 192.0.2.8",
             f"{LINK_LOCAL} 1=::ffff:192.0.2.7 3=::ffff:198.51.100.1")):
        host.ip(f"address {change} dev eth0")
        watcher.wait_for_output(f"^GID_CHANGE: up mtu 1024 {table}$")
    host.ip("address add 203.0.113.1/32 dev lo", "link set eth0 mtu 9000",
            *(f"address add 198.18.0.{number}/32 dev eth0" for number in range(1, 80)))
    watcher.wait_for_output("^GID_CHANGE: up mtu 4096 .* 63=::ffff:198.18.0.61$")
    check("203.0.113" not in watcher.output(), "another interface's address became a GID")


def the_port_follows_the_interface(box, device):
    host, other = hosts.Network(box)
    watcher = host.start(probe(host, "watch", device))
    watcher.wait_for_output("^ready: up")

    def await_events(*expected):
        watcher.wait_until(lambda: re.findall(r"^PORT_(\w+):", watcher.output(), re.M)
                           == list(expected), f"the events {expected}")

    other.ip("link set eth0 down")
    await_events("ERR")
    other.ip("link set eth0 up")
    await_events("ERR", "ACTIVE")
    host.ip("link del eth0")
    await_events("ERR", "ACTIVE", "ERR")
    host.ip("link add eth0 mtu 2500 up type veth peer other", "link set other up")
    watcher.wait_for_output("^PORT_ACTIVE: up mtu 2048")


def parent_and_child_both_get_events(box):
    host = hosts.Network(box)[0]
    watcher = host.start(probe(host, "watch", "softroce0", "forked"))
    for who in ("parent", "child"):
        watcher.wait_for_output(f"^{who} ready")
    host.ip("address add 198.51.100.1/24 dev eth0")
    for who in ("parent", "child"):
        watcher.wait_for_output(f"^{who} GID_CHANGE: .* 3=::ffff:198.51.100.1$")


def a_datagram_is_answered_from_its_header(box, ipv6):
    server, client = hosts.Network(box)
    index, gids = (2, [server.ipv6, client.ipv6]) if ipv6 else (
        1, [f"::ffff:{server.ipv4}", f"::ffff:{client.ipv4}"])
    echo = server.start(probe(server, "echo"))
    echo.wait_for_output(r"^QP \d+\n")
    number = re.findall(r"^QP (\d+)", echo.output(), re.M)[0]
    client.run(probe(client, "ask", index, gids[0], number)).expect("^passed")
    echo.wait().expect(f"^from {gids[1]} at {client.mac} to index {index}, class 32$")


def status_counts_each_device_apart(box):
    host = hosts.Network(box)[0]

    def status(*prefix):
        result = host.run([*prefix, host.bin / "verbena", "status", "--json"]).expect()
        devices = json.loads(result.output)["devices"]
        return {device["name"]: device for device in devices}

    counter = host.start(probe(host, "count"))
    counter.wait_for_output("^counted")
    for living in (1, 0):
        devices = status()
        roce = devices["softroce0"]
        check(list(devices) == ["soft0", "softroce0"], f"{list(devices)}")
        check((roce["kind"], roce["interface"], roce["ports"][0]["state"])
              == ("roce", "eth0", "ACTIVE"), f"{roce}")
        for name, count in (("soft0", 2), ("softroce0", 5)):
            sent = {"operations": count, "bytes": 8 * count}
            check(devices[name]["traffic"]["send"] == sent, f"{devices[name]}")
            check([each["traffic"]["send"] for each in devices[name]["processes"]]
                  == [sent] * living, f"{devices[name]}")
        if living:
            counter.kill()
    kinds = [device["kind"] for device in status(*launched(host, ALL)).values()]
    check(kinds == ["local", "roce", "iwarp"], f"{kinds}")
    host.run([host.bin / "verbena", "status"]).expect(
        "^softroce0: software RoCE device", "^  interface: eth0$")


def sysfs_agrees_with_the_verbs(box):
    host = hosts.Network(box)[0]

    def shell(script):
        return host.run(host.on("roce", "sh", "-c", f"cd {SYSFS} && {script}"))

    shell("ls -A . /dev/infiniband softroce0/device/net").expect(
        r"\A\.:\nsoftroce0\n\n/dev/infiniband:\nsoftroce0\n\nsoftroce0/device/net:\neth0\n\Z")
    shell(f"test -d softroce0/device/net/eth0 && ! test -e {SYSFS}/soft0").expect()
    shell("cd softroce0/ports/1 && cat link_layer state gid_attrs/types/1 gid_attrs/ndevs/1 "
          "../../node_guid && ls gids | wc -l").expect(
        "^Ethernet\n4: ACTIVE\nRoCE v2\neth0\n0000:00ff:fe00:0001\n64$")
    shell("cat softroce0/ports/1/gid_attrs/types/3").expect("Invalid argument", status=1)
    gids = shell("cat softroce0/ports/1/gids/[0-3]").expect().output.split()
    expected = [entry[2:] for entry in FIRST_TABLE.split()] + ["::"]
    check(list(map(IPv6Address, gids)) == list(map(IPv6Address, expected)), f"{gids}")


def without_isal_only_soft0_works(box):
    host = hosts.Network(box)[0]
    (host.dir / "libisal.so.2").touch()
    broken = {"LD_LIBRARY_PATH": f"{host.lib}:{host.dir}"}
    for link in hosts.DEVICES:
        said = rf"\({link}:eth0\): a network device needs ISA-L .*libisal2.*: .*libisal\.so\.2"
        host.run(host.on(link, "true"), broken).expect(said, status=125)
        host.run([host.bin / "ibv_devices"], {**broken, "VERBENA_DEVICES": f"{link}:eth0"}).expect(
            said, status=1)
    host.run(host.launched(host.bin / "ibv_devinfo"), broken).expect("PORT_ACTIVE")


def a_static_program_loads_isal_and_crosses_the_network(box):
    if harness.is_sanitized(box.origin):
        raise harness.Skip("a sanitizer's runtime needs a shared libc")
    here, there = hosts.Network(box)
    for role in ("server", "client"):
        box.run(["cc", "-static", "-o", role, f"-I{SOURCE}/include",
                 *(SOURCE / "examples" / f"{name}.c" for name in (role, "connection")),
                 *(box.origin / "lib" / f"lib{name}.a" for name in ("rdmacm", "ibverbs")),
                 "-lnl-route-3", "-lnl-3", "-pthread", "-ldl"]).expect()
    for link in hosts.DEVICES:
        env = {"VERBENA_DEVICES": f"{link}:eth0"}
        server = here.start([box.dir / "server", here.ipv4, 7471], env)
        server.wait_for_output("listening")
        there.run([box.dir / "client", here.ipv4, 7471, f"by {link}"], env).expect(
            f"BY {link.upper()}")
        server.wait().expect()


def threads(process):
    """Of each: whether it sleeps, and how often it has left a processor."""
    texts = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status")]
    return [("State:\tS" in text, sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", text))))
            for text in texts]


def connected(box, link, name, env=None):
    here, there = hosts.Network(box)
    server = here.start(here.on(link, here.tests / "device_probe", name, "serve", here.ipv4))
    server.wait_for_output("^listening")
    client = there.start(there.on(link, there.tests / "device_probe", name, "call", here.ipv4),
                         env)
    return server, client


def the_last_message_before_exit_is_acknowledged(box, link):
    for end in connected(box, link, "part"):
        end.wait().expect("^passed")


def a_post_that_removes_the_device_is_no_cancellation_point(box):
    _, client = connected(box, "iwarp", "unplug", {"VERBENA_FAULT": "remove"})
    client.wait().expect("^passed")


def a_connection_survives_fork_and_then_rests(box, link):
    ends = connected(box, link, "rest")
    for end in ends:
        end.wait_for_output(f"^resting on {hosts.DEVICES[link]}$")

    # RoCE's connection manager sends and gets a probe each second. A nap alone would make 250.
    allowed = 20 if link == "roce" else 0
    if harness.is_sanitized(box.origin):
        allowed += 50  # TSan has a thread that ticks

    def rests_for_a_second():
        before = sum(switches for end in ends for _, switches in threads(end))
        time.sleep(1)
        asleep, switches = zip(*(thread for end in ends for thread in threads(end)))
        return all(asleep) and sum(switches) - before <= allowed

    time.sleep(0.1)
    ends[0].wait_until(rests_for_a_second, f"a second with at most {allowed} wake-ups")
    check(not any(end.ended() for end in ends), "".join(end.output() for end in ends))


def register(suite):
    suite.add("RoCE's rules", scenario, "roce")
    suite.add("iWARP's rules", scenario, "iwarp")
    suite.add("a mix in one process, forked, closed and reopened", scenario, "mix")
    for link, device in hosts.DEVICES.items():
        suite.add(f"keys on {link} are random", scenario, "keys", device)
        suite.add(f"the port of {link} follows the interface",
                  the_port_follows_the_interface, device)
        suite.add(f"a connection on {link} survives fork, and then rests",
                  a_connection_survives_fork_and_then_rests, link)
        suite.add(f"a send on {link} succeeds though its receiver exits at once",
                  the_last_message_before_exit_is_acknowledged, link)
    for version, ipv6 in ((4, False), (6, True)):
        suite.add(f"an IPv{version} datagram is answered from its header",
                  a_datagram_is_answered_from_its_header, ipv6)
    suite.add_as_caller("a static program loads ISA-L, and crosses the network",
                        a_static_program_loads_isal_and_crosses_the_network)
    for test in (guarded_copies_fail_without_a_signal, names_count_in_the_order_asked_for,
                 a_missing_interface_is_named_with_those_there_are,
                 a_down_interface_is_named_with_the_cause, the_gid_table_follows_the_addresses,
                 parent_and_child_both_get_events, status_counts_each_device_apart,
                 sysfs_agrees_with_the_verbs, without_isal_only_soft0_works,
                 a_post_that_removes_the_device_is_no_cancellation_point):
        suite.test(test)
