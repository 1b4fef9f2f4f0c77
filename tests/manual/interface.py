"""The calls that the libraries export and the public headers define."""

import functools
import re

from harness import SOURCE

# Exports for our own providers, and the headers' plumbing.
PRIVATE_EXPORT = re.compile(r"vb_")
PRIVATE_INLINE = re.compile(r"_|verbena_|verbs_get_ctx|vext_field_avail|[A-Z]")


@functools.cache
def header_text():
    text = "".join(path.read_text() for path in sorted(SOURCE.glob("include/**/*.h")))
    return re.sub(r"/\*.*?\*/|__attribute__\(\(.*?\)\)", "", text, flags=re.S)


@functools.cache
def macros():
    return set(re.findall(r"^#\s*define (\w+)\(", header_text(), re.M))


@functools.cache
def exports():
    maps = [*SOURCE.glob("lib*/lib*.map"), *SOURCE.glob("providers/*/lib*.map")]
    names = (re.findall(r"^\s+(\w+);", path.read_text(), re.M) for path in maps)
    return {name for each in names for name in each if not PRIVATE_EXPORT.match(name)}


@functools.cache
def inlines():
    return set(re.findall(r"static (?:inline|\w+_INLINE)[^({;]*?(\w+)\(", header_text())) | macros()


def public_calls():
    """An export such as _ibv_query_gid_ex is documented as the inline call in front of it."""
    return ({name.lstrip("_") for name in exports()} |
            {name for name in inlines() if not PRIVATE_INLINE.match(name)})


def exists(name):
    return name in exports() or name in inlines()


def in_a_header(name):
    return re.search(rf"\b{name}\(", header_text()) is not None
