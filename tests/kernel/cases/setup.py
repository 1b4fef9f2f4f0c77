"""The guest and its helpers do what the other modules rely on."""

import harness
import machine
from machine import DEVICES, ours, stock, suite


@suite.test
def stock_sees_both_devices_without_privileges(box):
    for device in DEVICES:
        command = stock(box, "/usr/bin/ibv_devinfo", "-d", device.name)
        box.run(machine.unprivileged(command)).expect(rf"^hca_id:\s+{device.name}$", "PORT_ACTIVE")
        machine.check_libraries(box, stock=1, provider=device.kind)


@suite.test
def spare_devices_come_and_go(box):
    for kind in ("rxe", "siw"):
        with machine.spare_device(kind) as device:
            box.run(stock(box, "/usr/bin/ibv_devices")).expect(device.name)
        harness.check(not device.sysfs.exists(), f"{device.name} is still there")


@suite.test
def library_check_notices_the_other_side_s(box):
    box.run(ours(box, "env", "-u", "LD_LIBRARY_PATH", "/usr/bin/ibv_devices")).expect()
    try:
        machine.check_libraries(box, ours=1)
    except harness.Failure as failure:
        harness.check("not ours" in str(failure), str(failure))
    else:
        raise harness.Failure("a program on the distribution's libraries passed for ours")
