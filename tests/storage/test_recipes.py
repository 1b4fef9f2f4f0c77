"""Runs the recipes of docs/storage.md. One boot serves them all."""

import os
import time

import iser
import kernel_servers
import machines
from harness import Failure, check

CASES = {"iSER": iser.round_trip, "NFS": kernel_servers.nfs, "NVMe-oF": kernel_servers.nvme,
         "SRP": kernel_servers.srp, "RDS": kernel_servers.rds}
MORE_CASES = {"iSER login needs both bindings": iser.login_needs_both_bindings,
              "iSER with many sizes at once": iser.many_sizes_at_once,
              "iSER with loss": iser.with_loss,
              "iSER outlasts a killed target": iser.target_is_killed}


def run_case(suite, site, name, function, *arguments):
    start = time.monotonic()
    try:
        function(site, *arguments)
        suite.record_pass(name)
    except Failure as failure:
        suite.record_failure(name, "\n".join([str(failure), *(each.log() for each in site.guests)]))
    if os.environ.get("VERBENA_TEST_VERBOSE"):
        print(f"     {time.monotonic() - start:.1f} s", flush=True)


def run_all(box, suite, chosen):
    site = machines.Site(box, apart=suite.whole)
    run_case(suite, site, suite.qualified("modules"), kernel_servers.modules)
    for name, function in chosen.items():
        for qemu in (guest.qemu for guest in site.guests):
            check(not qemu.ended() and not box.aborted, f"a guest died\n{qemu.output()}")
        run_case(suite, site, name, function, suite.whole)


def register(suite):
    cases = {**CASES, **(MORE_CASES if suite.whole else {})}
    chosen = {suite.qualified(name): function for name, function in cases.items()
              if suite.filter in suite.qualified(name)}
    if chosen or suite.filter in suite.qualified("modules"):
        machines.download()
        suite.jobs.append((suite.qualified("the guests"), lambda box: run_all(box, suite, chosen)))
