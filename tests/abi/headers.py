"""What the public headers declare, and that they compile wherever rdma-core's do."""

import platform
import re
from pathlib import Path
from types import SimpleNamespace

from facts import DECLARED, HEADERS, HERE, INCLUDE, SYMBOLS, functions, including
from harness import Skip, check

ALL = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.h"))
KERNEL = "rdma/ib_user_ioctl_verbs.h"
STANDARDS = ("c99", "c11", "gnu17", "c++11", "c++17", "c++20")
STRICT = ("-O2", "-pedantic", "-Werror", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-Wcast-qual",
          "-Wconversion", "-Wsign-conversion", "-Wpointer-arith", "-Wredundant-decls")
STRICT_C = ("-Wstrict-prototypes", "-Wdeclaration-after-statement", "-Wc++-compat")

# ISO C wants a translation unit to declare something.
USE = "extern int used;\n"
USE_MACROS = including("infiniband/verbs.h") + """
int use(struct ibv_pd *pd, struct ibv_port_attr *attr, unsigned int access);
int use(struct ibv_pd *pd, struct ibv_port_attr *attr, unsigned int access)
{
    return verbs_get_ctx_op(pd->context, alloc_dm) && ibv_query_port(pd->context, 1, attr) &&
           ibv_reg_mr(pd, attr, 1, access) &&
           ibv_reg_mr_iova(pd, attr, 1, 0, IBV_ACCESS_RELAXED_ORDERING);
}
"""


def compile_texts(box, standard, texts, *flags):
    """Each text is a translation unit of its own. Their objects are 0.o, 1.o and so on."""
    compiler, suffix = ("c++", "cc") if "++" in standard else ("cc", "c")
    files = [f"{number}.{suffix}" for number in range(len(texts))]
    for file, text in zip(files, texts):
        (box.dir / file).write_text(text)
    return box.run([compiler, f"-std={standard}", f"-I{INCLUDE}", "-c", *flags, *files],
                   timeout=120)


def strict(standard):
    return STRICT + (() if "++" in standard else STRICT_C)


def conditions(row, standard):
    if row.kind == "size":
        yield f"sizeof({row.name}) == {row.value}"
    elif row.kind == "offset":
        yield f"offsetof({row.name}) == {row.value}"
    elif row.kind == "value":
        yield f"(long long)({row.name}) == (long long){row.value}ULL"
    if row.type != "-":
        thing = row.name
        if row.kind == "offset":
            thing = "(({} *)0)->{}".format(*row.name.split(", "))
        same = "std::is_same<{}, {}>::value" if "++" in standard else \
            "__builtin_types_compatible_p({}, {})"
        yield same.format(f"__typeof__({thing})", row.type)


def false_facts(box, header, rows, standard):
    facts = [fact for row in rows for fact in conditions(row, standard)]
    keyword, needs = ("static_assert", "type_traits") if "++" in standard else \
        ("_Static_assert", "stdint.h")
    text = including(header, "stddef.h", needs) + '#line 1 "fact"\n'
    text += "".join(f'{keyword}({fact}, "");\n' for fact in facts)
    result = compile_texts(box, standard, [text], "-fsyntax-only", "-Wno-deprecated-declarations")
    lines = sorted({int(line) for line in re.findall(r"^fact:(\d+):", result.output, re.M)})
    if not lines:
        result.expect()
    return [facts[line - 1] for line in lines]


def declares_the_same(box, header, kinds, standard):
    if "size" in kinds and platform.machine() != "x86_64":
        raise Skip("the tables have only the layouts of x86-64")
    rows = [row for row in DECLARED if row.header == header and row.kind in kinds]
    wrong = false_facts(box, header, rows, standard)
    check(not wrong, "false:\n" + "\n".join(wrong))


def notices_a_false_fact(box, standard):
    rows = [SimpleNamespace(kind=kind, name=name, value=value, type=type_)
            for kind, name, value, type_ in (
                ("size", "struct ibv_sge", 17, "-"),
                ("offset", "struct ibv_sge, lkey", 8, "-"),
                ("offset", "struct ibv_sge, lkey", 12, "int"),
                ("value", "IBV_QPT_RC", 3, "-"),
                ("value", "IBV_NO_SUCH_NAME", 0, "-"),
                ("function", "ibv_fork_init", "exported", "long (void)"))]
    found = false_facts(box, "infiniband/verbs.h", rows, standard)
    check(len(found) == len(rows), f"of {len(rows)} false facts, found only {found}")


def each_compiles_alone(box, standard):
    """Twice over, for the include guard."""
    texts = [including(header, header) + USE for header in ALL]
    compile_texts(box, standard, texts, "-fsyntax-only", *strict(standard)).expect()


def all_compile_together(box, standard):
    texts = [including(*ALL) + USE_MACROS, including(*reversed(ALL)) + USE_MACROS]
    if "++" in standard:
        texts.append('extern "C" {\n' + including(*ALL) + "}\n" + USE_MACROS)
    compile_texts(box, standard, texts, *strict(standard)).expect()


def outside_rdma_headers(box, *headers):
    """The system's files in infiniband/ and rdma/ that including `headers` reads."""
    listing = compile_texts(box, "c11", [including(*headers)], "-fsyntax-only", "-H").expect()
    paths = {Path(name) for name in re.findall(r"^\.+ (\S+)$", listing.output, re.M)}
    return {path for path in paths
            if INCLUDE not in path.parents and {"infiniband", "rdma"} & set(path.parts)}


def need_only_the_oldest_kernel_headers(box):
    """Nothing from an installed rdma-core, and nothing that an old kernel's headers lack."""
    names = {path.name for path in outside_rdma_headers(box, *ALL)}
    check(names == {"ib_user_verbs.h", "ib_user_sa.h"}, f"they read {sorted(names)}")


def mix_with_kernel_headers(box):
    kernel = including(KERNEL, "rdma/ib_user_verbs.h", "rdma/ib_user_ioctl_cmds.h")
    texts = [kernel + USE_MACROS, USE_MACROS + kernel]
    compile_texts(box, "gnu11", texts, "-Wall", "-Werror").expect()


def follow_a_kernel_header_without_optional_access(box):
    """As before Linux 5.6. If a program includes it first, its definitions stand for ours."""
    system = next(path for path in outside_rdma_headers(box, KERNEL) if path.match(KERNEL))
    old, removed = re.subn(r"(?m)^.*ACCESS_OPTIONAL.*\n", "", system.read_text())
    check(removed, f"{system} has no optional access flags to remove")
    (box.dir / "rdma").mkdir()
    (box.dir / KERNEL).write_text(old)
    text = including(KERNEL) + USE_MACROS
    text += '_Static_assert(IBV_ACCESS_RELAXED_ORDERING == 1 << 20, "");\n'
    compile_texts(box, "gnu11", [text], "-Wall", "-Werror", f"-isystem{box.dir}").expect()


def bring_what_programs_rely_on(box):
    texts = [including(header) + f"int use(void) {{ {body}; return 0; }}\n" for header, body in (
        ("infiniband/verbs.h", 'errno = (int)strlen("") + ETH_ALEN + INT32_MAX % 2'),
        ("infiniband/verbs.h", "(void)pthread_self(); (void)sizeof(struct ib_uverbs_wc)"),
        ("infiniband/ib.h", "(void)htobe32(1)"),
        ("rdma/rdma_cma.h", "socket(AF_INET, SOCK_STREAM, htons(IBV_PATH_FLAG_GMP))"),
        ("rdma/rdma_verbs.h", "assert(RDMA_PS_TCP)"))]
    compile_texts(box, "gnu11", texts, "-fsyntax-only", "-Wall", "-Werror").expect()


def inline_functions_call_only_stock_exports(box):
    """So that a program built on these headers runs on rdma-core's libraries too."""
    pointers = ", ".join(f"(void *){name}" for name in functions("inline"))
    text = including(*HEADERS) + USE_MACROS + f"void *all[] = {{ {pointers} }};\n"
    compile_texts(box, "gnu11", [text]).expect()
    symbols = box.run(["readelf", "--syms", "--wide", "0.o"]).expect().output
    called = set(re.findall(r" UND (\w*(?:ibv|rdma|verb|vb_|mlx5)\w*)$", symbols, re.M))
    check("ibv_reg_mr_iova2" in called, f"calls were not found in:\n{symbols}")
    foreign = called - {row.symbol for row in SYMBOLS if row.binding == "default"}
    check(not foreign, f"they call {sorted(foreign)}")


def every_inline_function_has_a_test(box):
    tested = set(re.findall(r"\w+", "".join(path.read_text() for path in HERE.glob("inline_*.c"))))
    untested = [name for name in functions("inline") if name not in tested]
    check(not untested, "no test calls " + ", ".join(untested))


def register(suite):
    for standard in ("gnu11", "gnu++11"):
        for header in HEADERS:
            present = {row.kind for row in DECLARED if row.header == header}
            for label, kinds in (("layouts", {"size", "offset"}), ("names", {"value", "function"})):
                if kinds & present:
                    suite.add(f"{header} {label} as {standard}", declares_the_same, header, kinds,
                              standard)
        suite.add(f"headers: a false fact is noticed in {standard}", notices_a_false_fact, standard)
    for standard in ("c99", "c++11"):
        suite.add(f"headers: each compiles alone as {standard}", each_compiles_alone, standard)
    for standard in STANDARDS:
        suite.add(f"headers: all compile together as {standard}", all_compile_together, standard)
    for test in (need_only_the_oldest_kernel_headers, mix_with_kernel_headers,
                 follow_a_kernel_header_without_optional_access, bring_what_programs_rely_on,
                 inline_functions_call_only_stock_exports, every_inline_function_has_a_test):
        suite.add(f"headers: {test.__name__}", test)
    for source in sorted(HERE.glob("inline_*.c")):
        suite.cmocka(f"abi_{source.stem}")
