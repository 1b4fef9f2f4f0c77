"""Debian's packages, unpacked and not installed, so that none starts a service on this machine."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness


@functools.cache
def packages(*names: str) -> Path:
    """The root of their files, where any user can read it. Call it before hosts are made.

    What they depend on must be named too, or be installed by scripts/packages.sh.
    """
    fetched = subprocess.run([harness.SOURCE / "tests/kernel/image/fetch", "packages", *names],
                             text=True, capture_output=True)
    harness.check(fetched.returncode == 0, f"cannot fetch {', '.join(names)}: {fetched.stderr}")
    root = Path(tempfile.mkdtemp(prefix="verbena-unpacked-"))
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    shutil.copytree(fetched.stdout.strip(), root, symlinks=True, dirs_exist_ok=True)
    subprocess.run(["chmod", "-R", "a+rX", root], check=True)
    return root
