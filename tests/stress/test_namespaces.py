"""Process ids that are reused, or that mean another process in another PID namespace."""

import harness

# The tests choose their processes' ids, which takes a namespace of their own.
OWN_IDS = ["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]


def register(suite):
    def with_chosen_ids(box):
        if box.run([*OWN_IDS, "sh", "-c", "echo 9 >/proc/sys/kernel/ns_last_pid"]).status:
            raise harness.Skip("this machine allows no PID namespace in which to choose ids")
        result = box.run([*OWN_IDS, box.tests / "interruptions_test", "process_ids/"], timeout=300)
        suite.record_cmocka(label, result)

    label = suite.qualified("chosen ids")
    if suite.filter in label:
        suite.jobs.append((label, with_chosen_ids))
    suite.cmocka("soft_test", "confinement/*pid_namespace", name="each is process 1")
