"""libibumad on the kernel's ib_umad, over rxe."""

from machine import RXE, suite


def agents_exchange_mads(box):
    box.run([box.tests / "mad_exchange", RXE.name, RXE.gid_index, f"::ffff:{RXE.address}"],
            {"VERBENA_LOG": "warn"}, timeout=90).expect(
        r"PASSED +\] 4 test", "umad_register: .*class 0x81.*no subnet management")


suite.test(agents_exchange_mads)
