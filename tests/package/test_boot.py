"""The boot files: what is installed, how boot.conf is read, and the steps of boot/inside.py."""

import json
import os
import re
import subprocess

import support
from boot import inside
from harness import SOURCE, check

DEFAULTS = ('names = auto # onboard, pci\nlayers = auto # ipoib, iser, nfs, nfs-server\n'
            'description = auto # "%h %d"\n')
PLAIN = "names = pci, guid\nlayers = srp-target, nfs, nvme\ndescription = %h rack#4\n"
PLAIN_READ = PLAIN.replace("%h rack#4", '"%h rack#4"')
SPELLINGS = {
    "plain": PLAIN,
    "as printed": PLAIN_READ,
    "CRLF and a BOM": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "added to the installed file": (SOURCE / "boot/boot.conf").read_text().replace(
        "layers = auto", "") + PLAIN,
    "CR alone": PLAIN.replace("\n", "\r"),
    "no-break spaces": PLAIN.replace(" ", "\xa0"),
    "no last newline": PLAIN.rstrip(),
    "case and spaces": " NAMES=PCI  GUID\n\tLayers :NFS,NVMe ,SRP_Target\nDescription=\t%h rack#4 ",
    "comments": "# a\n; b\n\nnames = pci, guid # c\nlayers = srpt,nfs,nvme#d\n"
                "description = '%h rack#4' # e\n",
    "commas and quotes": 'names = "pci, guid",\nlayers = "srpt",, "nfs", "nvme",\n'
                         'description = "%h rack#4"\n',
    "long names": "names = NAME_PCI, NAME_GUID\nlayers = NFS over RDMA, SRP target\n"
                  "layers = NVMe-oF\nnode description = %h rack#4\n",
}
# The line that goes before PLAIN's, and the complaint about it.
MISTAKES = {
    "layers = nfs, nsf": "unknown layer 'nsf'; choose from ipoib, srp, .*, auto or none$",
    "colour = red": "unknown setting 'colour'; choose from names, layers or description$",
    "ib_ipoib": "'ib_ipoib' is not SETTING = VALUE; the settings are names, layers and description",
    "layers = \x1b[2J": r"unknown layer '\?\[2J'",
}
BAD_DESCRIPTIONS = {
    "%h %x": "unknown field '%x'; choose from %h, %d or %%", "100%": "unknown field '%'",
    "x" * 65: "has 65 bytes; at most 64 fit", '"%h': "does not end with its quote",
    "a\x07": "control character",
}


def boot(box, text, *arguments):
    (box.dir / "boot.conf").write_bytes(text if isinstance(text, bytes) else text.encode())
    return box.run([box.bin / "verbena-boot", "--config", "boot.conf", *arguments])


def reads_as(box, text, expected):
    result = boot(box, text, "check").expect()
    check(result.output == expected, f"expected:\n{expected}{result}")


def refuses(box, text, line, complaint, kept):
    result = boot(box, text, "check").expect(f"^verbena-boot: boot.conf:{line}: .*{complaint}",
                                             status=1)
    check(result.output.partition("\n")[2] == kept, f"expected to keep:\n{kept}{result}")


def loads(box, text, protocol, expected):
    found = boot(box, text, "load", "--dry-run", protocol).expect().output.split()
    check(found == ["ib_uverbs", "rdma_ucm", *expected.split()], f"would load {found}")


def command_line(box):
    program = box.bin / "verbena-boot"
    box.run([program, "--help"]).expect("^Usage: verbena-boot")
    box.run([program, "--version"]).expect(r"^verbena-boot \(Verbena\) \d")
    for words, complaint in (([], "name a command"), (["nmae"], "unknown command 'nmae'"),
                             (["name"], "needs the name"), (["check", "x"], "unexpected"),
                             (["check", "-f"], "--follow goes"), (["check", "-w1"], "--wait goes")):
        box.run([program, *words]).expect(complaint, status=2)
    box.run([program, "load", "-n", "token-ring"]).expect("unknown protocol", status=1)
    box.run([program, "-c", "absent", "check"]).expect("cannot open absent", status=1)
    box.run([program, "-c", ".", "check"]).expect("cannot read", status=1)


def stays_in_its_prefix(box):
    root = box.dir / "root"
    support.install(box, "/opt/my 100%", "boot", destdir=root)
    prefix = root / "opt/my 100%"
    files = support.files_in(prefix)
    check(len(files) == len(support.files_in(root)) == 9, f"installed {support.files_in(root)}")
    for name in files - {"sbin/verbena-boot"}:
        for path in re.findall("[\"'](/.*verbena-boot)[\"']", (prefix / name).read_text()):
            check(path == "/opt/my 100%%/sbin/verbena-boot", f"{name} runs {path}")
    check("100%%" in (prefix / "lib/udev/rules.d/60-verbena.rules").read_text(), "no path")

    (prefix / "etc/verbena/boot.conf").write_text(PLAIN)
    support.install(box, "/opt/my 100%", "boot", destdir=root)
    moved = prefix.rename(box.dir / "moved")
    result = box.run([moved / "sbin/verbena-boot", "check"]).expect()
    check(result.output == PLAIN_READ, f"the edited file was replaced or not found\n{result}")


def usr_keeps_its_settings_in_etc(box):
    support.install(box, "/usr", "boot", destdir=box.dir)
    outside = {name for name in support.files_in(box.dir) if not name.startswith("usr/")}
    check(outside == {"etc/verbena/boot.conf"}, f"outside /usr: {outside}")


class Guest:
    """One boot serves every step, whichever asks first."""

    result = None
    verdicts = {}

    def boot(self, box):
        kernel = SOURCE / "tests/kernel"
        subprocess.run([kernel / "image/fetch", "kernel"], check=True, stdout=subprocess.DEVNULL)
        packages = subprocess.check_output([kernel / "image/fetch", "udev"], text=True).strip()
        support.install(box, "/usr/local", "boot", destdir=box.dir / "stage")
        self.result = box.run([kernel / "guest", "--init", SOURCE / "tests/package/boot/init", "--",
                               "/usr/bin/python3", inside.__file__, box.dir / "stage", packages],
                              {"GUEST_TIMEOUT": "900"}, timeout=930)
        for report in re.findall(f"^{inside.REPORT}(.*)", self.result.output, re.MULTILINE):
            name, problem, seconds = json.loads(report)
            self.verdicts[name] = problem
            if os.environ.get("VERBENA_TEST_VERBOSE"):
                print(f"     {name} took {seconds} s")

    def check_step(self, box, name):
        if not self.result:
            self.boot(box)
        check(name in self.verdicts, f"the guest did not get this far\n{self.result}")
        check(not self.verdicts[name], self.verdicts[name])


def register(suite):
    def add(name, *test):
        suite.add(f"boot: {name}", *test)

    add("command line", command_line)
    add("stays in its prefix", stays_in_its_prefix)
    add("/usr keeps its settings in /etc", usr_keeps_its_settings_in_etc)
    add("config: as installed", reads_as, (SOURCE / "boot/boot.conf").read_text(), DEFAULTS)
    add("config: empty", reads_as, "", DEFAULTS)
    for name, text in SPELLINGS.items():
        add(f"config: {name}", reads_as, text, PLAIN_READ)
    for line, complaint in MISTAKES.items():
        add(f"config: refuses {line!r}", refuses, f"#\r\n{line}\n{PLAIN}", 2, complaint, PLAIN_READ)
    for text, complaint in BAD_DESCRIPTIONS.items():
        add(f"config: refuses the description {text[:8]!r}", refuses, f"description = {text}", 1,
            complaint, DEFAULTS)
    add("config: refuses a second setting", refuses, PLAIN + "names = kernel", 4, "set twice",
        PLAIN_READ)
    add("config: refuses UTF-16", refuses, PLAIN.encode("utf-16"), 1, "not UTF-8", DEFAULTS)
    add("config: a misspelt scheme renames nothing", refuses, "names = kernal", 1,
        "'kernal'; choose from onboard, slot, pci, guid, kernel or auto",
        DEFAULTS.replace("auto # onboard, pci", "kernel"))
    add("config: a misspelt scheme does not fall to the next", refuses, "names = slot, pic, guid",
        1, "'pic'", DEFAULTS.replace("auto # onboard, pci", "slot, kernel, guid"))
    for protocol, text, expected in (
            ("infiniband", "", "ib_cm ib_umad ib_ipoib ib_iser xprtrdma svcrdma"),
            ("RoCE", "layers = auto, nvme", "ib_cm ib_iser xprtrdma svcrdma nvme_rdma"),
            ("iwarp", "layers = ipoib rds", "iw_cm rds_rdma"),
            ("opa", "layers = none", "ib_cm ib_umad opa_vnic"),
            ("other", "", "")):
        add(f"modules for {protocol}", loads, text, protocol, expected)
    guest = Guest()
    for name in inside.STEPS:
        add(f"guest: {name}", guest.check_step, name)
