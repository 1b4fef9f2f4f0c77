"""Debian's tgt on our libraries and softroce0, serving the guest kernel's initiator."""

import contextlib
import json

import disks
import loader
import machines
import recipes
import unpacked
from harness import Failure, check

SETUP = "On its host, in the same directory"
SHOW = "TGT_IPC_SOCKET=$PWD/tgt tgtadm --lld iser --mode target --op show"


class Target(disks.Disk):
    def __init__(self, site):
        super().__init__(site, "iSER", "ib_iser", site.host.ipv4)
        self.host, self.daemon = site.host, None
        root = unpacked.packages(*machines.TGT)
        self.env = {"PATH": f"{self.host.bin}:{root}/usr/sbin:/usr/bin:/bin",
                    "LD_LIBRARY_PATH": f"{root}/usr/lib/x86_64-linux-gnu", "VERBENA_LOG": "warn",
                    "MALLOC_PERTURB_": "165"}  # so that a use after free shows every time

    def start(self):
        self.daemon = self.host.start(["env", *loader.logging(self.host, "tgt"), "bash", "-euc",
                                       recipes.block("iSER", "Start the target")], self.env)
        self.daemon.wait_until(lambda: self.sh(SHOW).status == 0, "an answer", machines.PATIENCE)
        self.sh(recipes.block("iSER", SETUP)).expect()

    def stop(self):
        self.sh(recipes.block("iSER", "Stop the target")).expect()
        self.daemon.wait(machines.PATIENCE).expect()

    def sh(self, script):
        return self.host.run(["bash", "-euc", script], self.env, machines.PATIENCE)

    def traffic(self):
        status = self.host.run(self.host.on("roce", self.host.bin / "verbena", "status", "--json"))
        device, = (each for each in json.loads(status.expect().output)["devices"]
                   if each["name"] == "softroce0")
        return device["traffic"]

    @contextlib.contextmanager
    def counting(self, operation):
        before = self.traffic()
        with disks.arriving_at(self.client) if operation == "write" else contextlib.nullcontext():
            yield

        def moved():
            return self.traffic()[operation]["bytes"] - before[operation]["bytes"]

        # The client may have its last data before the acknowledgement has reached the target.
        self.daemon.wait_until(lambda: moved() >= disks.SIZE,
                               f"softroce0 to count {disks.SIZE} bytes of RDMA {operation}")
        check(self.traffic()["errors"] == before["errors"], f"errors: {self.traffic()}")

    def counting_writes(self):
        return self.counting("read")

    def counting_reads(self):
        return self.counting("write")

    def backing(self):
        with open(self.host.dir / "iser.img", "rb") as file:
            return file.read(disks.SIZE)


@contextlib.contextmanager
def started(site):
    target = Target(site)
    try:
        target.start()
        yield target
        target.stop()
        loader.check(site.host, "tgt", 1, site.host.lib, "soft.so")
    except Failure as failure:
        # The next test needs an initiator that has no session.
        site.client.start_script(recipes.block("iSER", "To disconnect")).wait()
        raise Failure(f"{failure}\n{target.daemon and target.daemon.kill()}") from None
    finally:
        site.host.end_programs()
        (site.host.dir / "iser.img").unlink(missing_ok=True)


def round_trip(site, whole):
    with started(site) as target:
        target.round_trip(reconnect=whole)


def login_needs_both_bindings(site, whole):
    """The recipe warns of this."""
    export, *commands = recipes.block("iSER", SETUP).splitlines()
    bindings = [command for command in commands if "--op bind" in command]
    check(len(bindings) == 2, f"the recipe binds with {bindings}")
    with started(site) as target:
        for binding in bindings:
            target.sh(f"{export}; {binding.replace('--op bind', '--op unbind')}").expect()
            refused = site.client.start_script(recipes.block("iSER", "On the client"))
            refused.wait(machines.PATIENCE).expect("non-retryable iSCSI login failure", status=19)
            target.sh(f"{export}; {binding}").expect()
        target.connect()
        target.disconnect()


def many_sizes_at_once(site, whole):
    """Each of several writers, and then readers, has a part of the disk and a size of its own."""
    sizes = (512, 1536, 4096, 8704, 65536, 131584, 262144, 524288)
    part = disks.SIZE // len(sizes)

    def at_once(operands):
        site.client.sh("pids=\n" + "".join(
            f"dd {operands} bs={size} skip={number * part} seek={number * part} count={part} "
            'iflag=skip_bytes,count_bytes oflag=seek_bytes conv=notrunc & pids="$pids $!"\n'
            for number, size in enumerate(sizes)) + "for pid in $pids; do wait $pid; done",
            path=target.path)

    with started(site) as target:
        target.connect()
        data = disks.seed(site, "many sizes")
        with target.counting_writes():
            at_once("if=data of=$path oflag=direct")
        disks.same(target.backing(), data, "the server's file")
        with target.counting_reads():
            at_once("if=$path of=back iflag=direct")
        disks.same((site.dir / "back").read_bytes(), data, "what was read back")
        target.disconnect()


def with_loss(site, whole):
    with started(site) as target:
        target.connect()
        site.host.send_single_packets()
        site.switch.admin("nft", "add table netdev test;" + "".join(
            f"add chain netdev test {port} {{type filter hook ingress device {port} priority 0;}};"
            f"add rule netdev test {port} udp dport 4791 numgen random mod 100 < 1 counter drop;"
            for port in ("port0", "tap0")))
        try:
            target.write("loss")
            target.read()
            check(site.switch.dropped() and target.traffic()["packets"]["resent"], "no loss")
        finally:
            site.switch.clear_rules()
            site.host.offload(tso=True, gso=True, tx_udp_segmentation=True)
        target.disconnect()


def target_is_killed(site, whole):
    """The initiator finds that out, and logs in again by itself."""
    with started(site) as target:
        target.connect()
        target.write("killed")
        target.daemon.kill()
        target.start()
        disks.eventually(lambda: "Initiator: iqn" in target.sh(SHOW).expect().output,
                         "the initiator to log in again")
        target.read()
        target.write("again")
        target.disconnect()
