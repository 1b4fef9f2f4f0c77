"""libibumad on the kernel's ib_umad, over rxe."""

from ipaddress import ip_address

from machine import RXE, suite


def agents_exchange_mads(box):
    """Over IPv6: the kernel matches a response by GIDs, which an IPv4 header does not have."""
    index = next(index for index in range(8) if ip_address(RXE.address6) == ip_address(
        (RXE.sysfs / f"ports/1/gids/{index}").read_text().strip()))
    box.run([box.tests / "mad_exchange", RXE.name, index, RXE.address6],
            {"VERBENA_LOG": "warn"}, timeout=90).expect(
        r"PASSED +\] 4 test", "umad_register: .*class 0x81.*no subnet management",
        "umad_send: .*not registered")


suite.test(agents_exchange_mads)
