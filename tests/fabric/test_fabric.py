"""`verbena fabric` on ibsim, its engine on a model, and what it says where it cannot work."""

import itertools
import json
import os
import re
import xml.etree.ElementTree as ElementTree

import hosts
import ibsim
import topology
from harness import check
from umad.sysfs import Machine, write

# ibsim reports a lost MAD at once, so this only keeps a busy machine from causing retries.
PATIENT = ("--timeout", "20s")
SVG = "{http://www.w3.org/2000/svg}"


def fabric(sim, options, *patterns, status=1, node=None):
    command = [sim.host.bin / "verbena", "fabric", *PATIENT, *options.split()]
    return sim.run(command, node=node).expect(*patterns, status=status).output


def same(found, expected, what):
    check(found == expected, f"{what}: only found {sorted(set(found) - set(expected))}, "
                             f"only expected {sorted(set(expected) - set(found))}")


def from_json(report):
    """Nodes, and both directions of each link with the LID at its far end."""
    nodes, links = report["nodes"], []
    for link in report["links"]:
        rate = f"{link['rate']['width']}x{link['rate']['speed']}"
        for near, far in ((link["from"], link["to"]), (link["to"], link["from"])):
            peer = nodes[far["node"]]
            own = next(port for port in peer["ports"] if port["port"] in (0, far["port"]))
            links.append((int(nodes[near["node"]]["guid"], 16), near["port"],
                          int(peer["guid"], 16), far["port"], own["lid"] or 0, rate))
    return sorted((int(node["guid"], 16), node["type"] == "switch", node["port_count"],
                   node["description"]) for node in nodes), sorted(links)


def from_ibnetdiscover(text):
    nodes, links = [], []
    for line in text.splitlines():
        if node := re.match(r'(Switch|Ca)\s+(\d+) "\w-(\w+)"\s+# "(.*?)"', line):
            nodes.append((int(node[3], 16), node[1] == "Switch", int(node[2]), node[4]))
        elif line.startswith("["):
            link = re.match(r'\[(\d+)\].*?"\w-(\w+)"\[(\d+)\].* lid (\d+) (\w+)$', line)
            links.append((nodes[-1][0], int(link[1]), int(link[2], 16), int(link[3]),
                          int(link[4]), link[5]))
    return sorted(nodes), sorted(links)


def compare_with_ibnetdiscover(sim, net, node=None):
    report = json.loads(fabric(sim, "--json", node=node))
    nodes, links = from_json(report)
    theirs = sim.run(["ibnetdiscover", "-t", 20000], node=node, stock=True).expect().output
    their_nodes, their_links = from_ibnetdiscover(theirs)
    same(nodes, their_nodes, "nodes")
    same(links, their_links, "links")
    check((len(nodes), len(links)) == (len(net.nodes), 2 * len(net.cables)), "both missed some")
    return report


def render(box, text):
    """What Graphviz draws: by the name of each node, its text, its place and its outline."""
    (box.dir / "subnet.dot").write_text(text)
    drawn = box.run(["dot", "-Tsvg", "subnet.dot"], {"LC_ALL": "C.UTF-8"}).expect().output
    check(not re.search("^(Warning|Error)", drawn, re.M), drawn[:1000])
    svg = ElementTree.fromstring(drawn[drawn.index("<svg"):])
    shapes = {}
    for group in svg.iter(f"{SVG}g"):
        if group.get("class") == "node":
            label = next(group.iter(f"{SVG}text"))
            outline = next(part for part in group.iter() if part.get("stroke"))
            shapes[group.find(f"{SVG}title").text] = (
                label.text.replace("\xa0", " "), float(label.get("x")), outline.get("stroke"))
    return shapes


def a_large_fat_tree_with_planted_faults(box):
    net = topology.fat_tree(leaves=21, spines=6, hosts_per_leaf=24, trunk=2, speed="HDR")
    net.cable("leaf03", 27).width = 1
    net.cable("leaf20", 1).speed = "EDR"
    net.count("leaf07", 2, SymbolErrorCounter=12, LinkDownedCounter=255)
    net.count("host0400", 1, PortRcvErrors=3)
    sim = ibsim.Simulator(box, net.text())
    sim.start_manager()
    sim.console(*net.commands)

    report = compare_with_ibnetdiscover(sim, net)
    check(len(report["nodes"]) == 531 and report["retries"] == 0, "not the whole tree, at once")
    same([(problem["kind"], report["nodes"][problem["node"]]["description"], problem["port"])
          for problem in report["problems"]],
         [("slow", "leaf03", 27), ("slow", "leaf20", 1), ("errors", "host0400", 1),
          ("errors", "leaf07", 2)], "problems")
    limit = "of a possible 4x HDR (200 Gb/s), which neither end has enabled"
    same(fabric(sim, "").splitlines(), [
        "From       ibsim0 port 1, which is host0001[1]",
        "Subnet     531 nodes: 27 switches, 504 adapters",
        "Links      754 at 4x HDR (200 Gb/s)",
        "           1 at 1x HDR (50 Gb/s)",
        "           1 at 4x EDR (100 Gb/s)",
        "Manager    master on host0001[1], LID 1, priority 0",
        "Counters   read on 1512 ports",
        "",
        f"slow       leaf03[27] - spine02[5] runs at 1x HDR (50 Gb/s) {limit}",
        f"slow       leaf20[1] - host0457[1] runs at 4x EDR (100 Gb/s) {limit}",
        "errors     host0400[1] (to leaf17[16]): PortRcvErrors 3",
        "errors     leaf07[2] (to host0146[1]): SymbolErrorCounter 12, LinkDownedCounter 255+",
        "",
        "4 problems."], "lines")
    fabric(sim, "--fast-enough 100 --threshold 13", r"^slow +leaf03",
           r"\]\): LinkDownedCounter 255\+$", r"^2 problems\.")
    fabric(sim, "--fast-enough 50 --no-counters", "^Counters +not read: left out",
           r"^No problems\.", status=0)

    shapes = render(box, fabric(sim, "--dot")).values()
    columns = [{x for text, x, _ in shapes if re.search(kind, text)}
               for kind in ("^spine", "^leaf", r"host\d")]
    check(all(len(column) == 1 for column in columns), f"levels are not columns: {columns}")
    check(min(columns[0]) < min(columns[1]) < min(columns[2]), f"levels out of order: {columns}")
    shown = sum(int((re.match(r"(\d+) adapters", text) or [0, 1])[1])
                for text, _, _ in shapes if re.search(r"host\d", text))
    check(shown == 504 and len(shapes) < 60, f"{len(shapes)} shapes show {shown} adapters")
    same(sorted((text, colour) for text, _, colour in shapes if "#" in text),
         [("#1 slow: 1x HDR", "#d97a00"), ("#2 slow: 4x EDR", "#d97a00"),
          ("#3 errors", "#d11a2a"), ("#4 errors", "#d11a2a")], "tags")
    every = fabric(sim, "--dot --nodes")
    check(set(re.findall(r'label="(\w+)', every)) >= set(net.nodes), "--nodes leaves some out")


def mixed_subnet():
    net = topology.small()
    net.join("spine01", 7, "spine02", 7)
    net.join("spine02", 8, net.adapter("dual", ports=2), 2)
    net.join("spine01", 8, "dual", 1)
    for port, (width, speed) in enumerate(
            ((1, "SDR"), (2, "HDR"), (4, "DDR"), (8, "FDR"), (12, "EDR")), 1):
        net.cable("leaf02", port).width, net.cable("leaf02", port).speed = width, speed
    return net


def before_there_is_a_manager(box):
    net = mixed_subnet()
    sim = ibsim.Simulator(box, net.text())
    for node in ("host0007", "dual", "spine01"):
        report = compare_with_ibnetdiscover(sim, net, node=node)
        check(report["nodes"][report["origin"]["node"]]["description"] == node, "wrong origin")
    listing = fabric(
        sim, "--nodes --links", "^Manager +none$",
        "^Counters +not read: .* no subnet manager has given this port one yet$",
        "^manager +no subnet manager is running", r"^0x0200000000000d00 +switch +- +8/8 +spine01$",
        r"^leaf02\[2\] +host0006\[1\] +init +2x HDR \(100 Gb/s\)$")
    check(len(re.findall("^0x", listing, re.M)) == len(net.nodes), listing)
    check(len(re.findall(r"\] +init ", listing)) == len(net.cables), listing)
    # As under a bare ibsim-run, which loads the distribution's libibumad.
    beside = sim.run([sim.host.bin / "verbena", "fabric", *PATIENT, "--nodes", "--links"],
                     stock=True)
    check(beside.output == listing, str(beside))
    full = sim.run(["sh", "-c", '"$0" fabric >/dev/full', sim.host.bin / "verbena"])
    full.expect("cannot write to standard output", status=3)


def a_standby_and_then_a_silent_node(box):
    net = topology.small()
    sim = ibsim.Simulator(box, net.text())
    sim.start_manager("-p", 9, node="host0005")
    fabric(sim, "", r"^Manager +master on host0005\[1\], LID \d+, priority 9$",
           "^Counters +read on 52 ports$", r"^No problems\.$", status=0)
    standby = sim.start(["opensm", "-F", "/dev/null", "-f", "stdout", "-d", 2, "-s", 0, "-p", 2],
                        {"OSM_CACHE_DIR": str(sim.host.dir), "OSM_TMP_DIR": str(sim.host.dir)},
                        node="host0009")
    standby.wait_for_output("Entering STANDBY state")
    net.silence("host0011")
    sim.console(*net.commands)
    fabric(
        sim, "--retries 2",
        r"priority 9\n +standby on host0009\[1\], LID \d+, priority 2$", "^Retries +2 of",
        r"^silent +leaf03\[3\] is up, but the node beyond it does not answer\n\n1 problem\.$")


def a_duplicate_guid(box):
    net = topology.small()
    sim = ibsim.Simulator(box, net.text())
    sim.console(f'Guid "leaf03" {net.nodes["leaf02"].guid:#x}')
    fabric(
        sim, "", "^Subnet +17 nodes", "^Links +24 at",
        r"^duplicate +leaf02 \(on spine01\[3\]\) and leaf03 \(on spine01\[5\]\) both have the GUID "
        f"{net.nodes['leaf02'].guid:#018x}$")


def on_a_partitioned_or_busy_host(box):
    sim = ibsim.Simulator(box, topology.small().text())
    sim.start_manager(node="host0005")
    preload = f"LD_PRELOAD={box.tests}/libstrict_adapter.so:{ibsim.preload()}"

    def reads_everything(table, *options, **env):
        write(sim.host.dir / "pkeys", **dict(zip("012", table.split())))
        command = ["env", preload, sim.host.bin / "verbena", "fabric", *PATIENT, *options]
        sim.host.run(command, {**ibsim.environment(sim.host), **env}).expect(
            "^Counters +read on 52 ports$", r"^No problems\.$")

    reads_everything("0x8001 0x7fff 0xffff", ADAPTER_PKEY_INDEX="2")
    reads_everything("0x8001 0x7fff 0x0000", ADAPTER_PKEY_INDEX="1")
    reads_everything("0xffff 0x7fff 0x0000", "--window", 1, "--retries", 0, ADAPTER_STALLS="1")


# Each description, and how it reads where control characters and bad UTF-8 are escaped.
HOSTILE = {
    b'"]; evil [label="x': '"]; evil [label="x',
    b"back\\slash \\N \\l \\": "back\\slash \\N \\l \\",
    b"<b>&lt;&#65;</b> {a|b}": "<b>&lt;&#65;</b> {a|b}",
    b"\x1b[2J\r\nNo problems.\x07": "\\x1b[2J\\x0d\\x0aNo problems.\\x07",
    b"%s%n%999999d": "%s%n%999999d",
    b"\xff\xc0\xaf \xc2\x9b": "\\xff\\xc0\\xaf \\xc2\\x9b",
    "n\u0153ud \u8282\u70b9".encode(): "n\u0153ud \u8282\u70b9",
    "\u202edesrever".encode(): "\\xe2\\x80\\xaedesrever",
    b"\x01" * 64: "\\x01" * 64,
    b"x" * 63 + b"\xe2": "x" * 63 + "\\xe2",
}


def hostile(box, form):
    """Fails unless the output is UTF-8."""
    box.run(["sh", "-c", '"$@" >output', "sh", box.tests / "subnet_sim", form,
             *map(os.fsdecode, HOSTILE)], {"LC_ALL": "C.UTF-8"}).expect()
    return (box.dir / "output").read_bytes().decode()


def hostile_descriptions_in_text(box):
    text = hostile(box, "text")
    check(text.replace("\n", "").isprintable() and "\nNo problems" not in text, repr(text))
    for shown in HOSTILE.values():
        for line in (f"1/1  {shown}\n", f"  {shown}[1]  ", f"\nerrors     {shown}[1] (to "):
            check(line in text, f"no {line!r} in\n{text}")


def hostile_descriptions_in_json(box):
    report = json.loads(hostile(box, "json"))
    same(sorted(node["description"] for node in report["nodes"] if node["type"] == "adapter"),
         sorted(raw.decode(errors="replace") for raw in HOSTILE), "descriptions")


def hostile_descriptions_in_graphviz(box):
    shapes = render(box, hostile(box, "dot"))
    same(sorted(text.removesuffix(" (master SM)") for name, (text, _, _) in shapes.items()
                if not name.startswith("tag")),
         sorted([*HOSTILE.values(), f"n{len(HOSTILE)}"]), "labels")


def graphviz_takes_any_shape(box):
    for seed in (5, 8):
        text = box.run([box.tests / "subnet_sim", "tangle", seed]).expect().output
        count = int(re.search(r"(\d+) nodes", text)[1])
        check(len(render(box, text)) == count, f"not {count} nodes in\n{text}")


def dozens_of_tags_cover_nothing(box):
    """By the sizes that Graphviz gives them."""
    (box.dir / "subnet.dot").write_text(box.run([box.tests / "subnet_sim", "crowd", 1]).output)
    drawn = box.run(["dot", "-Tplain", "subnet.dot"]).expect().output
    boxes = {name: [float(word) for word in words]
             for name, *words in re.findall(r"^node (\w+) (\S+) (\S+) (\S+) (\S+)", drawn, re.M)}
    check(sum(name.startswith("tag") for name in boxes) > 60, f"too few tags in {list(boxes)}")
    covered = [(one, other) for (one, a), (other, b) in itertools.combinations(boxes.items(), 2)
               if all(abs(a[axis] - b[axis]) < (a[axis + 2] + b[axis + 2]) / 2 for axis in (0, 1))]
    check(not covered, f"{len(covered)} pairs overlap: {covered}")


def says_why_it_cannot_look(box):
    host, _ = hosts.Network(box, 2)
    # The machine's own adapters are out of sight, and out of reach.
    made_up = 'mount --bind sys/class /sys/class && mount --bind dev /dev && exec "$@"'

    def refuses(message, *options, **env):
        command = [host.bin / "verbena", "fabric", *options]
        user = host.prefix()[len(host.enter):]
        result = host.start_admin(["unshare", "--mount", "sh", "-c", made_up, "sh", *user,
                                   *command], env).wait()
        result.expect(rf"\Averbena: {message}.*\n\Z", status=3)

    Machine(host.dir)
    refuses("this host has no InfiniBand device")
    refuses("soft0 joins the processes of one host", VERBENA_DEVICES="local")
    refuses("soft0 joins the processes of one host", "-d", "soft0")
    refuses("softroce0 port 1 is on Ethernet", VERBENA_DEVICES="roce:eth0")

    machine = Machine(host.dir, "Ae/P I/A")
    for node in machine.dev.iterdir():
        node.chmod(0)
    refuses("there is no device 'mlx5_9'", "-d", "mlx5_9")
    refuses("b has no port 3", "-d", "b", "-p", 3)
    refuses("no device has a port 3", "-p", 3)
    refuses(r"a port 1 is on Ethernet \(RoCE", "-d", "a")
    refuses("b port 1 is down", "-d", " B\r", "-p", 1)
    refuses("cannot open b port 2 .*: Permission denied; run as root", "-d", "b")
    refuses("cannot open c port 1 .*: Permission denied; run as root", VERBENA_DEVICES="local")
    (machine.dev / "umad3").chmod(0o666)
    refuses("c port 1 does not let this host send subnet management MADs")
    write(machine.mad, abi_version="")
    refuses("cannot open c port 1 .*; is the module ib_umad loaded")

    machine = Machine(host.dir)
    for number in range(40):
        machine.add(f"function{number}", "An")
    machine.add("physical", "I")
    refuses("physical port 1 does not let this host send")
    refuses("function9 port 1 does not let this host send", "-d", "function9")


def bad_command_lines(box):
    for options, message in ((["--json", "--dot"], "not both"), (["leaf01"], "unexpected argument"),
                             (["--window", 257], "--window takes"), (["--retries", 16], "15"),
                             (["--timeout", 0], "--timeout takes"), (["--m-key", "x"], "--m-key")):
        box.run([box.bin / "verbena", "fabric", "-d", "soft0", *options]).expect(
            message, "^Try 'verbena fabric --help'", status=2)


def register(suite):
    ibsim.prepare()
    for test in (a_large_fat_tree_with_planted_faults, before_there_is_a_manager,
                 a_standby_and_then_a_silent_node, a_duplicate_guid, on_a_partitioned_or_busy_host,
                 hostile_descriptions_in_text, hostile_descriptions_in_json,
                 hostile_descriptions_in_graphviz, graphviz_takes_any_shape,
                 dozens_of_tags_cover_nothing, says_why_it_cannot_look, bad_command_lines):
        suite.add(test.__name__, test)
    for group in ("shapes", "faults"):
        suite.cmocka("subnet_sim", group, name=f"model {group}")
