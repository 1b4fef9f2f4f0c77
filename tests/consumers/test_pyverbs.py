"""rdma-core's Python tests, unchanged: none may fail, and only the listed ones may skip."""

import re
import shutil
import subprocess
from pathlib import Path

import harness
import support
from harness import SOURCE, check
from soft_counters import counted

LEAST_PASSES = 125
VENDOR_FILES = ("test_mlx5", "test_efa")
HUGE_PAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages")
OPERATIONS = ("send", "write", "read", "compare_swap", "fetch_add", "bind_window", "invalidate")


def listed_skips():
    """Maps each test that must skip to its reason, and to a pattern for what pyverbs says."""
    huge_pages = HUGE_PAGES.exists() and int(HUGE_PAGES.read_text()) > 0
    _, *paragraphs = Path(__file__).with_name("pyverbs_skips.txt").read_text().split("\n\n")
    return {name: (reason, words) for reason, words, *names in map(str.splitlines, paragraphs)
            for name in names if not (huge_pages and "huge pages" in reason)}


def run_all(box, fetched, env):
    check(fetched.returncode == 0, f"pyverbs could not be fetched\n{fetched.stderr}")
    # The cache and the checkout may be closed to the user that tests run as.
    copy = shutil.copytree(fetched.stdout.strip(), box.dir / "pyverbs", symlinks=True)
    driver = shutil.copy(SOURCE / "tests/lib/pyverbs_driver.py", copy)
    with counted(box, **{f"{kind}_operations": 1 for kind in OPERATIONS}):
        result = support.run(box, "python3", driver, copy, "soft0", 0, env=env, timeout=300)
    cases = list(harness.cmocka_cases(result.output))
    result.expect(rf"^{len(cases)} test\(s\) run")
    return cases


def whole_suite(box, suite, label, fetched, env):
    listed, passes, vendor_skips = listed_skips(), 0, 0
    for name, verdict, text in run_all(box, fetched, env):
        reason, words = listed.pop(name, (None, None))
        of_vendor = name.startswith(VENDOR_FILES)
        if verdict == "OK" and not reason:
            passes += not of_vendor
            suite.record_pass(f"{label}: {name}")
        elif verdict == "SKIPPED" and of_vendor:
            vendor_skips += 1
        elif verdict == "SKIPPED" and reason and re.search(words, text):
            suite.record_skip(f"{label}: {name}", reason)
        else:
            wanted = f"a skip because {reason}" if reason else "a pass"
            suite.record_failure(f"{label}: {name}", f"{verdict}, but expected {wanted}\n{text}")
    suite.record_skip(f"{label}: vendor files", f"{vendor_skips} tests are for mlx5 or efa")
    check(not listed, f"listed, but not in the suite: {' '.join(listed)}")
    check(passes >= LEAST_PASSES, f"{passes} passed outside the vendor files, not {LEAST_PASSES}")


def register(suite):
    runs = {"pyverbs": None, "pyverbs (ring)": {"VERBENA_COPY": "ring"}}
    if any(suite.filter in label for label in runs):
        # Now, while there is a network.
        fetched = subprocess.run([SOURCE / "tests/kernel/image/fetch", "pyverbs"], text=True,
                                 capture_output=True)
        for label, env in runs.items():
            suite.add(label, whole_suite, suite, label, fetched, env)
