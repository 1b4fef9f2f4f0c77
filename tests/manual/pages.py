"""Reads a page as its reader sees it: through scdoc."""

import functools
import re
import subprocess
from pathlib import Path

from harness import check


def plain(roff):
    """The text of roff lines, without requests or fonts."""
    lines = (line for line in roff.splitlines() if not line.startswith("."))
    escapes = {"\\": "\\", "e": "\\", "-": "-", "*(Aq": "'"}
    return re.sub(r"\\(f[BIR]|\*\(Aq|.)", lambda found: escapes.get(found[1], ""), "\n".join(lines))


class Page:
    def __init__(self, path: Path):
        self.path = path
        self.name, self.section, _ = path.name.rsplit(".", 2)
        self.source = path.read_text()

    def __str__(self):
        return f"{self.name}({self.section})"

    @functools.cached_property
    def rendering(self):
        return subprocess.run(["scdoc"], input=self.source, capture_output=True, text=True)

    @property
    def roff(self):
        check(self.rendering.returncode == 0, f"{self}: scdoc: {self.rendering.stderr}")
        return self.rendering.stdout

    @functools.cached_property
    def parts(self):
        """The roff under each heading."""
        pieces = re.split(r"^\.SH (.*)\n", self.roff, flags=re.M)
        return dict(zip(pieces[1::2], pieces[2::2]))

    def text(self, heading):
        return plain(self.parts.get(heading, ""))

    def blocks(self, heading):
        """The literal blocks under a heading."""
        found = re.findall(r"^\.nf\n(.*?)^\.fi$", self.parts.get(heading, ""), re.M | re.S)
        return [plain(block) for block in found]

    @functools.cached_property
    def names(self):
        """Read from the source, so that one page's bad markup does not fail the others."""
        line = re.search(r"^# NAME\n(.*?)\s-\s", self.source, re.M | re.S)
        return re.findall(r"[^\s,]+", line[1].replace("\\", "")) if line else []


def read_all(directory):
    return [Page(path) for path in sorted(directory.glob("man[1-8]/*.scd"))]
