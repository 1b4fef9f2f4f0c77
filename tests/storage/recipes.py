"""The commands of docs/storage.md. Tests run these, so that the page cannot go out of date."""

import re
import textwrap

from harness import SOURCE, check

PAGE = SOURCE / "docs/storage.md"
# An indented block, whose first line is a comment that names it.
BLOCK = re.compile(r"^    # (.*)\n((?:    .*\n)+)", re.MULTILINE)


def block(section, name):
    for text in PAGE.read_text().split("\n## "):
        if text.startswith(f"{section}\n"):
            found = [commands for title, commands in BLOCK.findall(text) if title == name]
            check(len(found) == 1, f"{PAGE.name} has {len(found)} of '# {name}' under {section}")
            return textwrap.dedent(found[0])
    check(False, f"{PAGE.name} has no section {section}")
