"""Installs a build, and shows that what was installed carries data on soft0."""

import atexit
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness
from harness import SOURCE, check

LOOPBACK = "127.0.0.1"
EXAMPLES = SOURCE / "examples"
# What could lead a program to other libraries than those that it was installed or linked with.
UNAIDED = dict.fromkeys(("LD_LIBRARY_PATH", "LD_PRELOAD", "PKG_CONFIG_PATH", "MANPATH"))


def lasting_directory():
    """One that tests share, and that goes when the suite ends."""
    path = Path(tempfile.mkdtemp(prefix="verbena-package-")).resolve()
    path.chmod(0o755)
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def install(box, prefix, *components, build=None, destdir=None):
    """`cmake --install`, of the suite's build by default. No component means all."""
    build = build or box.build
    for manifest in build.glob("install_manifest*.txt"):
        if not os.access(manifest, os.W_OK):  # left by `sudo cmake --install`
            manifest.unlink()
    command = ["cmake", "--install", build, "--prefix", prefix]
    for choice in [["--component", name] for name in components] or [[]]:
        box.run(command + choice, {"DESTDIR": destdir and str(destdir)}, timeout=120).expect()
    return prefix


_shared = []


def shared_prefix(box):
    """The whole build, installed once and then moved. Do not change it."""
    if not _shared:
        place = lasting_directory()
        _shared.append(install(box, place / "first").rename(place / "moved"))
    return _shared[0]


def libdir(prefix):
    return next(prefix.rglob("libibverbs.[as]*")).parent


def files_in(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


@functools.cache
def snapshot():
    """A git repository whose one commit is the working tree, with its uncommitted changes."""
    repository = lasting_directory() / "verbena.git"
    git = ["git", f"--git-dir={repository}", f"--work-tree={SOURCE}", "-c", "user.name=test",
           "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=SOURCE)
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    subprocess.run([*git, "update-index", "--add", "--remove", "-z", "--stdin"], input=listing,
                   cwd=SOURCE, check=True)
    subprocess.run([*git, "commit", "--quiet", "--no-verify", "-m", "Snapshot"], cwd=SOURCE,
                   check=True)
    return repository


def pkg_config(box, prefix, *arguments):
    """Its answer as words, from the prefix's files alone."""
    env = {**UNAIDED, "PKG_CONFIG_LIBDIR": str(libdir(prefix) / "pkgconfig")}
    return shlex.split(box.run(["pkg-config", *arguments], env).expect().output)


def dynamic_entries(box, file, *tags):
    output = box.run(["readelf", "--dynamic", file]).expect().output
    return re.findall(rf"\((?:{'|'.join(tags)})\).*\[(.*)\]", output)


def bytes_carried(box, prefix):
    status = box.run([prefix / "bin/verbena", "status", "--json"]).expect().output
    return json.loads(status)["devices"][0]["traffic"]["requests"]["bytes"]


def check_rping(box, rping, env=None):
    """`rping` is a command's first words. Its client verifies what comes back."""
    common = ["-a", LOOPBACK, "-p", harness.free_port(), "-C", 5, "-V", "-v"]
    _, client = box.pair([*rping, "-s", *common], [*rping, "-c", *common],
                         env={**UNAIDED, **(env or {})})
    client.expect("ping data: rdma-ping-4: ")


def build_examples(box, flags):
    """Leaves `server` and `client` in the box. Returns what the compiler said."""
    return "".join(
        box.run(["cc", "-o", role, EXAMPLES / f"{role}.c", EXAMPLES / "connection.c", *flags],
                UNAIDED).expect().output for role in ("server", "client"))


def check_examples(box, prefix, directory, env=None):
    """Runs the examples, with no launcher. soft0 must count the text in both directions."""
    env = {**UNAIDED, **(env or {})}
    text, port, before = "carried by soft0", harness.free_port(), bytes_carried(box, prefix)
    server = box.start([directory / "server", LOOPBACK, port], env)
    server.wait_for_output("listening")
    box.run([directory / "client", LOOPBACK, port, text], env).expect(text.upper())
    server.wait().expect()
    carried = bytes_carried(box, prefix) - before
    check(carried >= 2 * len(text), f"soft0 counted only {carried} bytes")
