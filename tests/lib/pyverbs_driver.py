"""pyverbs_driver.py DIRECTORY DEVICE GID_INDEX [TEST...]: runs pyverbs's tests, by default all.

It reports as cmocka does, which the harness can read.
"""

import random
import sys
import unittest

directory, device, gid_index, *wanted = sys.argv[1:]
sys.path[:1] = [directory, f"{directory}/tests"]
sys.argv[1:] = ["--dev", device, "--gid", gid_index]
import tests

tests.parser.parse_args()


def flatten(suite):
    for member in suite:
        yield from flatten(member) if isinstance(member, unittest.TestSuite) else [member]


found = {test.id().removeprefix("tests."): test
         for test in flatten(unittest.defaultTestLoader.loadTestsFromModule(tests))}
for name in wanted or found:
    print(f"[ RUN      ] {name}", flush=True)
    random.seed(name)  # some tests draw their attributes, and the draw can decide a skip
    result = unittest.TestResult()
    unittest.TestSuite([found[name]]).run(result)
    for _, text in result.errors + result.failures + result.skipped:
        print(text)
    verdict = "FAILED" if not result.wasSuccessful() else "SKIPPED" if result.skipped else "OK"
    print(f"[ {verdict:>8} ] {name}", flush=True)
print(f"{len(wanted or found)} test(s) run.")
