"""Chooses among the cases of the behavioural suite, for devices too slow to run them all."""

from __future__ import annotations

import functools
import re
import subprocess
from pathlib import Path
from typing import Callable

import harness

FOLDER = harness.SOURCE / "tests/behaviour"
SOURCES = sorted(set(FOLDER.glob("*.c")) - {FOLDER / "planted.c"})
PROGRAMS = {"behaviour_test": SOURCES, "extensions_test": sorted(FOLDER.glob("extensions/*.c"))}


@functools.cache
def all_cases(program: Path) -> list[str]:
    return subprocess.check_output([program, "-l"], text=True).split()


def cases_of(program: Path, source: Path) -> list[str]:
    cases = [case for case in all_cases(program) if case.startswith(f"{source.stem}/")]
    harness.check(cases, f"{program.name} has no test from {source}")
    return cases


def one_case_of_each_test(program: Path, source: Path,
                          wanted: Callable[[str], object] = bool) -> list[str]:
    """A test with several cases is a function, whose name starts each of theirs."""
    functions = re.findall(r"^static void (\w+)\(", source.read_text(), re.MULTILINE)
    tests: dict[str, list[str]] = {}
    for case in filter(wanted, cases_of(program, source)):
        owners = [name for name in functions if case.startswith(f"{source.stem}/{name}_")]
        tests.setdefault(max(owners, key=len, default=case), []).append(case)
    # A different one for each, so that every size and operation has its turn.
    return [cases[turn % len(cases)] for turn, cases in enumerate(tests.values())]
