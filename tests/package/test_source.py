"""The source tarball, and the scripts that the packages run on a live system."""

import re
import tarfile

import support
from harness import SOURCE, check

RESTART = "try-restart verbena-description.service"


def is_whole_wherever_it_is_written(box):
    box.run(["git", "clone", "--quiet", support.snapshot(), "clone"]).expect()
    wanted = set(box.run(["git", "-C", "clone", "ls-files"]).expect().output.splitlines())
    wanted |= {"debian/changelog", "redhat/verbena.spec"}
    for output in ("beside", "clone/made/packages"):
        box.run([box.dir / "clone/scripts/package", output, "source"]).expect()
        path, = (box.dir / output).glob("*.tar.gz")
        with tarfile.open(path) as tarball:
            found = {each.name.partition("/")[2] for each in tarball if not each.isdir()}
        check(found == wanted, f"in {output}, these differ: {sorted(found ^ wanted)[:10]}")


def an_unknown_kind_deletes_nothing(box):
    (box.dir / "out/notes/kept").mkdir(parents=True)
    box.run([SOURCE / "scripts/package", "out", "notes"]).expect("not 'notes'", status=2)
    check((box.dir / "out/notes/kept").exists(), "out/notes was deleted")


def calls(box, script, *arguments):
    """What a script asks of a running systemd, for which a shell function stands in."""
    script = re.sub(r"\b(systemctl|deb-systemd-invoke)\b", "asks", script)
    script = 'asks() { echo "$*"; }\n' + script.replace("/run/systemd/system", ".")
    return box.run(["sh", "-c", script, "script", *arguments]).expect().output.splitlines()


def only_an_upgrade_restarts_the_describer(box):
    postinst = (SOURCE / "debian/verbena-boot.postinst").read_text()
    postun = (SOURCE / "redhat/verbena.spec.in").read_text().split("%postun boot")[1].split("%")[0]
    for script, upgrade, other in ((postinst, ["configure", "0.0.1"], ["configure", ""]),
                                   (postun, ["1"], ["0"])):
        for arguments, expected in ((upgrade, ["daemon-reload", RESTART]),
                                    (other, ["daemon-reload"])):
            found = calls(box, script, *arguments)
            check(found == expected, f"{arguments} gives {found}")


def register(suite):
    for test in (is_whole_wherever_it_is_written, an_unknown_kind_deletes_nothing,
                 only_an_upgrade_restarts_the_describer):
        suite.add(f"source: {test.__name__.replace('_', ' ')}", test)
