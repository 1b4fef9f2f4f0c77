"""Throwaway Debian systems, copied from one that debootstrap made and nothing was installed in."""

import atexit
import contextlib
import fcntl
import functools
import hashlib
import os
import platform
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from harness import check

BASE = ("gcc", "libc6-dev", "make", "pkgconf", "man-db", "iproute2")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "verbena")
AS_ROOT = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
APT = ("apt-get -qq --yes --no-install-recommends -o Dpkg::Use-Pty=0"
       " -o Dpkg::Options::=--force-unsafe-io")
TIMEOUT = 600
# The records that the system keeps of any installation.
BOOKKEEPING = re.compile(r"/var/(log/|cache/(apt|debconf|ldconfig|man)/|lib/rpm/"
                         r"|lib/dpkg/status(-old)?$)")

# Arguments: the root, the directory to work in, the packages, then the command.
ENTER = """set -e
root=$1 shared=$2 packages=$3
shift 3
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount -t tmpfs tmpfs "$root/tmp"
mount -o bind,ro "$packages" "$root/mnt"
mkdir "$root/tmp/work"
mount --bind "$shared" "$root/tmp/work"
exec chroot "$root" env -i -C /tmp/work PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 \
    DEBIAN_FRONTEND=noninteractive "$@"
"""


def output(*command):
    return subprocess.check_output(command, text=True)


def logged(label):
    """Before a command in a root, for loader.check()."""
    return f"env LD_DEBUG=libs LD_DEBUG_OUTPUT=loader-{label}"


def archive():
    """The release, mirror and components that this machine's apt uses."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    lines = output("apt-get", "indextargets", "--format", "$(REPO_URI) $(COMPONENT)",
                   "Created-By: Packages", f"Release: {release}").splitlines()
    sources = [line.split() for line in lines]
    mirror = next((uri for uri, component in sources if component == "main"), None)
    check(mirror, f"apt has no list of {release}'s packages; run apt-get update")
    return release, mirror, sorted({component for uri, component in sources if uri == mirror})


class Root:
    """A directory with a system in it. Inside, `packages` is /mnt."""

    def __init__(self, path, packages):
        self.path, self.packages = path, packages
        self.before = {}

    def run(self, box, script, user="root", network=False):
        """Runs a shell script in box.dir. Its processes and mounts end when it does."""
        command = ["sh", "-ec", script]
        if user != "root":
            box.dir.chmod(0o777)
            command = ["setpriv", f"--reuid={user}", "--regid=nogroup", "--clear-groups", *command]
        if not network:
            command = ["sh", "-ec", 'ip link set lo up; exec "$@"', "sh", *command]
        namespaces = ["--mount", "--pid", "--kill-child"] + ([] if network else ["--net"])
        result = box.run([*AS_ROOT, "unshare", *namespaces, "sh", "-c", ENTER, "sh", self.path,
                          box.dir, self.packages, *command], timeout=TIMEOUT)
        result.command = f"(in a Debian root, as {user}) {script}"
        return result

    def apt(self, box, *words):
        return self.run(box, f"{APT} {' '.join(words)}").expect()

    def installed(self, box):
        listing = self.run(box, "dpkg-query -Wf '${db:Status-Status} ${Package}\\n'").expect()
        return {line.split()[1] for line in listing.output.splitlines()
                if line.startswith("installed ")}

    def snapshot(self, box):
        """For each path, its type, mode, owner, and its target or a hash of what it holds."""
        listing = self.run(box, r"""
            all="find / -xdev -path /mnt -prune -o"
            $all -printf '%p\t%y %m %U:%G %l\n'
            $all -type f -print0 | xargs -0 cksum | sed -E 's/^(\w+ \w+) (.*)/\2\t\1/'
            """).expect()
        tree = {}
        for line in listing.output.splitlines():
            path, _, facts = line.partition("\t")
            tree[path] = tree.get(path, "") + facts
        return tree

    def differences(self, box):
        """The paths that have changed since `before` was given a snapshot."""
        before, after = self.before, self.snapshot(box)
        return sorted(path for path in before.keys() | after.keys()
                      if before.get(path) != after.get(path) and not BOOKKEEPING.match(path))


def bootstrap(box, path, release, mirror, components):
    proxy = output("apt-config", "dump", "--format", "%v", "Acquire::http::Proxy")
    box.run([*AS_ROOT, "rm", "-rf", "--one-file-system", path]).expect()
    # In a namespace, so that an interrupted run leaves nothing mounted.
    box.run([*AS_ROOT, "env", *([f"http_proxy={proxy}"] if proxy else []),
             "unshare", "--mount", "--pid", "--kill-child", "--mount-proc",
             "/usr/sbin/debootstrap", "--variant=minbase", f"--include={','.join(BASE)}",
             f"--components={','.join(components)}", release, path, mirror],
            timeout=TIMEOUT).expect()
    box.run([*AS_ROOT, "cp", "/etc/hosts", path / "etc"]).expect()
    setting = shlex.quote(f'Acquire::http::Proxy "{proxy}";')
    Root(path, box.dir).run(box, f"""
        echo {setting} >/etc/apt/apt.conf.d/proxy
        printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d
        chmod +x /usr/sbin/policy-rc.d
        apt-get clean""").expect()


@contextlib.contextmanager
def pristine(box):
    """The cached system, which only one run uses at a time."""
    source = archive()
    path = CACHE / f"root-{hashlib.sha256(repr((source, BASE)).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (path.with_suffix(".ready").exists() and path.is_dir()):
            path.with_suffix(".ready").unlink(missing_ok=True)
            bootstrap(box, path, *source)
            path.with_suffix(".ready").touch()
        yield path


@functools.cache
def scratch():
    path = Path(tempfile.mkdtemp(prefix="verbena-roots-"))
    atexit.register(subprocess.run, [*AS_ROOT, "rm", "-rf", "--one-file-system", path])
    return path


def create(box, name, packages, wanted):
    """A clean system in which apt can install `wanted` with no network."""
    with pristine(box) as path:
        fetch = f"{APT} --download-only install {' '.join(wanted)}"
        Root(path, packages).run(box, f"{fetch} || {{ {APT} update; {fetch}; }}",
                                 network=True).expect()
        box.run([*AS_ROOT, "cp", "-a", "--reflink=auto", path, scratch() / name],
                timeout=TIMEOUT).expect()
    return Root(scratch() / name, packages)
