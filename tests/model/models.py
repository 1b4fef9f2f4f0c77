"""Runs a command on an adapter model, with rdma-core's provider or with ours."""

import sysconfig
from pathlib import Path

import loader

STOCK_LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
if not (STOCK_LIBRARIES / "libibverbs.so.1").exists():
    STOCK_LIBRARIES = Path("/usr/lib64")
# How the file name of each device's provider starts.
PROVIDERS = {
    ("mlx5", "stock"): "libmlx5",  # the provider, or the same file as a library
    ("mlx5", "ours"): "mlx5.so",
    ("mlx4", "stock"): "libmlx4-rdmav",
    ("mlx4", "ours"): "mlx4.so",
    ("hfi1", "stock"): "libhfi1verbs-rdmav",
    ("hfi1", "ours"): "hfi.so",
    ("qib", "stock"): "libipathverbs-rdmav",
    ("qib", "ours"): "hfi.so",
}


def on_model(box, kind, side, command, timeout=80, **settings):
    home = box.lib if side == "ours" else STOCK_LIBRARIES
    result = box.run([box.tests / "adapter_model", kind, "--", "env", f"LD_LIBRARY_PATH={home}",
                      *loader.logging(box, side), *command],
                     env={"VERBENA_DEVICES": None, "TMPDIR": str(box.dir), **settings},
                     timeout=timeout)
    loader.check(box, side, 1, home, PROVIDERS[kind, side])
    return result
