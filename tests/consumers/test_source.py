"""Source compatibility: the headers alone, and the behavioural suite on our headers and stock's.

Each behavioural test runs in one of its cases, with fewer repetitions. A filter that starts with
"whole" runs every case in full instead, as in "whole source".

Headers older than rdma-core 65's lack some verbs. A file of extensions is left out for them, and
counted as a skip, only if the compiler complains of a name that ours have and they do not.
"""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import behaviour_cases
import harness
from behaviour_cases import PROGRAMS
from harness import SOURCE, check

sys.path.append(str(SOURCE / "tests/abi"))
import headers

DIVISOR = 20
SUPPORT = [*sorted(SOURCE.glob("tests/lib/peer/*.c")),
           *sorted(behaviour_cases.FOLDER.glob("support/*.c"))]
EXTENSIONS = PROGRAMS["extensions_test"]
VERBS_NAME = re.compile(r"\b(?:ibv|IBV)_\w+")


def cc(*arguments):
    """As the caller, since the checkout may be closed to the user that tests run as."""
    return subprocess.run(["cc", *arguments], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, env={**os.environ, "LC_ALL": "C"}, timeout=120)


def names_in(include):
    return {name for header in (include / "infiniband").rglob("*.h")
            for name in VERBS_NAME.findall(header.read_text(errors="replace"))}


class StockBuild:
    """Compiles on the headers of the rdma-core under `prefix`, and links to its library."""

    def __init__(self, directory, prefix):
        self.directory, self.prefix = directory, prefix
        # Our one header that has no counterpart. The tests look its functions up when they run.
        (directory / "infiniband").mkdir()
        shutil.copy(SOURCE / "include/infiniband/verbena.h", directory / "infiniband")
        self.flags = ["-std=gnu11", "-O1", "-Wall", "-Werror", "-D_GNU_SOURCE", f"-I{SOURCE}",
                      f"-I{directory}", f"-I{prefix}/include"]
        read = cc(*self.flags, "-M", SUPPORT[-1]).stdout
        check(f"{prefix}/include/infiniband/verbs.h" in read and f"{SOURCE}/include" not in read,
              f"these are not the headers of {prefix}:\n{read}")

    def object_of(self, source):
        return self.directory / f"{source.parent.name}-{source.stem}.o"

    def compile(self, sources):
        """Returns the complaints about each file that did not compile."""
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = pool.map(lambda file: cc(*self.flags, "-c", file, "-o", self.object_of(file)),
                               sources)
            return {file: result.stdout for file, result in zip(sources, results)
                    if result.returncode}

    def link(self, name, sources):
        library = self.prefix / "lib"
        result = cc(*map(self.object_of, SUPPORT + sources), "-o", self.directory / name,
                    f"-L{library}", f"-Wl,-rpath-link,{library}", "-libverbs", "-lcmocka",
                    "-lpthread", "-ldl")
        check(result.returncode == 0, result.stdout)
        return self.directory / name


def all_pass(box, suite, label, programs):
    """`programs` maps each to its sources. They mostly wait, so they run together."""
    whole = label.startswith("whole")
    choose = behaviour_cases.cases_of if whole else behaviour_cases.one_case_of_each_test
    runs = []
    for program, sources in programs.items():
        # The list comes from the build on our headers, so that the other can lose no case.
        listed = suite.build / "tests" / program.name
        cases = [case for source in sources for case in choose(listed, source)]
        command = box.launched(program, "-d", "soft0", "-x", 1 if whole else DIVISOR, *cases)
        runs.append((cases, box.start(command)))
    missed = []
    for cases, process in runs:
        result = process.wait(420)
        suite.record_cmocka(label, result)
        verdicts = {case: verdict for case, verdict, _ in harness.cmocka_cases(result.output)}
        missed += [case for case in cases if verdicts.get(case, "SKIPPED") == "SKIPPED"]
    check(not missed, f"these did not run: {' '.join(missed)}")


def on_our_headers(box, suite, label):
    all_pass(box, suite, label, {box.tests / name: sources for name, sources in PROGRAMS.items()})


def on_stock_headers(box, suite, label, prefix, may_be_older):
    build = StockBuild(box.dir, prefix)
    lacking = names_in(SOURCE / "include") - names_in(prefix / "include")
    failed = build.compile(SUPPORT + behaviour_cases.SOURCES + EXTENSIONS)
    for file, complaints in failed.items():
        errors = "".join(re.findall(r"(?:error|warning): .*\n", complaints))
        newer = sorted(lacking.intersection(VERBS_NAME.findall(errors)))
        check(may_be_older and file in EXTENSIONS and newer, complaints)
        suite.record_skip(f"{label}: {file.stem}",
                          f"the headers in {prefix}/include lack {', '.join(newer[:3])}")
    programs = {}
    for name, sources in PROGRAMS.items():
        built = [file for file in sources if file not in failed]
        programs[build.link(name, built)] = built
    all_pass(box, suite, label, programs)


def headers_compile_alone(box, suite, standard):
    with harness.Sandbox(suite.build) as own:
        headers.each_compiles_alone(own, standard)


def label_for(suite, which):
    return f"{'whole ' if suite.filter.startswith('whole') else ''}source: behaviour on {which}"


def register_stock(suite, prefix, may_be_older=False):
    """For the rdma-core whose include and lib folders are in `prefix`."""
    label = label_for(suite, "stock's headers")
    suite.add(label, on_stock_headers, suite, label, Path(prefix), may_be_older)


def register(suite):
    for standard in ("c99", "c11", "c++11"):
        suite.add(f"source: each header compiles alone as {standard}", headers_compile_alone,
                  suite, standard)
    label = label_for(suite, "our headers")
    suite.add(label, on_our_headers, suite, label)
    register_stock(suite, "/usr", may_be_older=True)
