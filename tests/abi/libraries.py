"""What the built libraries export and need, and how programs find them."""

import re

from facts import HEADERS, INCLUDE, LIBRARIES, SYMBOLS, functions, including
from harness import check

OUR_NODE = re.compile(r"@VERBENA_")
# A compiler's own runtime, such as a sanitizer's, does not count as a dependency.
TOOLCHAIN = re.compile(r"lib(c|dl|pthread|rt|gcc_s|asan|tsan|ubsan)\.so|ld-linux|ld64")


def versioned(row):
    return row.symbol + ("@@" if row.binding == "default" else "@") + row.version


def exports(box, library):
    """Each as NAME@VERSION, or NAME@@VERSION for the version that new programs get."""
    listing = box.run(["readelf", "--dyn-syms", "--wide", box.lib / library]).expect().output
    rows = (line.split() for line in listing.splitlines() if re.match(r" *\d+:", line))
    return {row[-1] for row in rows if row[4] != "LOCAL" and not {"UND", "ABS"} & set(row)}


def has_every_export(box, library):
    have = exports(box, library)
    have |= {name.replace("@@", "@") for name in have}
    missing = [versioned(row) for row in SYMBOLS if row.library == library
               and versioned(row) not in have]
    check(not missing, f"{library} lacks " + ", ".join(missing))


def exports_nothing_else(box, library):
    """What Verbena adds stays in its own version nodes, apart from any that rdma-core may add."""
    known = {versioned(row).replace("@@", "@") for row in SYMBOLS if row.library == library}
    extra = [name for name in exports(box, library)
             if name.replace("@@", "@") not in known and not OUR_NODE.search(name)]
    check(not extra, f"{library} also exports " + ", ".join(sorted(extra)))


def loads_like_stock(box, library):
    dynamic = box.run(["readelf", "--dynamic", "--wide", box.lib / library]).expect(
        rf"\(SONAME\).*\[{re.escape(library)}\]", r"\(FLAGS_1\).*NODELETE").output
    # The launcher preloads these, so whatever they need displaces a program's own copy.
    extra = [name for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
             if name != "libibverbs.so.1" and not TOOLCHAIN.match(name)]
    check(not extra, f"{library} needs " + ", ".join(extra))


def pkg_config(box, *arguments):
    # LIBDIR, unlike PATH, hides the system's files.
    env = {"PKG_CONFIG_LIBDIR": str(box.lib / "pkgconfig"), "PKG_CONFIG_PATH": None}
    return box.run(["pkg-config", *arguments], env).expect().output.split()


def build_and_run(box, compiler, file, text, package):
    """With the package's flags alone. Returns the files that the compiler read, and the run."""
    (box.dir / file).write_text(text)
    flags = pkg_config(box, "--cflags", "--libs", *package.split())
    read = box.run([compiler, "-H", file, "-o", "program", *flags]).expect().output
    return read, box.run([box.dir / "program"], {"LD_LIBRARY_PATH": None}).expect()


def pkg_config_builds_a_program(box, library):
    package = library.partition(".")[0]
    rows = [row for row in SYMBOLS if row.library == library and row.binding == "default"]
    newest = max(tuple(map(int, re.findall(r"\d+", row.version)[-2:])) for row in rows
                 if re.search(r"_\d+\.\d+$", row.version))
    version = pkg_config(box, "--modversion", package)
    check(version == [f"{library.split('.')[-1]}.{newest[1]}.65.0"], f"the version is {version}")

    symbol = rows[0].symbol
    read, run = build_and_run(box, "cc", "program.c", f"""
        #include <infiniband/verbs.h>
        #include <stdio.h>
        void wanted(void) __asm__("{symbol}");
        void (*volatile keep)(void) = wanted;
        int main(void)
        {{
            FILE *maps = fopen("/proc/self/maps", "r");
            for (int c; (c = getc(maps)) != EOF;)
                putchar(c);
            return !ibv_wc_status_str(IBV_WC_SUCCESS);
        }}""", f"{package} libibverbs")
    check(str(INCLUDE / "infiniband/verbs.h") in read, f"another verbs.h was used:\n{read}")
    for loaded in (library, "libibverbs.so.1"):
        run.expect(re.escape(str((box.lib / loaded).resolve())))


def cpp_links_to_every_declared_export(box):
    """A declaration outside extern "C" would ask for a mangled name."""
    names = functions("exported")
    exported = {row.symbol for row in SYMBOLS}
    pointers = ",\n".join(f"(function){name}" for name in names if name in exported)
    build_and_run(box, "c++", "program.cc", including(*HEADERS) + f"""
        typedef void (*function)();
        function all[] = {{ {pointers} }};
        int main() {{ return !all[0]; }}""", "librdmacm libmlx5 libibumad")


def register(suite):
    for library in LIBRARIES:
        for test in (has_every_export, exports_nothing_else, loads_like_stock,
                     pkg_config_builds_a_program):
            suite.add(f"{library} {test.__name__}", test, library)
        refusing = [word for row in SYMBOLS if row.library == library and row.fails_with != "-"
                    for word in (row.symbol, row.version, row.fails_with)]
        if refusing:
            suite.cmocka("abi_refusals", suite.build / "lib" / library, *refusing,
                         name=f"{library} refuses")
    suite.test(cpp_links_to_every_declared_export)
