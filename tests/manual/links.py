"""The Markdown pages: each link leads somewhere, and the README leads to each page."""

import re

from harness import check

CODE = re.compile(r"^ *```.*?^ *```", re.M | re.S)


def prose(page):
    return CODE.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yields the file and the anchor of each link within the tree."""
    for link in re.findall(r"\]\(([^):\s]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def sound(box, root):
    found = [root.resolve() / "README.md"]
    faults = []
    for page in found:
        for file, anchor in links(page):
            if not file.exists() or (anchor and anchor not in anchors(file)):
                faults.append(f"{page.name} links to nothing: {file.name}#{anchor}".rstrip("#"))
            elif file.suffix == ".md" and file not in found:
                found.append(file)
    faults += [f"no link leads to {page.name}" for page in sorted(root.glob("docs/*.md"))
               if page.resolve() not in found]
    check(not faults, "\n".join(faults))
