"""rpoll, rselect and repoll. The cases are in poll/."""

import hosts


def on_roce(box, *filters):
    """Both ends are on one host, so the device's connection manager and its way to sleep count."""
    host, _ = hosts.Network(box, 2)
    result = host.run(host.on("roce", host.tests / "rpoll_test", host.ipv4, *filters))
    result.expect(r"PASSED  \] [1-9]")


def register(suite):
    for part in ("states", "waiting", "select", "epoll", "threads"):
        suite.cmocka("rpoll_test", "127.0.0.1", f"{part}/", name=part)
    suite.add("on RoCE", on_roce, *(() if suite.whole else ("either_kind", "all_sleepers")))
