"""Debian's OpenSM and infiniband-diags, unchanged, on our libibumad."""

import difflib
import re
from pathlib import Path

import hosts
import ibsim
import loader
import topology
from harness import check

# Each with a pattern, and how often that must match on topology.large().
COMMANDS = (
    ("ibstat", r"State: Active", 1),
    ("ibstat -p", r"^0x0200000000000101$", 1),
    ("ibnetdiscover", r"^(Switch|Ca)\s", 531),
    ("iblinkinfo", r"Active/ *LinkUp", 2 * 756),
    ("perfquery -G {leaf} 2", r"^SymbolErrorCounter:\.+12$", 1),
    ("perfquery -G {leaf} -a", r"^SymbolErrorCounter:\.+12$", 1),
    ("saquery 1", r"NodeDescription\.+host0001$", 1),
    ("saquery --src-to-dst 1:500", r"dlid\.+500$", 1),
    ("smpquery -D nodedesc 0,1", r"leaf01$", 1),
    ("ibtracert 1 500", r"^To ca .*lid 500-500", 1),
    ("ibroute -G {leaf}", r"^531 valid lids dumped", 1),
    ("sminfo", r"SMINFO_MASTER", 1),
)
# What the clock or the queries themselves change.
CHANGING = re.compile(r"(generated on |activity count |^Port(?:Xmit|Rcv)(?:Data|Pkts):).*", re.M)


def logged(box, label):
    return dict(setting.split("=", 1) for setting in loader.logging(box, label))


def check_loaded(box, label, home):
    """Consumes the label's logs, in which every libibumad must be the one in `home`."""
    loaded = set()
    for log in box.dir.glob(f"loader-{label}.*"):
        loaded |= set(re.findall(r"calling init: (/.*)/libibumad\.so", log.read_text()))
        log.unlink()
    check({Path(each).resolve() for each in loaded} == {home.resolve()},
          f"{label} loaded libibumad from {sorted(loaded)}, not {home}")


def on_531_nodes_the_tools_print_what_they_do_on_stock(box):
    net = topology.large()
    net.count("leaf07", 2, SymbolErrorCounter=12)
    sim = ibsim.Simulator(box, net.text())
    sim.console(*net.commands)
    sim.start_manager(env=logged(box, "opensm"))
    check_loaded(box, "opensm", box.lib)

    for command, pattern, count in COMMANDS:
        words, printed = command.format(leaf=hex(net.nodes["leaf07"].guid)).split(), []
        for label, home in (("ours", box.lib), ("stock", ibsim.libraries())):
            result = sim.run(words, logged(box, label), stock=label == "stock").expect()
            check_loaded(box, label, home)
            printed.append(CHANGING.sub(r"\1", result.output).splitlines())
            found = len(re.findall(pattern, result.output, re.M))
            check(found == count, f"{found}, not {count}, of {pattern}\n{str(result)[-2000:]}")
        difference = list(difflib.unified_diff(*printed, "ours", "stock", lineterm=""))
        check(not difference, f"{command}\n" + "\n".join(difference[:40]))


def the_launcher_works_with_ibsim_run(box):
    """soft0 is there too, and must not be the port that a tool chooses."""
    sim = ibsim.Simulator(box, topology.small().text())
    script = (ibsim.prepare() / "usr/bin/ibsim-run").read_text()
    (box.dir / "ibsim-run").write_text(script.replace("sim_so=", f"sim_so={ibsim.prepare()}", 1))
    (box.dir / "ibsim-run").chmod(0o755)
    env = {**ibsim.environment(box, stock=True), "OSM_CACHE_DIR": ".", "OSM_TMP_DIR": "."}

    def launched(*command):
        launcher = box.launched("env", *loader.logging(box, "run"), *command)
        return sim.host.run([box.dir / "ibsim-run", *launcher], env).expect()

    launched("opensm", "-F", "/dev/null", "-f", "stdout", "--once").expect("SUBNET UP")
    launched("ibstat", "-l").expect(r"^ibsim0\nsoft0$")
    launched("smpquery", "-D", "nodedesc", "0,1").expect("leaf01$")
    check_loaded(box, "run", box.lib)

    inside = box.launched(box.dir / "ibsim-run", "env", *loader.logging(box, "inside"),
                          "smpquery", "-D", "nodedesc", "0,1")
    sim.host.run(inside, env).expect("leaf01$")
    check_loaded(box, "inside", box.lib)


def ibstat_shows_the_software_devices(box):
    host, _ = hosts.Network(box)
    env = ibsim.environment(host, stock=True)
    for options in ([], ["--no-preload"]):
        launcher = [host.bin / "verbena", "run", *options, "--local", "--roce", hosts.NETDEV,
                    "--iwarp", hosts.NETDEV, "--"]
        host.run([*launcher, "ibstat", "-l"], env).expect(r"\Asoft0\nsoftroce0\n\Z")
        for name, layer in (("soft0", "InfiniBand"), ("softroce0", "Ethernet")):
            verbs = host.run([*launcher, host.bin / "ibv_devinfo", "-d", name]).expect().output
            guid, lid = re.search(r"node_guid:\s+(\S+).*port_lid:\s+(\d+)", verbs, re.S).groups()
            host.run([*launcher, "ibstat", name], env).expect(
                f"^CA '{name}'", f"Node GUID: 0x{guid.replace(':', '')}", "State: Active",
                f"Base lid: {lid}$", f"Link layer: {layer}")
    refused = host.run([*launcher, "sminfo"], {**env, "VERBENA_LOG": "warn"})
    refused.expect("umad_open_port: soft0 is a software device", status=255)


def register(suite):
    ibsim.prepare()
    for test in (on_531_nodes_the_tools_print_what_they_do_on_stock,
                 the_launcher_works_with_ibsim_run, ibstat_shows_the_software_devices):
        suite.test(test)
