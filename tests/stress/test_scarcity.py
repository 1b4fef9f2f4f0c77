"""Each allocation and system call fails in turn; descriptors and the fabric's room run out.

scarcity/trial.h says what a trial requires. The short form runs a seeded share of the trials.
"""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import hosts
from harness import SOURCE, check

sys.path.append(str(SOURCE / "tests/fabric"))
from umad.sysfs import Machine

PROGRAM = "stress_scarcity"
SEED = int(os.environ.get("VERBENA_TEST_SEED") or random.randrange(1 << 32))
TIMEOUT = 900

LOCAL = ("devices", "objects", "by-hand", "shared", "large", "xrc", "fork", "unreliable",
         "multicast", "cm", "cm-datagrams", "stream", "rsocket-datagrams")
# Those that make files in the fabric, or make them grow.
FILLING = ("devices", "objects", "xrc", "multicast", "cm", "cm-datagrams", "stream")
# The same, for `ulimit -f`. None has a peer read from it under the limit, which can raise SIGXFSZ.
GROWING = ("joined", "multicast", "objects", "by-hand", "xrc", "cm", "cm-datagrams", "stream")
NETWORK = {"roce": ("devices", "by-hand", "unreliable", "cm", "stream"),
           "iwarp": ("devices", "cm", "stream")}
ADAPTERS = {"mlx5": ("adapter", "direct", "xrc"), "mlx4": ("adapter", "xrc"), "hfi1": ("adapter",)}
ON_EVERY_ADAPTER = ("devices", "by-hand", "shared", "fork", "unreliable")
# The model's RoCE v2 GID for IPv4.
ETHERNET_GID = 3
# Only the ioctl gives mlx5's dynamic doorbells.
BY_WRITE = {"MODEL_NO_IOCTL": "1", "MODEL_MLX5": "static-uars"}

# The imports that no shortage can fail, as the libraries use them.
HARMLESS = re.compile("|".join("""
    mem(chr|cmp|cpy|mem|move|rchr|set) st[rp](?!n?dup$)[a-z]+ v?sn?printf inet_[np]to[np] basename
    fnmatch wcwidth nl_langinfo qsort gai_strerror t(find|delete|destroy) in6addr_[a-z]+
    __(ctype_b_loc|errno_location|progname|tls_get_addr|cxa_finalize|sigsetjmp|stack_chk_fail)
    program_invocation_short_name (secure_)?getenv get(auxval|euid|hostname|pagesize|pid|rlimit)
    sysconf clock_(gettime|nanosleep) (nano|u)?sleep sched_yield exit raise prctl waitpid
    sig(action|addset|altstack|delset|fillset|isemptyset|ismember|orset) sem_(init|post|wait)
    pthread_(mutex_[a-z]+|cond_[a-z]+|once|self|setcancelstate|sigmask|testcancel|detach|join)
    pthread_(key_delete|setcanceltype) sched_getcpu
    __pthread_[a-z_]+ posix_spawn_file_actions_(init|destroy) dl(addr|close|error|info|sym)
    dl_iterate_phdr f?close closedir unlinkat fstat(fs)? lseek shutdown get(sock|peer)name
    dlvsym (__)?environ getdtablesize lseek64 pthread_kill
    getsockopt epoll_p?wait eventfd_(read|write) timerfd_settime
    """.split()))
# These can fail, but only print or name things, and the libraries do not look at their results.
UNHEEDED = {"stderr", "fprintf", "dprintf", "fputc", "fputs", "fwrite", "backtrace",
            "pthread_setname_np"}
# connect() only ends connections.
HARMLESS_DIRECT = {"SYS_close", "SYS_connect", "SYS_futex", "SYS_gettid", "SYS_msync",
                   "SYS_munlock", "SYS_set_robust_list"}
LIBRARY_SOURCES = ("common", "libibverbs", "librdmacm", "libibumad", "providers")


def symbols(path, which):
    listing = subprocess.check_output(["nm", "--dynamic", which, path], text=True)
    return {line.split()[-1].partition("@")[0] for line in listing.splitlines()}


def reach(box):
    """A new import fails this until it is added to scarcity/calls.h, or above."""
    libraries = [*(box.lib / name for name in ("libibverbs.so.1", "librdmacm.so.1",
                                               "libibumad.so.3", "libmlx5.so.1",
                                               "libverbena-sockets.so")),
                 *box.lib.glob("verbena/*.so")]
    output = box.run([box.tests / PROGRAM, "-l", *libraries]).expect().output
    slots = {(Path(path).resolve(), name)
             for path, name in re.findall(r"^slot (.+) (\S+)$", output, re.M)}
    failed = set(re.findall(r"^fails (\S+)$", output, re.M))
    libc = symbols(re.findall(r"/\S+/libc\.so\.6", Path("/proc/self/maps").read_text())[0],
                   "--defined-only")
    releases = {"free", "munmap", "freeifaddrs", "freeaddrinfo", "if_freenameindex"}

    missed = [f"{library.name}: {name}" for library in libraries
              for name in sorted(symbols(library, "--undefined-only") & libc - UNHEEDED)
              if not HARMLESS.fullmatch(name)
              and not ((library.resolve(), name) in slots
                       and name in failed | releases | {"syscall"})]
    direct = {name for folder in LIBRARY_SOURCES for path in (SOURCE / folder).rglob("*.[ch]")
              for name in re.findall(r"\bSYS_[a-z]\w+", path.read_text())}
    missed += sorted(direct - failed - HARMLESS_DIRECT)
    check(direct and slots and not missed, "the injector does not reach:\n" + "\n".join(missed))


def sweeps(start, scenarios, lack, share, seed=SEED):
    """start(ARGUMENT...) starts the program."""
    felt = 0
    for scenario in scenarios:
        result = start("-s", seed, "-1", share, scenario, lack).wait(TIMEOUT)
        check(result.status == 0, f"VERBENA_TEST_SEED={seed}\n{result}")
        counts = re.search(r"^(\d+) trials: .* (\d+) were not felt.*", result.expect().output, re.M)
        check(counts, str(result))
        felt += int(counts[1]) - int(counts[2])
        if os.environ.get("VERBENA_TEST_VERBOSE"):
            print(f"     {scenario} {lack}: {counts[0]}")
    check(share > 1 or felt, "no shortage was felt")


def local(box, scenarios, lack, share, env=None):
    sweeps(lambda *arguments: box.start([box.tests / PROGRAM, *arguments], env),
           scenarios, lack, share)


def full_fabric(box, lack, share):
    host = hosts.Host(box, "full", 1)
    owner = host.fabric.stat()
    host.admin("mount", "-t", "tmpfs", "-o",
               f"size=4m,nr_inodes=32,mode=700,uid={owner.st_uid},gid={owner.st_gid}", "tmpfs",
               host.fabric)
    local(host, FILLING, lack, share, {"VERBENA_DEVICES": "local"})


def sockets(box, lack, share, *options):
    sweeps(lambda *arguments: box.start([box.bin / "verbena", "run", "--local", "--sockets", "--",
                                         box.tests / PROGRAM, *options, *arguments]),
           ["sockets"], lack, share)


def umad(box, calls_share, descriptors_share):
    """The default port is the second of b, and others are nearly as good."""
    host = hosts.Host(box, "adapters", 1)
    Machine(host.dir, "I/Ae A")
    for folder in ("sys/class", "dev"):
        host.admin("mount", "--bind", host.dir / folder, f"/{folder}")
    for lack, share in (("calls", calls_share), ("descriptors", descriptors_share)):
        local(host, ["umad"], lack, share, {"VERBENA_DEVICES": "local"})


def network(box, link, lack, share):
    pair = hosts.Network(box, 2)
    sweeps(lambda *arguments: pair.start_peers(link, PROGRAM, *arguments),
           NETWORK[link], lack, share)


def adapter(box, kind, scenarios, share, settings=None):
    """Each command of the model's shim takes descriptors, so those cannot be made scarce."""
    env = {"VERBENA_DEVICES": None, "TMPDIR": str(box.dir),
           "ASAN_OPTIONS": "verify_asan_link_order=0", **(settings or {})}
    command = [box.tests / "adapter_model", kind, "--", box.tests / PROGRAM, "-d", f"{kind}_0",
               "-g", ETHERNET_GID if "MODEL_LINK" in env else 0]
    sweeps(lambda *arguments: box.start([*command, *arguments], env), scenarios, "calls", share,
           seed=1)


def add_adapters(suite):
    if not suite.whole:
        for kind in ADAPTERS:
            suite.add(f"{kind} adapter calls", adapter, kind, ["adapter"], 25)
        suite.add("mlx5 devices calls", adapter, "mlx5", ["devices"], 40)
        return
    for kind, own in ADAPTERS.items():
        for scenario in own + ON_EVERY_ADAPTER:
            suite.add(f"{kind} {scenario} calls", adapter, kind, [scenario], 1)
        suite.add(f"{kind} calls by write", adapter, kind, ["devices", "adapter"], 1, BY_WRITE)
        suite.add(f"{kind} calls with fork safety", adapter, kind, ["adapter"], 1,
                  {"RDMAV_FORK_SAFE": "1"})
    for kind in ("mlx5", "mlx4"):
        for form, settings in (("ioctl", {}), ("write", BY_WRITE)):
            suite.add_as_caller(f"{kind} ethernet calls by {form}", adapter, kind, ["ethernet"], 1,
                                {"MODEL_LINK": "ethernet", **settings})


def register(suite):
    def share(short, whole=1):
        return whole if suite.whole else short

    suite.add("the injector reaches every fallible import", reach)
    for link in NETWORK:
        suite.add(f"{link} calls", network, link, "calls", share(160, 8))
        suite.add(f"{link} descriptors", network, link, "descriptors", share(55, 2))
    for scenario in LOCAL:
        suite.add(f"{scenario} calls", local, [scenario], "calls", share(55))
    suite.add("ring calls", local, ["by-hand", "shared", "large"], "calls", share(110, 2),
              {"VERBENA_COPY": "ring"})
    suite.add("sockets calls", sockets, "calls", share(160, 4))
    suite.add("sockets epoll watches", sockets, "calls", 1, "-f", "SYS_epoll_ctl")
    suite.add("sockets descriptors", sockets, "descriptors", share(30))
    suite.add("umad", umad, share(160, 2), share(6))
    add_adapters(suite)
    suite.add("descriptors", local, LOCAL, "descriptors", share(30))
    suite.add("a file size limit", local, GROWING if suite.whole else GROWING[:2], "bytes", 1)
    if suite.whole:
        for link in NETWORK:
            suite.add(f"a file size limit on {link}", network, link, "bytes", 1)
    for lack in ("blocks", "inodes"):
        suite.add(f"a fabric without {lack}", full_fabric, lack, share(6))
