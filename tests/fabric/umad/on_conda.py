"""For the conda suite, which has rdma-core 65's libibumad and tools."""

from umad import behaviour


def ibstat_gets_ours_despite_its_rpath(box, prefix):
    box.run(["readelf", "-d", prefix / "sbin/ibstat"]).expect(r"\(RPATH\)")
    box.run(box.launched(prefix / "sbin/ibstat")).expect("^CA 'soft0'", "State: Active")


def register(suite, prefix):
    for test in (*behaviour.AS_STOCK, behaviour.names_every_number_alike,
                 behaviour.fills_and_dumps_headers_alike,
                 behaviour.chooses_alike_on_random_machines):
        suite.add(f"umad 65 {test.__name__}", test, prefix / "lib")
    suite.add("umad: ibstat gets ours despite its RPATH", ibstat_gets_ours_despite_its_rpath,
              prefix)
