"""The static libraries, in programs that have no file of ours to load."""

import re
import shutil

import support
from harness import check
from support import UNAIDED

LIBRARIES = ("ibverbs", "rdmacm", "ibumad", "mlx5", "efa")
# The linker's options before and after pkg-config's.
WAYS = {"whole program": (["-static"], []), "only the libraries": (["-Wl,-Bstatic"],
                                                                   ["-Wl,-Bdynamic"])}

# It reaches the adapter's provider through the core, and then through libmlx5.
ADAPTER_PROGRAM = r"""
#include <infiniband/mlx5dv.h>
#include <stdio.h>

int main(void)
{
    struct ibv_context *context = ibv_open_device(ibv_get_device_list(NULL)[0]);
    struct mlx5dv_cq ring = { 0 };
    struct mlx5dv_obj object = { .cq = { ibv_create_cq(context, 100, NULL, NULL, 0), &ring } };

    if (mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ))
        return 1;
    printf("%s: %u entries\n", context->device->name, ring.cqe_cnt);
    return 0;
}
"""


def flags(box, way, *packages):
    """With a copy of the prefix that has no shared object, and goes before the program runs."""
    prefix = support.install(box, box.dir / "devel", "devel")
    libdir = next(prefix.rglob("libibverbs.a")).parent
    for link in libdir.glob("*.so"):
        link.unlink()
    before, after = WAYS[way]
    return [*before, *support.pkg_config(box, prefix, "--static", "--cflags", "--libs", *packages),
            *after]


def symbols(box, *arguments):
    lines = box.run(["nm", "--defined-only", "--format=posix", *arguments]).expect().output
    return re.findall(r"^(\S+) ([^A\s]) ", lines, re.MULTILINE)


def archive(box, name):
    return support.libdir(support.shared_prefix(box)) / f"lib{name}.a"


def carries_data(box, way):
    support.build_examples(box, flags(box, way, "librdmacm"))
    shutil.rmtree(box.dir / "devel")
    needed = support.dynamic_entries(box, box.dir / "client", "NEEDED")
    check(("libc.so.6" in needed) == (way != "whole program"), f"it needs {needed}")
    check(not re.search("verbs|rdma|libnl", " ".join(needed)), f"it needs {needed}")
    support.check_examples(box, support.shared_prefix(box), box.dir)


def has_every_provider(box):
    (box.dir / "list.c").write_text("#include <infiniband/verbs.h>\n"
                                    "int main(void) { return !ibv_get_device_list(NULL); }\n")
    box.run(["cc", "list.c", "-o", "list", *flags(box, "whole program", "libibverbs")]).expect()
    log = box.run([box.dir / "list"], {"VERBENA_LOG": "debug"}).expect().output
    built_in = set(re.findall(r"provider (\w+) is built in", log))
    shared = {file.stem for file in (box.lib / "verbena").glob("*.so")}
    check(built_in == shared and "soft" in shared, f"{built_in} are built in, not {shared}")


def drives_an_adapter(box):
    """The model is preloaded, so libc must be shared."""
    (box.dir / "direct.c").write_text(ADAPTER_PROGRAM)
    box.run(["cc", "direct.c", "-o", "direct", *flags(box, "only the libraries", "libmlx5")],
            UNAIDED).expect()
    box.run([box.tests / "adapter_model", "mlx5", "--", box.dir / "direct"],
            {**UNAIDED, "VERBENA_DEVICES": None}).expect("^mlx5_0: 128 entries$")


def exports_the_public_names(box, name):
    exported = {symbol.partition("@")[0] for symbol, _ in
                symbols(box, "--dynamic", archive(box, name).with_suffix(".so"))}
    # Other archives call the core's private exports. librdmacm's serve only the sockets preload.
    wanted = {f"verbena.{each}" if each.startswith("vb_") else each for each in exported
              if name == "ibverbs" or not each.startswith("vb_")}
    found = {symbol for symbol, _ in symbols(box, "--extern-only", archive(box, name))}
    check(len(found) > 10 and found == wanted, f"lib{name}.a differs in {found ^ wanted}")


def inner_names_are_the_programs_to_use(box):
    """The program defines, as data, every name that the archives use inside. It must still work."""
    archives = [archive(box, name) for name in LIBRARIES]
    inner = {symbol.removeprefix("verbena.") for symbol, kind in symbols(box, *archives)
             if kind.islower() or symbol.startswith("verbena.")}
    ours = sorted(name for name in inner
                  if re.fullmatch(r"(vb|soft|local|mapped|mlx[45]|rxe|siw|hfi|cm|ucma)_\w+", name))
    check(len(ours) > 500 and "vb_log" in ours, f"found only {len(ours)} names")
    (box.dir / "names.c").write_text("".join(f"char {name} = 1;\n" for name in ours))
    support.build_examples(box, ["names.c", "-Wl,-u,mlx5dv_init_obj,-u,efadv_query_device",
                                 *flags(box, "only the libraries", "librdmacm", "libmlx5",
                                        "libefa")])
    support.check_examples(box, support.shared_prefix(box), box.dir)


def links_into_a_shared_object(box):
    """As a plug-in does. A leftover symbol version would stop the linker."""
    box.run(["cc", "-shared", "-o", "libplugin.so", "-Wl,-z,defs,--whole-archive",
             *(archive(box, name) for name in LIBRARIES), "-Wl,--no-whole-archive",
             *support.pkg_config(box, support.shared_prefix(box), "--static", "--libs",
                                 "libibverbs")]).expect()
    prefix = support.shared_prefix(box)
    support.build_examples(box, [f"-I{prefix}/include", box.dir / "libplugin.so"])
    support.check_examples(box, prefix, box.dir)


def register(suite):
    for way in WAYS:
        suite.add(f"static, {way}: carries data", carries_data, way)
    for name in LIBRARIES:
        suite.add(f"static lib{name}.a exports the public names", exports_the_public_names, name)
    for test in (has_every_provider, drives_an_adapter, inner_names_are_the_programs_to_use,
                 links_into_a_shared_object):
        suite.add(f"static {test.__name__.replace('_', ' ')}", test)
