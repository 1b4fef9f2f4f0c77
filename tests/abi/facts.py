"""The tables of rdma-core 65's interface."""

import csv
from pathlib import Path
from types import SimpleNamespace

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"


def table(name):
    lines = [line for line in (HERE / name).read_text().splitlines() if not line.startswith("#")]
    return [SimpleNamespace(**row) for row in csv.DictReader(lines, delimiter="\t")]


SYMBOLS = table("symbols.tsv")
DECLARED = table("headers.tsv") + table("mlx5dv.tsv") + table("umad.tsv")

LIBRARIES = sorted({row.library for row in SYMBOLS})
HEADERS = sorted({row.header for row in DECLARED})


def functions(how):
    """Names of the functions that are "inline" or "exported"."""
    return [row.name for row in DECLARED if row.kind == "function" and row.value == how]


def including(*headers):
    return "".join(f"#include <{header}>\n" for header in headers)
