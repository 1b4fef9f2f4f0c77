"""Each check raises Failure with what is wrong."""

import re

import interface
from harness import SOURCE, check
from pages import plain

HEADINGS = {
    "1": ("SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXIT STATUS", "ERRORS", "SEE ALSO"),
    "3": ("SYNOPSIS", "DESCRIPTION", "RETURN VALUE", "ERRORS", "SEE ALSO"),
}
# A reference to any other name is taken to be another project's page.
OURS = re.compile(r"_*(ibv_|rdma_|umad|mlx5dv|efadv|verbena|mult_to|mbps_to)"
                  r"|rping|ucmatose|udaddy|mckey|rsocket|re?poll|rselect|riomap|rclose"
                  r"|rconnect|rsend|rrecv|rsetsockopt|rstream|rcopy")
# Its calls all fail, so it lists them without prototypes.
REFUSALS = "mlx5dv_unsupported"
STANDARD_HEADERS = ("arpa/inet", "endian", "errno", "fcntl", "inttypes", "netdb", "poll", "stdbool",
                    "stdio", "stdlib", "string", "unistd", "infiniband/verbena")
INCLUDE = re.compile(r"^\s*#include <.*>$", re.M)


def structure(box, page):
    check(page.source.lower().startswith(f"{page.name}({page.section})".lower()),
          f"the first line is not {page}")
    check(page.path.parent.name == f"man{page.section}", "it is in another section's directory")
    check(page.name in page.names, f"NAME lacks {page.name}")
    for heading in HEADINGS.get(page.section, ("DESCRIPTION", "SEE ALSO")):
        check(page.text(heading).strip(), f"it has no {heading}")


def typesetting(box, page):
    (box.dir / "page").write_text(page.roff)
    result = box.run(["groff", "-k", "-t", "-man", "-Tutf8", "-rHY=0", "-ww", "-z", "page"])
    check(not result.expect().output, f"groff warns:\n{result.output}")


def references(box, page, known):
    named = re.findall(r"([\w.@-]+)\(([1-8])\)", plain(page.roff))
    lost = sorted({f"{name}({section})" for name, section in named
                   if OURS.match(name) and (name, section) not in known})
    check(not lost, f"it refers to no page: {' '.join(lost)}")


def compiles(box, what, code):
    (box.dir / f"{what}.c").write_text(code + "\n")
    result = box.run(["cc", "-fsyntax-only", "-D_GNU_SOURCE", "-Wall", "-Werror",
                      "-Wno-unused-function", "-Wno-deprecated-declarations",
                      f"-I{SOURCE}/include", f"-I{SOURCE}", f"{what}.c"])
    check(result.status == 0, f"{what} does not compile:\n{result.output}")


def as_caller(prototype, name):
    """A macro cannot be declared again, so its prototype becomes a function that uses it."""
    head, parameters = prototype.split("(", 1)
    arguments = ", ".join(re.findall(r"(\w+)(?:\[\w*\])?\s*[,)]", parameters))
    return f"{head.replace(name, f'use_{name}')}({parameters} {{ return {name}({arguments}); }}"


def synopsis(box, page):
    """Declaring a call again compiles only if the types are the header's."""
    unknown = [name for name in page.names if not interface.exists(name) and name != page.name]
    check(not unknown, f"NAME has no such call: {' '.join(unknown)}")
    if page.name == REFUSALS:
        return
    text = re.sub(r"/\*.*?\*/", "", "\n".join(page.blocks("SYNOPSIS")) or page.text("SYNOPSIS"),
                  flags=re.S)
    calls = [name for name in page.names if interface.exists(name)]
    lines = INCLUDE.findall(text)
    declared = [name for name in calls
                if interface.in_a_header(name) and name not in interface.macros()]
    lines += ["void shown_headers_declare(void) {", *(f"(void){name};" for name in declared), "}"]
    if not all(map(interface.in_a_header, calls)):
        lines.append('#include "libibverbs/undeclared.h"')
    shown = set()
    for prototype in INCLUDE.sub("", text).split(";")[:-1]:
        name = "".join(re.findall(r"(\w+)\(", prototype)[:1])
        shown.add(name)
        lines.append(as_caller(prototype, name) if name in interface.macros() else f"{prototype};")
    check(shown >= set(calls), f"SYNOPSIS lacks {' '.join(sorted(set(calls) - shown))}")
    compiles(box, "SYNOPSIS", "\n".join(lines))


def example(box, page):
    """The blocks of C form one file, after the common headers and those of SYNOPSIS."""
    for block in re.findall(r"^\s*```\n(.*?)^\s*```$", page.source, re.M | re.S):
        check("\\n" not in block.replace("\\\\", ""), r"scdoc prints \n as n; write \\n")
    blocks = [block for block in page.blocks("EXAMPLE") + page.blocks("EXAMPLES")
              if ";" in block and not block.lstrip().startswith("$")]
    if blocks:
        headers = [f"#include <{name}.h>" for name in STANDARD_HEADERS]
        headers += INCLUDE.findall(page.text("SYNOPSIS"))
        compiles(box, "EXAMPLE", "\n".join(headers + blocks))


def covered(box, names, section, known):
    check(names, "found nothing to look for")
    missing = sorted(name for name in names if (name, section) not in known)
    check(not missing, f"{len(missing)} without a page: {' '.join(missing)}")


def unique(box, pages):
    owners = {}
    for page in pages:
        for name in page.names:
            owners.setdefault(f"{name}({page.section})", []).append(page.name)
    shared = {name: each for name, each in owners.items() if len(each) > 1}
    check(not shared, f"on more than one page: {shared}")


def options_in(lines):
    return {option for line in lines for option in re.findall(r"(?<![\w-])--?\w[\w-]*", line)}


def options(box, page):
    """A page that several tools share has the options of them all."""
    helped = set()
    for name in page.names:
        program, *words = name.split("-", 1) if not (box.bin / name).exists() else [name]
        text = box.run([box.bin / program, *words, "--help"]).expect().output
        helped |= options_in(re.findall(r"^ +(-\S.*?)(?:  |$)", text, re.M))
        helped |= options_in(re.findall(r"--help \| --version", text))
    part = re.search(r"^# OPTIONS\n(.*?)^# ", page.source, re.M | re.S)
    written = options_in(re.findall(r"^\*-.*", part[1] if part else "", re.M))
    check(helped <= written, f"OPTIONS lacks {' '.join(sorted(helped - written))}")
    check(written <= helped, f"--help lacks {' '.join(sorted(written - helped))}")


def installed(box, directory, suffix, pages):
    """Every name leads to its own page, which says that it is in the section of its file."""
    for page in pages:
        section = page.section + suffix
        own = directory / f"man{page.section}" / f"{page.name}.{section}"
        for name in page.names:
            path = own.with_name(f"{name}.{section}")
            check(path.exists() and path.samefile(own), f"{path} does not lead to {own.name}")
        check(re.search(rf'^\.TH "[^"]*" "{section}" ', own.read_text(), re.M),
              f"the title of {own} is not in section {section}")
