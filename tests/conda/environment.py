"""Installs conda-forge's packages once, outside the source tree."""

import atexit
import fcntl
import hashlib
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

from harness import check

PACKAGES = ("openmpi=5", "ucx=1.22", "libfabric=2.6", "rdma-core=65")


def cache() -> Path:
    """Not under the home directory: root's tests run as nobody, and conda's files cannot move."""
    path = Path(f"/var/tmp/verbena-conda-{os.geteuid()}")
    path.mkdir(mode=0o755, exist_ok=True)
    found = path.lstat()
    check(stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid()
          and not found.st_mode & 0o022, f"{path} is not a directory that only we can change")
    return path


def install(root: Path, prefix: Path) -> None:
    check(shutil.which("micromamba"), "micromamba is not on PATH, and apt and dnf do not have it")
    print(f"Installing {' '.join(PACKAGES)} from conda-forge into {prefix}", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    result = subprocess.run(["micromamba", "create", "--yes", "--quiet", "--root-prefix", root,
                             "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
                             *PACKAGES], stdin=subprocess.DEVNULL, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    check(result.returncode == 0, f"micromamba failed:\n{result.stdout}")


def prefix() -> Path:
    """The directory with the packages' bin, lib and include."""
    root = cache()
    path = root / hashlib.sha256(" ".join(PACKAGES).encode()).hexdigest()[:12]
    with (root / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (path / "complete").exists():
            install(root, path)
            (path / "complete").touch()
    return path


def on_its_libraries(prefix: Path, *programs: str) -> Path:
    """A directory of scripts that run the distribution's programs on the libraries in `prefix`.

    conda-forge packages libfabric without its tools.
    """
    directory = Path(tempfile.mkdtemp(prefix="verbena-conda-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    directory.chmod(0o755)
    for program in programs:
        (directory / program).write_text(
            f'#!/bin/sh\nLD_LIBRARY_PATH="$LD_LIBRARY_PATH:{prefix}/lib" '
            f'exec /usr/bin/{program} "$@"\n')
        (directory / program).chmod(0o755)
    return directory
